-- Reading and describing the arguments of torch functions.
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local keep = require('_tensor').keep
local whole = require '_host.whole'
local typename = require('torch.class').typename
local fail = require('_host.errors').fail
local rawtype = require('_host.userdata').rawtype
local getmetatable, tonumber, select, type = getmetatable, tonumber, select, type
local floor, concat, format = math.floor, table.concat, string.format

local arguments = {}

local LongStorage, kindOfClass = kinds.Long.Storage, kinds.ofTensorClass
local LONGEST_SHOWN = 80

---A value's type as call forms spell it, with its size if it is a tensor.
---@param value any
---@return string
local function typeOf(value)
   local kind = kindOfClass[getmetatable(value)]
   if kind then return format('%sTensor[%s]', kind.name, value._layout.shape) end
   local name = typename(value)
   local hint = name and getmetatable(value).__hint
   return hint and format('%s (%s)', name, hint) or name or type(value)
end
arguments.typeOf = typeOf

---A value as a message shows it: 'a FloatTensor of size 2x3', 'a table of length 2', 'nil'.
---@param value any
---@return string
local function describe(value)
   local kind, name = kindOfClass[getmetatable(value)], typeOf(value)
   if kind and value._layout.dim == 0 then return format('an empty %sTensor', kind.name) end
   if kind then return format('a %sTensor of size %s', kind.name, value._layout.shape) end
   if name == 'table' then return format('a table of length %d', #value) end
   if name == 'number' then return value == value and 'the number ' .. value or 'nan' end
   if name == 'string' and #value > LONGEST_SHOWN then return format('a %d-byte string', #value) end
   if name == 'string' then return format('the string %q', value) end
   return (value == nil or name == 'boolean') and tostring(value) or 'a ' .. name
end
arguments.describe = describe

---@param ... any
---@return string
function arguments.describeAll(...)
   local count, words = select('#', ...), {}
   while count > 0 and select(count, ...) == nil do count = count - 1 end
   for i = 1, count do words[i] = typeOf((select(i, ...))) end
   return count > 0 and concat(words, ', ') or 'no arguments'
end

---Numeric text counts as a number, as it does in Torch7.
---@param value any
---@param what string such as 'narrow: the size'
---@return number
function arguments.number(value, what)
   return tonumber(value) or fail('%s must be a number, got %s', what, describe(value))
end

---Truncates towards zero.
---@param value any
---@param what string
---@return integer
local function integer(value, what)
   return whole.read(value) or fail('%s must be a number, got %s', what, describe(value))
end
arguments.integer = integer

---@param t Tensor
---@param value any
---@param caller? string heads the error; declared operations are named already
---@return integer dim between 1 and the tensor's number of dimensions
function arguments.dimension(t, value, caller)
   local dim = tonumber(value)
   if not (dim and dim >= 1 and dim < t._layout.dim + 1) then
      local prefix = caller and caller .. ': ' or ''
      fail('%sdimension %d out of range of %dD tensor', prefix,
           integer(value, prefix .. 'the dimension'), t._layout.dim)
   end
   return (floor(dim))
end

---@param value any
---@param caller string
---@param kind? Kind the type that it must have
---@return Tensor value
function arguments.tensor(value, caller, kind)
   local actual = kindOfClass[getmetatable(value)]
   if not actual or kind and actual ~= kind then
      fail('%s: expected a %s, got %s', caller, kind and kind.tensorName or 'tensor',
           describe(value))
   end
   return value
end

---@param value any
---@return boolean
function arguments.isLongStorage(value)
   return getmetatable(value) == LongStorage
end

---The whole numbers in a LongStorage, or in the arguments themselves.
---@param first any
---@param ... any
---@return integer[]
local function list(first, ...)
   local numbers = {}
   if getmetatable(first) == LongStorage then
      if ... ~= nil then fail('unexpected %s after a LongStorage of sizes', typeOf((...))) end
      for i = 1, first._size do numbers[i] = tonumber(first._data[i - 1]) end
   else
      numbers = {first, ...}
      for i = 1, 1 + select('#', ...) do numbers[i] = integer(numbers[i], 'a size') end
   end
   return numbers
end
arguments.list = list

local function isSize(value)
   return rawtype(value) == 'number' and value >= 1 and value == floor(value)
end

---The layout of one to four plain sizes, found with no loop or list; otherwise nil.
---@param count integer how many arguments there are
---@param a any a size, or a LongStorage of them
---@param b any
---@param c any
---@param d any
---@return Layout?
local function plainSizes(count, a, b, c, d)
   if count == 1 and getmetatable(a) == LongStorage then
      local storage, data = a, a._data
      count = a._size
      a, b = count > 0 and tonumber(data[0]) or nil, count > 1 and tonumber(data[1]) or nil
      c, d = count > 2 and tonumber(data[2]) or nil, count > 3 and tonumber(data[3]) or nil
      keep(storage)
   end
   if count <= 4 and isSize(a) and (count < 2 or isSize(b)) and (count < 3 or isSize(c))
      and (count < 4 or isSize(d)) then
      return (layouts.of(a, b, c, d))
   end
   return nil
end
arguments.plainSizes = plainSizes

---The row-major layout for sizes given as numbers or as a LongStorage.
---@param ... any
---@return Layout
function arguments.sizes(...)
   local count, a, b, c, d = select('#', ...), ...
   local plain = plainSizes(count, a, b, c, d)
   if plain then return plain end
   if count == 0 then return layouts.EMPTY end
   return layouts.new(list(...))
end

return arguments
