-- Operations on nests of tensors, under the names by which other packages, such as totem, use them.
local torch = require 'torch'
local utils = require('nn').utils
local pairs = pairs

local function cloneNested(nest)
   if torch.isTensor(nest) then return nest:clone() end
   local clone = {}
   for key, entry in pairs(nest) do clone[key] = cloneNested(entry) end
   return clone
end

return {
   cloneNested = cloneNested,
   fillNested = utils.recursiveFill,
   resizeNestedAs = utils.recursiveResizeAs,
   copyNested = utils.recursiveCopy,
   addNestedTo = utils.recursiveAdd,
}
