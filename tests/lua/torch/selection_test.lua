local check = require 'check'
local strided = require 'strided'
local lanes, elements, random = strided.lanes, strided.elements, strided.random
local T, L, B = torch.Tensor, torch.LongTensor, torch.ByteTensor

-- What `x` holds once each lane has been combined with that of `source` through that of `index`.
local function written(x, dim, index, source, combine)
   local wanted, places, values = lanes(x, dim), lanes(index, dim), lanes(source, dim)
   for row, lane in ipairs(wanted) do
      for i, place in ipairs(places[row] or places[1]) do
         lane[place] = combine(lane[place], values[row][i])
      end
   end
   return wanted
end

local function read(x, dim, index)
   local wanted, places = {}, lanes(index, dim)
   for row, lane in ipairs(lanes(x, dim)) do
      wanted[row] = {}
      for i, place in ipairs(places[row] or places[1]) do wanted[row][i] = lane[place] end
   end
   return wanted
end

local function replace(_, new) return new end
local function add(old, new) return old + new end
local function seven() return 7 end

check.case('operations on slices agree with loops', function()
   strided.each(20, 20, 0, 9, function(x, dim, type, sizes)
      local index = random('Long', {math.random(6)}, 1, sizes[dim])
      local source = random(type, strided.resized(sizes, dim, index:size(1)), 0, 9)
      local shape = strided.resized({unpack({1, 1, 1}, 1, #sizes)}, dim, -1)
      local shared = index:contiguous():view(unpack(shape))
      local wanted = written(x, dim, shared, source, add)
      check.equal(lanes(x:indexAdd(dim, index, source), dim), wanted)
      wanted = written(x, dim, shared, source, replace)
      check.equal(lanes(x:indexCopy(dim, index, source), dim), wanted)
      check.equal(lanes(source:index(x, dim, index), dim), read(x, dim, shared))
      wanted = written(x, dim, shared, source, seven)
      check.equal(lanes(x:indexFill(dim, index, 7), dim), wanted)
   end)
end)

check.case('gather and scatter agree with loops', function()
   strided.each(10, 20, 0, 9, function(x, dim, type, sizes)
      local shape = strided.resized(sizes, dim, math.random(6))
      local index, source = random('Long', shape, 1, sizes[dim]), random(type, shape, 0, 9)
      check.equal(lanes(x:gather(dim, index), dim), read(x, dim, index))
      local wanted = written(x, dim, index, source, replace)
      check.equal(lanes(x:scatter(dim, index, source), dim), wanted)
      wanted = written(x, dim, index, source, seven)
      check.equal(lanes(x:scatter(dim, index, 7), dim), wanted)
   end)
end)

check.case('masks agree with loops', function()
   strided.each(10, 20, 0, 9, function(x, _, type, sizes)
      local mask, source = random('Byte', sizes, 0, 1), random(type, sizes, 10, 99)
      local selected, copied, filled, values = {}, elements(x), elements(x), elements(source)
      for i, bit in ipairs(elements(mask)) do
         if bit == 1 then
            table.insert(selected, copied[i])
            copied[i], filled[i] = values[#selected], 7
         end
      end
      check.equal(elements(x:maskedSelect(mask)), selected)
      check.equal(elements(x:maskedCopy(mask, source)), copied)
      check.equal(elements(x:maskedFill(mask, 7)), filled)
   end)
end)

check.case('nonzero lists subscripts in order', function()
   check.equal(T{{{0, 2}, {0 / 0, 0}}, {{0, 0}, {0, -1}}}:nonzero(),
               {{1, 1, 2}, {1, 2, 1}, {2, 2, 2}})
   check.equal(T{{1, 0}, {1, 0}}:t():nonzero(), {{1, 1}, {1, 2}})
   check.equal(T{0, 0}:nonzero():dim(), 0)
end)

check.case('slices need only as many elements', function()
   check.equal(torch.zeros(2, 4):indexCopy(1, L{2}, T{{{1, 2}, {3, 4}}}),
               {{0, 0, 0, 0}, {1, 2, 3, 4}})
end)

check.case('a refused call writes nothing', function()
   local x = T{1, 2, 3}
   local function refused(phrase, name, ...)
      check.raises(phrase, x[name], x, ...)
      check.equal(x, {1, 2, 3})
   end
   refused('index out of range: got 4', 'indexFill', 1, L{1, 4}, 9)
   refused('index out of range: got 0', 'indexAdd', 1, L{1, 0}, T{9, 9})
   refused('index out of range', 'index', T{9}, 1, L{1, 2})
   refused('index out of range', 'gather', T{9}, 1, L{1, 2})
   refused('index out of range', 'scatter', 1, L{1, -1}, 9)
   refused('must be a vector', 'indexCopy', 1, L{{1}}, T{9})
   refused('expected a source of size 2', 'indexCopy', 1, L{1, 2}, T{9})
   refused('smaller than the index', 'scatter', 1, L{1, 2}, T{9})
   refused('must match 3 except', 'scatter', 1, L{{1}}, 9)
   refused('only 0 and 1, got 2', 'maskedFill', B{1, 2, 0}, 9)
   refused('the mask is 2', 'maskedFill', B{1, 1}, 9)
   refused('the source has only 1', 'maskedCopy', B{1, 1, 0}, T{9})
end)

check.case('what is written may also be read', function()
   local x = L{3, 1, 2}
   check.equal(x:index(x, 1, x), {2, 3, 1})
   check.equal(x:scatter(1, x, x), {1, 2, 3})
   check.equal(x:indexAdd(1, x, L{100, 100, 100}), {101, 102, 103})
   check.equal(x:maskedCopy(B{0, 1, 1}, x), {101, 101, 102})
   check.equal(x:maskedSelect(x, B{0, 1, 1}), {101, 102})
end)

check.case('masks with long stretches of zeros, at any offset', function()
   for _, ones in ipairs{{1}, {100}, {8, 9}, {3, 40, 41, 77}, {96, 97}} do
      local mask, places = B(103):zero():narrow(1, 4, 100), L(ones)
      mask:indexFill(1, places, 1)
      local x = torch.range(1, 100)
      check.equal(x:maskedSelect(mask), ones)
      check.equal(mask:nonzero():view(-1), ones)
      check.equal(x:clone():maskedFill(mask, -1), x:clone():indexFill(1, places, -1))
      check.equal(x:clone():maskedCopy(mask, -x), x:clone():indexCopy(1, places, -x:sub(1, #ones)))
      mask[ones[1]] = 128
      check.raises('only 0 and 1, got 128', x.maskedFill, x, mask, 0)
   end
end)

check.case('an expanded mask fills what its copy would', function()
   for _, name in ipairs{'Byte', 'Short', 'Int', 'Long', 'Float', 'Double'} do
      for _, sizes in ipairs{{3, 1, 1}, {1, 1, 40}, {3, 1, 40}, {1, 5, 1}, {1, 1, 1}, {3, 5, 40}} do
         for _, share in ipairs{0, 0.5, 1} do
            local mask = B(unpack(sizes)):bernoulli(share):expand(3, 5, 40)
            local x = torch[name .. 'Tensor'](3, 5, 40):random(100)
            local chosen = mask:typeAs(x)
            local wanted = x - torch.cmul(x, chosen) + chosen * 101
            check.equal(x:clone():maskedFill(mask, 101), wanted)
            check.equal(x:clone():view(20, 30):maskedFill(mask, 101), wanted:view(20, 30))
            local turned = x:transpose(1, 3):clone():transpose(1, 3)
            check.equal(turned:maskedFill(mask, 101), wanted)
            check.equal(x:sub(1, 2, 1, 2, 1, 2):maskedFill(mask:sub(1, 2, 1, 2, 1, 2), 101),
                        wanted:sub(1, 2, 1, 2, 1, 2))
         end
      end
   end
   local x = torch.ones(2, 100)
   check.raises('only 0 and 1, got 2', x.maskedFill, x, B{{1}, {2}}:expandAs(x), 0)
   check.equal(x:sum(), 200)
end)

check.case('a mask leaves every bit of the longs that it does not choose', function()
   local x, mask = L(2, 100):fill(2 ^ 60):add(1), B{{0}, {1}}:expand(2, 100)
   check.equal(x:maskedFill(mask, 2 ^ 60):add(-2 ^ 60):sum(2), {{100}, {0}})
end)

check.case('an expanded index is checked, and chooses what its copy would', function()
   local x, source = torch.rand(4, 6, 20), torch.rand(4, 3, 20)
   local index = L(4, 3, 1):random(6):expand(4, 3, 20)
   check.equal(x:gather(2, index), x:gather(2, index:clone()))
   check.equal(x:clone():scatter(2, index, source), x:clone():scatter(2, index:clone(), source))
   check.equal(x:clone():scatter(2, index, 7), x:clone():scatter(2, index:clone(), 7))
   index[{4, 3, 1}] = 7
   check.raises('index out of range: got 7', x.gather, x, 2, index)
end)

check.case('a bad index is found wherever it is', function()
   for place = 1, 9 do
      for _, bad in ipairs{0, 4, -2 ^ 63} do
         local index = L(9):fill(3)
         index[place] = bad
         check.raises('index out of range', T(3).index, T(3), 1, index)
      end
   end
end)

check.case('a dense mask fills a strided tensor, and a few long columns move whole', function()
   local x = torch.rand(200, 3):float()
   x[1][1] = 0 / 0
   local inner, mask, wanted = x:narrow(2, 1, 2), torch.rand(400):gt(0.5), x:clone()
   for i = 0, 399 do
      if mask[i + 1] == 1 then wanted[math.floor(i / 2) + 1][i % 2 + 1] = 0.1 end
   end
   inner:maskedFill(mask, 0.1)
   check.equal(x, wanted)
   local columns = torch.LongTensor{3, 2, 3}
   check.equal(x:index(2, columns), x:t():contiguous():index(1, columns):t())
   local byRows = x:t():contiguous():indexAdd(1, columns, x:t())
   check.equal(x:clone():indexAdd(2, columns, x), byRows:t())
end)

check.case('index copies many rows of any length, from a table with gaps', function()
   for _, name in ipairs{'Byte', 'Short', 'Float', 'Long'} do
      for _, width in ipairs{2, 3, 4, 5, 7, 15, 16, 17, 31, 33, 64, 65, 130, 4099} do
         local rows = torch[name .. 'Tensor'](9, width + 3):random(100):narrow(2, 2, width)
         local index = torch.LongTensor(70):random(9)
         local room = rows.new(71, width):fill(101)
         room:narrow(1, 1, 70):index(rows, 1, index)
         check.equal(room:narrow(1, 1, 70), rows:gather(1, index:view(70, 1):expand(70, width)))
         check.equal(room[71]:min(), 101)
      end
   end
end)

check.case('filling keeps the gaps of a view that Torch7 takes for a transposed matrix', function()
   local filled, indexed = torch.zeros(2, 1, 2, 3), torch.zeros(2, 1, 2, 3)
   filled:transpose(1, 2):select(3, 1):fill(1)
   indexed:transpose(1, 2):indexFill(3, torch.LongTensor{1}, 1)
   for _, x in ipairs{filled, indexed} do
      check.equal(x:view(-1):totable(), {1, 1, 1, 0, 0, 0, 1, 1, 1, 0, 0, 0})
   end
end)

check.done()
