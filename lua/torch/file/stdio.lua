-- The device behind disk and pipe files: a C stream, so that its buffer is flushed at exit.
local ffi = require 'ffi'
local finalisers = require '_host.finalisers'
local system = require '_host.system'
local C, tonumber, setmetatable = ffi.C, tonumber, setmetatable

system.declare[[
void *mt_file_fopen(const char *, const char *) asm("fopen");
void *mt_file_popen(const char *, const char *) asm("popen");
int mt_file_fclose(void *) asm("fclose");
int mt_file_pclose(void *) asm("pclose");
size_t mt_file_fread(void *, size_t, size_t, void *) asm("fread");
size_t mt_file_fwrite(const void *, size_t, size_t, void *) asm("fwrite");
int mt_file_getc(void *) asm("getc_unlocked");
int mt_file_ungetc(int, void *) asm("ungetc");
int mt_file_fflush(void *) asm("fflush");
int mt_file_ferror(void *) asm("ferror");
void mt_file_clearerr(void *) asm("clearerr");
int mt_file_fseek(void *, int64_t, int) asm("fseeko");
int64_t mt_file_ftell(void *) asm("ftello");
int mt_file_setvbuf(void *, char *, int, size_t) asm("setvbuf");
const char *mt_file_strerror(int) asm("strerror");
]]

---Where a file's bytes are. Positions count from 0.
---@class Device
---@field at integer the position
---@field problem? string why the system refused the last call that failed
---@field snapshot? fun(self: Device): Snapshot? only a memory file has it
local Stream = {}
Stream.__index = Stream

local stdio = {}

local FROM_START, FROM_END = 0, 2

local function lastError()
   return ffi.string(C.mt_file_strerror(ffi.errno()))
end

function Stream:failed()
   self.problem = lastError()
   return false
end

-- C asks for a seek between reading and writing.
function Stream:turn(writing)
   self.writing = writing
   if self.twoWay then C.mt_file_fseek(self.handle, self.at, FROM_START) end
end

-- The end is not final: another process may append.
function Stream:ranOut()
   self.problem = nil
   if C.mt_file_ferror(self.handle) ~= 0 then self:failed() end
   C.mt_file_clearerr(self.handle)
end

function Stream:read(pointer, bytes)
   if self.writing then self:turn(false) end
   local done = tonumber(C.mt_file_fread(pointer, 1, bytes, self.handle))
   self.at = self.at + done
   if done < bytes then self:ranOut() end
   return done
end

function Stream:write(pointer, bytes)
   if not self.writing then self:turn(true) end
   local done = tonumber(C.mt_file_fwrite(pointer, 1, bytes, self.handle))
   self.at = self.at + done
   return done == bytes or self:failed()
end

---@return integer byte -1 at the end
function Stream:get()
   if self.writing then self:turn(false) end
   local byte = C.mt_file_getc(self.handle)
   if byte >= 0 then self.at = self.at + 1 else self:ranOut() end
   return byte
end

function Stream:unget(byte)
   if byte < 0 then return end
   C.mt_file_ungetc(byte, self.handle)
   self.at = self.at - 1
end

---@param position? integer the end by default
function Stream:seek(position)
   if C.mt_file_fseek(self.handle, position or 0, position and FROM_START or FROM_END) ~= 0 then
      return self:failed()
   end
   self.at = position or tonumber(C.mt_file_ftell(self.handle))
   return true
end

---How many of the next `bytes` bytes exist; nil when that cannot be known, as in a pipe.
function Stream:available(bytes)
   local at = self.at
   if at + bytes <= self.size then return bytes end
   if not self:seek() then return nil end
   self.size = self.at
   self:seek(at)
   -- Devices and the files of /proc report no size.
   if self.size > 0 then return math.max(0, math.min(bytes, self.size - at)) end
end

function Stream:flush()
   return not self.writing or C.mt_file_fflush(self.handle) == 0 or self:failed()
end

function Stream:stopBuffering()
   return C.mt_file_setvbuf(self.handle, nil, system.UNBUFFERED, 0) == 0
end

function Stream:close()
   local flushed = self:flush()
   local status = self.closer(ffi.gc(self.handle, nil))
   self.handle = nil
   -- What `pclose` returns is the command's own status.
   return flushed and (status == 0 or self.closer == C.mt_file_pclose or self:failed())
end

local function isOpen(stream) return stream.handle ~= nil end

local function wrap(handle, closer, twoWay)
   if handle == nil then return nil, lastError() end
   local stream = setmetatable({
      handle = ffi.gc(handle, closer), closer = closer, twoWay = twoWay, writing = false,
      at = 0, size = 0,
   }, Stream)
   finalisers.watch(stream, isOpen)
   return stream
end

local function fopen(path, mode)
   local handle = C.mt_file_fopen(path, mode)
   if handle ~= nil or not system.dueToGarbage[ffi.errno()] then return handle end
   -- Files that a script dropped without closing them hold their descriptors until collected.
   -- A mapping goes only in the second round.
   collectgarbage()
   collectgarbage()
   return C.mt_file_fopen(path, mode)
end

---@param path string
---@param mode 'r'|'w'|'rw'
---@return Device? device
---@return string? problem
function stdio.open(path, mode)
   if path:find('\0', 1, true) then return nil, 'the name has a zero byte' end
   local handle = fopen(path, mode == 'rw' and 'r+b' or mode .. 'b')
   if handle == nil and mode == 'rw' and ffi.errno() == system.NO_SUCH_FILE then
      handle = fopen(path, 'w+b')
   end
   if handle == nil then ffi.errno(system.openError(path, ffi.errno())) end
   return wrap(handle, C.mt_file_fclose, mode == 'rw')
end

---@param command string
---@param mode 'r'|'w'
---@return Device? device
---@return string? problem
function stdio.run(command, mode)
   stdio.flushAll()
   return wrap(C.mt_file_popen(command, mode), C.mt_file_pclose, false)
end

---Writes out what every C stream holds, `print`'s included.
function stdio.flushAll()
   C.mt_file_fflush(nil)
end

return stdio
