-- Questions about a prototype's instructions, and the one way to add or remove some.
local operations = require('_host.bytecode.format').operations

local ipairs, max = ipairs, math.max

local code = {}

local IS_SLOT = {slot = true, out = true, base = true}
local LOCAL_UPVALUE = 0x8000

---How many arguments of a call are in known slots; an open call takes more after them.
---@param call bytecode.Instruction
---@return integer
function code.fixedArguments(call)
   return operations[call.op].open and call.d or call.d - 1
end

---The highest slot that an instruction touches, or -1.
---@param instruction bytecode.Instruction
---@param linkSlots integer
---@return integer
function code.highestSlot(instruction, linkSlots)
   local operation = operations[instruction.op]
   local a, b, d = instruction.a, instruction.b, instruction.d
   local highest = max(IS_SLOT[operation.a] and a or -1, operation.b == 'slot' and b or -1,
      operation.d == 'slot' and d or -1, operation.b == 'results' and a + b - 2 or -1)
   if operation.call then
      return max(highest, a + linkSlots + code.fixedArguments(instruction))
   elseif operation.iterator then
      return max(highest, a + linkSlots + 2)
   elseif operation.counter then
      return a + 3
   elseif instruction.op == 'RET' then
      return a + d - 2
   end
   return highest
end

---How many slots the parameters and instructions of a GC64 prototype take.
---@param prototype bytecode.Prototype
---@return integer
function code.slotsInUse(prototype)
   local count = prototype.parameters
   for _, instruction in ipairs(prototype.code) do
      count = max(count, code.highestSlot(instruction, 1) + 1)
   end
   return count
end

---The slot of the enclosing function that an upvalue captures; nil if it passes on an upvalue.
---@param source integer
---@return integer?
function code.capturedSlot(source)
   return source >= LOCAL_UPVALUE and source % 256 or nil
end

---For an instruction that yields any number of values, the index of the one that takes them:
---the next, unless a return closes upvalues first.
---@param instructions bytecode.Instruction[]
---@param index integer
---@return integer?
function code.consumer(instructions, index)
   local instruction, following = instructions[index], instructions[index + 1]
   if operations[instruction.op].b ~= 'results' or instruction.b ~= 0 then return nil end
   return following and following.op == 'UCLO' and following.d or index + 1
end

---Replaces instructions by lists of others, mending jumps, lines and the ranges of variables.
---@param prototype bytecode.Prototype
---@param replacements table<integer, bytecode.Instruction[]> by index
function code.replace(prototype, replacements)
   local result, moved = {}, {[0] = 0}
   for index, old in ipairs(prototype.code) do
      moved[index] = #result + 1
      for _, new in ipairs(replacements[index] or {old}) do
         new.line = old.line
         result[#result + 1] = new
      end
   end
   moved[#prototype.code + 1] = #result + 1
   for _, instruction in ipairs(result) do
      if operations[instruction.op].d == 'jump' then instruction.d = moved[instruction.d] end
   end
   for _, variable in ipairs(prototype.debug and prototype.debug.variables or {}) do
      variable.first, variable.last = moved[variable.first], moved[variable.last]
   end
   prototype.code = result
end

return code
