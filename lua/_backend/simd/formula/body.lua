-- The body of a vector loop: a formula's instructions for one register's worth of elements.
local x86 = require '_backend.simd.x86'
local setmetatable, ipairs, remove, error = setmetatable, ipairs, table.remove, error
local at = x86.at

local lanes = {}

local LOAD, STORE = 0x10, 0x11
local ARITHMETIC = {
   add = 0x58, mul = 0x59, sub = 0x5c, min = 0x5d, div = 0x5e, max = 0x5f,
   ['and'] = 0x54, xor = 0x57, compare = 0xc2, sqrt = 0x51,
}
local TO_DOUBLE, TO_FLOAT, UPPER_HALF, UPPER_LANE =
   {0, 1, 0x5a}, {1, 1, 0x5a}, {1, 3, 0x19}, {1, 1, 0x15}
local PACK_WORDS, PACK_BYTES = {1, 1, 0x6b}, {1, 1, 0x67}
local STORE_BYTES = {[8] = {1, 1, 0xd6}, [4] = {1, 1, 0x7e}, [1] = {1, 3, 0x14}}
local UNORDERED = 3

local OPCODES = {
   Float = {packed = 0, single = 2, blend = {1, 3, 0x4a}, round = {1, 3, 0x08},
            toInt = {2, 1, 0x5b},
            broadcast = {1, 2, 0x18}, broadcastShort = {1, 2, 0x18}},
   Double = {packed = 1, single = 3, blend = {1, 3, 0x4b}, round = {1, 3, 0x09},
             toInt = {1, 1, 0xe6},
             broadcast = {1, 2, 0x19}, broadcastShort = {3, 1, 0x12}},
}

---Raised when a formula needs more registers than there are.
lanes.TOO_LARGE = {}

---These hold running totals, and are never given out.
lanes.TOTALS = {14, 15}
local MASK = 13

---@class Lanes
local Lanes = {}
Lanes.__index = Lanes

---@param code Assembler
---@param kind Kind
---@param width integer how many elements: a full register, half of one, or 1
---@param locate fun(leaf: table): Place, boolean where a leaf is, and whether it is one value for
---all
---@return Lanes
function lanes.new(code, kind, width, locate)
   local free = {}
   for register = MASK - 1, 0, -1 do free[#free + 1] = register end
   return setmetatable({
      code = code, name = kind.name, width = width, long = width * kind.bytes == 32,
      locate = locate, free = free, uses = {}, held = {},
   }, Lanes)
end

function Lanes:take()
   return remove(self.free) or error(lanes.TOO_LARGE)
end

function Lanes:move(direction, name, register, place, width, long)
   self.code:vector({width == 1 and OPCODES[name].single or 0, 1, direction}, long, register, nil,
                    place)
end

function Lanes:broadcast(name, register, place, long)
   self.code:vector(OPCODES[name][long and 'broadcast' or 'broadcastShort'], long, register, nil,
                    place)
end

function Lanes:countUses(node)
   self.uses[node] = (self.uses[node] or 0) + 1
   if self.uses[node] == 1 and not node.isLeaf then
      for _, operand in ipairs(node) do self:countUses(operand) end
   end
end

function Lanes:loadLeaf(node)
   local register, place, isUniform = self:take(), self.locate(node)
   if isUniform then
      self:broadcast(self.name, register, place, self.long)
   else
      self:move(LOAD, self.name, register, place, self.width, self.long)
   end
   return register
end

-- Leaves are loaded again for each use, which costs less than running out of registers.
function Lanes:compute(node)
   if node.isLeaf then return self:loadLeaf(node) end
   if self.held[node] then return self.held[node] end
   local sources, opcodes = {}, OPCODES[self.name]
   for i, operand in ipairs(node) do sources[i] = self:compute(operand) end
   for i, operand in ipairs(node) do
      self.uses[operand] = self.uses[operand] - 1
      if operand.isLeaf or self.uses[operand] == 0 then self.free[#self.free + 1] = sources[i] end
   end
   local target, opcode = self:take(), opcodes[node.op] or {opcodes.packed, 1, ARITHMETIC[node.op]}
   self.code:vector(opcode, self.long, target, sources[2] and sources[1], sources[2] or sources[1],
                    sources[3] and sources[3] * 16 or node.immediate)
   self.held[node] = target
   return target
end

---@param root table a node from `lower`
---@return integer register
function Lanes:evaluate(root)
   self:countUses(root)
   return self:compute(root)
end

-- The value as doubles: one register, or two for a full register of floats.
function Lanes:widen(register)
   if self.name == 'Double' then return {register} end
   local code, upper = self.code, self.long and self:take() or nil
   if upper then
      code:vector(UPPER_HALF, true, register, nil, upper, 1)
      code:vector(TO_DOUBLE, true, upper, nil, upper)
   end
   code:vector(TO_DOUBLE, self.long, register, nil, register)
   return {register, upper}
end

local function halfOf(place, half)
   return at(place.base, place.displacement + 32 * (half - 1), place.index, place.scale)
end

-- The value is 0 or 1, so packing it never saturates.
function Lanes:storeBytes(register, place)
   local code, upper = self.code, self:take()
   code:vector(OPCODES[self.name].toInt, self.long, register, nil, register)
   code:vector(UPPER_HALF, true, register, nil, upper, 1)
   code:vector(PACK_WORDS, false, register, register, upper)
   code:vector(PACK_BYTES, false, register, register, register)
   code:vector(STORE_BYTES[self.width], false, register, nil, place, self.width == 1 and 0 or nil)
end

---Half a register can be stored only in its own type.
---@param register integer
---@param place Place
---@param name string of the kind to store
function Lanes:store(register, place, name)
   if name == self.name then
      self:move(STORE, name, register, place, self.width, self.long)
   elseif name == 'Byte' then
      self:storeBytes(register, place)
   elseif name == 'Float' then
      self.code:vector(TO_FLOAT, self.long, register, nil, register)
      self:move(STORE, name, register, place, self.width, false)
   else
      for half, part in ipairs(self:widen(register)) do
         self:move(STORE, name, part, halfOf(place, half), self.width, self.long)
      end
   end
end

local REDUCERS = {sum = 'add', prod = 'mul', max = 'max', min = 'min'}

-- On doubles.
function Lanes:combine(reducer, total, value, long)
   local code = self.code
   code:vector({1, 1, ARITHMETIC[REDUCERS[reducer]]}, long, total, value, total)
   if reducer == 'max' or reducer == 'min' then
      -- These keep a NaN total, but drop a NaN value.
      code:vector({1, 1, ARITHMETIC.compare}, long, MASK, value, value, UNORDERED)
      code:vector(OPCODES.Double.blend, long, total, total, value, MASK * 16)
   end
end

---Combines each element with its own total in memory.
function Lanes:accumulateAt(reducer, register, place)
   local total = self:take()
   for half, part in ipairs(self:widen(register)) do
      self:move(LOAD, 'Double', total, halfOf(place, half), self.width, self.long)
      self:combine(reducer, total, part, self.long)
      self:move(STORE, 'Double', total, halfOf(place, half), self.width, self.long)
   end
end

---Combines the elements with the totals in registers. A single element goes to the first lane.
function Lanes:accumulate(reducer, register)
   for half, part in ipairs(self:widen(register)) do
      self:combine(reducer, lanes.TOTALS[half], part, self.long)
   end
end

---Starts the totals in registers from the double at `place`.
function Lanes:startTotals(place)
   for _, total in ipairs(lanes.TOTALS) do self:broadcast('Double', total, place, true) end
end

---Gathers the totals in registers into the first lane of the first.
function Lanes:gatherTotals(reducer)
   local total, other = lanes.TOTALS[1], lanes.TOTALS[2]
   self:combine(reducer, total, other, true)
   self.code:vector(UPPER_HALF, true, total, nil, other, 1)
   self:combine(reducer, total, other, false)
   self.code:vector(UPPER_LANE, false, other, total, total)
   self:combine(reducer, total, other, false)
end

---Combines that lane with the double at `place`.
function Lanes:finishTotals(reducer, place)
   local total, other = lanes.TOTALS[1], lanes.TOTALS[2]
   self:move(LOAD, 'Double', other, place, 1, false)
   self:combine(reducer, total, other, false)
   self:move(STORE, 'Double', total, place, 1, false)
end

return lanes
