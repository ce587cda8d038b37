-- A `table.sort` that LuaJIT can compile; lupa's C takes twice as long as Torch7's. It makes the
-- builtin's comparisons in the builtin's order, since they decide where ties end up.
local generate = require '_host.generate'
local refuse = require('_host.arguments').refuse
local fail = require('_host.errors').fail
local rawtype = require('_host.userdata').rawtype
local funcinfo = require('jit.util').funcinfo
local builtIn, floor, rawget = table.sort, math.floor, rawget

-- A shorter list does not repay finding out what its function's code is.
local LONG = 12

local QUICKSORT = [[
-- Orders the ends and the middle, and gives the middle's position.
local function medianOfThree(list, low, high, less)
   local a, b = list[high], list[low]
   if $less then list[low], list[high] = a, b end
   if high - low == 1 then return end
   local middle = floor((low + high) / 2)
   a, b = list[middle], list[low]
   if $less then
      list[low], list[middle] = a, b
   else
      a, b = list[high], a
      if $less then list[middle], list[high] = a, b end
   end
   return middle
end

-- Gives the position at which the pivot ends up.
local function partition(list, low, high, middle, less)
   local pivot, up, down = list[middle], low + 1, high - 2
   list[middle], list[high - 1] = list[high - 1], pivot
   while true do
      local a, b = list[up], pivot
      if $less then
         if up >= high then fail('invalid order function for sorting') end
      else
         a, b = pivot, list[down]
         while $less do
            if down <= low then fail('invalid order function for sorting') end
            down = down - 1
            b = list[down]
         end
         if down < up then break end
         list[up], list[down], down = b, list[up], down - 1
      end
      up = up + 1
   end
   list[up], list[high - 1] = list[high - 1], list[up]
   return up
end

return function(list, count, less)
   local waiting, top, low, high = {}, 0, 1, count
   while true do
      local middle = low < high and medianOfThree(list, low, high, less)
      if middle and high - low > 2 then
         local split = partition(list, low, high, middle, less)
         top = top + 2
         if split - low < high - split then
            waiting[top - 1], waiting[top], high = split + 1, high, split - 1
         else
            waiting[top - 1], waiting[top], low = low, split - 1, split + 1
         end
      elseif top == 0 then
         return
      else
         low, high, top = waiting[top - 1], waiting[top], top - 2
      end
   end
end]]

-- By the type of the values, or the code of the function, so that each has traces of its own.
local sorters = setmetatable({}, {__mode = 'k'})

local function sorterFor(key, less)
   sorters[key] = sorters[key] or generate.run('sort', QUICKSORT, {floor = floor, fail = fail},
                                               {less = less and 'less(a, b)' or 'a < b'})
   return sorters[key]
end

-- Nothing for a list with holes, or with values that may have no order.
local function choose(list, count, less)
   local kind = rawtype(rawget(list, 1))
   if not less and kind ~= 'number' and kind ~= 'string' then return end
   for i = 1, count do
      local found = rawtype(rawget(list, i))
      if found == 'nil' or not less and found ~= kind then return end
   end
   if not less then return sorterFor(kind) end
   return sorterFor(count >= LONG and funcinfo(less).proto or 'function', less)
end

---@param list any[]
---@param less? fun(a: any, b: any): any
function _G.table.sort(list, less)
   if rawtype(list) ~= 'table' then refuse('sort', 1, 'table', list) end
   if rawtype(less) ~= 'nil' and rawtype(less) ~= 'function' then
      refuse('sort', 2, 'function', less)
   end
   local count = #list
   if count < 2 then return end
   local sorter = choose(list, count, less)
   if sorter then sorter(list, count, less) else builtIn(list, less) end
end
