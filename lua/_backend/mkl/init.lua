-- Loads MKL on first need and binds its functions.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local lazy = require '_host.lazy'
local optional = require '_backend.optional'
local libraries = require('_host.python').module('host.libraries')

local mkl = {}

local library, openmp, mayUseThreads, leavesCores

local function bind(from, symbol, signature)
   local returned, parameters = signature:match('^(.-)(%(.*%))%s*$')
   ffi.cdef(('%s mt_%s%s asm("%s");'):format(returned, symbol, parameters, symbol))
   return from['mt_' .. symbol]
end

---How many threads MKL and oneDNN may use; `mkl.available()` must be true.
---@return integer
function mkl.threads()
   return mayUseThreads and backend.threads() or 1
end

local SPIN_MILLISECONDS, VML = 1, 3

local function restrain()
   bind(openmp, 'kmp_set_blocktime', 'void(int)')(SPIN_MILLISECONDS)
   if library then bind(library, 'MKL_Domain_Set_Num_Threads', 'int(int, int)')(1, VML) end
end

---Keeps OpenMP's threads from spinning beside ours, and VML from making more of them there.
function mkl.leaveCores()
   leavesCores = true
   if not openmp then return end
   restrain()
   -- Those that are spinning hear of it at their next task.
   local start = require('_host.system').threadStarter(mkl.bindOpenmp)
   start(mkl.bindOpenmp('omp_get_level', 'void(void *)'), nil, backend.threads())
end

local function load()
   local openmpPath, mklPath
   openmpPath, mklPath, mayUseThreads = libraries.start_mkl()
   -- Global, so that MKL, oneDNN and our own kernels share one thread pool.
   openmp, library = ffi.load(openmpPath, true), ffi.load(mklPath)
   -- For Python's other threads, which may call this state too.
   local most = mayUseThreads and backend.defaultThreads() or 1
   if most < bind(library, 'MKL_Get_Max_Threads', 'int(void)')() then
      bind(library, 'MKL_Set_Num_Threads', 'void(int)')(most)
   end
   local setMklThreads = bind(library, 'MKL_Set_Num_Threads_Local', 'int(int)')
   local setOpenmpThreads = bind(openmp, 'omp_set_num_threads', 'void(int)')
   local setDynamic = bind(openmp, 'omp_set_dynamic', 'void(int)')
   backend.followThreads(function(count)
      setMklThreads(mkl.threads())
      setOpenmpThreads(count)
      setDynamic(0)
   end)
   if leavesCores then restrain() end
end

local function isWanted()
   if ffi.arch ~= 'x64' then return false, 'it is not made for this processor' end
   return backend.accelerated, backend.NOT_ACCELERATED
end

local function isExpected() return backend.insistsOnMkl or libraries.is_installed('mkl') end

---`available` loads MKL if it is wanted. When it is installed and does not load, warns once.
---@type fun(): boolean, fun(): string?
mkl.available, mkl.obstacle =
   optional(isWanted, load, 'MKL did not load (%s); running on numpy, which is slower', isExpected)

---Binds one function; `mkl.available()` must be true. Prefer the entry points that end in `_64`:
---the others silently go wrong above 2^31 elements.
---@param symbol string
---@param signature string such as 'void(int64_t, const float *)'
---@return ffi.cdata*
function mkl.bind(symbol, signature)
   return bind(library, symbol, signature)
end

---Loads MKL's OpenMP runtime alone, which spares a program that only wants threads 10 MB.
---@return boolean
function mkl.hasOpenmp()
   if openmp or not isWanted() then return openmp ~= nil end
   local found, path = pcall(libraries.start_openmp)
   if not found then return mkl.available() end
   openmp = ffi.load(path, true)
   return true
end

---Binds a function of the OpenMP runtime; `mkl.hasOpenmp()` must be true.
---@param symbol string
---@param signature string
---@return ffi.cdata*
function mkl.bindOpenmp(symbol, signature)
   return bind(openmp, symbol, signature)
end

---A float and double pair of functions, each bound on first use: `routine[kind](...)`.
---@param symbol string `?` stands for `s` or `d`, a capital straight after `MKL_`
---@param signature string `real` stands for the element type
---@return table<Kind, ffi.cdata*>
function mkl.routine(symbol, signature)
   return lazy(function(kind)
      local letter = kind.name == 'Float' and 's' or 'd'
      local name = symbol:gsub('?', symbol:find('^MKL_%?') and letter:upper() or letter)
      return bind(library, name, (signature:gsub('real', kind.ctype)))
   end)
end

---@return string
function mkl.version()
   local text = ffi.new('char[256]')
   bind(library, 'MKL_Get_Version_String', 'void(char *, int)')(text, 255)
   local full = ffi.string(text)
   return full:match('Version (%S+)') or full
end

return mkl
