-- Copying, casting and filling.
local backlog = require '_tensor.backlog'
local bytes = require '_tensor.bytes'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local overlap = require '_tensor.overlap'
local settings = require '_backend.settings'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local define = require('_ops').define
local pointer, keep, blank = tensor.pointer, tensor.keep, tensor.blank
local copyBytes, zeroBytes = bytes.copy, bytes.zero

local copy = {}

function bytes.team()
   return settings.threads() > 1 and simd.available() and require '_backend.simd.stretches'
end

local assign, fill = map('x', 'x'), map('; value', 'value')

-- A formula can join the backlog.
local function waits(t) return backlog.isOpen and t._kind.floating end

local into = define('copy.into', 'destination:write, source', {
   {
      name = 'bytes',
      suits = function(destination, source)
         local to, from = destination._layout, source._layout
         return destination._kind == source._kind and to.count == from.count and not waits(source)
            and to.contiguous and from.contiguous and not overlap.any(destination, source)
      end,
      run = function(destination, source)
         copyBytes(pointer(destination), pointer(source), source._layout.count * source._kind.bytes)
         keep(destination, source)
      end,
   },
   (require '_backend.simd.transpose'),
   (require '_ops.staged'),
   {name = 'formula', run = function(destination, source) assign(destination, source) end},
})

---Copies elements in row-major order between tensors of any types, shapes and strides.
---@param destination Tensor
---@param source Tensor with as many elements
---@return Tensor destination
function copy.into(destination, source)
   into(destination, source)
   return destination
end

---A contiguous copy.
---@param source Tensor
---@param kind? Kind its own by default
---@return Tensor
function copy.clone(source, kind)
   return (copy.into(blank(kind or source._kind, source._layout), source))
end

---`source` itself if it is contiguous, or else a contiguous copy.
---@param source Tensor
---@return Tensor
function copy.contiguous(source)
   if source._layout.contiguous then return source end
   return copy.clone(source)
end

---The same, without the repeats of an expanded tensor.
---@param source Tensor
---@return Tensor
function copy.distinct(source)
   if source._layout.contiguous then return source end
   return (copy.contiguous(tensor.view(source, layouts.unexpanded(source._layout))))
end

---@param t Tensor
---@param value number
---@return Tensor t
function copy.fill(t, value)
   fill(t, value)
   return t
end

local zero = define('copy.zero', 't:write', {
   {
      name = 'bytes',
      suits = function(t) return t._layout.contiguous and not waits(t) end,
      run = function(t) zeroBytes(pointer(t), t._layout.count * t._kind.bytes) end,
   },
   {name = 'formula', run = function(t) fill(t, 0) end},
})

---@param t Tensor
---@return Tensor t
function copy.zero(t)
   zero(t)
   return t
end

return copy
