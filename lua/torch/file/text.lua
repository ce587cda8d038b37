-- Elements as decimal text, read as `scanf` reads them and written as `printf` writes them.
local ffi = require 'ffi'
local C, tonumber, abs, min = ffi.C, tonumber, math.abs, math.min

ffi.cdef[[
double mt_file_strtod(const char *, char **) asm("strtod");
float mt_file_strtof(const char *, char **) asm("strtof");
int64_t mt_file_strtoll(const char *, char **, int) asm("strtoll");
int mt_file_snprintf(char *, size_t, const char *, ...) asm("snprintf");
]]

local text = {}

local LONGEST = 1024
local word, stop = ffi.new('char[?]', LONGEST + 1), ffi.new('char *[1]')
local int64 = ffi.typeof('int64_t')

local function set(characters)
   -- Filled from 0, the table is an array, which is quicker to look in than a hash.
   local members = {}
   for byte = 0, 127 do members[byte] = false end
   for i = 1, #characters do members[characters:byte(i)] = true end
   return members
end

local SPACE, N, MINUS, NAN = set ' \t\n\v\f\r', set 'nN', ('-'):byte(), abs(0 / 0)

-- The spelling of a number, as states that map each byte to the next state.
local function grammar(rules)
   local states = {}
   for name in pairs(rules) do states[name] = set '' end
   for name, moves in pairs(rules) do
      for characters, target in pairs(moves) do
         for i = 1, #characters do states[name][characters:byte(i)] = states[target] end
      end
   end
   return states.start
end

local DIGIT, SIGN = '0123456789', '+-'
local INTEGER = grammar{start = {[SIGN] = 'whole', [DIGIT] = 'whole'}, whole = {[DIGIT] = 'whole'}}
local REAL = grammar{
   start = {[SIGN] = 'signed', [DIGIT] = 'whole', ['.'] = 'fraction', iInN = 'name'},
   signed = {[DIGIT] = 'whole', ['.'] = 'fraction', iInN = 'name'},
   whole = {[DIGIT] = 'whole', ['.'] = 'fraction', eE = 'exponent'},
   fraction = {[DIGIT] = 'fraction', eE = 'exponent'},
   exponent = {[SIGN] = 'power', [DIGIT] = 'power'},
   power = {[DIGIT] = 'power'},
   name = {afintyAFINTY = 'name'},
}

---Consumes white space.
---@param device Device
---@return integer byte the one after it, also consumed; -1 at the end
function text.skipSpace(device)
   local byte = device:get()
   while SPACE[byte] do byte = device:get() end
   return byte
end

local function gather(device, state)
   local byte, length = text.skipSpace(device), 0
   while state[byte] and length < LONGEST do
      word[length], length, state = byte, length + 1, state[byte]
      byte = device:get()
   end
   device:unget(byte)
   word[length] = 0
   return length
end

---Reads one element into `data[index]`.
---@param device Device
---@param kind Kind
---@param data ffi.cdata*
---@param index integer
---@return boolean found
function text.scan(device, kind, data, index)
   local length = gather(device, kind.integer and INTEGER or REAL)
   local value
   if kind.integer then value = C.mt_file_strtoll(word, stop, 10)
   elseif kind.bytes == 8 then value = C.mt_file_strtod(word, stop)
   else value = C.mt_file_strtof(word, stop) end
   if length == 0 or length == LONGEST or tonumber(stop[0] - word) < length then return false end
   -- The bits of a NaN from Windows' C library would pass for another Lua value.
   if length >= 3 and N[word[length - 1]] then value = word[0] == MINUS and -NAN or NAN end
   kind.store(data, index, value)
   return true
end

local pending, BATCH = require('string.buffer').new(), 4096

-- LuaJIT formats numbers faster than `printf`, but rounds an exact half the other way. Only a
-- multiple of 1 / `grid` can be such a half at so many digits.
local REALS = {
   [4] = {format = '%.9g', grid = 2 ^ 14}, [8] = {format = '%.17g', grid = 2 ^ 25},
}

local function put(kind, data, index)
   if kind.integer then return (pending:putf('%d', int64(data[index]))) end
   local value, real = kind.load(data, index), REALS[kind.bytes == 8 and 8 or 4]
   if value * real.grid % 1 > 0 or value % 1 == 0 and abs(value) < 1e9 then
      pending:putf(real.format, value)
   else
      local length = C.mt_file_snprintf(word, LONGEST, real.format, value)
      -- Windows writes -nan(ind).
      if value ~= value then length = word[0] == MINUS and 4 or 3 end
      pending:putcdata(word, length)
   end
end

---Writes elements, with enough digits to read them back exactly.
---@param device Device
---@param kind Kind
---@param data ffi.cdata*
---@param count integer at least 1
---@param spaced boolean put a space between them, and a line feed after the last
---@return boolean written
function text.print(device, kind, data, count, spaced)
   for first = 0, count - 1, BATCH do
      pending:reset()
      for i = first, min(first + BATCH, count) - 1 do
         put(kind, data, i)
         if spaced then pending:put(i < count - 1 and ' ' or '\n') end
      end
      if not device:write(pending:ref()) then return false end
   end
   return true
end

return text
