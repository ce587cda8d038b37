-- Bilinear sampling of images whose planes come last, at places given in pixels from 0. Each of the
-- four corners is one look-up of whole pixels, and outside the image is zero.
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local tensor = require '_tensor'

local bilinear = {}

local unnormalise = map('g; size', '(g + 1) * (size - 1) / 2')
local neighbour = map('x; side', 'floor(x) + side')
local share = map('x; side', 'where(side, x - floor(x), 1 - (x - floor(x)))')
local within = map('y, x; height, width', 'ge(y, 0) * lt(y, height) * ge(x, 0) * lt(x, width)')
local locate = map('inside, first, y, x; width', 'where(inside, first + y * width + x, 1)')
local weigh = map('inside, a, b', 'where(inside, a * b, 0)')
local addWeighted = map('total, weight, value', 'where(weight, total + weight * value, total)')
local addSlope = map('total, inside, dot, other; scale',
                     'where(inside, total + scale * dot * other, total)')

local function apply(formula, first, ...)
   local result = tensor.blank(first._kind, layouts.of(first:nElement()))
   formula(result, first, ...)
   return result
end

-- Calls `visit` for each corner, with a value for each place.
local function eachCorner(images, y, x, visit)
   local height, width, planes = images:size(2), images:size(3), images:size(4)
   local samples = images:size(1)
   local firsts = tensor.blank(kinds.Double, layouts.of(samples)):range(0, samples - 1)
   firsts = tensor.repeated(firsts:mul(height * width):add(1),
                            layouts.of(samples, y:nElement() / samples), 1)
   local pixels = copy.contiguous(images):view(-1, planes)
   for below = 0, 1 do
      for right = 0, 1 do
         local row, column = apply(neighbour, y, below), apply(neighbour, x, right)
         local corner = {below = below, right = right}
         corner.inside = apply(within, row, column, height, width)
         corner.shareY, corner.shareX = apply(share, y, below), apply(share, x, right)
         corner.index = apply(locate, corner.inside:double(), firsts, row:double(), column:double(),
                              width):long()
         corner.values = pixels:index(1, corner.index)
         local weights = apply(weigh, corner.inside, corner.shareY, corner.shareX)
         corner.weights = tensor.repeated(weights, corner.values._layout, 1)
         visit(corner)
      end
   end
end

---@param coordinates Tensor from -1 to 1
---@param size integer
---@return Tensor places in pixels
function bilinear.places(coordinates, size) return apply(unnormalise, coordinates, size) end

---@param output Tensor overwritten
---@param images Tensor
---@param y Tensor a place for each pixel of the output
---@param x Tensor
function bilinear.sample(output, images, y, x)
   copy.zero(output)
   eachCorner(images, y, x, function(corner)
      addWeighted(output, output, corner.weights, corner.values)
   end)
end

---Adds to the gradients. `gradY` and `gradX` are by coordinates from -1 to 1.
---@param gradImages? Tensor contiguous
---@param gradY Tensor
---@param gradX Tensor
---@param gradOutput Tensor
---@param images Tensor
---@param y Tensor
---@param x Tensor
---@param byPixels? boolean they are by the places themselves instead
function bilinear.accumulate(gradImages, gradY, gradX, gradOutput, images, y, x, byPixels)
   local planes = images:size(4)
   local function slope(side, dim)
      return (side - 0.5) * (byPixels and 2 or images:size(dim) - 1)
   end
   gradOutput = copy.contiguous(gradOutput):view(-1, planes)
   eachCorner(images, y, x, function(corner)
      if gradImages then
         local shares = gradOutput:clone():cmul(corner.weights)
         gradImages:view(-1, planes):indexAdd(1, corner.index, shares)
      end
      local dots = corner.values:cmul(gradOutput):sum(2)
      addSlope(gradY, gradY, corner.inside, dots, corner.shareX, slope(corner.below, 2))
      addSlope(gradX, gradX, corner.inside, dots, corner.shareY, slope(corner.right, 3))
   end)
end

return bilinear
