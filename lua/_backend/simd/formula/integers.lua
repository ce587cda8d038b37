-- What differs when a formula's inputs are integers. A formula means arithmetic in 64 bits, while a
-- lane wraps at its own size. That shows only if a wrapped value is compared, divided or widened.
local kinds = require '_tensor.kinds'
local primitives = require('_tensor.formula').primitives
local target = require '_backend.simd.target'
local ipairs, max = ipairs, math.max

local integers = {}

local SHIFTS = {lshift = true, rshift = true}
local WRAPS = {
   add = true, sub = true, mul = true, neg = true, abs = true, div = true, lshift = true,
   rshift = true,
}
local BITWISE = {band = 'bitAnd', bor = 'bitOr', bxor = 'bitXor'}
local ORDERS = {min = true, max = true, abs = true}

local function uses(program, operations)
   for _, step in ipairs(program.steps) do
      if operations[step.op] then return true end
   end
   return false
end

---The type that the inputs are widened to as they are loaded, and how many go at once.
---@param variant Variant
---@return Kind laneKind
---@return integer lanes
function integers.lanes(variant)
   local kind, divides = variant.kind, variant.program.divides
   if variant.reducer then
      kind = kinds.Long
   elseif kind.bytes < 4 and (divides or uses(variant.program, SHIFTS)) then
      kind = kinds.Int
   end
   -- A quotient is found in double.
   local widest = max(kind.bytes, variant.resultKind.bytes, divides and 8 or 1)
   return kind, target.integers.bytes / widest
end

---Whether vectors give a variant's results.
---@param variant Variant
---@return boolean
function integers.suits(variant)
   if not target.integers then return false end
   local steps, resultKind, wrapped = variant.program.steps, variant.resultKind, {}
   local mayWrap = integers.lanes(variant).bytes < 8
   for position, step in ipairs(steps) do
      local op, readsWrapped = step.op, false
      for _, operand in ipairs(step) do readsWrapped = readsWrapped or wrapped[operand] end
      if step[1] and primitives[op].divides then
         if readsWrapped or not mayWrap then return false end
      elseif step[1] and (ORDERS[op] or primitives[op].compares) then
         if readsWrapped then return false end
      elseif op == 'where' then
         if wrapped[step[1]] then return false end
      elseif step[1] and not (WRAPS[op] or BITWISE[op]) then
         return false
      end
      wrapped[position] = mayWrap and (readsWrapped or WRAPS[op]) or false
   end
   if variant.reducer then return true end
   if resultKind.floating then return mayWrap and not wrapped[#steps] end
   return resultKind.integer and (resultKind.bytes <= variant.kind.bytes or not wrapped[#steps])
end

-- A count wraps as the processor wraps it, and `>>` takes its operand as unsigned.
local function shifted(o, op, a, count)
   local bytes = o.kind.bytes
   local spareBits = 8 * (o.laneKind.bytes - bytes)
   count = o.bitAnd(count, bytes == 8 and 63 or 31)
   if op == 'lshift' then return o.shiftLeft(a, count) end
   if spareBits > 0 then a = o.shiftRight(o.shiftLeft(a, spareBits), spareBits) end
   return o.shiftRight(a, count)
end

---The node for an operation that is not lowered as it is for floats.
---@param o Builder
---@param op string
---@param a table
---@param b? table
---@return table?
function integers.translate(o, op, a, b)
   if BITWISE[op] then return o[BITWISE[op]](a, b) end
   if SHIFTS[op] then return shifted(o, op, a, b) end
   if op == 'fmod' then return o.sub(a, o.mul(b, o.div(a, b))) end
   if op == 'neg' then return o.sub(0, a) end
   if op == 'abs' then return o.laneKind == kinds.Byte and a or o.max(a, o.sub(0, a)) end
   if op == 'mul' and a.isLeaf and b.isLeaf and o.laneKind == kinds.Long and o.kind.bytes < 8 then
      return o.mulInts(a, b)
   end
end

---Turns a register into the result's type.
---@param v Integers
---@param register integer
---@param name string of the result's kind
---@param areTruths boolean each lane is 0 or 1
function integers.convert(v, register, name, areTruths)
   local kind = kinds[name]
   if kind.integer and kind.bytes < kinds[v.type].bytes then
      if not areTruths then v:truncate(register, name) end
      v:narrow(register, name)
   else
      v:widen(register, name)
   end
end

return integers
