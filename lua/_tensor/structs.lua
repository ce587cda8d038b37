-- Makes, changes and frees TH's structs, with no need of a compiler. They come from malloc and are
-- counted, so C code or another state may hold one for longer. `native/src` treats them alike.
--
-- A storage's memory belongs to its `view`, its `allocator`, or else to malloc. Memory that
-- something other than a struct uses too belongs to a keeper: a storage that is only a `view`.
local ffi = require 'ffi'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local system = require '_host.system'
local fail = require('_host.errors').fail
local python = require('_host.python').module 'native.holders'
local C, cast, band, tonumber, ipairs = ffi.C, ffi.cast, bit.band, tonumber, ipairs

require '_tensor.ctypes'
system.declare [[
void *mt_struct_allocate(size_t) asm("malloc");
void *mt_struct_resize(void *, size_t) asm("realloc");
void mt_struct_free(void *) asm("free");
int mt_struct_lock(uintptr_t) asm("pthread_mutex_lock");
int mt_struct_unlock(uintptr_t) asm("pthread_mutex_unlock");
]]

local COUNTED, RESIZABLE, OWNS, IS_VIEW = 1, 2, 4, 8
local ALIGNMENT, UNALIGNED_BYTES = 64, 128 -- as in THAlloc
local structs = {RESIZABLE = RESIZABLE, OWNS = OWNS}
local uintptr, void, ints = ffi.typeof('uintptr_t'), ffi.typeof('void *'), ffi.typeof('int *')
local TENSOR_BYTES, STORAGE_BYTES = ffi.sizeof('THByteTensor'), ffi.sizeof('THByteStorage')
local TENSOR_COUNT = ffi.offsetof('THByteTensor', 'refcount')
local STORAGE_COUNT = ffi.offsetof('THByteStorage', 'refcount')

---The pointer types, by kind.
local Tensors, Storages = {}, {}
structs.Tensors, structs.Storages = Tensors, Storages
for _, kind in ipairs(kinds.list) do
   Tensors[kind] = ffi.typeof('TH' .. kind.name .. 'Tensor *')
   Storages[kind] = ffi.typeof('TH' .. kind.name .. 'Storage *')
end

---@param pointer ffi.cdata*
---@return number
local function address(pointer) return (tonumber(cast(uintptr, pointer))) end
structs.address = address

---@param bytes integer
---@param old? ffi.cdata* a block to resize
---@return ffi.cdata*
local function allocate(bytes, old)
   local block = old and C.mt_struct_resize(old, bytes)
      or bytes <= UNALIGNED_BYTES and C.mt_struct_allocate(bytes)
      or system.allocateAligned(ALIGNMENT, math.ceil(bytes / ALIGNMENT) * ALIGNMENT)
   if block == nil and bytes > 0 then fail('not enough memory for %.14g bytes', bytes) end
   return block
end
structs.allocate = allocate

-- Counts -------------------------------------------------------------------------------------

local mutex

---Call it before another thread can get hold of a struct.
function structs.expectThreads() mutex = mutex or python.mutex() end

---Adds to the `int` at an address, and gives its former value. Once the compiled library is
---loaded, its own functions replace this and those that free.
---@param at number
---@param change integer
---@return integer
function structs.add(at, change)
   if mutex then C.mt_struct_lock(mutex) end
   local count = cast(ints, at)
   local former = count[0]
   count[0] = former + change
   if mutex then C.mt_struct_unlock(mutex) end
   return former
end

local function isCounted(struct) return struct ~= nil and band(struct.flag, COUNTED) ~= 0 end

---Adds a holder.
---@param storage? ffi.cdata*
---@return ffi.cdata* storage
function structs.retainStorage(storage)
   if isCounted(storage) then structs.add(address(storage) + STORAGE_COUNT, 1) end
   return storage
end

---@param t ffi.cdata*
---@return ffi.cdata* t
function structs.retainTensor(t)
   if isCounted(t) then structs.add(address(t) + TENSOR_COUNT, 1) end
   return t
end

local function isLast(struct, countAt)
   return isCounted(struct) and structs.add(address(struct) + countAt, -1) == 1
end

local function callAllocator(storage)
   storage.allocator.free(storage.allocatorContext, storage.data)
end
jit.off(callAllocator) -- it may be a callback

local function releaseMemory(storage)
   if storage.view ~= nil then
      if band(storage.flag, OWNS + IS_VIEW) ~= 0 then structs.freeStorage(storage.view) end
   elseif band(storage.flag, OWNS) ~= 0 then
      if storage.allocator == nil then C.mt_struct_free(storage.data)
      else callAllocator(storage) end
   end
end

---@param storage ffi.cdata*
function structs.freeStorage(storage)
   if not isLast(storage, STORAGE_COUNT) then return end
   releaseMemory(storage)
   C.mt_struct_free(storage)
end

---@param t ffi.cdata*
function structs.freeTensor(t)
   if not isLast(t, TENSOR_COUNT) then return end
   structs.freeStorage(t.storage)
   C.mt_struct_free(t.size)
   C.mt_struct_free(t.stride)
   C.mt_struct_free(t)
end

---The same two, as finalisers.
structs.finishTensor, structs.finishStorage = structs.freeTensor, structs.freeStorage

-- Storages -----------------------------------------------------------------------------------

---@param kind Kind
---@return ffi.cdata* storage empty, with one holder
function structs.newStorage(kind)
   local storage = cast(Storages[kind], allocate(STORAGE_BYTES))
   storage.data, storage.size, storage.refcount, storage.flag = nil, 0, 1, COUNTED + RESIZABLE
   storage.allocator, storage.allocatorContext, storage.view = nil, nil, nil
   return storage
end

---Gives a storage other memory, and lets go of what it had.
---@param storage ffi.cdata*
---@param data number|ffi.cdata*
---@param count integer
---@param owns boolean
---@param keeper? ffi.cdata* the storage takes over one hold on it; without it, `data` is malloc's
function structs.setMemory(storage, data, count, owns, keeper)
   releaseMemory(storage)
   storage.data, storage.size, storage.view = cast(void, data), count, cast(void, keeper)
   storage.allocator, storage.allocatorContext = nil, nil
   storage.flag = band(storage.flag, COUNTED + RESIZABLE) + (owns and OWNS or 0)
end

local function setAllocator(keeper, allocator, context)
   keeper.allocator, keeper.allocatorContext = cast(void, allocator), cast(void, context)
   return keeper
end

---A keeper, with one holder.
---@param base number|ffi.cdata* what it frees
---@param owner? userdata a Python object, of which it lets go instead
---@return ffi.cdata*
function structs.newKeeper(base, owner)
   local keeper = structs.newStorage(kinds.Byte)
   structs.setMemory(keeper, base, 0, true)
   return owner and setAllocator(keeper, python.hold(owner)) or keeper
end

---One more hold on the keeper of a storage's present memory, unless that is only borrowed.
---@param storage ffi.cdata*
---@return ffi.cdata*?
function structs.keeperOf(storage)
   if storage.view == nil then
      if band(storage.flag, OWNS) == 0 then return nil end
      local keeper = structs.newKeeper(storage.data)
      storage.view = cast(void, setAllocator(keeper, storage.allocator, storage.allocatorContext))
      setAllocator(storage, nil, nil)
   elseif storage.view.size > 0 then
      return structs.keeperOf(storage.view) -- C made this a view of a real storage
   end
   return structs.retainStorage(cast(Storages[kinds.Byte], storage.view))
end

---Hands a keeper's memory to Python, of whose object the keeper is then one holder.
---@param keeper ffi.cdata*
---@return userdata
function structs.share(keeper)
   local owner, allocator, context = python.take_over(
      address(keeper.allocator), address(keeper.allocatorContext), address(keeper.data))
   setAllocator(keeper, allocator, context)
   return owner
end

-- Tensors ------------------------------------------------------------------------------------

---@param kind Kind
---@return ffi.cdata* tensor empty, with one holder
function structs.newTensor(kind)
   local t = cast(Tensors[kind], allocate(TENSOR_BYTES))
   t.size, t.stride, t.nDimension = nil, nil, 0
   t.storage, t.storageOffset, t.refcount, t.flag = nil, 0, 1, COUNTED
   return t
end

---@param t ffi.cdata*
---@param storage? ffi.cdata* the tensor takes over one hold on it
function structs.setStorage(t, storage)
   local former = t.storage
   t.storage = storage
   if former ~= nil then structs.freeStorage(former) end
end

-- The usual ranks need no loop below, which would cut the caller's compiled trace short.

---@param t ffi.cdata*
---@param layout Layout
function structs.setLayout(t, layout)
   local dim, sizes, strides = layout.dim, layout.size, layout.stride
   if dim > t.nDimension then
      t.size = allocate(8 * dim, t.size)
      t.stride = allocate(8 * dim, t.stride)
   end
   local size, stride = t.size, t.stride
   t.nDimension = dim
   if dim > 0 then size[0], stride[0] = sizes[1], strides[1] end
   if dim > 1 then size[1], stride[1] = sizes[2], strides[2] end
   if dim > 2 then size[2], stride[2] = sizes[3], strides[3] end
   if dim > 3 then size[3], stride[3] = sizes[4], strides[4] end
   if dim > 4 then
      for d = 4, dim - 1 do size[d], stride[d] = sizes[d + 1], strides[d + 1] end
   end
end

---@param t ffi.cdata*
---@param layout Layout
---@return boolean
function structs.hasLayout(t, layout)
   local dim, sizes, strides = layout.dim, layout.size, layout.stride
   local size, stride = t.size, t.stride
   if dim ~= t.nDimension
      or dim > 0 and (size[0] ~= sizes[1] or stride[0] ~= strides[1])
      or dim > 1 and (size[1] ~= sizes[2] or stride[1] ~= strides[2])
      or dim > 2 and (size[2] ~= sizes[3] or stride[2] ~= strides[3])
      or dim > 3 and (size[3] ~= sizes[4] or stride[3] ~= strides[4]) then
      return false
   end
   if dim > 4 then
      for d = 4, dim - 1 do
         if size[d] ~= sizes[d + 1] or stride[d] ~= strides[d + 1] then return false end
      end
   end
   return true
end

local prepend = layouts.prepend

local function prepended(t, d, tail)
   local size, stride = tonumber(t.size[d]), tonumber(t.stride[d])
   if size < 1 then fail('C code left a tensor with a size of %.14g', size) end
   if stride < 0 then
      fail("a tensor's struct has a stride of %.14g: negative strides are not supported, so " ..
           'reverse it with `index`', stride)
   end
   return (prepend(size, stride, tail))
end

---@param t ffi.cdata*
---@return Layout
function structs.layoutOf(t)
   local dim, layout = t.nDimension, layouts.POINT
   if dim < 1 then return layouts.EMPTY end
   if dim > 4 then
      for d = dim - 1, 4, -1 do layout = prepended(t, d, layout) end
   end
   if dim > 3 then layout = prepended(t, 3, layout) end
   if dim > 2 then layout = prepended(t, 2, layout) end
   if dim > 1 then layout = prepended(t, 1, layout) end
   return (prepended(t, 0, layout))
end

return structs
