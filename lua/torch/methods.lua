-- Adds hand-written methods to the tensor classes.
local kinds = require '_tensor.kinds'
local torch = require 'torch.namespace'
local pairs, ipairs = pairs, ipairs

---@param methods table<string, function> for all eight classes
---@param alsoInTorch? string the names of those that are `torch` functions too
local function addMethods(methods, alsoInTorch)
   for _, kind in ipairs(kinds.list) do
      for name, method in pairs(methods) do kind.Tensor[name] = method end
   end
   for name in (alsoInTorch or ''):gmatch('%S+') do torch[name] = methods[name] end
end

return addMethods
