-- Linux and macOS. `init.lua` describes the fields.
local ffi = require 'ffi'
local C, band, rshift, open, tonumber = ffi.C, bit.band, bit.rshift, io.open, tonumber

ffi.cdef [[
struct mt_system_instant { long seconds, nanoseconds; };
struct mt_system_usage { struct { long seconds; int microseconds; } user, sys; long counters[14]; };
int mt_system_clock(int, struct mt_system_instant *) asm("clock_gettime");
int mt_system_usage(int, struct mt_system_usage *) asm("getrusage");
uint8_t *mt_system_mmap(void *, size_t, int, int, int, int64_t) asm("mmap");
int mt_system_mprotect(void *, size_t, int) asm("mprotect");
void mt_system_clearCache(void *, void *) asm("__clear_cache");
void mt_system_invalidate(void *, size_t) asm("sys_icache_invalidate");
int mt_system_munmap(void *, size_t) asm("munmap");
int mt_system_madvise(uintptr_t, size_t, int) asm("madvise");
void *mt_system_aligned(size_t, size_t) asm("aligned_alloc");
int mt_system_mutex(void *, void *) asm("pthread_mutex_init");
int mt_system_lock(void *) asm("pthread_mutex_lock");
int mt_system_unlock(void *) asm("pthread_mutex_unlock");
int mt_system_create(uintptr_t *, void *, void *, void *) asm("pthread_create");
int mt_system_join(uintptr_t, void *) asm("pthread_join");
int mt_system_atFork(void *, void *, void *) asm("pthread_atfork");
int mt_system_gnuAtFork(void *, void *, void *, void *) asm("__register_atfork");
int mt_system_yield(void) asm("sched_yield");
int mt_system_sleep(unsigned) asm("usleep");
int mt_system_process(void) asm("getpid");
long mt_system_configuration(int) asm("sysconf");
int mt_system_isatty(int) asm("isatty");
]]

local isMac = ffi.os == 'OSX'
local CALENDAR, MONOTONIC, THIS_PROCESS = 0, isMac and 6 or 1, 0
local PAGE_COUNT, PAGE_BYTES = isMac and 200 or 85, isMac and 29 or 30
local READ_WRITE, READ_EXECUTE, PRIVATE_ANONYMOUS = 3, 5, isMac and 0x1002 or 0x22
local TOO_MANY_OPEN = 24
local PAGE, HUGE_PAGES = 4096, ffi.os == 'Linux' and 14

local posix = {
   opener = isMac and 'open' or 'xdg-open', UNBUFFERED = 2, searchSeparator = ':',
   programEnding = '', whereIs = 'command -v', commandGroup = '(%s\n)', symbols = {},
   dueToGarbage = {[TOO_MANY_OPEN] = true}, interruptsInPlace = true, hasPthreads = true,
   convention = 'standard',
}

local instant, usage = ffi.new('struct mt_system_instant'), ffi.new('struct mt_system_usage')

local function readClock(clock)
   C.mt_system_clock(clock, instant)
   return tonumber(instant.seconds) + tonumber(instant.nanoseconds) / 1e9
end

function posix.calendar() return readClock(CALENDAR) end
function posix.monotonic() return readClock(MONOTONIC) end

local function seconds(interval)
   return tonumber(interval.seconds) + interval.microseconds / 1e6
end

function posix.processorTimes()
   C.mt_system_usage(THIS_PROCESS, usage)
   return seconds(usage.user), seconds(usage.sys)
end

function posix.memory()
   local file = io.open('/proc/meminfo')
   if not file then -- macOS tells only the total
      local total = tonumber(C.mt_system_configuration(PAGE_COUNT)
                             * C.mt_system_configuration(PAGE_BYTES))
      return total, total
   end
   local text = file:read('*a')
   file:close()
   local function bytes(field) return 1024 * tonumber(text:match(field .. ':%s*(%d+)')) end
   return bytes(text:find('MemAvailable') and 'MemAvailable' or 'MemFree'), bytes('MemTotal')
end

function posix.allocatePages(bytes)
   local pages = C.mt_system_mmap(nil, bytes, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0)
   return ffi.cast('intptr_t', pages) ~= -1 and pages or nil
end

local libgcc

-- An Arm processor fetches instructions through a cache that does not see stores.
local function flushInstructions(pages, bytes)
   if isMac then return C.mt_system_invalidate(pages, bytes) end
   libgcc = libgcc or ffi.load('libgcc_s.so.1')
   libgcc.mt_system_clearCache(pages, pages + bytes)
end

function posix.makeExecutable(pages, bytes)
   return C.mt_system_mprotect(pages, bytes, READ_EXECUTE) == 0
      and (ffi.arch ~= 'arm64' or (pcall(flushInstructions, pages, bytes)))
end

function posix.releasePages(pages, bytes) C.mt_system_munmap(pages, bytes) end

function posix.allocateAligned(alignment, bytes) return C.mt_system_aligned(alignment, bytes) end

function posix.adviseHugePages(address, bytes)
   if HUGE_PAGES then C.mt_system_madvise(address - address % PAGE, bytes, HUGE_PAGES) end
end

function posix.prepareMutex(mutex) C.mt_system_mutex(mutex, nil) end
function posix.lock(mutex) C.mt_system_lock(mutex) end
function posix.unlock(mutex) C.mt_system_unlock(mutex) end

function posix.ending(status)
   local signal = band(status, 127)
   if signal ~= 0 then return 'signal', signal end
   return 'exit', band(rshift(status, 8), 255)
end

function posix.isTerminal(descriptor) return C.mt_system_isatty(descriptor) == 1 end

function posix.randomWord()
   local source, problem = open('/dev/urandom', 'rb')
   if not source then return nil, problem end
   source:setvbuf('no')
   local a, b, c, d = source:read(4):byte(1, 4)
   source:close()
   return ((a * 256 + b) * 256 + c) * 256 + d
end

function posix.openError(_, code) return code end
function posix.changeFile(change, ...) change(...) end

function posix.slashes(path) return path end
function posix.root(path) return path:match('^/') end
function posix.shellWord(path) return "'" .. path:gsub("'", "'\\''") .. "'" end

local thread = ffi.new 'uintptr_t[1]'

function posix.startThread(action, argument)
   return C.mt_system_create(thread, nil, action, argument) == 0 and thread[0] or nil
end

function posix.joinThread(handle) C.mt_system_join(handle, nil) end
function posix.restFunctions() return C.mt_system_yield, C.mt_system_sleep end
function posix.processId() return (C.mt_system_process()) end

-- glibc links `pthread_atfork` into each program, and exports only what that calls.
function posix.aroundForks(before, inChild)
   local isGnu, register = pcall(function() return C.mt_system_gnuAtFork end)
   if isGnu then return register(before, nil, inChild, nil) == 0 end
   return C.mt_system_atFork(before, nil, inChild) == 0
end

function posix.threadStarter(bind)
   local fork = bind('GOMP_parallel', 'void(void (*)(void *), void *, int, int)')
   return function(worker, argument, threads) fork(worker, argument, threads, 0) end
end

return posix
