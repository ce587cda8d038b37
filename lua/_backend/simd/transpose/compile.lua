-- Generates the copy of a column-major matrix to a row-major one, a square of vectors at a time.
-- The last square in either direction may overlap the one before.
local ffi = require 'ffi'
local squares = require '_backend.simd.squares'
local target = require '_backend.simd.target'
local words = require '_backend.simd.words'
local at, min, ifLess, whileLess = target.at, words.min, words.ifLess, words.whileLess

-- Strides are in bytes. A piece starts at its number times `pieceBatches` and `pieceRows`, one of
-- which is 0 and then stands for all. The last piece takes what is left.
local Job = ffi.typeof[[struct {
   int64_t to, from, batches, rows, columns, toBatch, fromBatch, toDown, fromAcross;
   int64_t pieceBatches, pieceRows, lastPiece;
}]]
local Frame = ffi.typeof[[struct __attribute__((aligned(16))) {
   int64_t piece, batch, lastBatch, firstRow, lastRow, row, column, to, from;
}]]

local JOB, POINTER, STRIDE = target.saved[1], unpack(target.arguments)

local function emitSquare(code, v, job, w)
   code:load(POINTER, w.from)
   code:load(STRIDE, job.fromAcross)
   for lane = 0, v.lanes - 1 do
      v:load(lane, at(POINTER))
      code:add(POINTER, STRIDE)
   end
   local registers = squares(v)
   code:load(POINTER, w.to)
   code:load(STRIDE, job.toDown)
   for lane = 0, v.lanes - 1 do
      v:store(at(POINTER), registers[lane])
      code:add(POINTER, STRIDE)
   end
end

local function emitMatrix(code, v, job, w)
   local bytes = v.bytes / v.lanes
   w.row = w.firstRow
   whileLess(code, w.row, w.lastRow, function()
      w.row, w.column = min(w.row, w.lastRow - v.lanes), 0
      whileLess(code, w.column, job.columns, function()
         w.column = min(w.column, job.columns - v.lanes)
         w.to = job.to + w.batch * job.toBatch + w.row * job.toDown + w.column * bytes
         w.from = job.from + w.batch * job.fromBatch + w.row * bytes + w.column * job.fromAcross
         emitSquare(code, v, job, w)
         w.column = w.column + v.lanes
      end)
      w.row = w.row + v.lanes
   end)
end

---Compiles `kernel(piece, job)`, where the piece is a number from 0.
---@param bytes 4|8 of an element
---@return ffi.cdata*
local function compile(bytes)
   local code = target.assembler()
   local v = target.vectors(code, bytes == 4 and 'Float' or 'Double')
   local job, w = words.fields(code, Job, JOB), words.fields(code, Frame, target.stack)
   code:enter{JOB}
   code:reserve()(ffi.sizeof(Frame))
   code:store(w.piece, target.arguments[1])
   code:load(JOB, target.arguments[2])
   w.batch, w.firstRow = w.piece * job.pieceBatches, w.piece * job.pieceRows
   w.lastBatch, w.lastRow = job.batches, job.rows
   ifLess(code, w.piece, job.lastPiece, function()
      ifLess(code, 0, job.pieceBatches, function() w.lastBatch = w.batch + job.pieceBatches end)
      ifLess(code, 0, job.pieceRows, function() w.lastRow = w.firstRow + job.pieceRows end)
   end)
   whileLess(code, w.batch, w.lastBatch, function()
      emitMatrix(code, v, job, w)
      w.batch = w.batch + 1
   end)
   code:leave()
   return assert(code:finish('transpose-' .. bytes), 'no memory for a kernel')
end

return {compile = compile, Job = Job}
