-- Names the operand of a failed `#` as LuaJIT would, by reading the caller's bytecode.
local util = require 'jit.util'
local band, rshift, format = bit.band, bit.rshift, string.format
local getinfo, getlocal = debug.getinfo, debug.getlocal

local operand = {}

local function decode(f, position)
   local word = util.funcbc(f, position)
   return {code = band(word, 255), a = band(rshift(word, 8), 255), b = rshift(word, 24),
      c = band(rshift(word, 16), 255), d = rshift(word, 16)}
end

-- Opcodes are read from samples, because their numbers change between versions of LuaJIT.
local POWER = decode(function(x, y) return x ^ y end, 1).code
local GLOBAL = decode(function() return _G end, 1).code
local FIELD = decode(function(x) return x.y end, 1).code
local UPVALUE = decode(function() return util end, 1).code

-- Where the temporary in `slot` came from, looking back from an instruction.
local function origin(f, position, slot)
   for earlier = position - 1, 1, -1 do
      local step = decode(f, earlier)
      if step.a == slot then
         if step.code == GLOBAL then return 'global', util.funck(f, -step.d - 1) end
         if step.code == FIELD then return 'field', util.funck(f, -step.c - 1) end
         if step.code == UPVALUE then return 'upvalue', util.funcuvname(f, step.d) end
         return
      end
   end
end

---Such as "global 'x' (a nil value)", or just "a nil value".
---@param level integer the stack level of the function that used `#`, as the caller sees it
---@param value any
---@return string
function operand.describe(level, value)
   local plain = format('a %s value', type(value))
   local frame = getinfo(level + 1, 'fl')
   local f = frame and frame.func
   for position = 1, (f and util.funcinfo(f).bytecodes or 1) - 1 do
      local step = decode(f, position)
      if step.code == POWER and util.funcinfo(f, position).currentline == frame.currentline then
         local _, marker = getlocal(level + 1, step.b + 1)
         local name, held = getlocal(level + 1, step.c + 1)
         if name and marker == true and rawequal(held, value) then
            local scope = 'local'
            if name:sub(1, 1) == '(' then scope, name = origin(f, position, step.c) end
            return scope and format("%s '%s' (%s)", scope, name, plain) or plain
         end
      end
   end
   return plain
end

return operand
