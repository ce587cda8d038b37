-- Typed elements over a device, in the encoding that a file has been given.
local ffi = require 'ffi'
local lazy = require '_host.lazy'
local raw = require '_tensor.bytes'
local kinds = require '_tensor.kinds'
local memory = require '_tensor.memory'
local tensor = require '_tensor'
local plainNaNs = require('torch.file.nans').makePlain
local fail = require('_host.errors').fail
local cast, tonumber, setmetatable = ffi.cast, tonumber, setmetatable
local min, max, floor = math.min, math.max, math.floor

---@class Channel
---@field device Device
---@field binary boolean
---@field swapped boolean the byte order is not this machine's
---@field shortLongs boolean a binary long has 4 bytes
---@field crlf boolean each line feed of an ascii file has gained a carriage return
---@field autoSpacing boolean
---@field quiet boolean
---@field hasError boolean
---@field lineEnded boolean whether a line feed followed the last elements read as ascii
---@field longsRead integer with `firstLong`, the evidence for the size of a long
---@field firstLong number
---@field handed? table<integer, Storage> by position, storages that go round the file to its reader
local Channel = {}
Channel.__index = Channel

local Long, Int, Char, bytePointer = kinds.Long, kinds.Int, kinds.Char, kinds.Byte.pointer
local LF, CR, PIECE = 10, 13, 8192
local scratch = kinds.Long.array(PIECE)
local scratchBytes, scratchInts = cast(bytePointer, scratch), cast(Int.pointer, scratch)
local cells = {}
for _, kind in ipairs(kinds.list) do cells[kind] = kind.array(1) end

local text = lazy(function(name) return require('torch.file.text')[name] end)

---Records a failure, and raises it unless the file is quiet.
---@param message string a format
---@param ... any
function Channel:complain(message, ...)
   self.hasError = true
   if not self.quiet then fail(message, ...) end
end

---Whether the file holds such elements as memory does.
---@param kind Kind
---@return boolean
function Channel:isVerbatim(kind)
   return self.binary and not (self.swapped and kind.bytes > 1 or self.shortLongs and kind == Long)
end

local function reverseEach(data, width, count)
   local bytes = cast(bytePointer, data)
   -- With a quotient as its limit, this loop is miscompiled on Arm.
   for k = 0, bit.rshift(width, 1) - 1 do
      for i = 0, (count - 1) * width, width do
         bytes[i + k], bytes[i + width - 1 - k] = bytes[i + width - 1 - k], bytes[i + k]
      end
   end
end

---The fewest bytes that an element takes in the file.
---@param kind Kind
---@return integer
function Channel:width(kind)
   if not self.binary then return 1 end
   return kind == Long and self.shortLongs and 4 or kind.bytes
end

-- Reading ------------------------------------------------------------------------------------

local function getFolded(device)
   local byte = device:get()
   if byte ~= CR then return byte end
   local following = device:get()
   if following == LF then return LF end
   device:unget(following)
   return CR
end

local function readFolded(device, data, count)
   for i = 0, count - 1 do
      local byte = getFolded(device)
      if byte < 0 then return i end
      data[i] = byte
   end
   return count
end

local function readAscii(self, kind, data, count)
   local device = self.device
   if kind.bytes == 1 then
      return self.crlf and readFolded(device, data, count) or device:read(data, count)
   end
   for i = 0, count - 1 do
      if not text.scan(device, kind, data, i) then return i end
   end
   return count
end

local function readBinary(self, kind, data, count)
   local width = self:width(kind)
   local done = floor(self.device:read(data, count * width) / width)
   if self.swapped then reverseEach(data, width, done) end
   if kind.floating then
      plainNaNs(kind, data, done)
   elseif kind == Long then
      if width == 4 then
         -- Widened in place, through a copy: the compiler assumes that types do not alias.
         for stop = done, 1, -PIECE do
            local first = max(0, stop - PIECE)
            ffi.copy(scratch, cast(bytePointer, data) + 4 * first, 4 * (stop - first))
            for i = first, stop - 1 do data[i] = scratchInts[i - first] end
         end
      end
      if done > 0 and self.longsRead == 0 then self.firstLong = tonumber(data[0]) end
      self.longsRead = self.longsRead + min(done, 1)
   end
   return done
end

---Reads elements without the line feed that may follow them.
---@param kind Kind
---@param data ffi.cdata*
---@param count integer
---@return integer done
function Channel:readPart(kind, data, count)
   if self.binary then return readBinary(self, kind, data, count) end
   return readAscii(self, kind, data, count)
end

---Consumes the line feed that follows a run of elements in an ascii file.
function Channel:endLine()
   if self.binary or not self.autoSpacing then return end
   local byte = self.crlf and getFolded(self.device) or self.device:get()
   self.lineEnded = byte == LF
   if byte ~= LF then self.device:unget(byte) end
end

---@param kind Kind
---@param data ffi.cdata*
---@param count integer
---@return integer done
function Channel:read(kind, data, count)
   if count == 0 then return 0 end
   local done = self:readPart(kind, data, count)
   self:endLine()
   return done
end

---@param kind Kind
---@return number? value nil if there is none to read
function Channel:readOne(kind)
   local cell = cells[kind]
   if self:read(kind, cell, 1) == 1 then return kind.load(cell, 0) end
end

-- Few enough to be still in the cache when they are checked, and for one thread to check them.
local STRETCH_BYTES = 124 * 1024

---Reads up to `count` elements, and allocates only as much as the file proves to hold.
---@param kind Kind
---@param count integer
---@param onProgress? fun()
---@return Storage
function Channel:readStorage(kind, count, onProgress)
   local width = self:width(kind)
   local bytes = self.device:available(count * width)
   local storage = memory.storage(kind, bytes and floor(bytes / width) or min(count, PIECE), true)
   local done = 0
   while done < count do
      if done == storage._size then
         if bytes then break end
         memory.resize(storage, min(count, 2 * done))
      end
      local wanted = min(storage._size - done, STRETCH_BYTES / kind.bytes)
      local got = self:readPart(kind, memory.data(storage, kind) + done, wanted)
      done = done + got
      if onProgress then onProgress() end
      if got < wanted then break end
   end
   if count > 0 then self:endLine() end
   memory.resize(storage, done)
   return storage
end

---Passes over elements without keeping them.
---@param kind Kind
---@param count integer
---@param onProgress? fun()
---@return integer done
function Channel:skip(kind, count, onProgress)
   local device, bytes, done = self.device, count * self:width(kind), 0
   if self.binary and count > PIECE and device:available(bytes) == bytes then
      device:seek(device.at + bytes)
      return count
   end
   if count == 0 then return 0 end
   local piece = kind.array(min(count, PIECE))
   while done < count do
      local wanted = min(count - done, PIECE)
      local got = self:readPart(kind, piece, wanted)
      done = done + got
      if onProgress then onProgress() end
      if got < wanted then break end
   end
   if count > 0 then self:endLine() end
   return done
end

---@param length integer
---@return string bytes fewer than `length` if the file ends
function Channel:readString(length)
   if length <= PIECE then return ffi.string(scratch, self:read(Char, scratchBytes, length)) end
   local storage = self:readStorage(Char, length)
   local result = raw.text(storage._data, storage._size)
   tensor.keep(storage)
   return result
end

-- Writing ------------------------------------------------------------------------------------

local function writeAscii(self, kind, data, count)
   local device, spaced = self.device, self.autoSpacing
   if kind.bytes == 1 then
      return device:write(data, count) and (not spaced or device:write('\n', 1))
   end
   return text.print(device, kind, data, count, spaced)
end

local function writeConverted(self, kind, data, count)
   local width = self:width(kind)
   for first = 0, count - 1, PIECE do
      local length = min(PIECE, count - first)
      if width == kind.bytes then
         ffi.copy(scratch, data + first, length * width)
      else
         for i = 0, length - 1 do
            local value = data[first + i]
            if value < -2 ^ 31 or value >= 2 ^ 31 then
               fail('write error: %.0f does not fit in a 4-byte long', tonumber(value))
            end
            scratchInts[i] = value
         end
      end
      if self.swapped then reverseEach(scratch, width, length) end
      if not self.device:write(scratch, length * width) then return false end
   end
   return true
end

---@param kind Kind
---@param data ffi.cdata*|string
---@param count integer
---@return integer done all or, in a quiet file, none
function Channel:write(kind, data, count)
   if count == 0 then return 0 end
   local written
   if self:isVerbatim(kind) then
      written = self.device:write(data, count * kind.bytes)
   else
      written = (self.binary and writeConverted or writeAscii)(self, kind, data, count)
   end
   if written then return count end
   self:complain('write error: %s', self.device.problem)
   return 0
end

---@param kind Kind
---@param value number
function Channel:writeOne(kind, value)
   local cell = cells[kind]
   cell[0] = value
   self:write(kind, cell, 1)
end

---@param device Device
---@return Channel
return function(device)
   return setmetatable({
      device = device, binary = false, swapped = false, shortLongs = false, crlf = false,
      autoSpacing = true, quiet = false, hasError = false, lineEnded = true,
      longsRead = 0, firstLong = 0,
   }, Channel)
end
