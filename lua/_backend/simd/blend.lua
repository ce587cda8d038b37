-- Sums the weighted pixels around each of a list of places. Neighbouring places may lie anywhere,
-- so vectors hold only pairs of taps, and threads share the list.
local ffi = require 'ffi'
local lazy = require '_host.lazy'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local words = require '_backend.simd.words'
local Double = require('_tensor.kinds').Double
local at, address = target.at, tensor.address

-- Steps are in bytes. Taps across lie side by side if the first is in a column from 0 to just below
-- `packedColumns`.
local Piece = ffi.typeof[[struct {
   int64_t count, planes, to, toStep, from, fromStep, weights, weightStep;
   int64_t columns, lastColumn, columnStep, packedColumns, rows, lastRow, rowStep;
   double pad, one;
}]]

local PIECE, PLACE, WHOLE, PLANES = unpack(target.arguments)
local FROM, TO, LEFT, RIGHT, SPARE = unpack(target.scratch)
local ROWS = target.saved
-- Up to three pairs of weights follow ACROSS, and six weights follow DOWN.
local VALUE, OTHER, SUM, TOTAL, COVER, ACROSS, DOWN = 0, 1, 2, 3, 4, 4, 7
local field, INT, DOUBLE = words.places(Piece, PIECE), 4, 8

local function emitOffset(code, register, tap, last, step)
   code:lea(register, at(WHOLE, tap))
   if tap > 0 then
      code:compare(register, field(last))
      code:moveIfGreater(register, field(last))
   elseif tap < 0 then
      code:clear(SPARE)
      code:compare(SPARE, register)
      code:moveIfGreater(register, SPARE)
   end
   code:multiply(register, field(step))
end

local function emitAddLanes(pair, register)
   pair:reduce(register, OTHER, function(half) half:add(register, register, OTHER) end)
end

local function emitWeights(code, pair, filter)
   local one, taps = pair:of('Double', 1), filter.taps
   code:load(SPARE, field('weights'))
   local function take(register)
      pair:broadcast(register, at(SPARE, 0, PLACE, DOUBLE))
      code:add(SPARE, field('weightStep'))
   end
   for i = 1, taps / 2 do
      take(VALUE)
      take(OTHER)
      pair:interleave(ACROSS + i, VALUE, OTHER, 0, DOUBLE)
   end
   for j = 1, taps do take(DOWN + j) end
   if not (filter.isNormalised or filter.pads) then return end
   for i = 2, taps / 2 do pair:add(SUM, i == 2 and ACROSS + 1 or SUM, ACROSS + i) end
   for j = 2, taps do one:add(TOTAL, j == 2 and DOWN + 1 or TOTAL, DOWN + j) end
   emitAddLanes(pair, SUM)
   one:mul(COVER, SUM, TOTAL)
   if filter.isNormalised then return end
   one:load(VALUE, field('one'))
   one:sub(COVER, VALUE, COVER)
   one:mul(COVER, COVER, field('pad'))
end

local function emitSum(code, pair, filter, kind, isPacked)
   local own, one = pair:of(kind.name, 2), pair:of('Double', 1)
   for i = 1, filter.taps / 2 do
      local tap, column = filter.first + 2 * i - 2, i == 1 and TOTAL or SUM
      for side, register in ipairs(isPacked and {} or {LEFT, RIGHT}) do
         emitOffset(code, register, tap + side - 1, 'lastColumn', 'columnStep')
         code:add(register, FROM)
      end
      for j = 1, filter.taps do
         local term = j == 1 and column or VALUE
         if isPacked then
            own:load(term, at(FROM, tap * kind.bytes, ROWS[j]))
         else
            own:of(kind.name, 1):load(term, at(LEFT, 0, ROWS[j]))
            own:of(kind.name, 1):load(OTHER, at(RIGHT, 0, ROWS[j]))
            own:interleave(term, term, OTHER, 0, kind.bytes)
         end
         if kind.name ~= 'Double' then own:convert(term, term, 'Double') end
         pair:mul(term, term, DOWN + j)
         if j > 1 then pair:add(column, column, term) end
      end
      pair:mul(column, column, ACROSS + i)
      if i > 1 then pair:add(TOTAL, TOTAL, column) end
   end
   emitAddLanes(pair, TOTAL)
   if filter.isNormalised then one:div(TOTAL, TOTAL, COVER) end
   if filter.pads then one:add(TOTAL, TOTAL, COVER) end
end

local function emitPlace(code, filter, kind, through)
   local own, pair = target.vectors(code, kind.name, 1), target.vectors(code, 'Double', 2)
   local ends = {}
   -- `emitValue` leaves in TOTAL a value of the first type, which passes through the second.
   local function finishPlanes(emitValue, first, second)
      code:repeating(PLANES, function()
         emitValue()
         if first ~= second then own:of(first.name, 1):convert(TOTAL, TOTAL, second.name) end
         if second ~= kind then own:of(second.name, 1):convert(TOTAL, TOTAL, kind.name) end
         own:store(at(TO, 0, PLACE, kind.bytes), TOTAL)
         code:add(TO, field('toStep'))
         code:add(FROM, field('fromStep'))
      end)
      ends[#ends + 1] = code:jumpIf('always')
   end
   local function loadWhole(list)
      code:load(WHOLE, field(list))
      code:loadInteger(WHOLE, at(WHOLE, 0, PLACE, INT), 'Int')
   end
   local function jumpIfBefore(column)
      code:lea(SPARE, at(WHOLE))
      code:subtractConstant(SPARE, column)
      return code:jumpIf('less')
   end
   code:load(TO, field('to'))
   code:load(FROM, field('from'))
   code:load(PLANES, field('planes'))
   loadWhole('rows')
   for j = 1, filter.taps do
      emitOffset(code, ROWS[j], filter.first + j - 1, 'lastRow', 'rowStep')
   end
   loadWhole('columns')
   local isOutside = jumpIfBefore(0)
   if filter.taps == 1 then
      code:multiply(WHOLE, field('columnStep'))
      code:add(FROM, WHOLE)
      finishPlanes(function() own:load(TOTAL, at(FROM, 0, ROWS[1])) end, kind, through)
   else
      emitWeights(code, pair, filter)
      local isAtLeft = jumpIfBefore(-filter.first)
      code:compare(SPARE, field('packedColumns'))
      local isAtRight = code:jumpIf('notLess')
      code:lea(FROM, at(FROM, 0, WHOLE, kind.bytes))
      finishPlanes(function() emitSum(code, pair, filter, kind, true) end, Double, through)
      isAtLeft()
      isAtRight()
      finishPlanes(function() emitSum(code, pair, filter, kind, false) end, Double, through)
   end
   isOutside()
   finishPlanes(function() pair:broadcast(TOTAL, field('pad')) end, Double, kind)
   for _, land in ipairs(ends) do land() end
end

local function compile(filter, kind, through)
   local code = target.assembler()
   code:enter(ROWS)
   code:clear(PLACE)
   local top = code:here()
   emitPlace(code, filter, kind, through)
   code:subtractConstant(PLACE, -1)
   code:compare(PLACE, field('count'))
   code:jumpIf('less', top)
   code:leave()
   return code:finish(('blend-%d-%s-%s'):format(filter.taps, kind.name, through.name))
end

local kernels = lazy(function(filter)
   return lazy(function(kind)
      return lazy(function(through) return compile(filter, kind, through) end)
   end)
end)

local pieces = require('_backend.simd.pieces')(Piece)
local ELEMENTS_PER_TAP, WORK_PER_TAP = 4, 64

---The arguments are those of the operation `image.blend.run`.
---@param values Tensor
---@param source Tensor
---@param wholes Tensor
---@param weights Tensor?
---@param filter SamplingFilter
---@param pad number
---@param through Kind
return function(values, source, wholes, weights, filter, pad, through)
   local layout, bytes, places = source._layout, source._kind.bytes, values._layout.tail.count
   local taps = places * (layout.length + 1) * filter.taps ^ 2
   for p = 0, pieces:divide(places, taps * ELEMENTS_PER_TAP) do
      local piece, first, count = pieces:at(p)
      piece.count, piece.planes, piece.pad, piece.one = count, layout.length, pad, 1
      piece.to, piece.toStep = address(values) + first * bytes, values._layout.pitch * bytes
      piece.from, piece.fromStep = address(source), layout.pitch * bytes
      piece.columns = address(wholes) + first * INT
      piece.rows = piece.columns + wholes._layout.pitch * INT
      piece.lastRow, piece.rowStep = layout.size[2] - 1, layout.stride[2] * bytes
      piece.lastColumn, piece.columnStep = layout.size[3] - 1, layout.stride[3] * bytes
      piece.packedColumns = layout.stride[3] == 1 and layout.size[3] - filter.taps + 1 or 0
      if weights then
         piece.weights = address(weights) + first * DOUBLE
         piece.weightStep = weights._layout.pitch * DOUBLE
      end
   end
   pieces.work = taps * WORK_PER_TAP
   pieces:run(kernels[filter][source._kind][through])
   tensor.keep(values, source, wholes, weights)
end
