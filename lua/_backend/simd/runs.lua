-- How a kernel visits the lanes of three tensors. It takes one evenly spaced run of them in a call.
local layouts = require '_tensor.layout'
local without, movedLast, commonLength = layouts.without, layouts.movedLast, layouts.commonLength

local SHORT_RUN, LONG_RUN = 8, 32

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

local function betterDim(starts, length, order)
   if order == 'asFirstLies' then
      for dim = 1, starts.dim - 1 do
         if starts.stride[dim] == 1 and starts.size[dim] >= LONG_RUN then return dim end
      end
   end
   if length >= SHORT_RUN then return nil end
   local longest = longestOf(starts)
   return starts.size[longest] > 2 * length and longest or nil
end

---Where the lanes along `dim` start in each layout. Many short runs become a few long ones.
---@param dim integer
---@param a Layout
---@param b Layout
---@param c Layout
---@param order 'rowMajor'|'asFirstLies'|'any' of the lanes; the second is only a wish
---@return integer length of a run
---@return Layout aStarts
---@return Layout bStarts
---@return Layout cStarts
return function(dim, a, b, c, order)
   a, b, c = without(a, dim), without(b, dim), without(c, dim)
   local length = sharedRun(a, b, c)
   local last = a.count > length * SHORT_RUN and order ~= 'rowMajor' and betterDim(a, length, order)
   if last then
      a, b, c = movedLast(a, last), movedLast(b, last), movedLast(c, last)
      length = sharedRun(a, b, c)
   end
   return length, a, b, c
end
