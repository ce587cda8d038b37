-- The eight element types. `kinds.Float` describes one; `kinds.list` has them in Torch7's order.
local ffi = require 'ffi'
local half = require '_tensor.half'
local tonumber, ipairs = tonumber, ipairs

---@class Kind
---@field name string 'Float'
---@field ctype string
---@field bytes integer
---@field dtype string numpy's code
---@field floating boolean true for Float and Double
---@field integer boolean
---@field tensorName string 'torch.FloatTensor'
---@field storageName string
---@field Tensor table the metatable of its tensors
---@field Storage table the metatable of its storages
---@field array ffi.ctype*
---@field pointer ffi.ctype*
---@field load fun(data: ffi.cdata*, index: integer): number
---@field store fun(data: ffi.cdata*, index: integer, value: number)
---@field cast fun(value: number): number the value as an element would hold it
---@field nothing Storage stands in for the storage of a tensor that has none

local kinds = {list = {}, ofTensorClass = {}, ofStorageClass = {}, byTensorName = {}}

local function load(data, index) return (tonumber(data[index])) end
local function store(data, index, value) data[index] = value end
local function loadHalf(data, index) return half.toNumber(data[index]) end
local function storeHalf(data, index, value) data[index] = half.fromNumber(value) end
local function loadReal(data, index) return data[index] end

local LOADS = {Half = loadHalf, Float = loadReal, Double = loadReal}

local function define(name, ctype, dtype)
   local kind = {
      name = name, ctype = ctype, dtype = dtype, bytes = ffi.sizeof(ctype),
      floating = name == 'Float' or name == 'Double', integer = dtype:sub(1, 1) ~= 'f',
      tensorName = 'torch.' .. name .. 'Tensor', storageName = 'torch.' .. name .. 'Storage',
      Tensor = {}, Storage = {},
      array = ffi.typeof(ctype .. '[?]'), pointer = ffi.typeof(ctype .. '*'),
      load = LOADS[name] or load, store = name == 'Half' and storeHalf or store,
   }
   local cell = kind.array(1)
   function kind.cast(value)
      kind.store(cell, 0, value)
      return (kind.load(cell, 0))
   end
   kind.nothing = {_data = kind.pointer(), _address = 0, _size = 0, _owner = false}
   kinds[name], kinds.list[#kinds.list + 1] = kind, kind
   kinds.ofTensorClass[kind.Tensor], kinds.ofStorageClass[kind.Storage] = kind, kind
   kinds.byTensorName[kind.tensorName] = kind
end

define('Byte', 'uint8_t', 'u1')
define('Char', 'int8_t', 'i1')
define('Short', 'int16_t', 'i2')
define('Int', 'int32_t', 'i4')
define('Long', 'int64_t', 'i8')
define('Float', 'float', 'f4')
define('Double', 'double', 'f8')
define('Half', 'uint16_t', 'f2')

function kinds.Double.cast(value) return value end

local GROUPS = {
   all = 'Byte Char Short Int Long Float Double',
   integer = 'Byte Char Short Int Long',
   floating = 'Float Double',
}

---The kinds that words such as 'floating Int' name. Half only holds data, so 'all' omits it.
---@param words string
---@return Kind[]
function kinds.named(words)
   local names, found = words:gsub('%a+', GROUPS), {}
   for _, kind in ipairs(kinds.list) do
      if names:find(kind.name, 1, true) then found[#found + 1] = kind end
   end
   return found
end

---The kind of `torch.Tensor`.
kinds.default = kinds.Double

return kinds
