local data = {}

---Copies tables and tensors. Metatables are left out.
---@generic T
---@param value T
---@return T
function data.deepcopy(value)
   if type(value) ~= 'table' then return type(value) == 'userdata' and value:clone() or value end
   local copy = {}
   for key, entry in pairs(value) do copy[data.deepcopy(key)] = data.deepcopy(entry) end
   return copy
end

return data
