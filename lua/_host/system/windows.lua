-- Windows. `init.lua` describes the fields.
local ffi = require 'ffi'
local C, tonumber = ffi.C, tonumber

ffi.cdef [[
void mt_system_calendar(int64_t *) asm("GetSystemTimePreciseAsFileTime");
int mt_system_counter(int64_t *) asm("QueryPerformanceCounter");
int mt_system_frequency(int64_t *) asm("QueryPerformanceFrequency");
int mt_system_usage(intptr_t, int64_t *, int64_t *, int64_t *, int64_t *) asm("GetProcessTimes");
uint8_t *mt_system_allocate(void *, size_t, int, int) asm("VirtualAlloc");
int mt_system_protect(void *, size_t, int, void *) asm("VirtualProtect");
int mt_system_release(void *, size_t, int) asm("VirtualFree");
void *mt_system_malloc(size_t) asm("malloc");
void mt_system_lock(void *) asm("AcquireSRWLockExclusive");
void mt_system_unlock(void *) asm("ReleaseSRWLockExclusive");
void *mt_system_handle(int) asm("_get_osfhandle");
int mt_system_console(void *, void *) asm("GetConsoleMode");
int mt_system_memory(uint64_t *) asm("GlobalMemoryStatusEx");
int mt_system_random(void *) asm("rand_s");
]]

local TICKS, TICKS_BEFORE_1970, THIS_PROCESS = 1e7, 116444736000000000LL, -1
local RESERVE_AND_COMMIT, RELEASE, READ_WRITE, READ_EXECUTE = 0x3000, 0x8000, 4, 0x20
local DENIED, IS_FOLDER, INVALID, TOO_MANY_OPEN = 13, 21, 22, 24

local windows = {
   opener = 'start ""', UNBUFFERED = 4, searchSeparator = ';', programEnding = '.exe',
   whereIs = '2>NUL where', commandGroup = '(%s)', interruptsInPlace = false, hasPthreads = false,
   convention = 'win64',
   -- A file cannot be removed while it is open, nor shortened while it is mapped.
   dueToGarbage = {[DENIED] = true, [INVALID] = true, [TOO_MANY_OPEN] = true},
   symbols = {
      fileno = '_fileno', popen = '_popen', pclose = '_pclose', getc_unlocked = '_getc_nolock',
      fseeko = '_fseeki64', ftello = '_ftelli64',
      pthread_mutex_lock = 'AcquireSRWLockExclusive',
      pthread_mutex_unlock = 'ReleaseSRWLockExclusive',
   },
   noModulesInC = "lupa's LuaJIT for Windows does not offer Lua's C interface",
}

local out = ffi.new('int64_t[4]')

function windows.calendar()
   C.mt_system_calendar(out)
   return tonumber(out[0] - TICKS_BEFORE_1970) / TICKS
end

function windows.monotonic()
   C.mt_system_counter(out)
   C.mt_system_frequency(out + 1)
   return tonumber(out[0]) / tonumber(out[1])
end

function windows.processorTimes()
   C.mt_system_usage(THIS_PROCESS, out, out + 1, out + 2, out + 3)
   return tonumber(out[3]) / TICKS, tonumber(out[2]) / TICKS
end

function windows.memory()
   local status = ffi.new('uint64_t[8]', {64, 0}) -- it starts with its own size
   C.mt_system_memory(status)
   return tonumber(status[2]), tonumber(status[1])
end

function windows.allocatePages(bytes)
   local pages = C.mt_system_allocate(nil, bytes, RESERVE_AND_COMMIT, READ_WRITE)
   return pages ~= nil and pages or nil
end

function windows.makeExecutable(pages, bytes)
   return C.mt_system_protect(pages, bytes, READ_EXECUTE, out) ~= 0
end

function windows.releasePages(pages) C.mt_system_release(pages, 0, RELEASE) end

function windows.allocateAligned(_, bytes) return C.mt_system_malloc(bytes) end

-- Large pages need a privilege, and a lock of zeros is ready for use.
function windows.adviseHugePages() end
function windows.prepareMutex() end

function windows.lock(mutex) C.mt_system_lock(mutex) end
function windows.unlock(mutex) C.mt_system_unlock(mutex) end

function windows.ending(status) return 'exit', status end

-- `isatty` would take NUL for a terminal.
function windows.isTerminal(descriptor)
   return C.mt_system_console(C.mt_system_handle(descriptor), out) ~= 0
end

function windows.randomWord()
   if C.mt_system_random(out) ~= 0 then return nil, 'the system has no random numbers' end
   return ffi.cast('uint32_t *', out)[0]
end

-- The C library says that access to a folder is denied.
function windows.openError(path, code)
   local isFolder = code == DENIED and require('_host.python').module('host.system').is_folder(path)
   return isFolder and IS_FOLDER or code
end

windows.holdsOpenFiles = true

function windows.changeFile(change, ...)
   if pcall(change, ...) then return end
   collectgarbage()
   collectgarbage()
   change(...)
end

function windows.slashes(path) return (path:gsub('\\', '/')) end

function windows.root(path)
   return path:match('^%a:/?') or path:match('^//[^/]+/[^/]+/?') or path:match('^/')
end

-- No file's name has a quote in it. A percent sign is safe only outside quotes.
function windows.shellWord(path) return '"' .. path:gsub('"', ''):gsub('%%', '"^%%"') .. '"' end

-- Intel's OpenMP runtime has the entry points of Microsoft's here, and not those of GNU's.
function windows.threadStarter(bind)
   local setThreads = bind('_vcomp_set_num_threads', 'void(int)')
   local fork = bind('_vcomp_fork', 'void(int, int, void (*)(void *), void *)')
   return function(worker, argument, threads)
      setThreads(threads)
      fork(1, 1, worker, argument)
   end
end

require('_host.system.likeness')(windows)

return windows
