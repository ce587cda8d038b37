-- Products with a sparse matrix, given as lists of entries. The lists are contiguous, their
-- indices count from 1 and have been checked, and what is written overlaps nothing that is read.
local copy = require '_ops.copy'
local define = require('_ops').define
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local loop = require '_backend.loop'
local map = require '_ops.map'
local patterns = require '_ops.patterns'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local pointer, keep, view, tonumber = tensor.pointer, tensor.keep, tensor.view, tonumber

local sparse = {}

local addEntries = loop.typed([[
function(count, width, scale, values, to, toRows, toPitch, toStep,
                from, fromRows, fromPitch, fromStep)
   for entry = 0, count - 1 do
      local factor = scale * values[entry]
      if factor ~= 0 then
         local target = to + (toRows[entry] - 1) * toPitch
         local source = from + (fromRows[entry] - 1) * fromPitch
         for k = 0, width - 1 do
            local at = k * toStep
            target[at] = target[at] + factor * source[k * fromStep]
         end
      end
   end
end]])

-- From this width, a call of the vector back end for each row beats the loop.
local WIDE = 4
local addScaled = map('x, y; factor', 'x + factor * y')

local function addWideRows(to, toRows, from, fromRows, values, scale)
   local target, source = view(to, to._layout.tail), view(from, from._layout.tail)
   local targets, sources, factors = pointer(toRows), pointer(fromRows), pointer(values)
   for entry = 0, values._layout.count - 1 do
      if factors[entry] ~= 0 then
         target._offset = to._offset + (tonumber(targets[entry]) - 1) * to._layout.pitch
         source._offset = from._offset + (tonumber(sources[entry]) - 1) * from._layout.pitch
         addScaled(target, target, source, scale * factors[entry])
      end
   end
   keep(toRows, fromRows, values)
end

local generated = lazy(function(name) return require('_backend.simd.rows')[name] end)

-- The loop is quicker on rows of one.
local function suitsGenerated(to, _, from, _, values)
   local kind = to._kind
   return kind.floating and from._kind == kind and values._kind == kind
      and to._layout.size[2] > 1 and values._layout.count > 0
      and not layouts.overlapsItself(to._layout) and simd.available()
end

local function addByKernel(to, toRows, from, fromRows, values, scale)
   local areContiguous = to._layout.tail.contiguous and from._layout.tail.contiguous
   generated[areContiguous and 'along' or 'inBands'](to, toRows, from, fromRows, values, scale)
end

local function addByLoop(to, toRows, from, fromRows, values, scale)
   local target, source = to._layout, from._layout
   addEntries[to._kind](values._layout.count, target.size[2], scale, pointer(values),
                        pointer(to), pointer(toRows), target.pitch, target.stride[2],
                        pointer(from), pointer(fromRows), source.pitch, source.stride[2])
   keep(to, toRows, from, fromRows, values)
end

---For each entry e: to[toRows[e]] += scale * values[e] * from[fromRows[e]]. The matrices `to` and
---`from` are equally wide, and the rows are LongTensors.
---@param to Tensor
---@param toRows Tensor
---@param from Tensor
---@param fromRows Tensor
---@param values Tensor
---@param scale number
sparse.addRows = define('nn.sparse.addRows', 'to:update, toRows, from, fromRows, values, scale', {
   {name = 'simd', suits = suitsGenerated, run = addByKernel},
   {name = 'formula', suits = function(to) return to._layout.size[2] >= WIDE end,
    run = addWideRows},
   {name = 'loop', run = addByLoop},
})

-- When values are normalised, each row of the weight starts with four figures about its feature:
-- the largest magnitude seen, its reciprocal, a factor for the learning rate, and a learnt shift.
sparse.FIGURES = 4

local normaliseEntries = loop.typed([[
function(count, result, values, weight, rows, pitch, step, learns)
   for entry = 0, count - 1 do
      local value, row = values[entry], weight + (tonumber(rows[entry]) - 1) * pitch
      local size = value < 0 and -value or value
      if learns then
         if size > row[0] then row[0], row[step] = size, 1 / size end
         row[2 * step] = 1
      end
      local scaled = size > row[0] and (value < 0 and -1 or 1) or value * row[step]
      result[entry] = scaled + row[3 * step]
   end
end]])

---Scales each value by its feature's largest, clamps it to [-1, 1] and shifts it.
---@param result Tensor
---@param values Tensor
---@param weight Tensor
---@param rows Tensor of Long
---@param learns boolean whether a larger value raises the largest
local function normalise(result, values, weight, rows, learns)
   local layout = weight._layout
   normaliseEntries[weight._kind](values._layout.count, pointer(result), pointer(values),
                                  pointer(weight), pointer(rows), layout.pitch, layout.stride[2],
                                  learns)
   keep(result, values, weight, rows)
end

sparse.normalise =
   define('nn.sparse.normalise', 'scaled:write, values, weight:update, rows, learns', normalise)

local descendRows = loop.typed([[
function(count, width, figures, weight, rows, pitch, step, gradients, rate, decay)
   for entry = 0, count - 1 do
      local row, factor, at = (tonumber(rows[entry]) - 1) * pitch, 1, entry * width
      local first = row + figures * step
      if figures > 0 then
         local pull = 0
         for k = 0, width - 1 do pull = pull + gradients[2 * at + k] * weight[first + k * step] end
         factor, at = weight[row + 2 * step], 2 * at + width
         weight[row + 3 * step] = weight[row + 3 * step] - rate * factor * pull
      end
      for k = 0, width - 1 do
         local own = weight[first + k * step]
         weight[first + k * step] = own - factor * (decay * own + rate * gradients[at + k])
      end
   end
end]])

---Updates a row of the weight for each entry in turn, decaying it each time.
---@param weight Tensor
---@param figures integer 0 or `sparse.FIGURES`
---@param rows Tensor of Long
---@param gradients Tensor a row for each entry; with figures, its gradOutput comes first
---@param rate number
---@param decay number
local function descend(weight, figures, rows, gradients, rate, decay)
   local layout = weight._layout
   descendRows[weight._kind](rows._layout.count, layout.size[2] - figures, figures, pointer(weight),
                             pointer(rows), layout.pitch, layout.stride[2], pointer(gradients),
                             rate, decay)
   keep(weight, rows, gradients)
end

local function descendByAdding(weight, _, rows, gradients, rate)
   local count = rows._layout.count
   local positions = tensor.blank(rows._kind, layouts.of(count))
   patterns.range(positions, 1, 1)
   sparse.addRows(weight, rows, view(gradients, layouts.of(count, weight._layout.size[2])),
                  positions, copy.fill(tensor.blank(weight._kind, layouts.of(count)), 1), -rate)
end

sparse.descend =
   define('nn.sparse.descend', 'weight:update, figures, rows, gradients, rate, decay', {
      {name = 'rows', run = descendByAdding,
       suits = function(_, figures, _, _, _, decay) return figures == 0 and decay == 0 end},
      {name = 'loop', run = descend},
   })

return sparse
