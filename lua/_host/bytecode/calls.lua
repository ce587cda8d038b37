-- Without GC64, arguments directly follow the called function; with it, one slot lies between.
--
-- So arguments move up just before their call. In `f(a, g(b, ...))` the values of `g` must land
-- right after `a`, and their number is unknown, so the whole chain of calls moves before the
-- innermost starts: `a` and `g` by one slot, `b` and `...` by two.
local code = require '_host.bytecode.code'
local operations = require('_host.bytecode.format').operations

local ipairs, max = ipairs, math.max

local calls = {}

-- The instruction at `index`, then each call that takes all the values of the one before.
local function chainFrom(instructions, index)
   local chain = {}
   repeat
      chain[#chain + 1] = instructions[index]
      index = code.consumer(instructions, index)
   until not (index and operations[instructions[index].op].call)
   return chain
end

-- Rebases the chain and returns the moves that it needs, highest slot first.
local function spread(chain)
   local moves = {}
   local function move(slot, distance)
      if distance > 0 then moves[#moves + 1] = {op = 'MOV', a = slot + distance, d = slot} end
   end
   for position, link in ipairs(chain) do
      local distance = #chain - position
      if operations[link.op].call then
         for slot = link.a + code.fixedArguments(link), link.a + 1, -1 do
            move(slot, distance + 1)
         end
         move(link.a, distance)
      end
      link.a = link.a + distance
   end
   return moves
end

---Lays out the calls of a verified prototype for GC64.
---@param prototype bytecode.Prototype
function calls.widen(prototype)
   local replacements = {}
   for index, instruction in ipairs(prototype.code) do
      local operation = operations[instruction.op]
      if instruction.op == 'VARG' or operation.call and not operation.open then
         local sequence = spread(chainFrom(prototype.code, index))
         sequence[#sequence + 1] = instruction
         replacements[index] = sequence
      end
   end
   code.replace(prototype, replacements)
   prototype.slots = max(prototype.slots, code.slotsInUse(prototype))
end

return calls
