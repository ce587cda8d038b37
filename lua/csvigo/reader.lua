-- Reads CSV records from a file, a block at a time.
local fail = require('_host.errors').fail
local byte, find, gsub, match, sub = string.byte, string.find, string.gsub, string.match, string.sub
local max, setmetatable = math.max, setmetatable

local QUOTE, CR, LF, SPACE, TAB = byte('"\r\n \t', 1, -1)
local BLOCK = 2 ^ 16

local Reader = {}
Reader.__index = Reader

-- Appends a block to what is still unread. Blocks grow with a long record, to keep time linear.
function Reader:refill()
   local rest = sub(self.text, self.position)
   local block, problem = self.file:read(max(BLOCK, #rest))
   if problem then fail('%s: %s', self.name, problem) end
   self.passed = self.passed + self.position - 1
   self.text, self.position, self.finished = rest .. (block or ''), 1, not block
end

---@param file file*
---@param name string for messages
---@param separator string one character
---@return table
function Reader.new(file, name, separator)
   local self = setmetatable({
      file = file, name = name, separator = byte(separator),
      text = '', position = 1, passed = 0, line = 1, width = 0, nextText = 0,
   }, Reader)
   self:refill()
   if find(self.text, '^[\254\255][\254\255]') or find(self.text, '^.?%z') then
      fail('%s is UTF-16 or not text; save it as UTF-8', name)
   end
   self.position = match(self.text, '^\239\187\191()') or 1
   -- Excel's way to name the separator.
   local named = match(self.text, '^sep=(.)[\r\n]', self.position)
   if named then
      self.separator = byte(named)
      self:readLine()
   end
   return self
end

---@return string? line as it stands in the file, without its ending
function Reader:readLine()
   local line, ending, after = match(self.text, '^([^\r\n]*)(\r?\n?)()', self.position)
   if after > #self.text and not self.finished then
      self:refill()
      return self:readLine()
   end
   if line == '' and ending == '' then return nil end
   self.position, self.line = after, self.line + 1
   return line
end

-- The position of the separator or line ending that closes a field, and its byte.
local function fieldEnd(text, position, separator)
   local other, code = separator == SPACE and TAB or separator, byte(text, position)
   while code and code ~= separator and code ~= other and code ~= LF and code ~= CR do
      position = position + 1
      code = byte(text, position)
   end
   return position, code
end

local function closingQuote(text, opening)
   local position = find(text, '"', opening + 1, true)
   while position and byte(text, position + 1) == QUOTE do
      position = find(text, '"', position + 2, true)
   end
   return position
end

-- Returns the fields, the position after the record, and the lines it spans;
-- or nothing when a quote is left open.
local function parse(text, position, separator)
   local fields, count, lines = {}, 0, 1
   local code
   repeat
      local start, quoted = position, nil
      if byte(text, start) == QUOTE then
         local closing = closingQuote(text, start)
         if not closing then return end
         local breaks
         quoted = gsub(gsub(sub(text, start + 1, closing - 1), '""', '"'), '\r\n?', '\n')
         quoted, breaks = gsub(quoted, '\n', '\n')
         start, lines = closing + 1, lines + breaks
      end
      position, code = fieldEnd(text, start, separator)
      local field = sub(text, start, position - 1)
      count = count + 1
      fields[count] = quoted and quoted .. (find(field, '%S') and field or '') or field
      position = position + 1
   until not code or code == LF or code == CR
   if code == CR and byte(text, position) == LF then position = position + 1 end
   return fields, position, lines
end

-- Separators and quotes make a row of missing values, so only a line without them is blank.
local function isBlank(text, first, last, separator)
   for position = first, last do
      local code = byte(text, position)
      if code and (code > SPACE or code == separator and code ~= SPACE) then return false end
   end
   return true
end

-- Whether a blank line is a missing value, as it is between the rows of a single column.
-- Gives nil when that takes more text to tell.
local function isMissingValue(self, after)
   if self.width ~= 1 then return false end
   if self.passed + after <= self.nextText then return true end
   local found = find(self.text, '[^%z\1- ]', after)
   if found then
      self.nextText = self.passed + found
      return true
   elseif self.finished then
      self.width = 0 -- the other blank lines at the end need no search
      return false
   end
end

---The next record.
---@return string[]? fields, integer line, integer offset, integer size
function Reader:read()
   while self.position <= #self.text or not self.finished do
      local start, line = self.position, self.line
      local fields, after, lines = parse(self.text, start, self.separator)
      local isRow
      if fields and (self.finished or after <= #self.text) then
         isRow = not isBlank(self.text, start, after - 1, self.separator)
            or isMissingValue(self, after)
      elseif self.finished then
         fail('%s:%d: unmatched "', self.name, line)
      end
      if isRow == nil then
         self:refill()
      else
         self.position, self.line = after, line + lines
         if isRow then
            self.width = max(self.width, #fields)
            return fields, line, self.passed + start - 1, after - start
         end
      end
   end
   return nil
end

---Reads again the record that `read` placed at this offset.
---@return string[] fields, string text
function Reader:readAt(offset, size)
   self.file:seek('set', offset)
   local text = self.file:read(size)
   local fields = text and parse(text, 1, self.separator)
   return fields or fail('%s has changed since it was loaded', self.name), text
end

return Reader
