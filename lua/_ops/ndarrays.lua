-- Tensors as numpy arrays and arrays as tensors, over the same memory. See `values/arrays.py`.
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local memory = require '_tensor.memory'
local numpy = require '_backend.numpy'
local tensor = require '_tensor'
local tonumber = tonumber

local arrays = {}

local kindOfCode = {}
for _, kind in ipairs(kinds.list) do kindOfCode[kind.dtype] = kind end

local parsed = setmetatable({}, {__mode = 'v'})

local function numbers(text)
   local list = {}
   for word in text:gmatch('%d+') do list[#list + 1] = tonumber(word) end
   return list
end

local function parse(geometry)
   local code, sizes, strides = geometry:match('^(%S+) (%S*) (%S*)$')
   local result = {kind = kindOfCode[code], layout = layouts.new(numbers(sizes), numbers(strides))}
   parsed[geometry] = result
   return result
end

---The tensor for the results of `arrays.to_lua`.
---@param owner userdata
---@param geometry string
---@param address number
---@param bytes number how much memory to count towards the next collection
---@return Tensor
function arrays.import(owner, geometry, address, bytes)
   local form = parsed[geometry] or parse(geometry)
   local kind, layout = form.kind, form.layout
   if layout.count == 0 then return tensor.empty(kind) end
   memory.pressure(bytes)
   return tensor.wrap(kind, memory.borrow(kind, address, layout.reach, {python = owner}), 0, layout)
end

---The arguments of `arrays.from_lua`. Memory that nothing can keep alive is copied.
---@param t Tensor
---@return userdata|false owner
---@return string geometry
---@return number address
function arrays.export(t)
   local owner = t._layout.count > 0 and memory.share(tensor.check(t))
   if owner == nil then return arrays.export(copy.clone(t)) end
   return owner, numpy.geometry(t), tensor.address(t)
end

return arrays
