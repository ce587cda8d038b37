-- The part of pl.tablex that works on sequences.
local metamethod = require('_host.tables').metamethod
local operands = require 'pl._operands'
local types = require 'pl.types'
local utils = require 'pl.utils'
local classify, length, callable = operands.classify, operands.length, utils.function_arg
local min, remove, select, unpack = math.min, table.remove, select, unpack

local lists = {}

local function equal(a, b) return a == b end

-- Negative positions count from the end.
local function absolute(index, count) return index < 0 and count + index + 1 or index end

---@return integer first, integer last
function lists._normalize_slice(list, first, last)
   local count = length(1, list)
   return absolute(first or 1, count), absolute(last or count, count)
end

---@return boolean whether `same` holds for each pair of elements
function lists.compare(a, b, same)
   local count = length(1, a)
   if count ~= length(2, b) then return false end
   same = callable(3, same)
   for i = 1, count do
      if not same(a[i], b[i]) then return false end
   end
   return true
end

---@return boolean whether the lists hold the same elements in any order
function lists.compare_no_order(a, b, same)
   local count, taken = length(1, a), {}
   if count ~= length(2, b) then return false end
   same = callable(3, same or equal)
   for i = 1, count do
      local j = 1
      while j <= count and (taken[j] or not same(a[i], b[j])) do j = j + 1 end
      if j > count then return false end
      taken[j] = true
   end
   return true
end

local function scan(list, value, from, to, step)
   for i = from, to, step do
      if list[i] == value then return i end
   end
   return nil
end

---@return integer? position
function lists.find(list, value, start)
   local count = length(1, list)
   return scan(list, value, absolute(start or 1, count), count, 1)
end

---@return integer? position
function lists.rfind(list, value, start)
   local count = length(1, list)
   return scan(list, value, absolute(start or count, count), 1, -1)
end

local function generate(count, element)
   local result = {}
   for i = 1, count do result[i] = element(i) end
   return result
end

---@return table values at the given keys
function lists.index_by(source, keys)
   operands.indexable(1, source)
   local values = generate(length(2, keys), function(i) return source[keys[i]] end)
   return classify(values, 'List', source)
end

---@return table results, with false in place of nil
function lists.imap(action, list, ...)
   local result = {}
   action = callable(1, action)
   for i = 1, length(2, list) do result[i] = action(list[i], ...) or false end
   return classify(result, 'List', list)
end

---@return table
function lists.imap2(action, a, b, ...)
   local result = {}
   action = callable(1, action)
   for i = 1, min(length(2, a), length(3, b)) do result[i] = action(a[i], b[i], ...) end
   return result
end

---@return table results of calling a method on each element
function lists.map_named_method(name, list, ...)
   utils.assert_string(1, name)
   local result = {}
   for i = 1, length(2, list) do result[i] = list[i][name](list[i], ...) end
   return classify(result, 'List', list)
end

---@return table results of `action` on the first elements of the lists, the second, and so on
function lists.mapn(action, ...)
   local sources, width, result = {...}, select('#', ...), {}
   action = callable(1, action)
   if width == 0 then return result end
   for i = 1, min(unpack(generate(width, function(k) return length(k + 1, sources[k]) end))) do
      local row = generate(width, function(k) return sources[k][i] end)
      result[#result + 1] = action(unpack(row, 1, width))
   end
   return result
end

function lists.zip(...) return lists.mapn('{}', ...) end

---@return table
function lists.range(first, last, step)
   step = step or 1
   if first == last then return classify({first}, 'List') end
   utils.assert_arg(3, step, 'number', function(s) return s ~= 0 end, 'is not a valid step')
   local result = {}
   for value = first, last, step do result[#result + 1] = value end
   return classify(result, 'List')
end

---@return any
function lists.reduce(combine, list, initial)
   combine = callable(1, combine)
   local total = initial
   for i = 1, length(2, list) do
      if i == 1 and initial == nil then total = list[1] else total = combine(total, list[i]) end
   end
   return total
end

function lists.foreachi(list, action, ...)
   action = callable(2, action)
   for i = 1, length(1, list) do action(list[i], i, ...) end
end

---@return table<any, integer> how often each element occurs
function lists.count_map(list, same)
   local counts, seen, count = {}, {}, length(1, list)
   same = same and callable(2, same)
   for i = 1, count do
      local value = list[i]
      if not same and not metamethod(value, '__eq') then
         counts[value] = (counts[value] or 0) + 1
      elseif not seen[value] then
         counts[value], seen[value] = 1, true
         for j = i + 1, count do
            if (same or equal)(value, list[j]) then
               counts[value], seen[list[j]] = counts[value] + 1, true
            end
         end
      end
   end
   return classify(counts, 'Map')
end

---@return table
function lists.filter(list, accept, argument)
   local result = {}
   accept = callable(2, accept)
   for i = 1, length(1, list) do
      if accept(list[i], argument) then result[#result + 1] = list[i] end
   end
   return classify(result, 'List', list)
end

---@return table
function lists.sub(list, first, last)
   local result = {}
   first, last = lists._normalize_slice(list, first, last)
   for i = first, last do result[#result + 1] = list[i] end
   return classify(result, 'List', list)
end

---Removes the elements from `first` on.
function lists.clear(list, first)
   for _ = first or 1, length(1, list) do remove(list) end
end

-- Returns the position after the last one written.
local function copyRange(target, source, to, from, count)
   operands.indexable(1, target)
   to, from = to or 1, from or 1
   local available = length(2, source) - from + 1
   count = math.max(min(count or available, available), 0)
   local values = generate(count, function(i) return source[from + i - 1] end)
   for i = 1, count do target[to + i - 1] = values[i] end
   return to + count
end

---Copies `count` elements of `source`, from `from` on, into `target` at `to`.
---@return table target
function lists.move(target, source, to, from, count)
   copyRange(target, source, to, from, count)
   return target
end

---As `move`, and then drops the rest of `target`.
---@return table target
function lists.icopy(target, source, to, from, count)
   lists.clear(target, copyRange(target, source, to, from, count))
   return target
end

---Sets a range to a value, or to what a function gives for each position.
function lists.set(list, value, first, last)
   local count, computed = length(1, list), types.is_callable(value)
   for i = first or 1, last or count do
      if computed then list[i] = value(i) else list[i] = value end
   end
end

---@return table
function lists.new(count, value)
   local list = {}
   lists.set(list, value, 1, count)
   return list
end

---`insertvalues(list, [position,] values)`
---@return table list
function lists.insertvalues(list, position, values)
   local count = length(1, list)
   if values == nil then position, values = count + 1, position end
   local tail = lists.move({}, list, 1, position)
   return lists.move(list, tail, copyRange(list, values, position))
end

---@return table list
function lists.removevalues(list, first, last)
   first, last = lists._normalize_slice(list, first, last)
   if first > last then return list end
   return lists.icopy(list, list, first, last + 1)
end

return lists
