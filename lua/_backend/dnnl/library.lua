-- Loads oneDNN on first need and binds its functions. Every handle is a `void *`.
local ffi = require 'ffi'
local compiler = require '_host.compiler'
local lazy = require '_host.lazy'
local mkl = require '_backend.mkl'
local optional = require '_backend.optional'
local libraries = require('_host.python').module('host.libraries')
local fail = require('_host.errors').fail
local C, error = ffi.C, error

local dnnl = {}

-- Enumerations move between releases, so only this one is accepted.
local RELEASE = '3.2'
local CPU, IN_ORDER, USER_SCRATCHPAD, OUT_OF_MEMORY = 1, 1, 1, 1

-- H is a handle and D a list of 64-bit integers. All return an `int` unless they say otherwise.
local SIGNATURES = {
   version = 'const int *(void)',
   set_primitive_cache_capacity = '(int)',
   engine_create = '(H *, int, size_t)',
   stream_create = '(H *, H, unsigned)',
   memory_create = '(H *, H, H, intptr_t)',
   memory_destroy = '(H)',
   memory_set_data_handle = '(H, intptr_t)',
   memory_desc_create_with_strides = '(H *, int, D, int, D)',
   memory_desc_create_with_tag = '(H *, int, D, int, int)',
   memory_desc_destroy = '(H)',
   memory_desc_equal = '(H, H)',
   memory_desc_get_size = 'size_t (H)',
   memory_desc_query = '(H, int, void *)',
   primitive_attr_create = '(H *)',
   primitive_attr_set_scratchpad_mode = '(H, int)',
   primitive_create = '(H *, H)',
   primitive_destroy = '(H)',
   primitive_execute = '(H, H, int, const void *)',
   primitive_desc_destroy = '(H)',
   primitive_desc_query = '(H, int, int, void *)',
   primitive_desc_query_md = 'H (H, int, int)',
   reorder_primitive_desc_create = '(H *, H, H, H, H, H)',
   convolution_forward_primitive_desc_create = '(H *, H, int, int, H, H, H, H, D, D, D, D, H)',
   convolution_backward_data_primitive_desc_create = '(H *, H, int, H, H, H, D, D, D, D, H, H)',
   convolution_backward_weights_primitive_desc_create =
      '(H *, H, int, H, H, H, H, D, D, D, D, H, H)',
   batch_normalization_forward_primitive_desc_create = '(H *, H, int, H, H, float, unsigned, H)',
   batch_normalization_backward_primitive_desc_create =
      '(H *, H, int, H, H, H, float, unsigned, H, H)',
   softmax_forward_primitive_desc_create = '(H *, H, int, int, H, H, int, H)',
   pooling_forward_primitive_desc_create = '(H *, H, int, int, H, H, D, D, D, D, D, H)',
   pooling_backward_primitive_desc_create = '(H *, H, int, H, H, D, D, D, D, D, H, H)',
}

-- Found as oneDNN finds it: in the OpenMP runtime that was loaded first, which may be PyTorch's.
ffi.cdef [[
void mt_global_omp_set_num_threads(int) asm("omp_set_num_threads");
void mt_global_omp_set_dynamic(int) asm("omp_set_dynamic");
]]

local library

---oneDNN's functions, without their prefix; `dnnl.available()` must be true.
---@type table<string, ffi.cdata*>
local api = lazy(function(name)
   local signature = SIGNATURES[name]:gsub('H', 'void *'):gsub('D', 'const int64_t *')
   local returned, parameters = signature:match('^(.-)(%(.*%))$')
   ffi.cdef(('%s mt_dnnl_%s%s asm("dnnl_%s");')
      :format(returned == '' and 'int' or returned, name, parameters, name))
   return library['mt_dnnl_' .. name]
end)
dnnl.api = api

---@param status integer what a function returned
---@param name string that function
function dnnl.check(status, name)
   if status == OUT_OF_MEMORY then fail('not enough memory for oneDNN') end
   if status ~= 0 then fail('oneDNN failed in %s with status %d', name, status) end
end

local created = ffi.new('void *[1]')

---Calls a function that makes a handle.
---@param name string
---@param ... any its arguments after the first
---@return ffi.cdata*? handle
---@return integer status
function dnnl.attempt(name, ...)
   local status = api[name](created, ...)
   return status == 0 and created[0] or nil, status
end

---`attempt`, for a call that must succeed.
---@param name string
---@param ... any
---@return ffi.cdata*
function dnnl.create(name, ...)
   local handle, status = dnnl.attempt(name, ...)
   dnnl.check(status, name)
   return handle
end

---@return string
function dnnl.version()
   local numbers = api.version()
   return ('%d.%d.%d'):format(numbers[0], numbers[1], numbers[2])
end

local function load()
   local path = libraries.onednn_path()
   -- Called straight from here, `ffi.load` does not search the file for Torch7's names.
   local loaded, found = pcall(function() return (ffi.load(path)) end)
   if not loaded then
      error(found:find('libgomp.so.1: cannot open', 1, true)
         and 'libgomp.so.1 is missing; install libgomp1 with apt, or libgomp with dnf or conda'
         or found, 0)
   end
   library = found
   if dnnl.version():match('^%d+%.%d+') ~= RELEASE then
      error(('it is version %s, not %s'):format(dnnl.version(), RELEASE), 0)
   end
   -- Its own cache would keep alive what ours has dropped.
   api.set_primitive_cache_capacity(0)
   dnnl.engine = dnnl.create('engine_create', CPU, 0)
   dnnl.stream = dnnl.create('stream_create', dnnl.engine, IN_ORDER)
   dnnl.attributes = dnnl.create('primitive_attr_create')
   api.primitive_attr_set_scratchpad_mode(dnnl.attributes, USER_SCRATCHPAD)
end

local function isWanted()
   if not libraries.has_onednn() then return false, 'it is not made for this system' end
   if not compiler.isAllowed then return false, compiler.REFUSAL end
   return mkl.available(), 'it needs MKL'
end

local function isExpected() return libraries.is_installed('onednn-cpu-gomp') end

---`available` loads oneDNN if it is wanted. When it is installed and does not load, warns once.
---@type fun(): boolean, fun(): string?
dnnl.available, dnnl.obstacle =
   optional(isWanted, load, 'oneDNN did not load (%s); convolutions may be slower', isExpected)

---Sets the number of threads, which a primitive needs to be the same when made and when run.
---The setting belongs to the calling thread, and other libraries change it.
---@return integer threads
function dnnl.claimThreads()
   local threads = mkl.threads()
   C.mt_global_omp_set_num_threads(threads)
   C.mt_global_omp_set_dynamic(0)
   return threads
end

return dnnl
