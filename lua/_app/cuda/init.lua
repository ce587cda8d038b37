-- `--cuda-on-cpu`. Until a program requires one of the GPU packages, nothing else changes.
local cuda = {}

---Lets `cutorch`, `cunn` and `cudnn` be required in this state.
function cuda.enable()
   require('_host.settings').cudaOnCpu = true
   for _, name in ipairs{'cutorch', 'cunn', 'cudnn'} do
      package.preload[name] = function() return require('_app.cuda.' .. name) end
   end
end

return cuda
