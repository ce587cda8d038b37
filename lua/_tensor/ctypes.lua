-- Declares TH's structs in the FFI, as loading Torch7 did. The C side is `native/include`.
local ffi = require 'ffi'
local kinds = require '_tensor.kinds'

-- On Windows a `long` is too short.
local LONG = ffi.sizeof('long') == 8 and 'long' or 'int64_t'
local ELEMENTS = {Long = LONG, Half = 'THHalf'}
local STRUCTS = [[
typedef struct TH%sStorage {
   %s *data; ptrdiff_t size; int refcount; char flag;
   THAllocator *allocator; void *allocatorContext; struct TH%sStorage *view;
} TH%sStorage;
typedef struct TH%sTensor {
   ]] .. LONG .. [[ *size, *stride; int nDimension;
   TH%sStorage *storage; ptrdiff_t storageOffset; int refcount; char flag;
} TH%sTensor;]]

local text = [[
typedef struct THAllocator {
   void *(*malloc)(void *, ptrdiff_t), *(*realloc)(void *, void *, ptrdiff_t);
   void (*free)(void *, void *);
} THAllocator;
typedef struct { unsigned short x; } THHalf;]]
for _, kind in ipairs(kinds.list) do
   local name = kind.name
   text = text .. STRUCTS:format(name, ELEMENTS[name] or kind.ctype, name, name, name, name, name)
end
ffi.cdef(text)
