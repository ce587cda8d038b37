-- What a tensor is: a layout over a storage, from an offset. Nothing here checks its arguments.
local backlog = require '_tensor.backlog'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local memory = require '_tensor.memory'
local fail = require('_host.errors').fail
local setmetatable, getmetatable, rawget = setmetatable, getmetatable, rawget
local settleFor = backlog.settleFor

---@class Tensor
---@field _kind Kind
---@field _storage Storage
---@field _offset integer from 0
---@field _layout Layout
---@field _link? Link set once other threads hold it; it must hear of each change

local tensor = {}

local kindOfClass, EMPTY, newStorage = kinds.ofTensorClass, layouts.EMPTY, memory.storage

---@param kind Kind
---@param storage Storage
---@param offset integer
---@param layout Layout
---@return Tensor
local function wrap(kind, storage, offset, layout)
   return (setmetatable({_kind = kind, _storage = storage, _offset = offset, _layout = layout},
                        kind.Tensor))
end
tensor.wrap = wrap

---@param value any
---@return Kind? kind nil unless `value` is a tensor
function tensor.kindOf(value)
   return kindOfClass[getmetatable(value)]
end

---@param kind Kind
---@return Tensor
function tensor.empty(kind)
   return (wrap(kind, kind.nothing, 0, EMPTY))
end

---A tensor of zeros.
---@param kind Kind
---@param layout Layout
---@return Tensor
function tensor.new(kind, layout)
   local storage = layout.count > 0 and newStorage(kind, layout.reach) or kind.nothing
   return (wrap(kind, storage, 0, layout))
end

---A contiguous tensor with the sizes of `layout`, whose every element the caller must write.
---@param kind Kind
---@param layout Layout
---@return Tensor
function tensor.blank(kind, layout)
   local storage = layout.count > 0 and newStorage(kind, layout.count, true) or kind.nothing
   return (wrap(kind, storage, 0, layout.packed))
end

---Another view of the storage of `source`.
---@param source Tensor
---@param layout Layout
---@param shift? integer added to the offset
---@return Tensor
function tensor.view(source, layout, shift)
   return (wrap(source._kind, source._storage, source._offset + (shift or 0), layout))
end

---A view of `count` slices along `dim`.
---@param t Tensor
---@param dim integer
---@param first integer from 0
---@param count integer
---@return Tensor
function tensor.slices(t, dim, first, count)
   local layout = t._layout
   return tensor.view(t, layouts.narrowed(layout, dim, count), first * layout.stride[dim])
end

---A view with the first two dimensions swapped.
---@param t Tensor
---@return Tensor
function tensor.transposed(t) return tensor.view(t, layouts.transposed(t._layout, 1, 2)) end

---A view with the sizes of `layout` that repeats a contiguous vector along every other dimension.
---@param vector Tensor
---@param layout Layout
---@param dim integer or 0, to repeat its first element along all
---@return Tensor
function tensor.repeated(vector, layout, dim)
   if layout.dim == 1 and dim == 1 then return vector end
   local result = layouts.POINT
   for d = layout.dim, 1, -1 do
      result = layouts.prepend(layout.size[d], d == dim and 1 or 0, result)
   end
   return tensor.view(vector, result)
end

---Raises the error for a tensor that reaches past the end of its storage.
---@param t Tensor
function tensor.outgrown(t)
   fail('the storage of this %s tensor was shrunk: it has %.14g elements of the %.14g needed',
        t._layout.shape, t._storage._size, t._offset + t._layout.reach)
end

---Raises the error for two operands that differ in type or in number of elements.
---@param a Tensor
---@param b Tensor
function tensor.mismatch(a, b)
   if a._layout.count == b._layout.count then
      fail('expected a %s, got a %s', a._kind.tensorName, b._kind.tensorName)
   end
   fail('inconsistent tensor size: %s has %.14g elements and %s has %.14g',
        a._layout.shape, a._layout.count, b._layout.shape, b._layout.count)
end

local function checkedStorage(t)
   local storage, reach = t._storage, t._layout.reach
   if t._offset + reach > storage._size and reach > 0 then tensor.outgrown(t) end
   return storage
end

---Raises an error if the storage no longer covers the tensor.
---@type fun(t: Tensor): Storage
tensor.check = checkedStorage

---A pointer to the first element. It is stale after a resize or a product, and see `tensor.keep`.
---@param t Tensor
---@return ffi.cdata*
function tensor.pointer(t)
   settleFor(t._kind)
   return checkedStorage(t)._data + t._offset
end

---The address of the first element, which the backlog may still be using.
---@param t Tensor
---@return number
function tensor.place(t)
   return checkedStorage(t)._address + t._offset * t._kind.bytes
end

---The same, for use at once.
---@param t Tensor
---@return number
function tensor.address(t)
   settleFor(t._kind)
   return (tensor.place(t))
end

---Keeps its arguments alive up to this point. Compiled code drops a variable after its last
---use, and a pointer does not hold its tensor, so call this after the last use of the pointer.
---@type fun(...: any)
function tensor.keep() end

---Gives `t` exactly this layout, growing its storage if need be.
---@param t Tensor
---@param layout Layout
---@param dirty? boolean
---@return Tensor t
local function setLayout(t, layout, dirty)
   local needed, link = t._offset + layout.reach, rawget(t, '_link')
   if link then
      link:reuse(t)
      link:change(t)
   end
   if needed > t._storage._size and layout.count > 0 then
      if t._storage == t._kind.nothing then
         t._storage = newStorage(t._kind, needed, dirty and t._offset == 0)
      else
         memory.resize(t._storage, needed)
      end
   end
   t._layout = layout
   return t
end
tensor.setLayout = setLayout

local function reused(t, asResult)
   if rawget(t, '_link') then t._link:reuse(t, asResult) end
   return t
end

---Gives `t` the sizes of `layout`. If it has them already it keeps its strides, so that a view
---can receive a result; otherwise it becomes contiguous.
---@param t Tensor
---@param layout Layout
---@param byScript? boolean a script asked for it, rather than an operation for its result
---@return Tensor t
function tensor.resize(t, layout, byScript)
   if t._layout.shape == layout.shape then return reused(t, not byScript) end
   return setLayout(t, layout.packed)
end

---`resize` for a result whose every element the caller is about to write.
---@param t Tensor
---@param layout Layout
---@return Tensor t
function tensor.prepare(t, layout)
   if t._layout.shape == layout.shape then return (reused(t, true)) end
   return (setLayout(t, layout.packed, true))
end

---Makes `t` a view of the same elements as `source`.
---@param t Tensor
---@param source Tensor
---@return Tensor t
function tensor.set(t, source)
   if rawget(t, '_link') then t._link:change(t) end
   t._storage, t._offset, t._layout = source._storage, source._offset, source._layout
   return t
end

return tensor
