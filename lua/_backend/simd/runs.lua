-- How a kernel visits the lanes of three tensors. It takes one evenly spaced run of them in a call.
local layouts = require '_tensor.layout'
local without, rows, prepend = layouts.without, layouts.rows, layouts.prepend
local commonLength, POINT = layouts.commonLength, layouts.POINT

local SHORT_RUN = 8

local function crosswise(starts, runs, length)
   return (prepend(length, starts.runStep, prepend(runs.count, runs.step, POINT)))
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
   local length = commonLength(commonLength(a.runLength, b.runLength), c.runLength)
   if length < SHORT_RUN and a.count > length * length and not keepsOrder then
      local aRuns, bRuns, cRuns = rows(a, length), rows(b, length), rows(c, length)
      if aRuns.step and bRuns.step and cRuns.step then
         return aRuns.count, crosswise(a, aRuns, length), crosswise(b, bRuns, length),
                crosswise(c, cRuns, length)
      end
   end
   return length, a, b, c
end
