-- Pictures whose every line is a weighted sum of some lines of another.
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local define = require('_ops').define
local pointer, tonumber = tensor.pointer, tonumber

local lines = {}

---Returns a function that moves one view to the line at a position, from 0, of every plane.
---@param picture Tensor planes x height x width
---@return fun(position: integer): Tensor
function lines.cursor(picture)
   local line = tensor.view(picture, layouts.without(picture._layout, 2))
   local origin, stride = picture._offset, picture._layout.stride[2]
   return function(position)
      line._offset = origin + position * stride
      return line
   end
end

local assign = map('x', 'x')
local weigh = map('x; weight', 'weight * x')
local accumulate = map('sum, x; weight', 'sum + weight * x')
local divide = map('sum; total', 'sum / total')

local function byFormulas(result, source, terms, weights, isMean)
   local to, from = lines.cursor(result), lines.cursor(source)
   local sum = tensor.blank(isMean and kinds.Float or source._kind, from(0)._layout)
   local widened = sum._kind ~= source._kind and tensor.blank(source._kind, sum._layout)
   local term, weight, head = pointer(terms), pointer(weights), 0
   for line = 0, result._layout.size[2] - 1 do
      local last = tonumber(term[head])
      weigh(sum, from(tonumber(term[head + 1])), weight[head + 1])
      for i = head + 2, last do
         if widened then assign(widened, sum) end
         accumulate(sum, widened or sum, from(tonumber(term[i])), weight[i])
      end
      divide(to(line), sum, isMean and weight[head] or 1)
      head = last + 1
   end
   tensor.keep(terms, weights)
end

---The pictures are contiguous reals, planes x height x width, and differ only in height. For each
---line of the result, the longs of `terms` give the place, from 0, of its own last term, and then
---the lines of the source, from 0. `weights` has the pictures' type, and a weight in each such
---place. If `isMean`, every step is rounded to single precision, and the sum is divided by the
---number before its weights.
---@type fun(result: Tensor, source: Tensor, terms: Tensor, weights: Tensor, isMean: boolean)
lines.mix = define('image.lines.mix', 'result:write, source, terms, weights, isMean', {
   {name = 'simd', suits = simd.available, run = require '_backend.simd.mixtures'},
   {name = 'formula', run = byFormulas},
})

return lines
