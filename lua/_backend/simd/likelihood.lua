-- The negative log-likelihood of pictures of labels, and its gradient. Each label sends a load to
-- another line of the cache, so threads share the area.
local ffi = require 'ffi'
local lazy = require '_host.lazy'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local words = require '_backend.simd.words'
local at, address = target.at, tensor.address

-- The same `size` places of every sample. Gaps, steps and the pitch between classes are in bytes.
local Piece = ffi.typeof[[struct {
   int64_t values, labels, weights, weightStep, samples, size, pitch, valueGap, labelGap;
   double divisor, loss, total;
}]]

local PIECE, SAMPLES, PLACE, CLASS = unpack(target.arguments)
local VALUES, LABELS, WEIGHTS, OFFSET = unpack(target.scratch)
local LOSS, TOTAL, DIVISOR, WEIGHT, VALUE = 0, 1, 2, 3, 4
local field, LABEL_BYTES = words.places(Piece, PIECE), 4

local function emitLabel(code, kind, setsSlopes)
   local own, wide = target.vectors(code, kind.name, 1), target.vectors(code, 'Double', 1)
   local function loadWide(register, place)
      own:load(register, place)
      if kind.name ~= 'Double' then own:convert(register, register, 'Double') end
   end
   code:loadInteger(CLASS, at(LABELS, 0, PLACE, LABEL_BYTES), 'Int')
   code:subtractConstant(CLASS, 1)
   local isUnlabelled = code:jumpIf('less')
   code:load(OFFSET, CLASS)
   code:multiply(OFFSET, field('weightStep'))
   loadWide(WEIGHT, at(WEIGHTS, 0, OFFSET))
   code:multiply(CLASS, field('pitch'))
   code:add(CLASS, VALUES)
   local value = at(CLASS, 0, PLACE, kind.bytes)
   if setsSlopes then
      wide:div(VALUE, WEIGHT, DIVISOR)
      if kind.name ~= 'Double' then wide:convert(VALUE, VALUE, kind.name) end
      own:store(value, VALUE)
   else
      loadWide(VALUE, value)
      wide:mul(VALUE, VALUE, WEIGHT)
      wide:sub(LOSS, LOSS, VALUE)
      wide:add(TOTAL, TOTAL, WEIGHT)
   end
   isUnlabelled()
end

local function compile(kind, setsSlopes)
   local code = target.assembler()
   local wide = target.vectors(code, 'Double', 1)
   code:enter{}
   wide:zero(LOSS)
   wide:zero(TOTAL)
   wide:load(DIVISOR, field('divisor'))
   code:load(VALUES, field('values'))
   code:load(LABELS, field('labels'))
   code:load(WEIGHTS, field('weights'))
   code:load(SAMPLES, field('samples'))
   code:repeating(SAMPLES, function()
      code:clear(PLACE)
      local top = code:here()
      emitLabel(code, kind, setsSlopes)
      code:subtractConstant(PLACE, -1)
      code:compare(PLACE, field('size'))
      code:jumpIf('less', top)
      code:add(VALUES, field('valueGap'))
      code:add(LABELS, field('labelGap'))
   end)
   wide:store(field('loss'), LOSS)
   wide:store(field('total'), TOTAL)
   code:leave()
   return code:finish(('likelihood-%s-%s'):format(setsSlopes and 'slopes' or 'loss', kind.name))
end

local kernels = lazy(function(setsSlopes)
   return lazy(function(kind) return compile(kind, setsSlopes) end)
end)

local pieces = require('_backend.simd.pieces')(Piece)
local WORK_PER_LABEL, ELEMENTS_PER_LABEL = 256, 4

---Sums the losses or, given a divisor, sets the slopes.
---@param values Tensor samples x count x area
---@param labels Tensor
---@param weights Tensor
---@param step 0|1 from one class's weight to the next
---@param count integer
---@param area integer
---@param divisor? number
---@return number loss
---@return number weight of all the labels
return function(values, labels, weights, step, count, area, divisor)
   local bytes, length, loss, total = values._kind.bytes, labels._layout.count, 0, 0
   local last = pieces:divideAlike(area, length * ELEMENTS_PER_LABEL)
   for p = 0, last do
      local piece, first, size = pieces:at(p)
      piece.values, piece.valueGap = address(values) + first * bytes, count * area * bytes
      piece.labels, piece.labelGap = address(labels) + first * LABEL_BYTES, area * LABEL_BYTES
      piece.weights, piece.weightStep, piece.pitch = address(weights), step * bytes, area * bytes
      piece.samples, piece.size, piece.divisor = length / area, size, -(divisor or 1)
   end
   pieces.work = length * WORK_PER_LABEL
   pieces:run(kernels[divisor ~= nil][values._kind])
   tensor.keep(values, labels, weights)
   for p = 0, last do loss, total = loss + pieces.list[p].loss, total + pieces.list[p].total end
   return loss, total
end
