-- Packed sequences: the rows of each step in turn, with how many sequences each step has.
local checks = require 'nn.checks'
local torch = require 'torch'
local whole = require '_host.whole'

local packing = {}

---@param module table
---@param list any must be counts that never grow
---@param role string
---@return integer[]
---@return integer total
function packing.counts(module, list, role)
   list = torch.isTensor(list) and list:totable() or list
   local total = 0
   for i = 1, checks.list(module, list, 1, nil, role) do
      if not whole.is(list[i], 1) or list[i] > (list[i - 1] or math.huge) then
         checks.fail(module, '%s must be positive and sorted in decreasing order', role)
      end
      total = total + list[i]
   end
   return list, total
end

-- Lengths give the sizes of the steps, and those give the lengths back.
local function conjugate(counts)
   local result = {}
   for i, count in ipairs(counts) do
      for j = 1, count do result[j] = i end
   end
   return result
end

---@param module table
---@param padded Tensor steps x sequences x anything
---@param lengths integer[]
---@param batchFirst? boolean
---@return {[1]: Tensor, [2]: integer[]}
function packing.pack(module, padded, lengths, batchFirst)
   checks.dimensions(module, padded, 2, math.huge)
   padded = batchFirst and padded:transpose(1, 2) or padded
   lengths = packing.counts(module, lengths, 'the lengths')
   if #lengths ~= padded:size(2) or lengths[1] > padded:size(1) then
      checks.fail(module, 'expected %d lengths of at most %d', padded:size(2), padded:size(1))
   end
   local sizes, steps = conjugate(lengths), {}
   for t, size in ipairs(sizes) do steps[t] = padded[t]:narrow(1, 1, size) end
   return {torch.cat(steps, 1), sizes}
end

---@param module table
---@param packed {[1]: Tensor, [2]: integer[]}
---@param batchFirst? boolean
---@return Tensor padded with zeros
---@return integer[] lengths
function packing.pad(module, packed, batchFirst)
   checks.list(module, packed, 2, 2)
   local rows, sizes = packed[1], packing.counts(module, packed[2], 'the batch sizes')
   local padded, first = rows.new(#sizes, sizes[1], unpack(rows:size():totable(), 2)):zero(), 1
   for t, size in ipairs(sizes) do
      padded[t]:narrow(1, 1, size):copy(rows:narrow(1, first, size))
      first = first + size
   end
   return batchFirst and padded:transpose(1, 2) or padded, conjugate(sizes)
end

return packing
