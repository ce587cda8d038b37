-- Elements as decimal text, read as `scanf` reads them and written as `printf` writes them.
local ffi = require 'ffi'
local C, tonumber = ffi.C, tonumber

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

local SPACE = set ' \t\n\v\f\r'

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
   kind.store(data, index, value)
   return true
end

---Writes `data[index]`, with enough digits to read it back exactly.
---@param device Device
---@param kind Kind
---@param data ffi.cdata*
---@param index integer
---@param separator string
---@return boolean written
function text.print(device, kind, data, index, separator)
   local length
   if kind.integer then
      length = C.mt_file_snprintf(word, LONGEST, '%lld%s', int64(data[index]), separator)
   else
      local format = kind.bytes == 8 and '%.17g%s' or '%.9g%s'
      length = C.mt_file_snprintf(word, LONGEST, format, kind.load(data, index), separator)
   end
   return device:write(word, length)
end

return text
