local check = require 'check'

local function keysOf(source)
   local keys = {}
   for key in pairs(source) do keys[#keys + 1] = key end
   return keys
end

local function words(count)
   local set = {}
   for i = count, 1, -1 do set[('w%06d'):format(i)] = i end
   return set
end

check.case('the order depends only on the keys', function()
   local all = {1, 2, 3, 5, 6, 2 ^ 53, -1 / 0, -1, 0, 1.5, 1 / 0, '', '1', 'B', 'a', 'ab',
                false, true}
   local reused = {}
   for _ = 1, 500 do
      local fresh, wanted, stepped, visited = {}, {}, {}, {}
      for _, i in ipairs(torch.randperm(#all):totable()) do
         if math.random() < 0.6 then fresh[all[i]] = false end
         reused[all[i]] = fresh[all[i]]
      end
      for _, key in ipairs(all) do
         if fresh[key] ~= nil then wanted[#wanted + 1] = key end
      end
      local key = next(reused)
      while key ~= nil do stepped[#stepped + 1], key = key, next(reused, key) end
      table.foreach(fresh, function(each) visited[#visited + 1] = each end)
      check.equal({keysOf(fresh), keysOf(reused), stepped, visited},
                  {wanted, wanted, wanted, wanted})
      next(reused)
   end
end)

check.case('records that differ in a few fields each show their own', function()
   local names = {'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'}
   for _ = 1, 2000 do
      local record, wanted = {}, {}
      for _, name in ipairs(names) do
         if math.random() < 0.85 then record[name], wanted[#wanted + 1] = true, name end
      end
      check.equal(keysOf(record), wanted)
   end
end)

check.case('a large table keeps its order as keys come and go', function()
   local source = words(100)
   for _ = 1, 200 do
      for _ = 1, 5 do
         source[math.random(8)] = math.random() < 0.8 or nil
         source[('w%06d'):format(math.random(200))] = math.random() < 0.6 or nil
      end
      check.equal(keysOf(source), require('_host.tables').keys(source))
   end
end)

check.case('fields may be changed and cleared, also by a nested traversal', function()
   for _, size in ipairs{3, 100} do
      local source, visits = words(size), 0
      for i = 1, size do source[i], source[{}] = i, i end
      for key in pairs(source) do
         source[key], visits = nil, visits + 1
         if visits % 20 == 1 then collectgarbage() end
         for inner, value in pairs(source) do source[inner] = value + 1 end
         check.equal(#keysOf(source), 3 * size - visits)
      end
      check.equal(visits, 3 * size)
   end
end)

check.case('traversals interleave', function()
   local source = words(200)
   local slow, fast = next(source), next(source, (next(source)))
   for i = 1, 100 do
      check.equal({source[slow], source[fast]}, {i, 2 * i})
      slow, fast = next(source, slow), next(source, fast)
      fast = fast and next(source, fast)
   end
end)

check.case('a large table is tested and drained in order', function()
   local source, inOrder = words(50000), 0
   while next(source) do
      local key, value = next(source)
      source[key], inOrder = nil, inOrder + (value == inOrder + 1 and 1 or 0)
   end
   check.equal(inOrder, 50000)
   source = words(20000)
   for key in pairs(source) do
      source[key] = nil
      if next(source) then inOrder = inOrder + 1 end
   end
   check.equal(inOrder, 50000 + 19999)
end)

check.case('a table that grew while it was tested loses no key', function()
   local function head(source) return (next(source)) end
   local source = {}
   for i = 3000, 1, -1 do
      source[('w%06d'):format(i)] = i
      head(source)
   end
   local key, count, sum = head(source), 0, 0
   while key do count, sum, key = count + 1, sum + source[key], next(source, key) end
   check.equal({count, sum}, {3000, 3000 * 3001 / 2})
   for _ = 1, 500 do head(source) end
   source.a = 0
   check.equal(next(source), 'a')
   check.equal(keysOf(source)[1], 'a')
end)

check.case('an unfinished traversal keeps nothing alive', function()
   local alive = setmetatable({}, {__mode = 'k'})
   local function abandon()
      local source = words(100)
      source[{source}], alive[source] = source, true
      next(source, (next(source)))
   end
   abandon()
   collectgarbage()
   check.equal(next(alive), nil)
end)

check.case('next is as in Lua', function()
   check.truthy(pairs{} == next)
   check.equal(select('#', next{}), 1)
   check.equal(next(setmetatable({a = 1}, {__index = function() return 0 end})), 'a')
   check.raises("bad argument #1 to 'next' (table expected, got nil)", next)
   check.raises("invalid key to 'next'", next, {a = 1}, 'b')
end)

check.done()
