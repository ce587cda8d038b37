-- Lua values to JSON text. Metatables are ignored and the keys of objects are sorted.
local buffer = require 'string.buffer'
local fail = require('_host.errors').fail
local keyorder = require '_host.keyorder'
local null = require 'cjson.null'
local byte, format, sub = string.byte, string.format, string.sub
local next, rawequal, rawget, type = next, rawequal, rawget, type

local ESCAPES = {
   ['"'] = '\\"', ['\\'] = '\\\\', ['/'] = '\\/', ['\127'] = '\\u007f',
   ['\b'] = '\\b', ['\f'] = '\\f', ['\n'] = '\\n', ['\r'] = '\\r', ['\t'] = '\\t',
}
local ESCAPE_OF = {}
for code = 0, 255 do
   ESCAPE_OF[code] = ESCAPES[string.char(code)] or code < 32 and format('\\u%04x', code)
end

local function putEscaped(out, text)
   local start = 1
   for i = 1, #text do
      local escape = ESCAPE_OF[byte(text, i)]
      if escape then
         out:put(sub(text, start, i - 1), escape)
         start = i + 1
      end
   end
   return (out:put(sub(text, start)))
end

local function putNumber(job, number)
   if number - number == 0 then
      job.out:putf(job.numberFormat, number)
   elseif job.settings.encodeInvalid then
      job.out:put(job.settings.encodeInvalid == 'null' and 'null' or number)
   else
      fail('Cannot serialise number: must not be NaN or Inf')
   end
end

-- The greatest index of a table that is to be an array, or 0 for an object.
local function arrayLength(source, settings)
   local count, greatest = 0, 0
   for key in next, source do
      if type(key) ~= 'number' or key < 1 or key % 1 ~= 0 then return 0 end
      count = count + 1
      if key > greatest then greatest = key end
   end
   local ratio = settings.sparseRatio
   if ratio == 0 or greatest <= count * ratio or greatest <= settings.sparseSafe then
      return greatest
   end
   if settings.sparseAsObject then return 0 end
   fail('Cannot serialise table: excessively sparse array')
end

local function sortedKeys(source)
   local keys = {}
   for key in next, source do
      if type(key) ~= 'number' and type(key) ~= 'string' then
         fail('Cannot serialise %s: table key must be a number or string', type(key))
      end
      keys[#keys + 1] = key
   end
   return keyorder.sort(keys)
end

local putValue

local function putTable(job, source, depth)
   if depth > job.settings.encodeDepth then
      fail('Cannot serialise, excessive nesting (%d)', depth)
   end
   local out, length = job.out, arrayLength(source, job.settings)
   if length > 0 then
      for i = 1, length do
         out:put(i == 1 and '[' or ',')
         putValue(job, rawget(source, i), depth)
      end
      out:put(']')
      return
   end
   local keys = sortedKeys(source)
   out:put('{')
   for i = 1, #keys do
      local key = keys[i]
      out:put(i == 1 and '"' or ',"')
      if type(key) == 'number' then putNumber(job, key) else putEscaped(out, key) end
      out:put('":')
      putValue(job, source[key], depth)
   end
   out:put('}')
end

function putValue(job, value, depth)
   local kind = type(value)
   if kind == 'number' then
      putNumber(job, value)
   elseif kind == 'string' then
      putEscaped(job.out:put('"'), value):put('"')
   elseif kind == 'table' then
      putTable(job, value, depth + 1)
   elseif kind == 'boolean' then
      job.out:put(value and 'true' or 'false')
   elseif kind == 'nil' or rawequal(value, null) then
      job.out:put('null')
   else
      fail('Cannot serialise %s: type not supported', kind)
   end
end

---@param value any
---@param settings table
---@return string
return function(value, settings)
   local job = {
      out = buffer.new(), settings = settings, numberFormat = '%.' .. settings.precision .. 'g',
   }
   putValue(job, value, 0)
   return job.out:tostring()
end
