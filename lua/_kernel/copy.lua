-- Copying, casting and filling.
local bytes = require '_kernel.bytes'
local layouts = require '_kernel.layout'
local map = require '_kernel.map'
local mkl = require '_kernel.mkl'
local overlap = require '_kernel.overlap'
local tensor = require '_kernel.tensor'
local pointer, keep, blank = tensor.pointer, tensor.keep, tensor.blank
local copyBytes, zeroBytes = bytes.copy, bytes.zero

local copy = {}

local TRANSPOSE_FROM, ROW_MAJOR, TRANSPOSE = 4096, ('R'):byte(), ('T'):byte()

local assign, fill = map('x', 'x'), map('; value', 'value')
local omatcopy = mkl.routine('MKL_?omatcopy',
   'void(char, char, size_t, size_t, real, const real *, size_t, real *, size_t)')

local function isRowMajor(layout)
   return layout.stride[2] == 1 and layout.pitch >= layout.size[2]
end

-- Takes the copy between a row-major and a column-major matrix, and says whether it did.
local function transposeWithMkl(destination, source)
   local to, from = destination._layout, source._layout
   if from.dim == 2 and to.contiguous then to = from.packed end
   if to.dim ~= 2 or to.shape ~= from.shape then return false end
   if isRowMajor(to) then
      from = layouts.transposed(from, 1, 2)
   else
      to = layouts.transposed(to, 1, 2)
   end
   if not (isRowMajor(to) and isRowMajor(from)) or overlap.any(destination, source)
      or not mkl.available() then
      return false
   end
   omatcopy[source._kind](ROW_MAJOR, TRANSPOSE, from.length, from.size[2], 1,
                          pointer(source), from.pitch, pointer(destination), to.pitch)
   return true
end

---Copies elements in row-major order between tensors of any types, shapes and strides.
---@param destination Tensor
---@param source Tensor with as many elements
---@return Tensor destination
function copy.into(destination, source)
   local kind, to, from = source._kind, destination._layout, source._layout
   local alike = destination._kind == kind and to.count == from.count
   if alike and to.contiguous and from.contiguous and not overlap.any(destination, source) then
      copyBytes(pointer(destination), pointer(source), to.count * kind.bytes)
   elseif not (alike and kind.floating and to.count >= TRANSPOSE_FROM
               and transposeWithMkl(destination, source)) then
      assign(destination, source)
   end
   keep(destination, source)
   return destination
end

---A contiguous copy.
---@param source Tensor
---@param kind? Kind its own by default
---@return Tensor
function copy.clone(source, kind)
   return copy.into(blank(kind or source._kind, source._layout), source)
end

---`source` itself if it is contiguous, or else a contiguous copy.
---@param source Tensor
---@return Tensor
function copy.contiguous(source)
   if source._layout.contiguous then return source end
   return copy.clone(source)
end

---@param t Tensor
---@param value number
---@return Tensor t
function copy.fill(t, value)
   fill(t, value)
   return t
end

---@param t Tensor
---@return Tensor t
function copy.zero(t)
   if t._layout.contiguous then
      zeroBytes(pointer(t), t._layout.count * t._kind.bytes)
   else
      fill(t, 0)
   end
   return t
end

return copy
