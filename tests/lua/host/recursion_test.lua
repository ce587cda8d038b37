local check = require 'check'

local function nest(depth)
   if depth == 0 then return 'b' end
   return (('a'):gsub('a', function() return nest(depth - 1) end))
end

check.case('endless recursion through gsub is an error', function()
   check.raises('C stack overflow', nest, math.huge)
   local lookup = {}
   setmetatable(lookup, {__index = function() return (('a'):gsub('a', lookup)) end})
   check.raises('C stack overflow', function() return lookup.a end)
   check.equal(nest(390), 'b')
end)

check.case('gsub works at any depth of plain recursion', function()
   local function descend(depth)
      return depth == 0 and '' or nest(1) .. descend(depth - 1)
   end
   check.equal(descend(1500), ('b'):rep(1500))
end)

check.done()
