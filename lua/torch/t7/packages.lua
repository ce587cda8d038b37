-- Which of our packages defines a class.
local ipairs = ipairs

local packages = {}

local PATTERNS = {
   {'^nn%.gModule$', 'nngraph'}, {'^nngraph%.', 'nngraph'}, {'^nn%.', 'nn'}, {'^graph%.', 'graph'},
   {'^optim%.', 'optim'}, {'^torch%.MKL%a+Tensor$', 'mkltorch'}, {'^mklnn%.', 'mklnn'},
   {'^tds[._]', 'tds'},
}

---@param className string
---@return string? package the one that defines the class, if any of ours does
function packages.providing(className)
   for _, entry in ipairs(PATTERNS) do
      if className:find(entry[1]) then return entry[2] end
   end
end

return packages
