-- `--cuda-on-cpu`. Until a program requires one of the GPU packages, nothing else changes.
local modules = require '_host.require'
local settings = require '_host.settings'

local cuda = {}

-- No installed copy of these could work, so ours come first. The last ones are the GPU halves of
-- the rocks extracunn, warp-ctc, stn and inn.
local PACKAGES = {
   cutorch = '_app.cuda.cutorch', cunn = '_app.cuda.cunn', cudnn = '_app.cuda.cudnn',
   ['cudnn.env'] = 'cudnn', ['cudnn.find'] = '_app.cuda.raw.find',
   nccl = '_app.cuda.nccl', fbcunn = '_app.cuda.fbcunn', ccn2 = '_app.cuda.ccn2',
   cunnx = '_app.cuda.cunnx', libextracunn = '_app.cuda.extracunn',
   warp_ctc = '_standins.warp_ctc',
   libcustn = '_app.cuda.stn', ['inn.ffi'] = 'cunn',
   ['inn.ROIPooling'] = '_standins.inn.ROIPooling',
   ['inn.SpatialStochasticPooling'] = '_standins.inn.SpatialStochasticPooling',
}

---Rocks name their two halves `libname` and `libcuname`.
---@param name string
---@return string? half the CPU's, if `name` is the other and that one is installed
function cuda.cpuHalfOf(name)
   local stem = name:match('^libcu(.+)$')
   return stem and modules.exists('lib' .. stem) and 'lib' .. stem or nil
end

-- Cuda tensors find the routines of float tensors, which the CPU half has registered.
local function searchCpuHalf(name)
   local half = cuda.cpuHalfOf(name)
   return half and function()
      require('_backend.settings').warnOnce(
         ("%s is CUDA code, so the rock's CPU code in %s stands in, and may differ from it")
            :format(name, half))
      return require(half)
   end
end

local isEnabled = false

---Lets the GPU packages be required in this state.
---@param devices? integer how many devices to pretend; 1 by default
---@param isWorker? boolean another state has started this one
function cuda.enable(devices, isWorker)
   if not isEnabled then table.insert(package.loaders, searchCpuHalf) end
   isEnabled, settings.cudaOnCpu, settings.isWorker = true, devices or 1, isWorker
   for name, module in pairs(PACKAGES) do
      package.preload[name] = function() return require(module) end
   end
end

return cuda
