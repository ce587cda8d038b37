-- How a kernel visits the lanes of three tensors. It takes one evenly spaced run of them in a call.
local layouts = require '_tensor.layout'
local without, movedLast, commonLength = layouts.without, layouts.movedLast, layouts.commonLength

local SHORT_RUN = 8

local function sharedRun(a, b, c)
   return (commonLength(commonLength(a.runLength, b.runLength), c.runLength))
end

local function longestOf(layout)
   local longest = 1
   for dim = 2, layout.dim do
      if layout.size[dim] > layout.size[longest] then longest = dim end
   end
   return longest
end

---Where the lanes along `dim` start in each layout. Many short runs become a few long ones.
---@param dim integer
---@param a Layout
---@param b Layout
---@param c Layout
---@param keepsOrder? boolean the lanes must come in row-major order
---@return integer length of a run
---@return Layout aStarts
---@return Layout bStarts
---@return Layout cStarts
return function(dim, a, b, c, keepsOrder)
   a, b, c = without(a, dim), without(b, dim), without(c, dim)
   local length = sharedRun(a, b, c)
   if length < SHORT_RUN and a.count > length * SHORT_RUN and not keepsOrder then
      local longest = longestOf(a)
      if a.size[longest] > 2 * length then
         a, b, c = movedLast(a, longest), movedLast(b, longest), movedLast(c, longest)
         length = sharedRun(a, b, c)
      end
   end
   return length, a, b, c
end
