-- MATLAB's files. Unlike `mattorch`, this keeps MATLAB's dimensions.
local matlab = require '_standins._matlab'
local warn = require '_host.warn'

local mattorch = {}

local function same(value) return value end

---@param path string
---@return table<string, any>
function mattorch.load(path) return matlab.load(path, same) end

---@param path string
---@param variables Tensor|table<string, Tensor> a lone tensor is named `x`
---@param version? string
function mattorch.save(path, variables, version)
   matlab.save(path, variables, same)
   if version and version ~= '' and version ~= '5' then
      warn(('warning: fb.mattorch wrote version 5, since it cannot write %s'):format(version))
   end
end

return mattorch
