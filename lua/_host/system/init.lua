-- What differs between operating systems. `mkltorch_lua/host/system` is the Python half.
local ffi = require 'ffi'

---@class System
---@field name 'linux'|'macos'|'windows'|'?'
---@field symbols table<string, string> the C library's names for functions that POSIX names
---@field opener string the shell command that shows a file to the user
---@field UNBUFFERED integer for `setvbuf`
---@field calendar fun(): number seconds since 1970
---@field monotonic fun(): number seconds since some moment
---@field processorTimes fun(): number, number seconds in this process, and in the system for it
---@field memory fun(): number, number the machine's bytes: available, and in all
---@field allocatePages fun(bytes: integer): ffi.cdata*? writable
---@field makeExecutable fun(pages: ffi.cdata*, bytes: integer): boolean and no longer writable
---@field releasePages fun(pages: ffi.cdata*, bytes: integer)
---@field allocateAligned fun(alignment: integer, bytes: integer): ffi.cdata* for `free`, and
---aligned as far as that allows
---@field adviseHugePages fun(address: number, bytes: integer)
---@field lock fun(mutex: ffi.cdata*) like `unlock`, and `prepareMutex`, which takes 128 zero bytes
---@field ending fun(status: integer): 'exit'|'signal', integer how a shell command ended
---@field isTerminal fun(descriptor: integer): boolean
---@field randomWord fun(): integer?, string? 32 bits, or why there are none
---@field slashes fun(path: string): string with `/` for every separator
---@field root fun(path: string): string? the start of an absolute path that has forward slashes
---@field searchSeparator string between the folders of PATH
---@field programEnding string
---@field shellWord fun(path: string): string quoted for the shell
---@field commandGroup string a format that makes one shell command of several
---@field dueToGarbage table<integer, true> each `errno` that a dropped file or mapping can cause
---@field holdsOpenFiles? boolean a file that is open cannot be removed or replaced
---@field changeFile fun(change: function, ...: any) calls it, again if garbage may be in its way
---@field whereIs string the shell command that prints where a program is, given its name
---@field threadStarter fun(bind: function): fun(worker, argument, threads) runs a C function on
---the threads of the OpenMP runtime whose functions `bind` finds
---@field openError fun(path: string, code: integer): integer Unix's `errno` for a failed `fopen`
---@field convention 'standard'|'win64' by which C functions are called
---@field interruptsInPlace boolean whether Ctrl-C's handler runs on the thread that it stops
---@field hasPthreads boolean and so the next five
---@field startThread? fun(action: ffi.cdata*, argument: ffi.cdata*): ffi.cdata*? nil if refused
---@field joinThread? fun(handle: ffi.cdata*)
---@field restFunctions? fun(): ffi.cdata*, ffi.cdata* in C: one lets another thread have the core,
---and one sleeps for so many microseconds
---@field processId? fun(): integer
---@field aroundForks? fun(before: ffi.cdata*, inChild: ffi.cdata*): boolean has these C functions
---called at every fork, for good
---@field noModulesInC? string why Lua modules that are written in C cannot load
local system = require(ffi.os == 'Windows' and '_host.system.windows' or '_host.system.posix')

system.name = ({Linux = 'linux', OSX = 'macos', Windows = 'windows'})[ffi.os] or '?'

-- Values of `errno`, which all systems happen to share.
system.NO_SUCH_FILE, system.ALREADY_EXISTS = 2, 17

---`ffi.cdef`, for functions of the C library that are declared with `asm("posix_name")`.
---@param declarations string
function system.declare(declarations)
   ffi.cdef((declarations:gsub('%f[^"]([%w_]+)%f["]', system.symbols)))
end

system.declare 'int mt_system_fileno(void *) asm("fileno");'

---@param file file* open
---@return integer
function system.descriptor(file)
   return ffi.C.mt_system_fileno(file)
end

return system
