-- Deep comparison for torch.Tester. Each function returns whether two values are equal, and the
-- text to show if the opposite was asserted.
local torch = require 'torch'
local sortedKeys = require('_host.tables').keys

local ipairs, tostring, type, abs, format = ipairs, tostring, type, math.abs, string.format

local compare = {}

-- The other types would wrap round, or have no arithmetic.
local SUBTRACTS_SAFELY = {['torch.FloatTensor'] = true, ['torch.LongTensor'] = true}

local function compareElements(noun, a, b, tolerance)
   if not SUBTRACTS_SAFELY[a:type()] then a, b = a:double(), b:double() end
   local distance = a:clone():add(-1, b):abs():max()
   local equal = distance <= tolerance
   return equal, format('%s%s(==) violation: max diff=%s, tolerance=%s', noun,
      equal and 'NE' or 'EQ', distance, tolerance)
end

---@param a torch.Tensor
---@param b torch.Tensor
---@param tolerance number
---@param anyShape? boolean whether equal element counts suffice
---@return boolean equal
---@return string finding
function compare.tensors(a, b, tolerance, anyShape)
   local difference = not anyShape and a:dim() ~= b:dim() and 'dimensions'
      or a:type() ~= b:type() and 'types'
      or (a:nElement() ~= b:nElement() or not anyShape and not a:isSameSizeAs(b)) and 'sizes'
   if difference then return false, 'The tensors have different ' .. difference end
   if a:nElement() == 0 then return true, 'Both tensors are empty' end
   return compareElements('Tensor', a, b, tolerance)
end

local function compareStorages(a, b, tolerance)
   local difference = a:size() ~= b:size() and 'sizes' or torch.type(a) ~= torch.type(b) and 'types'
   if difference then return false, 'The storages have different ' .. difference end
   if a:size() == 0 then return true, 'Both storages are empty' end
   local Tensor = torch.getmetatable((torch.type(a):gsub('Storage$', 'Tensor')))
   return compareElements('Storage', Tensor.new(a), Tensor.new(b), tolerance)
end

local function verdict(equal, a, b)
   return format(equal and 'NE failed: %s == %s' or 'EQ failed: %s ~= %s', a, b)
end

-- Compares the entries of one pair of tables, and leaves pairs of inner tables to `postpone`.
local function firstDifference(a, b, path, tolerance, postpone)
   for _, key in ipairs(sortedKeys(a)) do
      local place, left, right = path .. tostring(key), a[key], b[key]
      if type(right) == 'nil' then
         return format('Entry %s missing in second table (is %s in first)', place, left)
      elseif type(left) == 'table' and type(right) == 'table' then
         postpone(left, right, place .. '.')
      else
         local equal, finding = compare.values(left, right, tolerance)
         if not equal then return format('At table location %s: %s', place, finding) end
      end
   end
   for _, key in ipairs(sortedKeys(b)) do
      if type(a[key]) == 'nil' then
         return format('Entry %s%s missing in first table (is %s in second)', path, key, b[key])
      end
   end
end

-- Goes level by level, so that the shallowest difference is the one reported.
local function compareTables(a, b, tolerance)
   local pending, met = {}, {}
   local function postpone(left, right, path)
      met[left] = met[left] or {}
      if met[left][right] then return end
      met[left][right] = true
      pending[#pending + 1] = {left, right, path}
   end
   postpone(a, b, '')
   for _, pair in ipairs(pending) do
      local finding = firstDifference(pair[1], pair[2], pair[3], tolerance, postpone)
      if finding then return false, finding end
   end
   return true, 'The tables are equal'
end

---Numbers, tensors and storages are compared within the tolerance, tables entry by entry.
---@param a any
---@param b any
---@param tolerance number
---@return boolean equal
---@return string finding
function compare.values(a, b, tolerance)
   local kind = type(a)
   if kind ~= type(b) then
      return false, format('EQ failed: values have different types (first: %s, second: %s)', kind,
         type(b))
   elseif kind == 'number' then
      local equal = abs(a - b) <= tolerance
      local allowance = tolerance > 0 and ' with tolerance=' .. tolerance or ''
      return equal, verdict(equal, a, b) .. allowance
   elseif kind == 'table' then
      return compareTables(a, b, tolerance)
   elseif torch.isTensor(a) and torch.isTensor(b) then
      return compare.tensors(a, b, tolerance)
   elseif torch.isStorage(a) and torch.isStorage(b) then
      return compareStorages(a, b, tolerance)
   end
   return a == b, verdict(a == b, format('%s (%s)', a, kind), format('%s (%s)', b, kind))
end

return compare
