-- How a dataset is laid out in its file.
local torch = require 'torch'
local whole = require '_host.whole'
local fail = require('_host.errors').fail

local Options = torch.class('hdf5.DataSetOptions', require 'hdf5.namespace')

---@param ... integer the size of a chunk in each dimension
---@return table self
function Options:setChunked(...)
   local sizes = {...}
   for i = 1, math.max(1, select('#', ...)) do
      if not whole.is(sizes[i], 1, 2 ^ 32) then
         fail('setChunked expects a positive size for each dimension, got %s', tostring(sizes[i]))
      end
   end
   self._chunking = sizes
   return self
end

---@param level? integer from 0 to 9; 6 by default
---@return table self
function Options:setDeflate(level)
   if not whole.is(level or 6, 0, 9) then
      fail('setDeflate expects a level from 0 to 9, got %s', tostring(level))
   end
   self._deflate = level or 6
   return self
end

---Options hold nothing that needs closing.
function Options.close() end

function Options:__tostring__()
   return ('[DataSetOptions: chunking=%s]'):format(table.concat(self._chunking or {'none'}, 'x'))
end

return Options
