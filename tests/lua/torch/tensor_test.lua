-- Storages, views, casts and classes, beyond what the conformance cases record.
local check = require 'check'
local ffi = require 'ffi'

check.case('new memory is zero and aligned', function()
   for _, count in ipairs{3, 5000} do
      torch.Tensor(count):fill(7)
      collectgarbage()
      local t = torch.Tensor(count)
      check.equal({t:min(), t:max(), tonumber(torch.data(t, true)) % 64}, {0, 0, 0})
      check.equal(t:fill(1):resize(count + 1):resize(2 * count):sum(), count)
   end
end)

check.case('data() reads and writes the tensor, and stays put', function()
   local t = torch.FloatTensor{{1, 2}, {3, 4}}
   local row = t[2]:data()
   row[1] = 9
   check.equal(t, {{1, 2}, {3, 9}})
   check.truthy(t:data() + 2 == row)
   check.equal({t:t():cdata().stride[1] == 2, t:cdata().storage.data[3]}, {true, 9})
   check.equal(ffi.string(torch.CharTensor{104, 105, 0}:data()), 'hi')
   check.equal(torch.FloatStorage(2, tonumber(torch.data(t, true))), {1, 2})
end)

check.case('a tensor whose storage was shrunk is an error everywhere', function()
   for _, count in ipairs{10, 100000} do
      local t, other = torch.ones(count), torch.ones(count)
      t:storage():resize(2)
      for _, use in ipairs{
         function() return t[count] end, function() t[count] = 1 end, function() return t:sum() end,
         function() return t:clone() end, function() return other:add(t) end, t.zero,
         function() return tostring(t) end, function() t:apply(math.abs) end, t.totable, t.data,
         function() return other:dot(t) end, t.sort, t.uniform, torch.serialize,
      } do
         check.raises('shrunk', use, t)
      end
      check.equal(other:sum(), count)
   end
   local t = torch.ones(10)
   check.raises('shrunk', t.apply, t, function() t:storage():resize(0) return 1 end)
end)

check.case('absurd sizes are errors', function()
   check.raises('size overflow', torch.Tensor, 2 ^ 32, 2 ^ 32)
   check.raises('size overflow', torch.Tensor, math.huge)
   check.raises('not enough memory', torch.Tensor, 2 ^ 45)
   check.raises('not enough memory', torch.DoubleStorage, 2 ^ 62)
   check.raises('got nan', torch.zeros, 0 / 0)
   check.raises('cannot be negative', torch.DoubleStorage, -1)
   local padding = require('nn').SpatialZeroPadding(2 ^ 53)
   check.raises('has at most', padding.forward, padding, torch.ones(1, 2, 2))
   local t, loop = torch.ones(2), {}
   check.raises('not enough memory', t.resize, t, 2 ^ 45)
   check.equal(t, {1, 1})
   loop[1] = loop
   check.raises('at most 64 dimensions', torch.Tensor, loop)
end)

check.case('integer division by zero is an error that changes nothing', function()
   local t, divisors = torch.IntTensor{4, 6}, torch.IntTensor{2, 0}
   for _, name in ipairs{'div', 'fmod', 'remainder'} do
      check.raises('division by zero', t[name], t, 0.5)
      check.raises('division by zero', t['c' .. name], t, divisors)
   end
   check.raises('division by zero', t.addcdiv, t, t, divisors)
   check.raises('division by zero', function() return t % 0 end)
   check.equal(t, {4, 6})
   check.equal(torch.IntTensor{-2 ^ 31}:div(-1), {-2 ^ 31})
end)

check.case('a NaN with any payload reads as NaN', function()
   for _, t in ipairs{torch.FloatTensor(9), torch.DoubleTensor(9)} do
      for _, byte in ipairs{0xff, 0xfb} do
         ffi.fill(t:data(), 9 * t:elementSize(), 0xff)
         ffi.cast('uint8_t *', t:data())[t:elementSize() - 2] = byte
         check.equal({t[1], t:storage()[1], t:totable()[1]}, {0 / 0, 0 / 0, 0 / 0})
      end
   end
end)

check.case('a mapped file of NaNs with payloads gives NaN', function()
   local name = os.tmpname()
   local file = assert(io.open(name, 'wb'))
   for i = 1, 5000 do file:write(('\255'):rep(6), string.char(248 + i % 8, 255)) end
   file:close()
   for _, kind in ipairs{'Float', 'Double'} do
      local t = torch[kind .. 'Tensor'](torch[kind .. 'Storage'](name)):clone()
      local results = {
         t:max(1)[1], t:sort()[1], t:cumsum()[9], t:std(), t:norm(), t:dot(t), t[t:ne(0)][1],
         t:index(1, torch.LongTensor{2, 3})[1], t:sub(1, 8):exp()[1], t:half()[1], t:topk(3)[1],
         t:clone():apply(math.abs)[1],
      }
      check.equal(results, torch.Tensor(12):fill(0 / 0))
   end
   os.remove(name)
end)

check.case('erf has a kernel for every layout, and none for integers', function()
   local x = torch.Tensor{0, 0.5, -2}:repeatTensor(5000, 1)
   local wanted = {0, 0.52049987781304652, -0.99532226501895271}
   check.near(torch.erf(x)[5000], wanted, 1e-15)
   check.near(torch.erf(x:t()):select(2, 5000), wanted, 1e-15)
   check.near(x[1]:float():erf(), wanted, 1e-7)
   check.raises('torch.IntTensor does not implement the torch.erf() function', torch.erf, x:int())
end)

check.case('half precision rounds to even, for one element as for many', function()
   local values = {1 + 2 ^ -11, 1 + 3 * 2 ^ -11, 65519, 65520, 2 ^ -25, 1.5 * 2 ^ -24, -0.1, 0 / 0}
   local wanted = {1, 1 + 2 ^ -9, 65504, math.huge, 0, 2 ^ -23, -0.0999755859375, 0 / 0}
   check.equal(torch.HalfTensor(values), wanted)
   check.equal(torch.Tensor(values):half():double(), wanted)
   check.equal(torch.Tensor(values):repeatTensor(2000, 1):half():float()[2000], wanted)
end)

check.case('every cast is right in a compiled loop', function()
   local names = {'byte', 'char', 'short', 'int', 'long', 'float', 'double', 'half'}
   local values = torch.range(1, 1000):fmod(120)
   for _, from in ipairs(names) do
      for _, to in ipairs(names) do
         local source = values[from](values)
         check.equal(source[to](source), values, from .. ' to ' .. to)
      end
   end
end)

check.case('an argument error gives the line, what came and what is accepted', function()
   local message =
      check.raises('add: invalid arguments: DoubleTensor[2x3], FloatTensor[1]', function()
      torch.ones(2, 3):add(torch.FloatTensor(1))
   end)
   check.truthy(message:find('tensor_test.lua:%d+:'))
   check.truthy(message:find('[scale: number = 1], y: DoubleTensor', 1, true))
end)

check.case('a method that a script replaces stays replaced in compiled code', function()
   local class, t, calls = torch.getmetatable('torch.ShortTensor'), torch.ShortTensor(1), 0
   local original = class.mul
   for i = 1, 400 do
      if i == 201 then class.mul = function(...) calls = calls + 1 return original(...) end end
      t:mul(2)
   end
   class.mul = original
   check.equal(calls, 200)
end)

check.case('hooks added to a parent reach the children it already has', function()
   local zoo = {}
   local Parent = torch.class('zoo.Parent', zoo)
   torch.class('zoo.Child', 'zoo.Parent', zoo)
   local a, b = zoo.Child(), zoo.Child()
   function Parent:name() return 'parent' end
   function Parent:__index__(key) return key == 7 and 'seven', key == 7 end
   function Parent:__newindex__(key) return key == 'ignored' end
   function Parent.__eq__() return true end
   a.ignored, a.kept = 1, 2
   check.equal({a[7], a:name(), rawget(a, 'ignored') == nil, a.kept, a == b},
               {'seven', 'parent', true, 2, true})
end)

check.case('nils after the last size of a view do not count', function()
   local x = torch.rand(1, 6)
   check.equal(x:view(2, -1, nil, nil), x:view(2, 3))
   check.equal(x:expand(2, 6, nil), x:repeatTensor(2, 1, nil))
   check.equal(x:permute(2, 1, nil), x:t())
   check.raises('a size must be a number, got nil', x.view, x, 6, nil, 1)
end)

check.case('a class has a default __eq that can be wrapped', function()
   local zoo = {}
   local Twin = torch.class('zoo.Twin', zoo)
   local a, b, default = zoo.Twin(), zoo.Twin(), Twin.__eq
   function Twin.__eq(x, y) return x.same or default(x, y) end
   local before = a == b
   a.same = true
   check.equal({before, a == b, default(a, a)}, {false, true, true})
end)

check.case('results survive a collector that never rests', function()
   local pause = collectgarbage('setpause', 1)
   local total = 0
   for i = 1, 300 do
      local x = torch.Tensor(40, 40):fill(i)
      total = total + ((x + 1):t():contiguous():int() * 2):double():sum() / 1600 - 2 * i
   end
   collectgarbage('setpause', pause)
   check.equal(total, 600)
end)

check.case('isatty takes an open Lua file', function()
   local file = io.tmpfile()
   check.equal(torch.isatty(file), false)
   file:close()
   check.raises('a closed one', torch.isatty, file)
   check.raises('expected an open Lua file', torch.isatty, 1)
end)

check.case('a class knows its element size without an instance', function()
   check.equal({torch.ShortStorage.elementSize(), torch.FloatTensor.elementSize()}, {2, 4})
   check.equal({torch.LongStorage(1):elementSize(), torch.ByteTensor():elementSize()}, {8, 1})
end)

check.case('a LongStorage is the elements of a LongTensor, and the sizes of any other', function()
   local storage = torch.LongStorage{5, 4}
   check.equal(torch.LongTensor(storage):totable(), {5, 4})
   check.equal(torch.IntTensor(storage):size():totable(), {5, 4})
end)

check.case("a script may wrap a class's __index and call it", function()
   local scope = {}
   local function doubling(class)
      local index = class.__index
      function class:__index(key) return type(key) == 'number' and 2 * key or index(self, key) end
   end
   local Root = torch.class('DoublingRoot', scope)
   torch.class('PlainRoot', scope).colour = 'red'
   local Child = torch.class('DoublingChild', 'PlainRoot', scope)
   torch.class('DoublingHeir', 'DoublingRoot', scope)
   Root.colour = 'blue'
   doubling(Root)
   doubling(Child)
   for name, colour in pairs{DoublingRoot = 'blue', DoublingChild = 'red', DoublingHeir = 'blue'} do
      local object = scope[name]()
      check.equal({object[4], object.colour, object.absent == nil}, {8, colour, true})
   end
   check.raises('not its constructor', Root, 1, 2)
end)

check.case('__len__ is given its operand twice', function()
   local scope = {}
   torch.class('Counted', scope).__len__ = function(self, other) return self == other and 7 end
   check.equal(#scope.Counted(), 7)
end)

check.done()
