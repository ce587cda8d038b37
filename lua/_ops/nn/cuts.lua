-- Measuring a convolution's work, and cutting it into parts.
local ceil, floor, min, max = math.ceil, math.floor, math.min, math.max

local cuts = {}

---@param g Geometry
---@return number count by the direct method
function cuts.multiplications(g)
   return g.batch * g.outputArea * g.taps * g.inputPlanes * g.outputPlanes / g.groups
end

---The size of the fewest equal parts of at most `limit`, but at least 1.
---@param total integer
---@param limit number
---@return integer
function cuts.even(total, limit)
   return ceil(total / ceil(total / max(floor(limit), 1)))
end

---Cuts `total` into the fewest parts of at most `most`, which are of one size or two.
---@param total integer
---@param most integer
---@return {count: integer, size: integer, first: integer}[]
function cuts.parts(total, most)
   local count = ceil(total / most)
   local size, larger = floor(total / count), total % count
   local list = {{count = count - larger, size = size, first = larger * (size + 1)}}
   if larger > 0 then list[2] = {count = larger, size = size + 1, first = 0} end
   return list
end

---@class Box a rectangle in each of some images; all count from 0
---@field image integer the first
---@field top integer
---@field left integer
---@field images integer
---@field rows integer
---@field columns integer
---@field count integer

---Cuts images x rows x columns into boxes, of which the first is the largest.
---@param images integer
---@param rows integer
---@param columns integer
---@param capacity number the most in a box
---@param widest number the most columns in a box, unless there are too few rows to fill it
---@return Box[]
function cuts.boxes(images, rows, columns, capacity, widest)
   local across = cuts.even(columns, min(capacity, max(widest, capacity / rows)))
   local down = cuts.even(rows, capacity / across)
   local deep, boxes = cuts.even(images, capacity / (rows * columns)), {}
   for image = 0, images - 1, deep do
      for top = 0, rows - 1, down do
         for left = 0, columns - 1, across do
            local a, b, c =
               min(deep, images - image), min(down, rows - top), min(across, columns - left)
            boxes[#boxes + 1] = {
               image = image, top = top, left = left, images = a, rows = b, columns = c,
               count = a * b * c,
            }
         end
      end
   end
   return boxes
end

---Among how many sums a weight's gradient is shared out. It does not depend on the threads, so
---neither does the rounding.
---@param most number
---@return integer a power of two
function cuts.shares(most)
   local shares = 1
   while 2 * shares <= min(most, 16) do shares = 2 * shares end
   return shares
end

return cuts
