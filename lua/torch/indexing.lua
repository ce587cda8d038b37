-- `t[key]` and `t[key] = value`, for a number, a table of indices and ranges, a LongStorage or a
-- mask.
local addMethods = require 'torch.methods'
local arguments = require 'torch.arguments'
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local memory = require '_tensor.memory'
local tensor = require '_tensor'
local watch = require '_ops.watch'
local fail = require('_host.errors').fail
local userdata = require '_host.userdata'
local getmetatable, tonumber, tostring, floor = getmetatable, tonumber, tostring, math.floor
local rawtype, type = userdata.rawtype, userdata.type
local wrap, kindOf, describe = tensor.wrap, tensor.kindOf, arguments.describe

local ByteTensor, LongStorage = kinds.Byte.Tensor, kinds.Long.Storage
local methods = {}

-- From 0. A negative index counts from the end.
local function position(index, size)
   if index >= 1 and index < size + 1 then return floor(index) - 1 end
   if index <= -1 and index > -size - 1 then return size - floor(-index) end
   if size == 0 then fail('cannot index an empty tensor') end
   fail('index %.14g out of range: the size is %.14g', index, size)
end

-- Applies one entry of a table key to dimension `dim`, and returns the dimension for the next.
local function applyEntry(entry, layout, offset, dim)
   local size, stride = layout.size[dim], layout.stride[dim]
   if not size then fail('too many indices provided for the dimensions of the tensor') end
   if type(entry) ~= 'table' then
      local index = position(arguments.number(entry, 'an index'), size)
      return layouts.without(layout, dim), offset + index * stride, dim
   end
   local first, last = 0, size - 1
   if entry[1] ~= nil then
      first = position(arguments.number(entry[1], 'the start of a range'), size)
      last = first
   end
   if entry[2] ~= nil then
      last = position(arguments.number(entry[2], 'the end of a range'), size)
   end
   if last < first then
      fail('the range {%d, %d} ends before it starts', first + 1, last + 1)
   end
   return layouts.narrowed(layout, dim, last - first + 1), offset + first * stride, dim + 1
end

local function resolveTable(t, key)
   local layout, offset, dim = t._layout, t._offset, 1
   -- Unrolled for the usual ranks, because a short loop splits the caller's trace.
   if key[1] == nil then return layout, offset end
   layout, offset, dim = applyEntry(key[1], layout, offset, dim)
   if key[2] == nil then return layout, offset end
   layout, offset, dim = applyEntry(key[2], layout, offset, dim)
   if key[3] == nil then return layout, offset end
   layout, offset, dim = applyEntry(key[3], layout, offset, dim)
   if key[4] == nil then return layout, offset end
   layout, offset, dim = applyEntry(key[4], layout, offset, dim)
   if key[5] == nil then return layout, offset end
   for i = 5, #key do layout, offset, dim = applyEntry(key[i], layout, offset, dim) end
   return layout, offset
end

-- The layout and offset that a key selects; nothing if it is not an index.
local function resolve(t, key)
   if type(key) == 'table' then return resolveTable(t, key) end
   if getmetatable(key) == LongStorage then
      if key._size ~= t._layout.dim then
         fail('a LongStorage of %d indices cannot index a %dD tensor', key._size, t._layout.dim)
      end
      return resolveTable(t, arguments.list(key))
   end
   local index, layout = tonumber(key), t._layout
   if index then return layout.tail, t._offset + position(index, layout.length) * layout.pitch end
end

local function get(t, layout, offset)
   local storage = t._storage
   if layout.dim > 0 or layout.count == 0 then return (wrap(t._kind, storage, offset, layout)) end
   if offset >= storage._size then tensor.outgrown(t) end
   return (t._kind.load(memory.data(storage, t._kind), offset))
end

local function put(t, layout, offset, value)
   local storage = t._storage
   if layout.dim == 0 and layout.count == 1 then
      if kindOf(value) and value._layout.count == 1 then
         copy.into(wrap(t._kind, storage, offset, layouts.of(1)), value)
      elseif watch.active and memory.isConcealed(storage) then
         copy.fill(wrap(t._kind, storage, offset, layouts.of(1)),
                   arguments.number(value, 'an element'))
      else
         if offset >= storage._size then tensor.outgrown(t) end
         t._kind.store(memory.data(storage, t._kind), offset, arguments.number(value, 'an element'))
      end
   elseif kindOf(value) then
      copy.into(wrap(t._kind, storage, offset, layout), value)
   else
      copy.fill(wrap(t._kind, storage, offset, layout), tonumber(value)
         or fail('expected a number or a tensor to assign, got %s', describe(value)))
   end
end

local function masked(t, name)
   return t[name] or fail('a %s cannot be indexed with a mask', t._kind.tensorName)
end

function methods:__index(key)
   if rawtype(key) == 'number' then
      local layout = self._layout
      return (get(self, layout.tail, self._offset + position(key, layout.length) * layout.pitch))
   end
   local method = rawtype(key) == 'string' and self._kind.Tensor[key]
   if method then return method end
   if getmetatable(key) == ByteTensor then return masked(self, 'maskedSelect')(self, key) end
   local layout, offset = resolve(self, key)
   if layout then return get(self, layout, offset) end
   return nil
end

function methods:__newindex(key, value)
   if rawtype(key) == 'number' then
      local layout = self._layout
      put(self, layout.tail, self._offset + position(key, layout.length) * layout.pitch, value)
      return
   end
   if getmetatable(key) == ByteTensor then
      return masked(self, kindOf(value) and 'maskedCopy' or 'maskedFill')(self, key, value)
   end
   local layout, offset = resolve(self, key)
   if not layout then
      fail('a %s cannot be indexed with %s', self._kind.tensorName,
           rawtype(key) == 'string' and "the name '" .. tostring(key) .. "'" or describe(key))
   end
   put(self, layout, offset, value)
end

addMethods(methods)

return methods
