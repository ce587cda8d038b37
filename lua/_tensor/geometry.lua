-- How a window slides over a batch of planes of one to three dimensions. A geometry is plain data
-- and never changes, so a back end may key its plans on it.
local format, floor, ceil, max = string.format, math.floor, math.ceil, math.max
local ipairs, unpack, setmetatable = ipairs, unpack, setmetatable

---@class Geometry every list has `rank` entries, the slowest dimension first
---@field rank integer
---@field batch integer
---@field inputPlanes integer
---@field outputPlanes integer
---@field groups integer divides both numbers of planes
---@field input integer[] the sizes of an input plane
---@field output integer[] the sizes of an output plane
---@field kernel integer[]
---@field stride integer[]
---@field pad integer[] how far the first window starts before the plane
---@field dilation integer[] 1 for adjacent taps
---@field inputArea integer
---@field outputArea integer
---@field taps integer the number of elements in a window
---@field key string equal for equal geometries

local geometry = {}

---@param list integer[]
---@return integer
function geometry.product(list)
   local product = 1
   for _, size in ipairs(list) do product = product * size end
   return product
end

---How many elements a window covers in one dimension, gaps included.
---@param window {kernel: integer[], dilation: integer[]}
---@param d integer
---@return integer
function geometry.span(window, d)
   return (window.kernel[d] - 1) * window.dilation[d] + 1
end

---How many windows fit in each dimension; below 1 when the plane is too small.
---@param window {kernel: integer[], stride: integer[], pad: integer[], dilation: integer[]}
---@param input integer[]
---@param roundUp? boolean count a last window that overhangs the padding
---@return integer[]
function geometry.windowCounts(window, input, roundUp)
   local counts, mayDrop = {}, max(unpack(window.pad)) > 0 and not window.keepsLast
   for d, size in ipairs(input) do
      local stride, pad = window.stride[d], (window.countedPad or window.pad)[d]
      local steps = (size + 2 * pad - geometry.span(window, d)) / stride
      steps = roundUp and ceil(steps) or floor(steps)
      -- Torch7 drops a window that starts beyond the plane only when there is padding.
      counts[d] = roundUp and mayDrop and steps * stride >= size + pad and steps or steps + 1
   end
   return counts
end

-- Equal layers, such as the blocks of a ResNet or a network's clones, share their plans.
local living = setmetatable({}, {__mode = 'v'})

---Completes a description that has the six lists, `batch` and `inputPlanes`.
---@param new table
---@return Geometry equal to `new`
function geometry.new(new)
   new.rank, new.groups = #new.input, new.groups or 1
   new.outputPlanes = new.outputPlanes or new.inputPlanes
   new.inputArea, new.outputArea = geometry.product(new.input), geometry.product(new.output)
   new.taps = geometry.product(new.kernel)
   local key = format('%d %d %d %d', new.batch, new.inputPlanes, new.outputPlanes, new.groups)
   for d = 1, new.rank do
      key = format('%s, %d %d %d %d %d %d', key, new.input[d], new.output[d], new.kernel[d],
                   new.stride[d], new.pad[d], new.dilation[d])
   end
   new.key = key
   local known = living[key] or new
   living[key] = known
   return known
end

---Returns a function that gives `build(g)`, computed once for as long as `g` lives.
---@generic T
---@param build fun(g: Geometry): T its result must not refer to `g`
---@return fun(g: Geometry): T
function geometry.memoised(build)
   local known = setmetatable({}, {__mode = 'k'})
   return function(g)
      local value = known[g]
      if not value then
         value = build(g)
         known[g] = value
      end
      return value
   end
end

return geometry
