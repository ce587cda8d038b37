-- The body of a vector loop: a formula's instructions for a few registers' worth of elements.
-- The copies go in step, so that they share each constant and hide each other's latency.
local integers = require '_backend.simd.formula.integers'
local target = require '_backend.simd.target'
local setmetatable, ipairs, remove, error = setmetatable, ipairs, table.remove, error
local at, unpack = target.at, unpack

local body = {}

---Raised when a formula needs more registers than there are.
body.TOO_LARGE = {}

-- The last register names the mask of a row's end, or of NaNs. Any totals come before it.
local MASK, TOTALS = target.vectorRegisters - 1, 4
body.MASK, body.TOTALS = MASK, TOTALS

---@class Sweep
---@field lanes integer a power of two
---@field copies? integer how many such vectors, side by side
---@field isPartial? boolean memory is touched only where `body.MASK` is set
---@field hasTotals? boolean

---@class Body
local Body = {}
Body.__index = Body

---@param code Assembler
---@param kind Kind of the leaves
---@param laneKind Kind of the values in registers
---@param sweep Sweep
---@param locate fun(leaf: table): Place, boolean where a leaf is, and whether it is one value for
---all. The place of a strided one has an `advance`, which holds the stride.
---@return Body
function body.new(code, kind, laneKind, sweep, locate)
   local free, vectors = {}, (kind.integer and target.integers or target).vectors
   local registers = kind.integer and target.integers.registers or MASK
   for register = registers - (sweep.hasTotals and TOTALS or 0) - 1, 0, -1 do
      free[#free + 1] = register
   end
   return setmetatable({
      code = code, v = vectors(code, laneKind.name, sweep.lanes), copies = sweep.copies or 1,
      leafType = kind.name, isInteger = kind.integer, total = registers - TOTALS,
      isPartial = sweep.isPartial, locate = locate, free = free,
      uses = {}, held = {}, masks = {[MASK % target.masks] = MASK},
   }, Body)
end

function Body:take()
   return remove(self.free) or error(body.TOO_LARGE)
end

function Body:takeMask()
   for i = #self.free, 1, -1 do
      local slot = self.free[i] % target.masks
      if not self.masks[slot] then
         self.masks[slot] = self.free[i]
         return remove(self.free, i)
      end
   end
   error(body.TOO_LARGE)
end

function Body:release(register)
   local slot = register % target.masks
   if self.masks[slot] == register then self.masks[slot] = nil end
   self.free[#self.free + 1] = register
end

function Body:countUses(node)
   self.uses[node] = (self.uses[node] or 0) + 1
   if self.uses[node] == 1 and not node.isLeaf then
      for _, operand in ipairs(node) do self:countUses(operand) end
   end
end

-- The place of the vector that is number `n` in a row of them, from 1. Ask for each once, in order.
function Body:nth(place, v, n)
   if not place.advance then
      return at(place.base, place.displacement + v.bytes * (n - 1), place.index, place.scale)
   end
   if n > 1 then self.code:add(place.base, place.advance) end
   return place
end

function Body:loadLeaf(node)
   local v, place, isUniform = self.v:of(self.leafType, self.v.lanes), self.locate(node)
   local registers, load = {}, self.isPartial and v.loadPartial or v.load
   for copy = 1, isUniform and 1 or self.copies do
      local register = self:take()
      if isUniform then
         v:broadcast(register, place)
      else
         load(v, register, self:nth(place, v, copy), MASK)
      end
      if self.isInteger then v:widen(register, self.v.type) end
      registers[isUniform and 'shared' or copy] = register
   end
   return registers
end

-- A value is a register for each copy, or one that is `shared`.
-- Leaves are loaded again for each use, which costs less than running out of registers.
function Body:compute(node)
   if node.isLeaf then return self:loadLeaf(node) end
   if self.held[node] then return self.held[node] end
   local values, isSpent, results = {}, {}, {}
   -- Leaves and masks come last, so that they are held for the shortest time.
   for turn = 1, 3 do
      for i, operand in ipairs(node) do
         if turn == (operand.op == 'compare' and 2 or operand.isLeaf and 3 or 1) then
            values[i] = self:compute(operand)
         end
      end
   end
   for i, operand in ipairs(node) do
      self.uses[operand] = self.uses[operand] - 1
      isSpent[i] = operand.isLeaf or self.uses[operand] == 0
   end
   for copy = 1, self.copies do
      local sources = {}
      for i, value in ipairs(values) do
         sources[i] = value.shared or value[copy]
         if isSpent[i] and (value[copy] or copy == self.copies) then self:release(sources[i]) end
      end
      for _, detail in ipairs(node.how) do sources[#sources + 1] = detail end
      results[copy] = node.op == 'compare' and self:takeMask() or self:take()
      self.v[node.op](self.v, results[copy], unpack(sources))
   end
   self.held[node] = results
   return results
end

---@param root table a node from `lower`
---@return integer[] registers one for each copy
function Body:evaluate(root)
   self:countUses(root)
   local value = self:compute(root)
   if not value.shared then return value end
   local registers = {value.shared}
   for copy = 2, self.copies do
      registers[copy] = self:take()
      self.v:load(registers[copy], value.shared)
   end
   return registers
end

-- The values in the type of totals, in order: a full register of floats becomes two.
function Body:widen(registers)
   local v, parts = self.v, {}
   if v.type ~= 'Float' then return v, registers end
   local part = v:of('Float', v.bytes == target.vectorBytes and v.lanes / 2 or v.lanes)
   for _, register in ipairs(registers) do
      parts[#parts + 1] = register
      if part.lanes < v.lanes then
         parts[#parts + 1] = self:take()
         v:upperHalf(parts[#parts], register)
      end
   end
   for _, register in ipairs(parts) do part:convert(register, register, 'Double') end
   return v:of('Double', part.lanes), parts
end

---@param registers integer[]
---@param place Place
---@param name string of the kind to store; a partial sweep stores only its own
---@param areTruths? boolean each value is 0 or 1
function Body:store(registers, place, name, areTruths)
   local v = self.v
   if name == 'Double' and not self.isInteger then v, registers = self:widen(registers) end
   for n, register in ipairs(registers) do
      if self.isInteger then
         local stored = v:of(name, v.lanes)
         integers.convert(v, register, name, areTruths)
         stored:store(self:nth(place, stored, n), register)
      elseif name == 'Byte' then
         local spare = self:take()
         v:storeBytes(self:nth(place, {bytes = v.lanes}, n), register, spare, areTruths)
         self:release(spare)
      else
         local stored = v:of(name, v.lanes)
         if v.type ~= name then v:convert(register, register, name) end
         local store = self.isPartial and stored.storePartial or stored.store
         store(stored, self:nth(place, stored, n), register, MASK)
      end
   end
end

local REDUCERS = {sum = 'add', prod = 'mul', max = 'max', min = 'min'}

local function combine(v, reducer, total, value)
   v[REDUCERS[reducer]](v, total, value, total)
   if v.type == 'Double' and (reducer == 'max' or reducer == 'min') then
      -- These keep a NaN total, but drop a NaN value.
      v:compare(MASK, value, value, 'unordered')
      v:select(total, MASK, value, total)
   end
end

-- Totals are doubles or longs, by default a full register of them.
function Body:totals(lanes)
   local bytes = self.isInteger and target.integers.bytes or target.vectorBytes
   return self.v:of(self.isInteger and 'Long' or 'Double', lanes or bytes / 8)
end

---Combines each element with its own total in memory.
function Body:accumulateAt(reducer, registers, place)
   local spare, v, parts = self:take(), self:widen(registers)
   for n, part in ipairs(parts) do
      local total = self:nth(place, v, n)
      v:load(spare, total)
      combine(v, reducer, spare, part)
      v:store(total, spare)
   end
end

---Combines the elements with the totals in registers. A single element goes to the first lane.
function Body:accumulate(reducer, registers)
   local v, parts = self:widen(registers)
   for n, part in ipairs(parts) do combine(v, reducer, self.total + (n - 1) % TOTALS, part) end
end

---Starts the totals in registers from the one at `place`.
function Body:startTotals(place)
   for n = 0, TOTALS - 1 do self:totals():broadcast(self.total + n, place) end
end

---Gathers the totals in registers into the first lane of the first.
---@param reducer string
---@param lanes? 1 if only the first of each counts
function Body:gatherTotals(reducer, lanes)
   local v, total = self:totals(lanes), self.total
   for n = TOTALS - 1, 1, -1 do combine(v, reducer, total + n - 1, total + n) end
   v:reduce(total, total + 1, function(half) combine(half, reducer, total, total + 1) end)
end

---Combines that lane with the total at `place`.
function Body:finishTotals(reducer, place)
   local one, total = self:totals(1), self.total
   one:load(total + 1, place)
   combine(one, reducer, total, total + 1)
   one:store(place, total)
end

return body
