-- Which back ends are in use, and how many threads they get.
local libraries = require('_host.python').module('host.libraries')
local fail = require('_host.errors').fail
local getenv, tonumber, ipairs, min = os.getenv, tonumber, ipairs, math.min

local backend = {}

local MOST_THREADS = 1024

local choice = getenv('MKLTORCH_BACKEND') or ''
if choice ~= '' and choice ~= 'mkl' and choice ~= 'numpy' then
   fail("MKLTORCH_BACKEND is '%s'; it can be 'mkl' or 'numpy'", choice)
end

---False when only numpy and Lua loops may run.
backend.accelerated = choice ~= 'numpy'
backend.NOT_ACCELERATED = 'MKLTORCH_BACKEND is numpy'
backend.insistsOnMkl = choice == 'mkl'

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

-- MKL and oneDNN give wrong results, or hang, in a smaller team than they asked for.
local function threadLimit()
   if (getenv('KMP_LIBRARY') or ''):lower():find('^%s*s') then return 1, 'KMP_LIBRARY' end
   if tonumber(getenv('OMP_MAX_ACTIVE_LEVELS') or '') == 0 then
      return 1, 'OMP_MAX_ACTIVE_LEVELS'
   end
   local limit, cause = MOST_THREADS, nil
   for _, variable in ipairs{'OMP_THREAD_LIMIT', 'KMP_DEVICE_THREAD_LIMIT', 'KMP_ALL_THREADS'} do
      local count = threadsIn(variable)
      if count and count < limit then limit, cause = count, variable end
   end
   return limit, cause
end

---@return integer threads what the environment asks for and allows
function backend.defaultThreads()
   return min(threadsIn('MKL_NUM_THREADS') or threadsIn('OMP_NUM_THREADS') or backend.cores(),
              (threadLimit()))
end

---@return integer
function backend.threads()
   threads = threads or backend.defaultThreads()
   return threads
end

---@param count integer no more are used than the environment allows
function backend.setThreads(count)
   threads = min(count, (threadLimit()))
   for _, listener in ipairs(threadListeners) do listener(threads) end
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

local function unused(reason) return 'not in use: ' .. reason end

local function describeThreads()
   local limit, cause = threadLimit()
   cause = backend.threads() == limit and cause
      or threadsIn('MKL_NUM_THREADS') and 'MKL_NUM_THREADS'
      or threadsIn('OMP_NUM_THREADS') and 'OMP_NUM_THREADS'
   return ('%d of %d cores%s')
      :format(backend.threads(), backend.cores(), cause and ', as ' .. cause .. ' says' or '')
end

---What `th --info` prints.
---@return string[][] rows of a label and a value
function backend.describe()
   local mkl, dnnl = require '_backend.mkl', require '_backend.dnnl.library'
   local simd, compiler = require '_backend.simd', require '_host.compiler'
   local noKernels = not backend.accelerated and backend.NOT_ACCELERATED
      or not compiler.isAllowed and compiler.REFUSAL or 'the processor has no AVX'
   local openblas = require '_backend.openblas'
   local blasVersion = openblas.available() and openblas.version()
   return {
      {'JIT compiler', compiler.isAllowed and 'in use' or unused(compiler.REFUSAL)},
      {'surveys', require('_host.survey').isAvailable and 'in use'
         or unused(compiler.isAllowed and 'this build of LuaJIT is unknown' or compiler.REFUSAL)},
      {'back end', mkl.available() and 'mkl' or 'numpy'},
      {'numpy', libraries.numpy_version()},
      {'MKL', mkl.available() and mkl.version() or unused(mkl.obstacle())},
      {'OpenBLAS', blasVersion or unused(openblas.obstacle())},
      {'oneDNN', dnnl.available() and dnnl.version() or unused(dnnl.obstacle())},
      {simd.NAME .. ' kernels', simd.available() and ('in use, %d bits'):format(simd.BITS)
         or unused(simd.fault or noKernels)},
      {'threads', describeThreads()},
   }
end

return backend
