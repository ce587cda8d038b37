-- What differs when a formula's inputs are integers. A formula means arithmetic in 64 bits, while a
-- lane wraps at its own size. That shows only where a wrapped value is compared or widened.
local primitives = require('_tensor.formula').primitives
local target = require '_backend.simd.target'
local ipairs = ipairs

local integers = {}

local WRAPS = {add = true, sub = true, mul = true, neg = true, abs = true}
local BITWISE = {band = 'bitAnd', bor = 'bitOr', bxor = 'bitXor'}
local ORDERS = {min = true, max = true, abs = true}

local function isWider(resultKind, kind)
   if resultKind.floating then return kind.bytes < 8 end
   return resultKind.integer and resultKind.bytes > kind.bytes
end

---Whether vectors give a map's results.
---@param program Program
---@param resultKind Kind
---@param kind Kind
---@return boolean
function integers.suits(program, resultKind, kind)
   if not target.integers then return false end
   local wrapped = {}
   for position, step in ipairs(program.steps) do
      local op, readsWrapped = step.op, false
      for _, operand in ipairs(step) do readsWrapped = readsWrapped or wrapped[operand] end
      if step[1] and (ORDERS[op] or primitives[op].compares) then
         if readsWrapped then return false end
      elseif op == 'where' then
         if wrapped[step[1]] then return false end
      elseif step[1] and not (WRAPS[op] or BITWISE[op]) then
         return false
      end
      wrapped[position] = kind.bytes < 8 and (readsWrapped or WRAPS[op]) or false
   end
   local last = primitives[program.steps[#program.steps].op]
   return resultKind == kind or resultKind.name == 'Byte' and last ~= nil and last.compares == true
      or isWider(resultKind, kind) and not wrapped[#program.steps]
end

---The node for an operation that is not lowered as it is for floats.
---@param o Builder
---@param op string
---@param a table
---@param b? table
---@return table?
function integers.translate(o, op, a, b)
   if BITWISE[op] then return o[BITWISE[op]](a, b) end
   if op == 'neg' then return o.sub(0, a) end
   if op == 'abs' then return o.kind.name == 'Byte' and a or o.max(a, o.sub(0, a)) end
end

---Turns a register of the inputs' type into the result's.
---@param v Integers
---@param register integer
---@param name string of the result's kind
function integers.convert(v, register, name)
   if name == v.type then return end
   if name == 'Byte' then v:narrowTruths(register) else v:widen(register, name) end
end

return integers
