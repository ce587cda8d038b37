-- A back end of `copy.into`, for transposing copies that change the type or have narrow elements.
-- Vectors transpose only 4 or 8 bytes as they are, so a block is converted before or after that.
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local scratch = require '_tensor.scratch'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local transpose = require '_backend.simd.transpose'
local prepend, slices, view, floor = layouts.prepend, tensor.slices, tensor.view, math.floor

---@type BackEnd
local staged = {name = 'staged'}

local LEAST_ELEMENTS, BLOCK = 2 ^ 14, 2 ^ 16
-- Rows that are a multiple of so many bytes apart push each other out of the first cache.
local CROWDED = 256
local assign, before, after = map('x', 'x'), scratch(), scratch()

local function isConvertible(kind) return kind.floating or kind.integer and simd.hasIntegers() end

local function workingKind(to, from)
   if to.bytes < 4 then return from.bytes < 4 and kinds.Int or from end
   return from.bytes == 4 and from or to
end

function staged.suits(destination, source)
   local to, from = destination._kind, source._kind
   -- The size comes second, since each outcome of a test that varies costs a trace.
   local loops = (to ~= from or to.bytes < 4) and source._layout.count >= LEAST_ELEMENTS
      and isConvertible(to) and isConvertible(from)
      and transpose.loops(destination, source, workingKind(to, from).bytes)
   -- Otherwise one scalar pass is as quick as these two or three.
   return loops and (from.floating and to.integer or loops.written[2] * from.bytes % CROWDED == 0)
      and loops
end

local function copyBlock(to, from, kind)
   if from._kind ~= kind then
      local columns = layouts.transposed(from._layout, 2, 3)
      local converted = before(kind, columns)
      assign(converted, view(from, columns))
      from = view(converted, layouts.transposed(converted._layout, 2, 3))
   end
   local turned = to._kind == kind and to or after(kind, to._layout)
   local plan = transpose.suits(turned, from)
   if plan then transpose.run(turned, from, plan) else assign(turned, from) end
   if to._kind ~= kind then assign(to, turned) end
end

local function copyHalves(to, from, kind)
   local size = to._layout.size
   if to._layout.count <= BLOCK then return copyBlock(to, from, kind) end
   local dim = size[1] > 1 and 1 or size[2] > size[3] and 2 or 3
   local half = floor(size[dim] / 2)
   local rest = size[dim] - half
   copyHalves(slices(to, dim, 0, half), slices(from, dim, 0, half), kind)
   copyHalves(slices(to, dim, half, rest), slices(from, dim, half, rest), kind)
end

local function matrices(t, loops, operand)
   local row = prepend(loops.written.count, loops.written[operand], layouts.POINT)
   local matrix = prepend(loops.read.count, loops.read[operand], row)
   return view(t, prepend(loops.batch.count, loops.batch[operand], matrix))
end

function staged.run(destination, source, loops)
   copyHalves(matrices(destination, loops, 1), matrices(source, loops, 2),
              workingKind(destination._kind, source._kind))
end

return staged
