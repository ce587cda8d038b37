-- `--cuda-on-cpu`. Until a program requires one of the GPU packages, nothing else changes.
local cuda = {}

-- No installed copy of these could work, so ours come first. The last ones are the GPU halves of
-- the rocks stn and inn.
local PACKAGES = {
   cutorch = '_app.cuda.cutorch', cunn = '_app.cuda.cunn', cudnn = '_app.cuda.cudnn',
   nccl = '_app.cuda.nccl', fbcunn = '_app.cuda.fbcunn', ccn2 = '_app.cuda.ccn2',
   libcustn = '_app.cuda.stn', ['inn.ffi'] = 'cunn',
   ['inn.ROIPooling'] = '_standins.inn.ROIPooling',
   ['inn.SpatialStochasticPooling'] = '_standins.inn.SpatialStochasticPooling',
}

---Lets the GPU packages be required in this state.
---@param devices? integer how many devices to pretend; 1 by default
function cuda.enable(devices)
   require('_host.settings').cudaOnCpu = devices or 1
   for name, module in pairs(PACKAGES) do
      package.preload[name] = function() return require(module) end
   end
end

return cuda
