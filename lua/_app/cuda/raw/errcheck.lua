-- `cudnn.errcheck`, through which a program's own layers call cuDNN by name.
local ffi = require 'ffi'
local unsupported = require '_app.cuda.unsupported'

local calls = {}

for _, family in ipairs{
   require('_app.cuda.raw.descriptors').calls, require '_app.cuda.raw.convolution',
   require('_app.cuda.rnn.queries').calls,
} do
   for name, call in pairs(family) do calls[name] = call end
end

-- There is one algorithm, which needs no workspace. Both answers are zero, in the last argument.
local function answerZero(...) select(-1, ...)[0] = 0 end

local function findFastest(...)
   local count, results = select(-2, ...)
   count[0], results[0] = 1, {}
end

-- Their callers pass `[?]` arrays, which compiled code must not optimise away.
jit.off(answerZero)
jit.off(findFastest)

for pass, short in pairs{Forward = 'Fwd', BackwardData = 'BwdData', BackwardFilter = 'BwdFilter'} do
   ffi.cdef((([[
      typedef int cudnnConvolution@Algo_t;
      typedef struct { int algo, status; float time; size_t memory; } cudnnConvolution@AlgoPerf_t;
   ]]):gsub('@', short)))
   calls['cudnnGetConvolution' .. pass .. 'Algorithm'] = answerZero
   calls['cudnnGetConvolution' .. pass .. 'WorkspaceSize'] = answerZero
   calls['cudnnFindConvolution' .. pass .. 'Algorithm'] = findFastest
end

---@param name string a suffix such as `_v3` changes only arguments that are ignored here
---@param ... any
---@return true
return function(name, ...)
   local call = calls[name] or calls[tostring(name):match('^(.*)_v%d$')]
      or unsupported(tostring(name))
   call(...)
   return true
end
