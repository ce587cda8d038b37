-- This LuaJIT's LEN instruction ignores `__len` on tables, so scripts here compute `#x` as
-- `true^x`. Torch7 knows only LEN. These two passes turn each form into the other.
local code = require '_host.bytecode.code'
local operations = require('_host.bytecode.format').operations

local ipairs, min, max, huge = ipairs, math.min, math.max, math.huge

local length = {}

local TRUE = 2

---Replaces each LEN by `true^x`.
---@param prototype bytecode.Prototype
function length.toPower(prototype)
   local replacements, spare = {}, code.slotsInUse(prototype)
   for index, instruction in ipairs(prototype.code) do
      if instruction.op == 'LEN' then
         replacements[index] = {
            -- Only on a MOV does the JIT forget dead slots below the one that is written.
            {op = 'MOV', a = spare, d = instruction.d},
            {op = 'KPRI', a = spare, d = TRUE},
            {op = 'POW', a = instruction.a, b = spare, d = instruction.d},
         }
         prototype.slots = max(prototype.slots, spare + 1)
      end
   end
   code.replace(prototype, replacements)
end

local function mayWrite(instruction, slot)
   local role = operations[instruction.op].a
   return role == 'out' and instruction.a == slot or role == 'base' and instruction.a <= slot
end

-- Whether a slot may hold a variable, which a closure could change, rather than a temporary.
local function mayBeVariable(prototype, slot, index)
   if prototype.debug then
      local alive = 0
      for _, variable in ipairs(prototype.debug.variables) do
         if variable.first <= index and index < variable.last then alive = alive + 1 end
      end
      return slot < alive
   end
   for _, child in ipairs(prototype.children) do
      for _, source in ipairs(child.upvalues) do
         if code.capturedSlot(source) == slot then return true end
      end
   end
   return false
end

-- By target, the indices of the first and of the last instruction that jumps there.
local function jumpSources(instructions)
   local first, last = {}, {}
   for index, instruction in ipairs(instructions) do
      if operations[instruction.op].d == 'jump' then
         first[instruction.d], last[instruction.d] = first[instruction.d] or index, index
      end
   end
   return first, last
end

-- Whether every path to the POW at `index` loads `true` as its base.
local function hasTrueBase(prototype, index, firstSource, lastSource)
   local instructions = prototype.code
   local slot, earliest = instructions[index].b, huge
   for position = index, 2, -1 do
      if (lastSource[position] or 0) > index then return false end
      earliest = min(earliest, firstSource[position] or huge)
      local previous = instructions[position - 1]
      if mayWrite(previous, slot) then
         return previous.op == 'KPRI' and previous.d == TRUE and earliest >= position
            and (position == index or not mayBeVariable(prototype, slot, index))
      end
   end
   return false
end

local function cameFromLength(instructions, index)
   local move, load, power = instructions[index - 2], instructions[index - 1], instructions[index]
   return move and move.op == 'MOV' and move.a == power.b and move.d == power.d
      and load.op == 'KPRI' and load.a == power.b
end

---Replaces each `true^x` by LEN. What `toPower` added goes, so that copies of copies do not grow.
---@param prototype bytecode.Prototype
function length.toInstruction(prototype)
   local instructions, replacements = prototype.code, {}
   local firstSource, lastSource = jumpSources(instructions)
   for index, instruction in ipairs(instructions) do
      if instruction.op == 'POW' and hasTrueBase(prototype, index, firstSource, lastSource) then
         replacements[index] = {{op = 'LEN', a = instruction.a, d = instruction.d}}
         if cameFromLength(instructions, index) then
            replacements[index - 2], replacements[index - 1] = {}, {}
         end
      end
   end
   code.replace(prototype, replacements)
end

return length
