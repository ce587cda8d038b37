-- Calls the kernels in `mkltorch_lua/kernels`. A tensor arrives there as an array over its memory.
local lazy = require '_host.lazy'
local settings = require '_backend.settings'
local tensor = require '_tensor'
local door = require('_host.python').module('kernels.door')
local concat, format, select, unpack = table.concat, string.format, select, unpack
local kindOf = tensor.kindOf

local numpy = {}

-- A string is far cheaper to hand over than a table. `kernels/door.py` reads these.
local TENSOR, NEGATIVE_ZERO = '\0', '\1'

---A tensor's element type, sizes and strides, as Python reads them.
---@param t Tensor
---@return string
function numpy.geometry(t)
   local layout = t._layout
   layout.text = layout.text or concat(layout.size, ',') .. ' ' .. concat(layout.stride, ',')
   return t._kind.dtype .. ' ' .. layout.text
end

-- Importing numpy takes as long as a Lua loop over this many tensors that just repay a call.
local IMPORT_COST = 4096
local isImported, forgone = false, 0

---Whether numpy should take a call that a loop can do as well, to the bit. It does once the loops
---have cost as much as its import.
---@param count integer of elements
---@return boolean
function numpy.repaysImport(count)
   forgone = forgone + count
   return isImported or forgone >= IMPORT_COST * settings.numpyFrom
end

local function encode(value)
   if kindOf(value) then
      return TENSOR .. format('%s@%d', numpy.geometry(value), tensor.address(value))
   end
   -- lupa turns whole numbers into Python integers, which have no negative zero.
   if value == 0 and 1 / value < 0 then return NEGATIVE_ZERO end
   return value
end

local function after(_, ...)
   return ...
end

---The functions of one kernel module. Arguments may be tensors, numbers, booleans, nil and
---ASCII strings; results may be numbers, booleans and tuples of them.
---@param name string such as 'pointwise'
---@return table<string, function>
function numpy.module(name)
   return lazy(function(key)
      local target = name .. '.' .. key
      return function(...)
         local count, held, encoded = select('#', ...), {...}, {}
         for i = 1, count do encoded[i] = encode(held[i]) end
         local results = {door.call(target, unpack(encoded, 1, count))}
         isImported = true
         return after(held, unpack(results))
      end
   end)
end

return numpy
