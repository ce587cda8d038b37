-- Checks that instructions refer only to what their function has, and pair up as a compiler's do.
-- The types of the values in slots are not followed, so code that passes can still crash when run.
local code = require '_host.bytecode.code'
local format = require '_host.bytecode.format'
local damaged = require('_host.bytecode.refusal').damaged

local ipairs, band, operations = ipairs, require('bit').band, format.operations

local verify = {}

local KNOWN_FLAGS = 7
local IS_OBJECT = {string = true, table = true, cdata = true, ['function'] = true}

local function exists(prototype, kind, value)
   if IS_OBJECT[kind] then return prototype.objects[#prototype.objects - value] == kind end
   if kind == 'number' then return value < prototype.numbers end
   if kind == 'upvalue' then return value < #prototype.upvalues end
   if kind == 'jump' then return prototype.code[value] ~= nil end
   return kind ~= 'primitive' or value <= 2
end

local function hasSoundOperands(prototype, instruction, linkSlots)
   local operation = operations[instruction.op]
   return exists(prototype, operation.a, instruction.a)
      and exists(prototype, operation.d, instruction.d)
      and code.highestSlot(instruction, linkSlots) < prototype.slots
      and not (operation.call and code.fixedArguments(instruction) < 0)
      and not (operation.iterator and instruction.a < 3)
      and not (instruction.op == 'VARG' and band(prototype.flags, format.VARARG) == 0)
end

local function hasSoundSuccessor(operation, following)
   if not following then return operation.final end
   if operation.test then return following.op == 'JMP' end
   return not operation.iterator or following.op == 'ITERL' or following.op == 'IITERL'
end

-- The slot at which an open instruction expects its run of values.
local function openSlot(instruction, linkSlots)
   if instruction.op == 'TSETM' then return instruction.a end
   return instruction.a + instruction.d + (operations[instruction.op].call and 1 + linkSlots or 0)
end

local function checkInstructions(prototype, linkSlots)
   local instructions, supplied = prototype.code, {}
   if #instructions == 0 then damaged('a function in the bytecode has no instructions') end
   for index, instruction in ipairs(instructions) do
      local operation = operations[instruction.op]
      local isSound = hasSoundOperands(prototype, instruction, linkSlots)
         and hasSoundSuccessor(operation, instructions[index + 1])
         and supplied[index] == (operation.open and openSlot(instruction, linkSlots))
      local consumer = code.consumer(instructions, index)
      if consumer then
         isSound = isSound and consumer > index and instructions[consumer]
            and not supplied[consumer]
         supplied[consumer] = instruction.a
      end
      if not isSound then
         damaged('instruction %d (%s) of a function in the bytecode is invalid', index,
            instruction.op)
      end
   end
end

local function checkCaptures(prototype, child)
   for _, source in ipairs(child.upvalues) do
      local slot = code.capturedSlot(source)
      if (slot or source) >= (slot and prototype.slots or #prototype.upvalues) then
         damaged('a function in the bytecode captures a variable that does not exist')
      end
   end
end

---Refuses a prototype that no compiler would write.
---@param prototype bytecode.Prototype
---@param linkSlots integer
function verify.prototype(prototype, linkSlots)
   local hidesChildren = #prototype.children > 0 and band(prototype.flags, format.HAS_CHILDREN) == 0
   if prototype.flags > KNOWN_FLAGS or hidesChildren or prototype.parameters > prototype.slots then
      damaged('a function in the bytecode has an invalid header')
   end
   checkInstructions(prototype, linkSlots)
   for _, child in ipairs(prototype.children) do checkCaptures(prototype, child) end
end

return verify
