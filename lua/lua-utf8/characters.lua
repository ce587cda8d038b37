-- Steps through UTF-8 text, and knows about code points. Python is asked once for each.
local lazy = require '_host.lazy'
local bridge = require('_host.python').module('bridges.unicode')
local decode = require('_host.utf8').decode
local byte = string.byte

local characters = {}

---`classes[code].a` tells whether `%a` matches a code point; `m` marks the combining ones.
characters.classes = lazy(function(code)
   local member = {}
   for letter in bridge.classes(code):gmatch('.') do member[letter] = true end
   return member
end)

---`cases.upper[code]`, and likewise `lower`, `title` and `fold`.
characters.cases = lazy(function(case)
   return lazy(function(code) return bridge.change_case(code, case) end)
end)

characters.widths = lazy(function(code) return bridge.width(code) end)

---@param text string valid UTF-8
---@return string
function characters.compose(text) return bridge.compose(text) end

---A byte that is not part of valid UTF-8 is a character of its own, read as Latin-1.
---@param text string
---@param position integer
---@return integer code, integer nextPosition
function characters.read(text, position)
   local code, after = decode(text, position, true)
   if code then return code, after end
   return byte(text, position), position + 1
end

local function isTrailing(code) return code ~= nil and code >= 0x80 and code < 0xC0 end

---@return boolean whether a byte continues a character
function characters.continues(text, position)
   if not isTrailing(byte(text, position)) then return false end
   local start = isTrailing(byte(text, position - 1)) and position - 2 or position - 1
   if isTrailing(byte(text, start)) then start = start - 1 end
   if start < 1 then return false end
   local _, after = decode(text, start, true)
   return after ~= nil and after > position
end

---Moves over characters, forwards or backwards, from a byte position.
---@param text string
---@param position integer
---@param count integer
---@return integer? position from 1 to `#text + 1`, or nil when the text ends first
function characters.move(text, position, count)
   local step, limit = 1, #text + 1
   if count < 0 then step, limit = -1, 1 end
   local left = count * step
   while left > 0 do
      if (limit - position) * step <= 0 then return nil end
      position = position + step
      if position == limit or not characters.continues(text, position) then left = left - 1 end
   end
   return position
end

---@param text string
---@param index integer of a character; negative counts from the end
---@return integer? position of its first byte
function characters.locate(text, index)
   if index < 0 then return characters.move(text, #text + 1, index) end
   return characters.move(text, 1, index - 1)
end

---@return integer count of the characters that start in a range of bytes
function characters.count(text, first, last)
   local count = 0
   for position = first, last do
      if not characters.continues(text, position) then count = count + 1 end
   end
   return count
end

return characters
