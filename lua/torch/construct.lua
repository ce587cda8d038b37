-- The ways to make a tensor, and to point an existing one at other memory.
local addMethods = require 'torch.methods'
local arguments = require 'torch.arguments'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local type = require('_host.userdata').type
local getmetatable, select, tonumber, rawget = getmetatable, select, tonumber, rawget
local describe, integer = arguments.describe, arguments.integer
local isLongStorage, plainSizes = arguments.isLongStorage, arguments.plainSizes

local construct, methods = {}, {}

local function stridedLayout(sizes, strides)
   if not isLongStorage(strides) then
      fail('expected a LongStorage of strides after the sizes, got %s', describe(strides))
   end
   if strides._size ~= sizes._size then
      fail('%d sizes and %d strides are inconsistent', sizes._size, strides._size)
   end
   return layouts.new(arguments.list(sizes), arguments.list(strides))
end

-- Sizes, or a LongStorage of sizes and optionally one of strides. Also says if strides were given.
local function readLayout(...)
   local sizes, strides = ...
   if not isLongStorage(sizes) then return arguments.sizes(...), false end
   if strides == nil then return arguments.sizes(sizes), false end
   return stridedLayout(sizes, strides), true
end

-- After a storage and an offset, numbers come in pairs of a size and a stride.
local function readPairs(...)
   if select('#', ...) == 0 or isLongStorage((...)) then return (readLayout(...)) end
   local numbers, sizes, strides = arguments.list(...), {}, {}
   for i = 1, #numbers, 2 do sizes[#sizes + 1], strides[#sizes + 1] = numbers[i], numbers[i + 1] end
   return layouts.new(sizes, strides)
end

local function overStorage(kind, storage, offset, ...)
   if offset == nil then return tensor.wrap(kind, storage, 0, layouts.new{storage._size}) end
   offset = integer(offset, 'the storage offset')
   if offset < 1 then fail('invalid storage offset %.14g: the first element is at 1', offset) end
   return tensor.setLayout(tensor.wrap(kind, storage, offset - 1, layouts.EMPTY), readPairs(...))
end

local function fillFromTable(kind, data, layout, list)
   if type(list) ~= 'table' then
      fail('%s: invalid tensor definition, %s where a table should be', kind.tensorName,
           describe(list))
   end
   if #list ~= layout.length then
      fail('%s: invalid tensor sizes, rows of %d and %d elements', kind.tensorName, layout.length,
           #list)
   end
   for i = 1, layout.length do
      local item = rawget(list, i)
      if layout.dim > 1 then
         fillFromTable(kind, data + (i - 1) * layout.pitch, layout.tail, item)
      else
         kind.store(data, i - 1, tonumber(item)
            or fail('%s: invalid element (not a number): %s', kind.tensorName, describe(item)))
      end
   end
end

local function fromTable(kind, list)
   local sizes, level = {}, list
   while type(level) == 'table' and #level > 0 and #sizes <= layouts.MAX_DIM do
      sizes[#sizes + 1], level = #level, rawget(level, 1)
   end
   local result = tensor.new(kind, layouts.new(sizes))
   if sizes[1] then fillFromTable(kind, tensor.pointer(result), result._layout, list) end
   return result
end

local function described(kind, ...)
   local first = ...
   if select('#', ...) == 0 then return tensor.empty(kind) end
   local owner = getmetatable(first)
   if owner == kind.Tensor then return tensor.view(first, first._layout) end
   if owner == kind.Storage then return overStorage(kind, ...) end
   if type(first) == 'number' or isLongStorage(first) then
      return tensor.new(kind, (readLayout(...)))
   end
   fail('%s: expected sizes, a table, a %s or a %s, got %s',
        kind.tensorName, kind.tensorName, kind.storageName, describe(first))
end

---@param kind Kind
---@param ... any the arguments of `torch.Tensor`
---@return Tensor
function construct.tensor(kind, ...)
   local count, a, b, c, d = select('#', ...), ...
   if count == 0 then return tensor.empty(kind) end
   -- To a LongTensor, a LongStorage holds elements rather than sizes.
   local plain = getmetatable(a) ~= kind.Storage and plainSizes(count, a, b, c, d)
   if plain then return tensor.new(kind, plain) end
   if type(a) == 'table' then return fromTable(kind, a) end
   return described(kind, ...)
end

function methods:set(...)
   return tensor.set(self, described(arguments.tensor(self, 'set')._kind, ...))
end

function methods:resize(...)
   local count, a, b, c, d = select('#', ...), ...
   local plain = plainSizes(count, a, b, c, d)
   if plain then return tensor.resize(arguments.tensor(self, 'resize'), plain, true) end
   local layout, strided = readLayout(...)
   if strided then return tensor.setLayout(arguments.tensor(self, 'resize'), layout) end
   return tensor.resize(arguments.tensor(self, 'resize'), layout, true)
end

function methods:resizeAs(template)
   return tensor.resize(self, arguments.tensor(template, 'resizeAs', self._kind)._layout, true)
end

addMethods(methods)

return construct
