-- numpy's own OpenBLAS, loaded on first need. It factorises small matrices. Without MKL it also
-- multiplies, and lends its threads.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local lazy = require '_host.lazy'
local optional = require '_backend.optional'
local python = require '_host.python'
local system = require '_host.system'
local min = math.min

local openblas = {}

local OWN_THREADS = 1 -- rather than none, or OpenMP's
local path, library, threadCount, setThreads, onThreads

local function bind(symbol, signature)
   local returned, parameters = signature:match('^(.-)(%(.*%))$')
   ffi.cdef(('%s mt_%s%s asm("%s");'):format(returned, symbol, parameters, symbol))
   return library['mt_' .. symbol]
end

-- numpy's build renames what is public. Its sizes have 64 bits.
local function bindPublic(name, signature) return bind('scipy_' .. name .. '64_', signature) end

local function isWanted()
   if not backend.accelerated then return false, backend.NOT_ACCELERATED end
   path = python.module('host.openblas').path()
   return path ~= nil, 'this numpy does not carry it'
end

local function load()
   library = ffi.load(path)
   threadCount = bindPublic('openblas_get_num_threads', 'int(void)')
   setThreads = bindPublic('openblas_set_num_threads', 'void(int)')
   if (os.getenv('OPENBLAS_NUM_THREADS') or '') == '' then
      backend.followThreads(function(count) setThreads(count) end)
   end
   if system.hasPthreads and bindPublic('openblas_get_parallel', 'int(void)')() == OWN_THREADS then
      local found, start = pcall(bind, 'gotoblas_pthread', 'int(int, void *, void *, int)')
      onThreads = found and start or nil
   end
end

---@type fun(): boolean, fun(): string?
openblas.available, openblas.obstacle =
   optional(isWanted, load, "numpy's OpenBLAS did not load (%s); small products will be slower")

---@type fun(name: string, signature: string): ffi.cdata*
openblas.bind = bindPublic

---A float and double pair of functions, each bound on first use: `routine[kind](...)`.
---@param name string such as 'cblas_?gemm', where `?` stands for `s` or `d`
---@param signature string `real` stands for the element type
---@return table<Kind, ffi.cdata*>
function openblas.routine(name, signature)
   return lazy(function(kind)
      return bindPublic((name:gsub('?', kind.name == 'Float' and 's' or 'd')),
                        (signature:gsub('real', kind.ctype)))
   end)
end

---Calls one of its routines without waking its threads, which would then spin beside ours.
---@param routine fun(...: any): integer
---@param ... any
---@return integer
function openblas.onOneThread(routine, ...)
   local threads = threadCount()
   -- Another state may be in here too, and will put the count back.
   if threads == 1 then return (routine(...)) end
   setThreads(1)
   local result = routine(...)
   setThreads(threads)
   return result
end

---Whether `fork` can be used. From numpy 2.6, the library hides the function that it needs.
---@return boolean
function openblas.lendsThreads() return openblas.available() and onThreads ~= nil end

---Calls a C function once on each of at most that many threads.
---@param worker ffi.cdata*
---@param argument ffi.cdata*
---@param threads integer
function openblas.fork(worker, argument, threads)
   onThreads(min(threads, threadCount()), worker, argument, 0)
end

---@return string
function openblas.version()
   local full = ffi.string(bindPublic('openblas_get_config', 'const char *(void)')())
   return full:match('^OpenBLAS (%S+)') or full
end

return openblas
