-- The copy between a row-major and a column-major matrix.
local layouts = require '_tensor.layout'
local mkl = require '_backend.mkl'
local overlap = require '_tensor.overlap'
local tensor = require '_tensor'

local LEAST_ELEMENTS, ROW_MAJOR, TRANSPOSE = 4096, ('R'):byte(), ('T'):byte()

local omatcopy = mkl.routine('MKL_?omatcopy',
   'void(char, char, size_t, size_t, real, const real *, size_t, real *, size_t)')

local function isRowMajor(layout)
   return layout.stride[2] == 1 and layout.pitch >= layout.size[2]
end

-- Both as row-major matrices, the one the transpose of the other; nothing if they are not that.
local function rowMajorPair(to, from)
   if from.dim == 2 and to.contiguous then to = from.packed end
   if to.dim ~= 2 or to.shape ~= from.shape then return end
   if isRowMajor(to) then
      from = layouts.transposed(from, 1, 2)
   else
      to = layouts.transposed(to, 1, 2)
   end
   if isRowMajor(to) and isRowMajor(from) then return to, from end
end

---@type BackEnd
local transpose = {name = 'mkl'}

function transpose.suits(destination, source)
   local kind, to, from = source._kind, destination._layout, source._layout
   return to.count >= LEAST_ELEMENTS and to.count == from.count and destination._kind == kind
      and kind.floating and rowMajorPair(to, from) and not overlap.any(destination, source)
      and mkl.available()
end

function transpose.run(destination, source)
   local to, from = rowMajorPair(destination._layout, source._layout)
   omatcopy[source._kind](ROW_MAJOR, TRANSPOSE, from.length, from.size[2], 1,
                          tensor.pointer(source), from.pitch, tensor.pointer(destination), to.pitch)
   tensor.keep(destination, source)
end

return transpose
