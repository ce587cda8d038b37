-- Rewrites a program in named vector operations, leaving the rest as calls to VML.
local ffi = require 'ffi'
local primitives = require('_tensor.formula').primitives
local ipairs = ipairs

local Word = ffi.typeof('union { int64_t bits; float Float; double Double; }')
local PREDICATES = {eq = true, lt = true, le = true, ne = true, ge = true, gt = true}
local ROUNDINGS = {floor = true, ceil = true, trunc = true}
local DIRECT = {add = true, sub = true, mul = true, div = true, min = true, max = true, sqrt = true}

---@class Lowered
---@field root table a node: `op`, `how` and its operands, or with `isLeaf` a value in memory
---@field calls table[] the nodes that VML computes, in order; each is a leaf to its users
---@field constants ffi.cdata*[] the bits of each constant leaf

---@param program Program
---@param kind Kind
---@return Lowered? nil if some operation has no vector form
local function lower(program, kind)
   local nodes, calls, constants = {}, {}, {}

   local function constantBits(bits)
      constants[#constants + 1] = bits
      return {op = 'constant', index = #constants, isLeaf = true}
   end
   local function constant(value)
      local word = Word()
      word[kind.name] = value
      return constantBits(word.bits)
   end
   local signBit = bit.lshift(1LL, 8 * kind.bytes - 1)

   local function translate(step, a, b, c)
      local op = step.op
      if op == 'constant' then return constant(step.value) end
      if not a then return {op = op, index = step.index, isLeaf = true} end
      if DIRECT[op] then return {op = op, a, b} end
      if ROUNDINGS[op] then return {op = 'round', how = op, a} end
      if op == 'neg' then return {op = 'bitXor', a, constantBits(signBit)} end
      if op == 'abs' then return {op = 'bitAnd', a, constantBits(signBit - 1)} end
      if PREDICATES[op] then
         local mask = {op = 'compare', how = op, a, b}
         return {op = 'keep', mask = mask, mask, constant(1)}
      end
      if op == 'where' then
         return {op = 'select', a.mask or {op = 'compare', how = 'ne', a, constant(0)}, b, c}
      end
      if primitives[op].vml then
         calls[#calls + 1] = {op = 'call', vml = primitives[op].vml, isLeaf = true, a, b}
         return calls[#calls]
      end
   end

   for position, step in ipairs(program.steps) do
      nodes[position] = translate(step, nodes[step[1]], nodes[step[2]], nodes[step[3]])
      if not nodes[position] then return nil end
   end
   return {root = nodes[#nodes], calls = calls, constants = constants}
end

return lower
