-- Saving to a file or a string.
local raw = require '_tensor.bytes'
local arguments = require 'torch.arguments'
local format = require 'torch.t7.format'
local open = require 'torch.file.open'
local tensor = require '_tensor'
local writers = require 'torch.t7.writer'
local system = require '_host.system'
local fail = require('_host.errors').fail
local staging = require('_host.python').module 'bridges.staging'
local pcall, tostring, type = pcall, tostring, type

local save = {}

local function isBinary(mode, caller)
   if mode ~= nil and mode ~= 'binary' and mode ~= 'ascii' then
      fail("%s: the mode must be 'binary' or 'ascii', got %s", caller, tostring(mode))
   end
   return mode ~= 'ascii'
end

local function writeTo(file, values)
   for i = 1, math.max(#values, 1) do writers.writeObject(file, values[i]) end
   file:close()
end

---Writes beside the file and then takes its place, so a failure leaves the old one as it was.
---@param path string
---@param values any[] written one after another; an empty list stands for one nil
---@param mode? 'binary'|'ascii'
---@param referenced? boolean
function save.saveAll(path, values, mode, referenced)
   path = open.name(path, 'torch.save')
   local binary = isBinary(mode, 'torch.save')
   if referenced ~= nil and type(referenced) ~= 'boolean' then
      fail('torch.save: referenced must be a boolean, got %s', arguments.describe(referenced))
   end
   local draft, file = staging.begin(path), nil
   local ok, problem = pcall(function()
      -- The path may be /dev/stdout.
      if not draft then require('torch.file.stdio').flushAll() end
      -- A draft is empty, and truncating it would make ext4 write it out on closing.
      file = open.DiskFile(draft or path, draft and 'rw' or 'w')
      file._channel.binary, file._referenced = binary, referenced ~= false
      writeTo(file, values)
      if draft then system.changeFile(staging.commit, draft, path) end
   end)
   if ok then return end
   if file and not file._closed then file:quiet():close() end
   if draft then staging.abandon(draft, path) end
   if file and file._channel.hasError then
      fail('cannot save <%s>: write error: %s', path, file._channel.device.problem)
   end
   format.raise(problem)
end

---@param path string
---@param value any
---@param mode? 'binary'|'ascii'
---@param referenced? boolean
function save.save(path, value, mode, referenced)
   return save.saveAll(path, {value}, mode, referenced)
end

---@param value any
---@param mode? 'binary'|'ascii'
---@return Storage
function save.serializeToStorage(value, mode)
   local file = open.MemoryFile('w')
   file._channel.binary = isBinary(mode, 'torch.serialize')
   writers.writeObject(file, value)
   return file._channel.device:trimmed(0)
end

---@param value any
---@param mode? 'binary'|'ascii'
---@return string
function save.serialize(value, mode)
   local storage = save.serializeToStorage(value, mode)
   local bytes = raw.text(storage._data, storage._size)
   tensor.keep(storage)
   return bytes
end

return save
