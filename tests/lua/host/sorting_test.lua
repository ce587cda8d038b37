local check = require 'check'

local function draws(count, most)
   local list = {}
   for i = 1, count do list[i] = math.random(most) end
   return list
end

-- Objects that have only `__lt` still go to LuaJIT's own sort, which is the reference.
local function history(values, less, isReference)
   local asked, items = {}, {}
   local function ask(a, b)
      asked[#asked + 1] = a.place .. '<' .. b.place
      return less(a.value, b.value)
   end
   local meta = {__lt = ask}
   for place, value in ipairs(values) do
      items[place] = setmetatable({place = place, value = value}, meta)
   end
   local isSorted = pcall(table.sort, items, not isReference and ask or nil)
   for i, item in ipairs(items) do items[i] = item.place end
   return {isSorted, table.concat(asked, ' '), table.concat(items, ' ')}
end

check.case('the comparisons are those of Lua, even with a wrong function', function()
   for _, less in ipairs{function(a, b) return a < b end, function(a, b) return a >= b end} do
      for count = 0, 300 do
         local values = draws(count, ({3, 20, 1e6})[count % 3 + 1])
         check.equal(history(values, less), history(values, less, true))
      end
   end
end)

check.case('numbers and strings need no function', function()
   local numbers, words = draws(3000, 500), {}
   for i, number in ipairs(numbers) do words[i] = ('%04d'):format(number) end
   local wanted = torch.Tensor(numbers):sort():totable()
   table.sort(numbers)
   table.sort(words)
   check.equal(numbers, wanted)
   check.equal(torch.Tensor(require('pl.tablex').imap(tonumber, words)), wanted)
end)

check.case('a function may sort, and metamethods are not called', function()
   local rows = setmetatable({}, {__index = error, __newindex = error})
   for i = 1, 40 do rawset(rows, i, {100 - i, 200, 150}) end
   table.sort(rows, function(a, b)
      table.sort(a, function(x, y) return x > y end)
      table.sort(b, function(x, y) return x > y end)
      return a[3] < b[3]
   end)
   check.equal({rows[1], rows[40]}, {{200, 150, 60}, {200, 150, 99}})
end)

check.case('errors are as in Lua', function()
   local function sort(...) table.sort(...) end
   check.equal({pcall(sort, {1, 'a', 2})}, {false, 'attempt to compare string with number'})
   check.raises('attempt to compare two table values', sort, {{}, {}})
   check.raises("bad argument #1 to 'sort' (table expected, got nil)", sort, nil)
   check.raises("bad argument #2 to 'sort' (function expected, got boolean)", sort, {}, false)
   local message = check.raises('invalid order function for sorting', sort, draws(50, 1),
                                function(a, b) return a <= b end)
   check.truthy(message:find('sorting_test.lua:%d+: invalid'))
end)

check.done()
