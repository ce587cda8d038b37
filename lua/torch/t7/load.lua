-- Loading from a file or a string, in whichever encoding it proves to have.
local ffi = require 'ffi'
local arguments = require 'torch.arguments'
local format = require 'torch.t7.format'
local kinds = require '_tensor.kinds'
local memory = require '_tensor.memory'
local newBuffer = require 'torch.file.buffer'
local open = require 'torch.file.open'
local readers = require 'torch.t7.reader'
local recognise = require 'torch.t7.recognise'
local fail = require('_host.errors').fail
local getmetatable, tostring, type, pcall = getmetatable, tostring, type, pcall

local load = {}

---@class LoadOptions
---@field mode? 'binary'|'ascii'|'b32'|'b64' found from the file by default
---@field referenced? boolean true by default
---@field policy? Policy that of `torch.load` by default
---@field all? boolean give a list of the file's values; needs a policy that reads the whole file

---@class Attempt one reading of a file
---@field values? any[] the first, or all if the policy reads the whole file
---@field count integer how far it got, in values
---@field firstHasSuspects boolean the first value holds a class whose layout is unknown
---@field refusal? Refusal
---@field reader Reader
---@field complete boolean nothing follows the values
---@field longsRead integer
---@field stop integer
---@field firstLong number

local MODES = {binary = true, ascii = true, b32 = true, b64 = true}

local function atEnd(channel)
   if channel.binary then return channel.device:get() < 0 end
   return require('torch.file.text').skipSpace(channel.device) < 0
end

local function hasMore(channel)
   local position = channel.device.at
   local more = not atEnd(channel)
   channel.device:seek(position)
   return more
end

-- Values written through one open file share their numbering. One that was appended later starts
-- again at 1, and so looks like a reference to the first object, but with a body after it.
local function startsAfresh(reader)
   local channel = reader.channel
   local start = channel.device.at
   local tag, index = channel:readOne(kinds.Int), channel:readOne(kinds.Int)
   channel.device:seek(start)
   return index == 1 and reader.tags[1] and (tag == format.TABLE or tag == format.OBJECT)
end

local function readLaterValues(reader, values, appended)
   local channel = reader.channel
   while hasMore(channel) do
      local start = channel.device.at
      if startsAfresh(reader) then
         reader.mayBeAppended = true
         if appended then reader.objects, reader.tags, reader.cells = {}, {}, {} end
      end
      local value, refusal = reader:try(reader.value)
      -- Zeros, which fill what a crash or a download left unwritten, read as nils.
      if not refusal and value == nil then
         refusal = {position = start, message = ('damaged at byte %.0f: a nil'):format(start)}
      end
      if refusal then
         refusal.message = ('%s; more data follows the object that ends at byte %.0f, and is not '
            .. 'a whole value'):format(refusal.message, start)
         return refusal
      end
      values[#values + 1] = value
   end
end

local function attempt(file, policy, shortLongs, appended)
   local channel, reader = file._channel, readers.attach(file, policy)
   channel.device:seek(0)
   channel.shortLongs, channel.longsRead, channel.hasError = shortLongs, 0, false
   reader.strict = true
   local value, refusal = reader:try(reader.value)
   local values, count, firstHasSuspects = {value}, 1, reader.suspects ~= nil
   if policy.wholeFile and not refusal and value ~= nil then
      refusal = readLaterValues(reader, values, appended)
      count = #values
      if refusal and reader.mayBeAppended and not appended then
         reader.objects, values = nil, nil
         local other = attempt(file, policy, shortLongs, true)
         if not other.refusal or other.count > count then return other end
      end
   end
   local stop = channel.device.at
   return {
      values = not refusal and values or nil, count = count, firstHasSuspects = firstHasSuspects,
      refusal = refusal, reader = reader, stop = stop,
      complete = not refusal and (file._closed or atEnd(channel)),
      longsRead = channel.longsRead, firstLong = channel.firstLong,
   }
end

local function refused(reading, message)
   reading.refusal = {position = reading.stop, message = message}
   return reading
end

-- A file with 8-byte longs that was cut short can happen to read as a whole one with 4-byte longs.
local function rulesOutWide(wide, narrow)
   return wide.refusal and (not wide.refusal.truncated or wide.firstLong ~= narrow.firstLong
      or narrow.reader.sawTensor)
end

-- Nothing in a file gives the size of its longs, so the one that explains the whole file wins.
local function readEitherLongSize(file, policy)
   local wide = attempt(file, policy, false)
   if wide.complete or wide.longsRead == 0 then return wide end
   -- What the failed reading loaded must not stay in memory beside the next.
   if wide.refusal then wide.reader.objects = nil end
   local narrow = attempt(file, policy, true)
   if narrow.complete then
      if rulesOutWide(wide, narrow) then return narrow end
      return refused(wide, ("ambiguous at byte %.0f: it has either 4-byte longs, or 8-byte longs "
         .. "and the wrong length; name the mode, 'b32' or 'b64'"):format(wide.stop))
   end
   local looksNarrow = narrow.reader.sawTensor and not wide.reader.sawTensor
      or narrow.longsRead > wide.longsRead + 2 and wide.refusal and not wide.refusal.truncated
   if looksNarrow and wide.refusal and narrow.refusal then
      narrow.refusal.message = narrow.refusal.message .. ' (the file has 4-byte longs)'
      return narrow
   end
   return wide
end

local function chooseEncoding(channel, mode)
   channel.binary = true
   local head = channel:readString(recognise.HEAD_BYTES)
   if head == '' and channel.device.problem then return channel.device.problem end
   local encoding = recognise.encoding(head)
   if not encoding then
      local other = recognise.other(head)
      if other then return 'this is not a Torch7 file: it is ' .. other end
      if mode ~= 'ascii' then
         return ("not a Torch7 file, or truncated or damaged at byte 0: it starts with '%s'")
            :format(format.printable(head:sub(1, 16)))
      end
      encoding = {binary = false}
   end
   if mode and encoding.binary == (mode == 'ascii') then
      return ("it is in %s from byte 0, but the mode given is '%s'"):format(
         encoding.binary and 'binary' or 'ascii', mode)
   end
   channel.binary, channel.crlf = encoding.binary, encoding.crlf or false
   channel.swapped = (encoding.bigEndian or false) ~= ffi.abi('be')
end

local function read(file, options)
   local channel, mode = file._channel, options.mode
   local policy = options.policy or require 'torch.t7.live'
   local problem = chooseEncoding(channel, mode)
   if problem then return refused({}, problem) end
   local reading = channel.binary and mode ~= 'b32' and mode ~= 'b64'
      and readEitherLongSize(file, policy) or attempt(file, policy, mode == 'b32')
   if not (reading.refusal or reading.complete) then
      -- A file may hold more objects, but a guess at its encoding has to explain all of it.
      local guessed = not mode and not channel.binary or channel.swapped
      if guessed or reading.values[1] == nil then
         refused(reading, ('damaged at byte %.0f: more data follows the object%s'):format(
            reading.stop, guessed and not channel.binary
               and "; if this is a Torch7 file, name the mode 'ascii'" or ''))
      end
   end
   -- What a class wrote after its fields cannot be told from further values.
   if not reading.refusal and reading.count > 1 and reading.firstHasSuspects then
      refused(reading, 'ambiguous: it may hold several values, or one')
   end
   if not reading.refusal and policy.finish then policy.finish(reading.reader) end
   if reading.refusal and policy.explain then
      reading.refusal.message = reading.refusal.message .. policy.explain(reading.reader)
   end
   return reading
end

local function checkOptions(options, caller)
   if options.mode ~= nil and not MODES[options.mode] then
      fail("%s: the mode must be 'binary', 'ascii', 'b32' or 'b64', got %s",
           caller, tostring(options.mode))
   end
   if options.referenced ~= nil and type(options.referenced) ~= 'boolean' then
      fail('%s: referenced must be a boolean, got %s', caller,
           arguments.describe(options.referenced))
   end
end

local function readAndClose(file, source, options)
   file._referenced = options.referenced ~= false
   local ok, reading = pcall(read, file, options)
   if not file._closed then file:close() end
   if not ok then format.raise(reading) end
   if reading.refusal then fail('cannot load %s: %s', source, reading.refusal.message) end
   local values = reading.values
   if #values > 1 and not options.all then
      reading.reader:note(('this is the first of its %d values'):format(#values))
   end
   reading.reader:reportNotes(source)
   if options.all then return values end
   return values[1]
end

local function overStorage(storage)
   return open.over('torch.MemoryFile', newBuffer(storage, storage._size), 'r')
end

---@param path string
---@param options LoadOptions
---@return any
function load.fromPath(path, options)
   path = open.name(path, 'torch.load')
   checkOptions(options, 'torch.load')
   local file = open.DiskFile(path, 'r')
   if not file._channel.device:seek(0) then
      -- Finding the encoding may take a second reading, which a pipe cannot give.
      local contents = file._channel:readStorage(kinds.Char, math.huge)
      file:close()
      file = overStorage(contents)
   end
   return readAndClose(file, '<' .. path .. '>', options)
end

---@param source Storage|Tensor of chars or bytes
---@param options LoadOptions
---@return any
function load.fromStorage(source, options)
   local tensorKind = kinds.ofTensorClass[getmetatable(source)]
   local kind = tensorKind or kinds.ofStorageClass[getmetatable(source)]
   if not kind or kind.bytes ~= 1 then
      fail('torch.deserializeFromStorage: expected a CharStorage or a CharTensor, got %s',
           arguments.describe(source))
   end
   local storage = source
   if tensorKind then
      storage = source:dim() > 0 and source:clone():storage() or memory.storage(kind, 0)
   end
   checkOptions(options, 'torch.deserialize')
   return readAndClose(overStorage(storage), 'the serialized data', options)
end

---@param bytes string
---@param options LoadOptions
---@return any
function load.fromString(bytes, options)
   if type(bytes) ~= 'string' then
      fail('torch.deserialize: expected a string, got %s', arguments.describe(bytes))
   end
   local address = tonumber(ffi.cast('uintptr_t', ffi.cast('const char *', bytes)))
   return load.fromStorage(memory.borrow(kinds.Char, address, #bytes, {anchor = bytes}), options)
end

function load.load(path, mode, referenced)
   return load.fromPath(path, {mode = mode, referenced = referenced})
end

function load.deserialize(bytes, mode)
   return load.fromString(bytes, {mode = mode})
end

function load.deserializeFromStorage(storage, mode)
   return load.fromStorage(storage, {mode = mode})
end

return load
