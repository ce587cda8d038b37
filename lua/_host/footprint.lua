-- Where tables lie in memory. It reads LuaJIT's private structures, and writes none.
local ffi = require 'ffi'
local internals = require '_host.internals'
local cast, band, min = ffi.cast, bit.band, math.min

local footprint = {isAvailable = require '_host.checked'}

local Table = ffi.typeof [[struct {
   int64_t header[2], array, listed, metatable, nodes; int32_t length, mask;
} *]]
local Values, Spans = ffi.typeof 'int64_t *', ffi.typeof 'int64_t[?]'
local TABLE_BYTES, VALUE_BYTES, NODE_BYTES, ADDRESS_BITS = 64, 8, 24, 0x7fffffffffffLL
local PARTS, MOST_PART_BYTES = 3, 1024

-- A span of no bytes is overwritten by the next, which spares the compiler a branch.
local function append(spans, count, start, bytes)
   spans[2 * count], spans[2 * count + 1] = start, start + min(bytes, MOST_PART_BYTES)
   return count + min(bytes, 1)
end

---The memory of some tables, with the first kilobyte of their arrays and hashes.
---@param tables table[] a list that was filled in order, so that it lies in its array
---@return ffi.cdata* spans the address at which each starts, and at which it ends
---@return integer count
function footprint.of(tables)
   local list, all, count = cast(Table, internals.address(tables)), Spans(2 * PARTS * #tables), 0
   for i = 1, min(#tables, list.length - 1) do
      local address = band(cast(Values, list.array)[i], ADDRESS_BITS)
      local found = cast(Table, address)
      count = append(all, count, address, TABLE_BYTES)
      count = append(all, count, found.array, found.length * VALUE_BYTES)
      count = append(all, count, found.nodes, (found.mask + min(found.mask, 1)) * NODE_BYTES)
   end
   local spans = Spans(2 * count)
   ffi.copy(spans, all, ffi.sizeof(spans))
   return spans, count
end

return footprint
