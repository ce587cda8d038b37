-- The copy between matrices, or batches of them, whose contiguous dimensions differ.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local nest = require '_backend.simd.formula.nest'
local overlap = require '_tensor.overlap'
local simd = require '_backend.simd'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local ceil, floor, min, max, require = math.ceil, math.floor, math.min, math.max, require

---@type BackEnd
local transpose = {name = 'simd'}

local LEAST_ELEMENTS, GRAIN_BYTES = 1024, 2 ^ 16
local ONCE, operands, found = {0, 0, count = 1}, {}, {}

-- By the size of an element, since bits are only moved.
local plans = lazy(function(bytes)
   local generator = require '_backend.simd.transpose.compile'
   local job = generator.Job()
   return {
      kernel = generator.compile(bytes), pieceBytes = 1, job = job,
      arguments = ffi.cast('int64_t *', job),
   }
end)

---The loops along what is written and what is read, and over the matrices, if the copy is such a
---one. They hold until any other formula or copy.
---@param destination Tensor
---@param source Tensor
---@param bytes integer of an element, of which either side of a matrix must fill a vector
---@return {written: Loop, read: Loop, batch: Loop}?
function transpose.loops(destination, source, bytes)
   local to, from = destination._layout, source._layout
   if to.count < LEAST_ELEMENTS or to.count ~= from.count or to.contiguous and from.contiguous
      or not simd.available() then
      return nil
   end
   operands[1], operands[2] = to, from
   local depth, loops = nest.find(operands, 2, 1), nest.loops
   if not depth or depth > 3 then return nil end
   local written, read, batch = loops[1], loops[2], depth == 3 and loops[3] or ONCE
   if read[2] ~= 1 then read, batch = batch, read end
   -- A source that repeats along what is written needs only a formula, which is far quicker.
   if written[1] ~= 1 or written[2] == 0 or read[2] ~= 1
      or min(written.count, read.count) * bytes < target.vectorBytes
      or layouts.overlapsItself(to) or overlap.any(destination, source) then
      return nil
   end
   found.written, found.read, found.batch = written, read, batch
   return found
end

function transpose.suits(destination, source)
   local to, bytes = destination._layout, source._kind.bytes
   local loops = destination._kind == source._kind and bytes >= 4
      and transpose.loops(destination, source, bytes)
   if not loops then return false end
   local written, read, batch = loops.written, loops.read, loops.batch
   local plan = plans[bytes]
   local job = plan.job
   job.rows, job.columns, job.batches = read.count, written.count, batch.count
   job.toDown, job.fromAcross = read[1] * bytes, written[2] * bytes
   job.toBatch, job.fromBatch = batch[1] * bytes, batch[2] * bytes
   -- Pieces take matrices if there are enough, or else rows of each.
   local wanted = max(1, min(floor(to.count * bytes / GRAIN_BYTES), 2 * backend.threads()))
   local lanes = target.vectorBytes / bytes
   if batch.count >= wanted or read.count < 2 * lanes then
      local each = ceil(batch.count / wanted)
      job.pieceBatches, job.pieceRows, plan.pieces = each, 0, ceil(batch.count / each)
   else
      local each = ceil(read.count / wanted / lanes) * lanes
      job.pieceBatches, job.pieceRows, plan.pieces = 0, each, floor(read.count / each)
      if read.count % each >= lanes then plan.pieces = plan.pieces + 1 end
   end
   job.lastPiece = plan.pieces - 1
   return plan
end

function transpose.run(destination, source, plan)
   plan.job.to, plan.job.from = tensor.address(destination), tensor.address(source)
   simd.launch(plan, plan.arguments)
   tensor.keep(destination, source)
end

return transpose
