-- Dealing a batch out among devices, and collecting their results. A batch may be nested tables.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local device = require '_app.cuda.device'
local torch = require 'torch'
local floor, min, ipairs = math.floor, math.min, ipairs

local batches = {}

---A copy of one device's share. The first devices get one more when the batch does not divide.
---@param module table has the `dimension` to cut along
---@param batch Tensor|table
---@param index integer
---@param count integer
---@return Tensor|table share
---@return boolean hasData
function batches.share(module, batch, index, count)
   if torch.type(batch) == 'table' then
      local share, hasData = {}, false
      for i, entry in ipairs(batch) do
         local part, isFilled = batches.share(module, entry, index, count)
         share[i], hasData = part, hasData or isFilled
      end
      return share, hasData
   end
   if checks.tensor(module, batch).count > 0 then
      checks.dimensions(module, batch, module.dimension, math.huge)
      local total = batch:size(module.dimension)
      local each, extra = floor(total / count), total % count
      local size = each + (index <= extra and 1 or 0)
      if size > 0 then
         local part = batch:narrow(module.dimension, (index - 1) * each + min(index - 1, extra) + 1,
                                   size)
         return device.adopt(copy.clone(part), device.placeOf(batch)), true
      end
   end
   return batch.new(), false
end

---@param module table
---@param result any the previous result, whose tensors are reused
---@param parts (Tensor|table)[] from each device
---@return Tensor|table
function batches.join(module, result, parts)
   local first = parts[1]
   if torch.type(first) == 'table' then
      local joined = {}
      for i in ipairs(first) do
         local entries = {}
         for j, part in ipairs(parts) do entries[j] = part[i] end
         joined[i] = batches.join(module, torch.type(result) == 'table' and result[i], entries)
      end
      return joined
   end
   if first == nil then return result end
   checks.tensor(module, first, "a replica's result")
   if not torch.isTensor(result) or result._kind ~= first._kind then
      result = device.adopt(torch[first._kind.name .. 'Tensor'](), device.placeOf(first))
   end
   return result:cat(parts, module.dimension)
end

return batches
