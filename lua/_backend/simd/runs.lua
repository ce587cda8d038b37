-- How a kernel visits the lanes of three tensors. A run is evenly spaced lanes, and a grid is
-- evenly spaced runs. A call takes one or the other.
local layouts = require '_tensor.layout'
local without, movedLast, commonLength = layouts.without, layouts.movedLast, layouts.commonLength
local rows = layouts.rows

local runs = {}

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

---The grids of what `find` returns.
---@param length integer
---@param a Layout
---@param b Layout
---@param c Layout
---@return integer count of the runs in each
---@return integer aHop from one to the next
---@return integer bHop
---@return integer cHop
function runs.grids(length, a, b, c)
   if a.count == length then return 1, 0, 0, 0 end
   a, b, c = rows(a, length), rows(b, length), rows(c, length)
   return sharedRun(a, b, c), a.runStep, b.runStep, c.runStep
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
---@param order 'rowMajor'|'asFirstLies'|'inGrids' of the lanes; the second is only a wish, and the
---third is any that makes large grids
---@return integer length of a run
---@return Layout aStarts
---@return Layout bStarts
---@return Layout cStarts
function runs.find(dim, a, b, c, order)
   a, b, c = without(a, dim), without(b, dim), without(c, dim)
   local length = sharedRun(a, b, c)
   local taken = order == 'inGrids' and length * runs.grids(length, a, b, c) or length
   local last = a.count > taken * SHORT_RUN and order ~= 'rowMajor' and betterDim(a, taken, order)
   if last then
      a, b, c = movedLast(a, last), movedLast(b, last), movedLast(c, last)
      length = sharedRun(a, b, c)
   end
   return length, a, b, c
end

return runs
