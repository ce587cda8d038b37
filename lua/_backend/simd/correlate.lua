-- The valid correlation of contiguous planes or volumes. Vectors run along the rows of the result,
-- and each sum takes its taps in the order of the input. A last, partial group of rows or columns
-- is moved back to overlap the one before.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local lazy = require '_host.lazy'
local simd = require '_backend.simd'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local places = require('_backend.simd.words').places
local at, address, floor, min, max = target.at, tensor.address, math.floor, math.min, math.max

-- In bytes. A window is four loops, from the columns to the planes, and a jump follows each.
local job = ffi.new [[struct {
   int64_t inputPitch, resultPitch, lastColumn, weightStep, weightJump;
   int64_t count1, count2, count3, count4, jump1, jump2, jump3, jump4;
}]]
local Piece = ffi.typeof 'struct { int64_t input, result, weights, lastRow; }'

local PIECE, JOB, FROM, WEIGHT = unpack(target.arguments)
local PITCH, PITCH3, ROW, COLUMN, SPARE = unpack(target.scratch)
local COUNTERS = {unpack(target.saved, 1, 4)}
local MOST_ROWS, FACTOR, TERM = 4, 8, 9

local field = places(job, JOB)
local own = places(Piece, PIECE)

-- From 0 to `last` inclusive.
local function stepping(code, register, step, last, emitBody)
   code:clear(register)
   local top = code:here()
   emitBody()
   code:compare(register, last)
   local done = code:jumpIf('notLess')
   code:lea(register, at(register, step))
   code:compare(register, last)
   code:moveIfGreater(register, last)
   code:jumpIf('always', top)
   done()
end

local function compile(kind, lanes, vectors, rows)
   local code = target.assembler()
   local v = target.vectors(code, kind.name, lanes)

   local function eachSum(emit)
      for row = 0, rows - 1 do
         for n = 0, vectors - 1 do
            local index = row == 3 and PITCH3 or row > 0 and PITCH or nil
            emit(row * vectors + n, at(FROM, n * v.bytes, index, row == 2 and 2 or 1))
         end
      end
   end

   local function locate(start, pitch)
      code:load(PITCH, field(pitch))
      code:lea(PITCH3, at(PITCH, 0, PITCH, 2))
      code:load(SPARE, ROW)
      code:multiply(SPARE, PITCH)
      code:add(SPARE, own(start))
      code:lea(FROM, at(SPARE, 0, COLUMN, 1))
   end

   local function window(level)
      code:load(COUNTERS[level], field('count' .. level))
      code:repeating(COUNTERS[level], function()
         if level == 1 then
            v:broadcast(FACTOR, at(WEIGHT))
            eachSum(function(sum, place)
               v:load(TERM, place)
               v:mul(TERM, TERM, FACTOR)
               v:add(sum, sum, TERM)
            end)
            code:add(WEIGHT, field('weightStep'))
         else
            window(level - 1)
         end
         if level == 4 then code:add(WEIGHT, field('weightJump')) end
         code:add(FROM, field('jump' .. level))
      end)
   end

   code:enter(COUNTERS)
   stepping(code, ROW, rows, own('lastRow'), function()
      stepping(code, COLUMN, vectors * v.bytes, field('lastColumn'), function()
         eachSum(function(sum) v:zero(sum) end)
         code:load(WEIGHT, own('weights'))
         locate('input', 'inputPitch')
         window(4)
         locate('result', 'resultPitch')
         eachSum(function(sum, place) v:store(place, sum) end)
      end)
   end)
   code:leave()
   return code:finish(('correlate-%s-%dx%d'):format(kind.name, rows, vectors * lanes))
end

-- By the kind, the columns that go at once, and the rows.
local kernels = lazy(function(kind)
   return lazy(function(columns)
      local lanes = min(columns, target.vectorBytes / kind.bytes)
      return lazy(function(rows) return compile(kind, lanes, columns / lanes, rows) end)
   end)
end)

local columnsFor = lazy(function(most) return 2 ^ (select(2, math.frexp(most)) - 1) end)

-- So many multiplications are worth a thread.
local GRAIN = 2 ^ 18
local pieces = ffi.new(ffi.typeof('$[?]', Piece), simd.MAX_PIECES)
local words, arguments = ffi.cast('int64_t *', pieces), ffi.cast('int64_t *', job)
local plan = {kernel = false, words = words, pieces = 0, pieceBytes = ffi.sizeof(Piece)}

local function describeWindow(input, window, bytes, isFlipped)
   local last = input.dim
   local columns, rows = window.size[last - 1], window.size[last - 2]
   local depth, pitch = window.size[last - 3] or 1, input.size[last]
   local area = pitch * input.size[last - 1]
   job.count1, job.count2, job.count3, job.count4 = columns, rows, depth, input.length
   job.jump1, job.jump2 = bytes, (pitch - columns) * bytes
   job.jump3, job.jump4 = (area - rows * pitch) * bytes, (input.tail.count - depth * area) * bytes
   job.inputPitch, job.weightStep = pitch * bytes, isFlipped and -bytes or bytes
   job.weightJump = isFlipped and 2 * window.count * bytes or 0
   return area
end

---@param result Tensor outputs x size...
---@param input Tensor inputs x size...
---@param kernel Tensor outputs x inputs x size...
---@param isFlipped boolean each window of the kernel is read backwards
return function(result, input, kernel, isFlipped)
   local kind, layout, filter = result._kind, result._layout, kernel._layout.tail
   local bytes, width, height = kind.bytes, layout.size[layout.dim], layout.size[layout.dim - 1]
   local area = describeWindow(input._layout, filter.tail, bytes, isFlipped)
   local columns = columnsFor[min(width, 2 * target.vectorBytes / bytes)]
   local rows = min(height, MOST_ROWS)
   job.resultPitch, job.lastColumn = width * bytes, (width - columns) * bytes
   plan.kernel, plan.pieces = kernels[kind][columns][rows], 0

   local sheets, depth = layout.count / (width * height), layout.tail.count / (width * height)
   local wanted = floor(layout.count * filter.count / GRAIN)
   local isShared = wanted > 1 and backend.threads() > 1
   local bands = isShared
      and max(1, floor(min(min(wanted, 4 * backend.threads()) / sheets, height / rows))) or 1
   local weights = address(kernel) + (isFlipped and filter.tail.count - 1 or 0) * bytes
   for number = 0, sheets * bands - 1 do
      local sheet, band, piece = floor(number / bands), number % bands, pieces[plan.pieces]
      local first = floor(height * band / bands)
      piece.input = address(input) + sheet % depth * area * bytes + first * job.inputPitch
      piece.result = address(result) + (sheet * height + first) * width * bytes
      piece.weights = weights + floor(sheet / depth) * filter.count * bytes
      piece.lastRow = floor(height * (band + 1) / bands) - first - rows
      plan.pieces = plan.pieces + 1
      if not isShared or plan.pieces == simd.MAX_PIECES or number == sheets * bands - 1 then
         simd.launch(plan, arguments)
         plan.pieces = 0
      end
   end
   tensor.keep(result, input, kernel)
end
