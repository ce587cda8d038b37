-- MATLAB's `.mat` files.
local torch = require 'torch'
local trees = require '_standins._trees'
local bridge = require('_host.python').module 'bridges.matlab'
local fail = require('_host.errors').fail

local matio = {use_lua_strings = false, ffi = {COMPRESSION_NONE = 0, COMPRESSION_ZLIB = 1}}
matio.compression = matio.ffi.COMPRESSION_ZLIB

---A file or a variable that is missing is reported and gives nil, since programs test for that.
---@param path string
---@param wanted? string|string[] every variable by default
---@return any variables a table of them, or the one that a string names
function matio.load(path, wanted)
   local file = io.open(path, 'rb')
   if not file then return print('File could not be opened: ' .. path) end
   file:close()
   local names = type(wanted) == 'string' and {wanted} or wanted or {}
   local found = trees.import(bridge.load(path, matio.use_lua_strings == true, unpack(names)))
   if not names[1] and next(found) == nil then return print('No variables in this file') end
   for _, name in ipairs(names) do
      if found[name] == nil then
         print(('Could not find variable with name: %s in file: %s'):format(name, path))
      end
   end
   local variables = {}
   for name, value in pairs(found) do variables[name] = value or nil end
   if type(wanted) == 'string' then return variables[wanted] end
   return variables
end

---@param path string
---@param data Tensor|table<string, any> a lone tensor is named `x`; inner tables become structs
function matio.save(path, data)
   if torch.isTensor(data) then data = {x = data} end
   if type(data) ~= 'table' then fail('only tensor or table of tensors supported!') end
   bridge.save(path, trees.export(data), matio.compression ~= matio.ffi.COMPRESSION_NONE)
end

return matio
