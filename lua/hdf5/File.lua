-- An open HDF5 file: its root group, and an end.
local torch = require 'torch'
local Group = require 'hdf5.Group'
local arguments = require '_host.arguments'
local exit = require '_host.exit'
local bridge = require('_host.python').module 'bridges.hdf5'
local fail = require('_host.errors').fail

local File = torch.class('hdf5.HDF5File', require 'hdf5.namespace')

local MODES = {r = true, ['r+'] = true, w = true, ['w-'] = true, a = true}

local stillOpen = {}
exit.register(function()
   for fileID in pairs(stillOpen) do bridge.close(fileID) end
end)

function File:__init(filename, fileID)
   self._filename, self._fileID, self._rootGroup = filename, fileID, Group.new(fileID, '/')
end

---@param filename string
---@param mode? 'r'|'r+'|'w'|'w-'|'a' `a` by default
---@return table file
function File.open(filename, mode)
   if not MODES[mode or 'a'] then
      fail("hdf5.open: unknown mode '%s'; the modes are r, r+, w, w- and a", tostring(mode))
   end
   local fileID, path = bridge.open_file(arguments.string('open', 1, filename), mode or 'a')
   stillOpen[fileID] = true
   return File.new(path, fileID)
end

function File:close()
   stillOpen[self._fileID] = nil
   bridge.close(self._fileID)
end

for _, name in ipairs{'read', 'write', 'append', 'all'} do
   File[name] = function(self, ...) return Group[name](self._rootGroup, ...) end
end

-- `read` and `write` would otherwise be taken for the hooks of serialisation.
for _, class in ipairs{File, Group} do
   function class:__write(stream)
      local fields = {}
      for key, value in next, self do fields[key] = value end
      stream:writeObject(fields)
   end

   function class:__read(stream)
      for key, value in next, stream:readObject() do self[key] = value end
   end
end

---@return string path
function File:filename()
   return self._filename
end

function File:__tostring__()
   return ('[HDF5File: %s]'):format(self._filename)
end

return File
