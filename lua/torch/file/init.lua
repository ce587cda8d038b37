-- The file classes, and the functions that save and load. Every program loads this file, so it
-- holds only names: the code behind each is loaded by the first call.
local class = require 'torch.class'
local kinds = require '_tensor.kinds'
local torch = require 'torch.namespace'
local userdata = require '_host.userdata'
local require, rawget = require, rawget

local function deferred(module, name)
   local target
   return function(...)
      target = target or require(module)[name]
      return target(...)
   end
end

local function declare(owner, module, names)
   for name in names:gmatch('%S+') do owner[name] = deferred(module, name) end
end

local function define(name, parent, methods)
   local new = parent and deferred('torch.file.open', name)
   local defined = class.define{name = 'torch.' .. name, parent = parent, new = new}
   userdata.mark(defined)
   declare(defined, 'torch.file.methods', methods)
   return defined
end

local File = define('File', nil, [[
   ascii binary isBinary autoSpacing noAutoSpacing isAutoSpacing quiet pedantic isQuiet
   hasError clearError isReadable isWritable referenced isReferenced
   seek seekEnd position synchronize close
   readBool readByte readChar readShort readInt readLong readFloat readDouble readString
   writeBool writeByte writeChar writeShort writeInt writeLong writeFloat writeDouble writeString]])
define('DiskFile', 'torch.File', [[
   nativeEndianEncoding littleEndianEncoding bigEndianEncoding isLittleEndianCPU isBigEndianCPU
   longSize noBuffer __tostring__]])
define('PipeFile', 'torch.DiskFile', '')
define('MemoryFile', 'torch.File', 'storage longSize __tostring__')

declare(File, 'torch.t7.reader', 'readObject')
declare(File, 'torch.t7.writer', 'writeObject isWritableObject')
declare(torch, 'torch.t7.load', 'load deserialize deserializeFromStorage')
declare(torch, 'torch.t7.save', 'save serialize serializeToStorage')
torch.saveobj, torch.loadobj = torch.save, torch.load

local arrays = {}
declare(arrays, 'torch.t7.arrays', 'read write')
for _, kind in ipairs(kinds.list) do
   kind.Tensor.read, kind.Tensor.write = arrays.read, arrays.write
   kind.Storage.read, kind.Storage.write = arrays.read, arrays.write
end

local files = {}

---The method with which a class reads or writes its instances, unless it is the one above.
---@param owner table a class
---@param action 'read'|'write'
---@return function?
function files.customMethod(owner, action)
   local method = owner[action == 'read' and '__read' or '__write'] or owner[action]
   if method ~= rawget(arrays, action) and userdata.rawtype(method) == 'function' then
      return method
   end
end

return files
