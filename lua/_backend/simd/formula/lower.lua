-- Rewrites a program in the operations that AVX has, leaving the rest as calls to VML.
local ffi = require 'ffi'
local primitives = require('_tensor.formula').primitives
local ipairs = ipairs

local Word = ffi.typeof('union { int64_t bits; float Float; double Double; }')
local PREDICATES = {eq = 0, lt = 1, le = 2, ne = 4, ge = 13, gt = 14}
local ROUNDINGS = {floor = 9, ceil = 10, trunc = 11}
local DIRECT = {add = true, sub = true, mul = true, div = true, min = true, max = true, sqrt = true}

---@class Lowered
---@field root table a node: `op`, `immediate` and its operands, or with `isLeaf` a value in memory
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
      if ROUNDINGS[op] then return {op = 'round', immediate = ROUNDINGS[op], a} end
      if op == 'neg' then return {op = 'xor', a, constantBits(signBit)} end
      if op == 'abs' then return {op = 'and', a, constantBits(signBit - 1)} end
      if PREDICATES[op] then
         local mask = {op = 'compare', immediate = PREDICATES[op], a, b}
         return {op = 'and', mask = mask, mask, constant(1)}
      end
      if op == 'where' then
         return {op = 'blend', c, b,
                 a.mask or {op = 'compare', immediate = PREDICATES.ne, a, constant(0)}}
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
