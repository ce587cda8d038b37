-- Rewrites a program in named vector operations, leaving the rest as calls to VML.
local ffi = require 'ffi'
local functions = require '_backend.simd.formula.functions'
local integers = require '_backend.simd.formula.integers'
local primitives = require('_tensor.formula').primitives
local target = require '_backend.simd.target'
local ipairs, setmetatable, tostring, type, unpack = ipairs, setmetatable, tostring, type, unpack
local huge = math.huge

local PREDICATES = {eq = true, lt = true, le = true, ne = true, ge = true, gt = true}
local DIRECT = {add = true, sub = true, mul = true, div = true, min = true, max = true, sqrt = true}
local ROUNDINGS = {floor = true, ceil = true, trunc = true}
-- How many of an operation's arguments are vectors, where some are not.
local OPERANDS = {compare = 2, round = 1, shift = 1}

---@class Builder any other field makes a node of that operation, from its arguments but the first.
---A number stands for a constant.
---@field kind Kind of the inputs and constants
---@field laneKind Kind of the values in registers
---@field bits fun(bits: ffi.cdata*): table a constant

---@return Builder
local function newBuilder(kind, laneKind, constants)
   local leaves = {}
   local function bits(value)
      local key = tostring(value)
      if not leaves[key] then
         constants[#constants + 1] = value
         leaves[key] = {op = 'constant', index = #constants, isLeaf = true}
      end
      return leaves[key]
   end
   local function constant(value)
      local word = ffi.new('int64_t[1]')
      ffi.cast(kind.pointer, word)[0] = value
      return bits(word[0])
   end
   local builder = {kind = kind, laneKind = laneKind, bits = bits, constant = constant}
   return setmetatable(builder, {__index = function(_, op)
      return function(...)
         local given = {...}
         local count = OPERANDS[op] or #given
         local node = {op = op, how = {unpack(given, count + 1)}}
         for i = 1, count do
            node[i] = type(given[i]) == 'number' and constant(given[i]) or given[i]
         end
         return node
      end
   end})
end

local function isInLoop(op) return functions[op] ~= nil and target.hasMultiplyAdd end

---@class Lowered
---@field root table a node: `op`, `how` and its operands, or with `isLeaf` a value in memory
---@field calls table[] the nodes that go through a buffer, in order; each is a leaf to its users.
---VML computes those with `vml`, and the others only hold their operand's values side by side.
---@field constants ffi.cdata*[] the bits of each constant leaf
---@field isDeep boolean whether it has a function's long chain of operations
---@field callsVml boolean

---@param program Program
---@param kind Kind
---@param laneKind Kind
---@param modes string see `compile`
---@return Lowered? nil if some operation has no vector form
local function lower(program, kind, laneKind, modes)
   local nodes, lowered = {}, {calls = {}, constants = {}, isDeep = false, callsVml = false}
   for _, step in ipairs(program.steps) do
      lowered.isDeep = lowered.isDeep or isInLoop(step.op)
   end
   local o, calls = newBuilder(kind, laneKind, lowered.constants), lowered.calls
   local signBit = bit.lshift(1LL, 8 * kind.bytes - 1)

   local function call(vml, a, b)
      calls[#calls + 1] = {op = 'call', vml = vml, isLeaf = true, a, b}
      return calls[#calls]
   end

   -- A strided operand would make the whole loop scalar, which costs a function more than a copy.
   local function gathered(node, operand)
      local isStrided = modes:sub(operand + 1, operand + 1) == 's'
      return lowered.isDeep and isStrided and node.op ~= 'call' and call(nil, node) or node
   end

   -- For a value that is read again after a call.
   local function kept(node)
      local isCheap = node.isLeaf
         and not (node.op == 'input' and modes:sub(node.index + 1, node.index + 1) == 's')
      return isCheap and node or call(nil, node)
   end

   local function choose(a, how, b, ifSo, otherwise)
      return o.select(o.compare(a, b, how), ifSo, otherwise)
   end

   -- VML takes a zero or a negative base several times slower, so it is given neither.
   local function power(a, b)
      a, b = kept(a), kept(b)
      local function magnitude(node) return o.bitAnd(node, o.bits(signBit - 1)) end
      local value = call('Pow', choose(a, 'eq', 0, 1, magnitude(a)), b)
      local ofZero = choose(b, 'gt', 0, 0, choose(b, 'lt', 0, huge, o.add(b, 1)))
      local half = o.round(o.mul(b, 0.5), 'trunc')
      local isOdd = o.compare(magnitude(o.sub(b, o.add(half, half))), 1, 'eq')
      local signed = o.bitXor(choose(a, 'eq', 0, ofZero, value),
                              o.keep(isOdd, o.bitAnd(a, o.bits(signBit))))
      local ofFraction = choose(a, 'lt', 0, choose(a, 'eq', -huge, signed, 0 / 0), signed)
      return choose(o.round(b, 'trunc'), 'eq', b, signed, ofFraction)
   end

   local function translate(step, a, b, c)
      local op = step.op
      if op == 'constant' then return o.constant(step.value) end
      if op == 'scalar' then return {op = op, index = step.index, isLeaf = true} end
      if op == 'input' then
         return gathered({op = op, index = step.index, isLeaf = true}, step.index)
      end
      local special = kind.integer and integers.translate(o, op, a, b)
      if special then return special end
      if DIRECT[op] then return o[op](a, b) end
      if ROUNDINGS[op] then return o.round(a, op) end
      if op == 'round' then
         -- Adding a whole half would round up the number just below a half.
         local nearlyHalf = 0.5 - 2 ^ (kind.bytes == 4 and -25 or -54)
         return o.round(o.add(a, o.bitXor(o.bitAnd(a, o.bits(signBit)), nearlyHalf)), 'trunc')
      end
      if op == 'neg' then return o.bitXor(a, o.bits(signBit)) end
      if op == 'abs' then return o.bitAnd(a, o.bits(signBit - 1)) end
      if PREDICATES[op] then return o.keep(o.compare(a, b, op), 1) end
      if op == 'where' then
         return o.select(a.op == 'keep' and a[1] or o.compare(a, 0, 'ne'), b, c)
      end
      if isInLoop(op) then return functions[op](o, a) end
      if primitives[op].vml then
         lowered.callsVml = true
         if op == 'pow' then return power(a, b) end
         return call(primitives[op].vml, a, b)
      end
   end

   for position, step in ipairs(program.steps) do
      nodes[position] = translate(step, nodes[step[1]], nodes[step[2]], nodes[step[3]])
      if not nodes[position] then return nil end
   end
   lowered.root = gathered(nodes[#nodes], 0)
   return lowered
end

return lower
