-- Raw pointers for scripts that use the FFI. The structs have the names and fields of Torch7's,
-- so that casts compile. They are snapshots: writing to a field does not change the tensor.
local ffi = require 'ffi'
local kinds = require '_tensor.kinds'
local memory = require '_tensor.memory'
local payloads = require '_tensor.payloads'
local tensor = require '_tensor'
local ipairs, getmetatable, setmetatable = ipairs, getmetatable, setmetatable
local tonumber, type = tonumber, type

local pointers = {}

local STRUCTS = [[
typedef struct THNameStorage {
   element *data; ptrdiff_t size; int refcount; char flag; void *allocator, *allocatorContext;
} THNameStorage;
typedef struct THNameTensor {
   long *size, *stride; int nDimension;
   THNameStorage *storage; ptrdiff_t storageOffset; int refcount; char flag;
} THNameTensor;]]

for _, kind in ipairs(kinds.list) do
   -- A script may have declared them itself.
   pcall(ffi.cdef, (STRUCTS:gsub('Name', kind.name):gsub('element', kind.ctype)))
end

-- Each object keeps one struct, at one address, for as long as it lives.
local structs = setmetatable({}, {__mode = 'k'})

local tensorAt = setmetatable({}, {__mode = 'v'})

local function address(struct) return tonumber(ffi.cast('uintptr_t', struct)) end

local function structOf(object, name)
   structs[object] = structs[object] or {ffi.new(name .. '[1]')}
   return ffi.cast(name .. '*', structs[object][1]), structs[object]
end

---@param t Tensor
---@return ffi.cdata*? pointer to the first element, valid until the storage is resized or collected
function pointers.data(t)
   if t._storage == t._kind.nothing then return nil end
   memory.pin(t._storage)
   payloads.expect(t._kind)
   if t._kind == kinds.Char then return ffi.cast('char *', tensor.pointer(t)) end
   return tensor.pointer(t)
end

---@param storage Storage
---@return ffi.cdata*
function pointers.storageStruct(storage)
   local kind = kinds.ofStorageClass[getmetatable(storage)]
   local struct = structOf(storage, 'TH' .. kind.name .. 'Storage')
   memory.pin(storage)
   payloads.expect(kind)
   struct.data, struct.size, struct.refcount = storage._data, storage._size, 1
   return struct
end

---@param t Tensor
---@return ffi.cdata*
function pointers.tensorStruct(t)
   local struct, held = structOf(t, 'TH' .. t._kind.name .. 'Tensor')
   local layout = t._layout
   held.size = ffi.new('long[?]', layout.dim, layout.size)
   held.stride = ffi.new('long[?]', layout.dim, layout.stride)
   struct.size, struct.stride, struct.nDimension = held.size, held.stride, layout.dim
   struct.storage = t._storage ~= t._kind.nothing and pointers.storageStruct(t._storage) or nil
   struct.storageOffset, struct.refcount = t._offset, 1
   tensorAt[address(struct)] = t
   return struct
end

---@param value any
---@return Tensor? the one whose `cdata()` it is
function pointers.tensorOf(value)
   return type(value) == 'cdata' and tensorAt[address(value)] or nil
end

return pointers
