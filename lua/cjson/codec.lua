-- An instance of cjson: the two conversions and their settings.
local arguments = require '_host.arguments'
local decode = require 'cjson.decode'
local encode = require 'cjson.encode'
local null = require 'cjson.null'
local ipairs, select, tostring, unpack = ipairs, select, tostring, unpack

local codec = {}

local function switch(key, default, extra)
   local values = {[true] = true, [false] = false, on = true, off = false}
   if extra then values[extra] = extra end
   return {key = key, default = default, read = function(name, position, value)
      if values[value] ~= nil then return values[value] end
      arguments.reject(name, position, ("invalid option '%s'"):format(tostring(value)))
   end}
end

local function count(key, default, least, most)
   most = most or 2 ^ 31 - 1
   return {key = key, default = default, read = function(name, position, value)
      value = arguments.integer(name, position, value)
      if value >= least and value <= most then return value end
      arguments.reject(name, position, ('expected integer between %d and %d'):format(least, most))
   end}
end

-- Each function sets the arguments that are not nil, and returns them all.
local SETTERS = {
   {name = 'decode_invalid_numbers', switch('decodeInvalid', true)},
   {name = 'decode_max_depth', count('decodeDepth', 1000, 1)},
   {name = 'encode_invalid_numbers', switch('encodeInvalid', false, 'null')},
   {name = 'encode_keep_buffer', switch('keepBuffer', true)},
   {name = 'encode_max_depth', count('encodeDepth', 1000, 1)},
   {name = 'encode_number_precision', count('precision', 14, 1, 17)},
   {name = 'encode_sparse_array',
      switch('sparseAsObject', false), count('sparseRatio', 2, 0), count('sparseSafe', 10, 0)},
}

local function setter(declared, settings)
   for _, setting in ipairs(declared) do settings[setting.key] = setting.default end
   return function(...)
      if select('#', ...) > #declared then
         arguments.reject(declared.name, #declared + 1, 'found too many arguments')
      end
      local values = {...}
      for i, setting in ipairs(declared) do
         if values[i] == nil then values[i] = settings[setting.key] end
         values[i] = setting.read(declared.name, i, values[i])
      end
      for i, setting in ipairs(declared) do settings[setting.key] = values[i] end
      return unpack(values, 1, #declared)
   end
end

local function single(name, ...)
   if select('#', ...) ~= 1 then arguments.reject(name, 1, 'expected 1 argument') end
   return (...)
end

---@return table cjson with settings of its own
function codec.new()
   local json, settings = {_NAME = 'cjson', _VERSION = '2.1.0', null = null, new = codec.new}, {}
   for _, declared in ipairs(SETTERS) do json[declared.name] = setter(declared, settings) end
   function json.encode(...) return encode(single('encode', ...), settings) end
   function json.decode(...)
      return decode(arguments.string('decode', 1, single('decode', ...)), settings)
   end
   return json
end

return codec
