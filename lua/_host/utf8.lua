-- Code points to and from UTF-8.
local byte, char, floor = string.byte, string.char, math.floor

local utf8 = {}

-- By number of continuation bytes: the least code point that needs them, and the lead byte's tag.
local LEAST, TAG = {0x80, 0x800, 0x10000}, {0xC0, 0xE0, 0xF0}

---@param code integer from 0 to 0x10FFFF
---@return string
function utf8.encode(code)
   if code < 0x80 then return char(code) end
   local extra, tail = code < 0x800 and 1 or code < 0x10000 and 2 or 3, ''
   for _ = 1, extra do code, tail = floor(code / 64), char(0x80 + code % 64) .. tail end
   return char(TAG[extra] + code) .. tail
end

---Reads the character at a byte position. Gives nothing at the end or for invalid bytes.
---@param text string
---@param position integer
---@param lax? boolean whether to accept surrogates
---@return integer? code, integer? nextPosition
function utf8.decode(text, position, lax)
   local code = byte(text, position)
   if not code then return end
   if code < 0x80 then return code, position + 1 end
   if code < 0xC2 then return end
   local extra = code < 0xE0 and 1 or code < 0xF0 and 2 or 3
   code = code - TAG[extra]
   for i = position + 1, position + extra do
      local bits = (byte(text, i) or 0) - 0x80
      if bits < 0 or bits > 63 then return end
      code = code * 64 + bits
   end
   if code < LEAST[extra] or code > 0x10FFFF then return end
   if code >= 0xD800 and code <= 0xDFFF and not lax then return end
   return code, position + extra + 1
end

return utf8
