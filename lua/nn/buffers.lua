-- The tables of tensors that layers keep as `output` and `gradInput`, reused from call to call.
local copy = require '_ops.copy'
local lookalikes = require 'nn.lookalikes'
local tensor = require '_tensor'
local torch = require 'torch'
local pairs, kindOf, typeOf = pairs, tensor.kindOf, torch.type

local buffers = {}

---`holder[key]`, made a tensor with the type and sizes of `like`. The caller writes all of it.
---@param holder table
---@param key any
---@param like Tensor
---@return Tensor
function buffers.like(holder, key, like)
   if kindOf(holder[key]) ~= like._kind then holder[key] = tensor.empty(like._kind) end
   return tensor.prepare(holder[key], like._layout)
end

---`holder[key]`, made a list with nothing beyond `length`.
---@param holder table
---@param key any
---@param length integer
---@return table
function buffers.list(holder, key, length)
   if typeOf(holder[key]) ~= 'table' then holder[key] = {} end
   local list = holder[key]
   for i = #list, length + 1, -1 do list[i] = nil end
   return list
end

---Makes `holder[key]` zeros with the structure of `like`, leaving out what is not a tensor.
---@param holder table
---@param key any
---@param like any
---@param skipped? any a key of `like` whose entry the caller will write
function buffers.zeros(holder, key, like, skipped)
   if kindOf(like) then
      copy.zero(buffers.like(holder, key, like))
   elseif typeOf(like) == 'table' then
      local nest = buffers.list(holder, key, #like)
      for inner in pairs(nest) do
         if like[inner] == nil then nest[inner] = nil end
      end
      for inner, entry in pairs(like) do
         if inner ~= skipped then buffers.zeros(nest, inner, entry) end
      end
   elseif lookalikes.is(like) then
      lookalikes.copy(holder, key, like):fill(0)
   else
      holder[key] = nil
   end
end

return buffers
