-- The methods of the file classes. torch/file/init.lua says which class has which.
local ffi = require 'ffi'
local arguments = require 'torch.arguments'
local kinds = require '_tensor.kinds'
local memory = require '_tensor.memory'
local open = require 'torch.file.open'
local tensor = require '_tensor'
local typename = require('torch.class').typename
local fail = require('_host.errors').fail
local rawtype = require('_host.userdata').rawtype
local getmetatable, tonumber, tostring, select = getmetatable, tonumber, tostring, select
local channelOf, settings, describe = open.channel, open.settings, arguments.describe

local methods = {}

-- Settings -----------------------------------------------------------------------------------

local function setter(field, value, access)
   return function(file)
      (access or settings)(file)[field] = value
      return file
   end
end

local function getter(field)
   return function(file) return settings(file)[field] end
end

methods.binary, methods.ascii = setter('binary', true), setter('binary', false)
methods.quiet, methods.pedantic = setter('quiet', true), setter('quiet', false)
methods.autoSpacing = setter('autoSpacing', true)
methods.noAutoSpacing = setter('autoSpacing', false)
methods.clearError = setter('hasError', false)
methods.isBinary, methods.isQuiet = getter('binary'), getter('quiet')
methods.isAutoSpacing, methods.hasError = getter('autoSpacing'), getter('hasError')
methods.nativeEndianEncoding = setter('swapped', false, channelOf)
methods.littleEndianEncoding = setter('swapped', ffi.abi('be'), channelOf)
methods.bigEndianEncoding = setter('swapped', ffi.abi('le'), channelOf)

function methods.isLittleEndianCPU() return ffi.abi('le') end
function methods.isBigEndianCPU() return ffi.abi('be') end
function methods:isReadable() return settings(self) and self._mode ~= 'w' end
function methods:isWritable() return settings(self) and self._mode ~= 'r' end
function methods:isReferenced() return settings(self) and self._referenced end

function methods:referenced(referenced)
   settings(self)
   self._referenced = not not referenced
   return self
end

function methods:longSize(size)
   local bytes = tonumber(size or 0)
   if bytes ~= 0 and bytes ~= 4 and bytes ~= 8 then
      fail('longSize: expected 4, 8, or 0 for the native size, got %s', tostring(size))
   end
   channelOf(self).shortLongs = bytes == 4
   return self
end

function methods:noBuffer()
   if not channelOf(self).device:stopBuffering() then fail('cannot disable the buffer') end
   return self
end

function methods:__tostring__()
   local name = rawget(self, '_name')
   return ('%s%s [status: %s -- mode%s %s%s]'):format(
      typename(self), name and ' on <' .. name .. '>' or '', self._closed and 'closed' or 'open',
      typename(self) == 'torch.DiskFile' and '' or ':',
      self._mode ~= 'w' and 'r' or ' ', self._mode ~= 'r' and 'w' or ' ')
end

-- Position -----------------------------------------------------------------------------------

local function attempt(file, action, what, argument)
   local channel = channelOf(file)
   local device = channel.device
   if not device[action](device, argument) then
      channel:complain('%s: %s', what, device.problem)
   end
   return file
end

function methods:seek(position)
   position = arguments.integer(position, 'seek: the position')
   if position < 1 or position > 2 ^ 53 then
      fail('seek: the position must be from 1 to 2^53, got %.14g', position)
   end
   return attempt(self, 'seek', 'unable to seek to position ' .. position, position - 1)
end

function methods:seekEnd() return attempt(self, 'seek', 'unable to seek to the end') end
function methods:synchronize() return attempt(self, 'flush', 'write error') end
function methods:position() return channelOf(self).device.at + 1 end
function methods:storage() return channelOf(self).device:trimmed(1) end

function methods:close()
   local channel = channelOf(self)
   self._closed, self._reader, self._writer = true, false, false
   if not channel.device:close() then
      channel:complain('write error: %s', channel.device.problem)
   end
   return self
end

-- Elements -----------------------------------------------------------------------------------

local function checkCount(channel, done, wanted)
   if done == wanted then return end
   local problem = channel.device.problem
   channel:complain('read error: read %.14g blocks instead of %.14g, at byte %.14g%s', done, wanted,
                    channel.device.at, problem and ' (' .. problem .. ')' or '')
end

local function reader(kind)
   return function(file, ...)
      local channel, target = channelOf(file, 'r'), ...
      if select('#', ...) == 0 then
         local value = channel:readOne(kind)
         checkCount(channel, value and 1 or 0, 1)
         return value or 0
      elseif getmetatable(target) == kind.Storage then
         local done = channel:read(kind, memory.data(target, kind), target._size)
         checkCount(channel, done, target._size)
         return done
      end
      local count = tonumber(target)
      if not (count and count >= 0) then
         fail('read%s: expected nothing, a count or a %sStorage, got %s', kind.name, kind.name,
              count or describe(target))
      end
      count = math.floor(count)
      local storage = channel:readStorage(kind, count)
      checkCount(channel, storage._size, count)
      return storage
   end
end

local function writer(kind)
   return function(file, source)
      local channel = channelOf(file, 'w')
      if getmetatable(source) == kind.Storage then
         local done = channel:write(kind, memory.data(source, kind), source._size)
         tensor.keep(source)
         return done
      end
      local value = tonumber(source) or fail('write%s: expected a number or a %sStorage, got %s',
                                             kind.name, kind.name, describe(source))
      channel:writeOne(kind, value)
   end
end

for _, kind in ipairs(kinds.named 'all') do
   methods['read' .. kind.name], methods['write' .. kind.name] = reader(kind), writer(kind)
end

function methods:readBool() return methods.readInt(self) == 1 end
function methods:writeBool(value) methods.writeInt(self, value and 1 or 0) end

-- Strings ------------------------------------------------------------------------------------

local PIECE, LF = 2 ^ 16, 10
local piece = kinds.Byte.array(PIECE)

-- Each of these fills `piece`, and returns a length that is below PIECE when it has finished.
local FILLERS = {}

FILLERS['*a'] = function(device) return device:read(piece, PIECE) end

FILLERS['*l'] = function(device)
   for i = 0, PIECE - 1 do
      local byte = device:get()
      if byte == LF or byte < 0 then return i end
      piece[i] = byte
   end
   return PIECE
end

function methods:readString(format)
   local channel = channelOf(self, 'r')
   local fill = rawtype(format) == 'string' and FILLERS[format:sub(1, 2)]
      or fail("readString: the format must be '*a' or '*l', got %s", tostring(format))
   local device = channel.device
   local start = device.at
   local text = ffi.string(piece, fill(device))
   checkCount(channel, device.at > start and 1 or 0, 1)
   if #text < PIECE then return text end
   local pieces = {text}
   repeat pieces[#pieces + 1] = ffi.string(piece, fill(device)) until #pieces[#pieces] < PIECE
   return (table.concat(pieces))
end

function methods:writeString(text)
   local channel = channelOf(self, 'w')
   if rawtype(text) ~= 'string' then
      fail('writeString: expected a string, got %s', describe(text))
   end
   if channel.device:write(text, #text) then return #text end
   channel:complain('write error: %s', channel.device.problem)
   return 0
end

return methods
