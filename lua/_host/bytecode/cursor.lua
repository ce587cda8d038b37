-- Reads the fields of a dump, and never past the end of the part that holds them.
local damaged = require('_host.bytecode.refusal').damaged

local setmetatable, byte, sub, find = setmetatable, string.byte, string.sub, string.find

local Cursor = {}
Cursor.__index = Cursor

---@param text string
---@return table cursor
function Cursor.new(text)
   return setmetatable({text = text, position = 1}, Cursor)
end

---@return boolean
function Cursor:atEnd()
   return self.position > #self.text
end

local function advance(self, count)
   local start = self.position
   if start + count - 1 > #self.text then damaged('the bytecode ends in the middle of a field') end
   self.position = start + count
   return start
end

---@param count integer
---@return string
function Cursor:bytes(count)
   local start = advance(self, count)
   return sub(self.text, start, start + count - 1)
end

---The bytes read since the cursor stood at `start`.
---@param start integer
---@return string
function Cursor:since(start)
   return sub(self.text, start, self.position - 1)
end

---A little-endian unsigned integer.
---@param width integer in bytes
---@return integer
function Cursor:fixed(width)
   local start, value = advance(self, width), 0
   for index = start + width - 1, start, -1 do value = value * 256 + byte(self.text, index) end
   return value
end

---A ULEB128 integer.
---@param bits? integer its greatest width, 32 by default
---@return integer
function Cursor:varying(bits)
   local value = 0
   for shift = 0, 28, 7 do
      local digit = byte(self.text, advance(self, 1))
      value = value + digit % 128 * 2 ^ shift
      if digit < 128 and value < 2 ^ (bits or 32) then return value end
   end
   damaged('the bytecode holds an oversized integer')
end

---The bytes up to and including the next zero.
---@return string
function Cursor:terminated()
   local zero = find(self.text, '\0', self.position, true) or #self.text + 1
   return self:bytes(zero - self.position + 1)
end

return Cursor
