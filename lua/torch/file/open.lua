-- Making files, and checking that an argument is one.
local arguments = require 'torch.arguments'
local class = require 'torch.class'
local kinds = require '_tensor.kinds'
local memory = require '_tensor.memory'
local newBuffer = require 'torch.file.buffer'
local newChannel = require 'torch.file.channel'
local peek = require('_tensor.snapshots').peek
local fail = require('_host.errors').fail
local rawtype = require('_host.userdata').rawtype
local getmetatable, setmetatable, rawget, tostring = getmetatable, setmetatable, rawget, tostring

---@class File
---@field _channel Channel
---@field _mode 'r'|'w'|'rw'
---@field _name? string
---@field _closed boolean
---@field _referenced boolean
---@field _reader Reader|false
---@field _writer Writer|false

local open = {}

---@param className string
---@param device Device
---@param mode 'r'|'w'|'rw'
---@param name? string
---@return File
function open.over(className, device, mode, name)
   return setmetatable({
      _channel = newChannel(device), _mode = mode, _name = name,
      _closed = false, _referenced = true, _reader = false, _writer = false,
   }, class.find(className))
end

---The channel of a file, which may be closed.
---@param file any
---@return Channel
function open.settings(file)
   return rawtype(file) == 'table' and rawget(file, '_channel')
      or fail('expected a torch.File, got %s', arguments.describe(file))
end

---The channel of an open file.
---@param file any
---@param use? 'r'|'w'
---@return Channel
function open.channel(file, use)
   local channel = open.settings(file)
   if file._closed then fail('attempt to use a closed file') end
   if use and file._mode ~= use and file._mode ~= 'rw' then
      fail(use == 'r' and 'attempt to read in a write-only file'
                      or 'attempt to write in a read-only file')
   end
   return channel
end

---@param value any
---@param caller string
---@return string
function open.name(value, caller)
   if rawtype(value) == 'string' or rawtype(value) == 'number' then return tostring(value) end
   fail('%s: expected a file name, got %s', caller, arguments.describe(value))
end

local function checkMode(className, mode, twoWay)
   if mode == 'r' or mode == 'w' or twoWay and mode == 'rw' then return mode end
   fail("%s: the file mode should be %s, got '%s'", className,
        twoWay and "'r', 'w' or 'rw'" or "'r' or 'w'", tostring(mode))
end

local function system(className, opener, twoWay)
   return function(name, mode, quiet)
      name, mode = open.name(name, className), checkMode(className, mode or 'r', twoWay)
      if quiet ~= nil and rawtype(quiet) ~= 'boolean' then
         fail('%s: quiet must be a boolean, got %s', className, arguments.describe(quiet))
      end
      local device, problem = require('torch.file.stdio')[opener](name, mode)
      if not device then
         if quiet then return nil end
         fail('cannot open <%s> in mode %s: %s', name, mode, problem)
      end
      local file = open.over(className, device, mode, name)
      file._channel.quiet = quiet or false
      return file
   end
end

open.DiskFile = system('torch.DiskFile', 'open', true)
open.PipeFile = system('torch.PipeFile', 'run', false)

---@param storage? Storage|string a CharStorage that ends in a zero, or else the mode
---@param mode? string
---@return File
function open.MemoryFile(storage, mode)
   if getmetatable(storage) ~= kinds.Char.Storage then
      if storage ~= nil and rawtype(storage) ~= 'string' then
         fail('torch.MemoryFile: expected a CharStorage or a mode, got %s',
              arguments.describe(storage))
      end
      storage, mode = memory.storage(kinds.Char, 1), storage
   elseif storage._size == 0 or peek(storage)[storage._size - 1] ~= 0 then
      fail('torch.MemoryFile: the provided CharStorage must be terminated by 0')
   end
   mode = checkMode('torch.MemoryFile', mode or 'rw', true)
   return open.over('torch.MemoryFile', newBuffer(storage, storage._size - 1), mode)
end

return open
