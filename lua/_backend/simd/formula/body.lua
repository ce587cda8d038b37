-- The body of a vector loop: a formula's instructions for one register's worth of elements.
local target = require '_backend.simd.target'
local setmetatable, ipairs, remove, error = setmetatable, ipairs, table.remove, error
local at, unpack = target.at, unpack

local body = {}

---Raised when a formula needs more registers than there are.
body.TOO_LARGE = {}

-- The last two registers hold running totals. They and the mask are never given out.
local TOTAL, OTHER_TOTAL = target.vectorRegisters - 2, target.vectorRegisters - 1
local MASK = TOTAL - 1

---@class Body
local Body = {}
Body.__index = Body

---@param code Assembler
---@param kind Kind
---@param width integer how many elements: a full register, half of one, or 1
---@param locate fun(leaf: table): Place, boolean where a leaf is, and whether it is one value for
---all
---@return Body
function body.new(code, kind, width, locate)
   local free = {}
   for register = MASK - 1, 0, -1 do free[#free + 1] = register end
   return setmetatable({
      code = code, v = target.vectors(code, kind.name, width),
      locate = locate, free = free, uses = {}, held = {},
   }, Body)
end

function Body:take()
   return remove(self.free) or error(body.TOO_LARGE)
end

function Body:countUses(node)
   self.uses[node] = (self.uses[node] or 0) + 1
   if self.uses[node] == 1 and not node.isLeaf then
      for _, operand in ipairs(node) do self:countUses(operand) end
   end
end

function Body:loadLeaf(node)
   local register, place, isUniform = self:take(), self.locate(node)
   self.v[isUniform and 'broadcast' or 'load'](self.v, register, place)
   return register
end

-- Leaves are loaded again for each use, which costs less than running out of registers.
function Body:compute(node)
   if node.isLeaf then return self:loadLeaf(node) end
   if self.held[node] then return self.held[node] end
   local sources = {}
   for i = 1, #node do
      -- A mask is made last, so that it is held for the shortest time.
      local k = node.op == 'select' and #node + 1 - i or i
      sources[k] = self:compute(node[k])
   end
   for i, operand in ipairs(node) do
      self.uses[operand] = self.uses[operand] - 1
      if operand.isLeaf or self.uses[operand] == 0 then self.free[#self.free + 1] = sources[i] end
   end
   local result = self:take()
   sources[#sources + 1] = node.how
   self.v[node.op](self.v, result, unpack(sources))
   self.held[node] = result
   return result
end

---@param root table a node from `lower`
---@return integer register
function Body:evaluate(root)
   self:countUses(root)
   return self:compute(root)
end

function Body:doubles(lanes) return target.vectors(self.code, 'Double', lanes) end

-- The value as doubles: one register, or two for a full register of floats.
function Body:widen(register)
   local v = self.v
   if v.type == 'Double' then return v, {register} end
   local upper = v.bytes == target.vectorBytes and self:take() or nil
   local part = target.vectors(self.code, 'Float', upper and v.lanes / 2 or v.lanes)
   if upper then
      v:upperHalf(upper, register)
      part:convert(upper, upper, 'Double')
   end
   part:convert(register, register, 'Double')
   return self:doubles(part.lanes), {register, upper}
end

local function halfOf(place, half)
   return at(place.base, place.displacement + target.vectorBytes * (half - 1), place.index,
             place.scale)
end

---@param register integer
---@param place Place
---@param name string of the kind to store
function Body:store(register, place, name)
   local v = self.v
   if name == 'Byte' then
      v:storeTruths(place, register, self:take())
   elseif name == 'Float' then
      if v.type ~= name then v:convert(register, register, name) end
      target.vectors(self.code, name, v.lanes):store(place, register)
   else
      local doubles, parts = self:widen(register)
      for half, part in ipairs(parts) do doubles:store(halfOf(place, half), part) end
   end
end

local REDUCERS = {sum = 'add', prod = 'mul', max = 'max', min = 'min'}

local function combine(doubles, reducer, total, value)
   doubles[REDUCERS[reducer]](doubles, total, value, total)
   if reducer == 'max' or reducer == 'min' then
      -- These keep a NaN total, but drop a NaN value.
      doubles:compare(MASK, value, value, 'unordered')
      doubles:select(total, MASK, value, total)
   end
end

---Combines each element with its own total in memory.
function Body:accumulateAt(reducer, register, place)
   local spare, doubles, parts = self:take(), self:widen(register)
   for half, part in ipairs(parts) do
      doubles:load(spare, halfOf(place, half))
      combine(doubles, reducer, spare, part)
      doubles:store(halfOf(place, half), spare)
   end
end

---Combines the elements with the totals in registers. A single element goes to the first lane.
function Body:accumulate(reducer, register)
   local doubles, parts = self:widen(register)
   for half, part in ipairs(parts) do combine(doubles, reducer, TOTAL + half - 1, part) end
end

---Starts the totals in registers from the double at `place`.
function Body:startTotals(place)
   for total = TOTAL, OTHER_TOTAL do self:doubles():broadcast(total, place) end
end

---Gathers the totals in registers into the first lane of the first.
function Body:gatherTotals(reducer)
   local function join(doubles) combine(doubles, reducer, TOTAL, OTHER_TOTAL) end
   join(self:doubles())
   self:doubles():reduce(TOTAL, OTHER_TOTAL, join)
end

---Combines that lane with the double at `place`.
function Body:finishTotals(reducer, place)
   local one = self:doubles(1)
   one:load(OTHER_TOTAL, place)
   combine(one, reducer, TOTAL, OTHER_TOTAL)
   one:store(place, TOTAL)
end

return body
