-- Which back ends are in use, and how many threads they get.
local libraries = require('_host.python').module('host.libraries')
local fail = require('_host.errors').fail
local getenv, tonumber, ipairs = os.getenv, tonumber, ipairs

local backend = {}

local choice = getenv('MKLTORCH_BACKEND') or ''
if choice ~= '' and choice ~= 'mkl' and choice ~= 'numpy' then
   fail("MKLTORCH_BACKEND is '%s'; it can be 'mkl' or 'numpy'", choice)
end

---False when only numpy and Lua loops may run.
backend.accelerated = choice ~= 'numpy'

---The number of elements from which a call to numpy beats a Lua loop. Tests move it.
backend.numpyFrom = 8192

local cores, threads
local threadListeners = {}

---@return integer
function backend.cores()
   cores = cores or libraries.core_count()
   return cores
end

local function threadsIn(variable)
   local count = tonumber((getenv(variable) or ''):match('^%s*(%d+)'))
   return count and count >= 1 and count or nil
end

---@return integer
function backend.threads()
   threads = threads or threadsIn('MKL_NUM_THREADS') or threadsIn('OMP_NUM_THREADS')
      or backend.cores()
   return threads
end

---@param count integer
function backend.setThreads(count)
   threads = count
   for _, listener in ipairs(threadListeners) do listener(count) end
end

---Calls `listener` with the thread count, now and on every change.
---@param listener fun(count: integer)
function backend.followThreads(listener)
   threadListeners[#threadListeners + 1] = listener
   listener(backend.threads())
end

---@param message string printed once in the life of the process
function backend.warnOnce(message)
   libraries.warn_once(message)
end

---What `th --info` prints.
---@return string[][] rows of a label and a value
function backend.describe()
   local mkl, dnnl = require '_backend.mkl', require '_backend.dnnl.library'
   local simd = require '_backend.simd'
   return {
      {'back end', mkl.available() and 'mkl' or 'numpy'},
      {'numpy', libraries.numpy_version()},
      {'MKL', mkl.available() and mkl.version() or 'not in use'},
      {'oneDNN', dnnl.available() and dnnl.version() or 'not in use'},
      {'AVX kernels', simd.available() and ('in use, %d bits'):format(simd.BITS) or 'not in use'},
      {'threads', ('%d of %d cores'):format(backend.threads(), backend.cores())},
   }
end

return backend
