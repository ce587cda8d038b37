local check = require 'check'

local shop = {}
local serialize, deserialize = torch.serialize, torch.deserialize

local function copied(value, mode)
   return deserialize(serialize(value, mode), mode)
end

local function chain(length, link)
   local head = 'end'
   for _ = 1, length do head = link(head) end
   return head
end

torch.class('shop.Plain', shop)
local Till = torch.class('shop.Till', shop)
Till.__version = 3

function Till:write(file)
   file:writeInt(7)
   file:writeObject(self.next)
end

function Till:read(file, version)
   self.version, self.count = version, file:readInt()
   self.next = file:readObject()
end

check.case('the bytes are those that Torch7 writes', function()
   check.equal(serialize({torch.ShortTensor{5}, true}, 'ascii'), '3\n1\n2\n1\n1\n4\n2\n3\nV 1\n17\n'
      .. 'torch.ShortTensor\n1\n1\n1\n1\n4\n3\n3\nV 1\n18\ntorch.ShortStorage\n1\n5\n1\n2\n5\n1\n')
   check.equal(serialize{'a'},
               '\3\0\0\0\1\0\0\0\1\0\0\0\1\0\0\0\0\0\0\0\0\0\240\63\2\0\0\0\1\0\0\0a')
end)

check.case('views, cycles and odd keys keep their identity', function()
   for _, mode in ipairs{'binary', 'ascii'} do
      local matrix, key = torch.range(1, 6):view(2, 3), {}
      local value = {matrix, matrix:t(), matrix[2]:view(1, 3):expand(4, 3), torch.IntTensor(),
                     [key] = key, [true] = '', [false] = '\n\0 ', [-0.5] = -math.huge}
      value.self = value
      local loaded = copied(value, mode)
      loaded[1][2][1] = 40
      check.equal({loaded[2][1][2], loaded[3][4][1], loaded[4]:dim()}, {40, 40, 0})
      check.equal({loaded[true], loaded[false], loaded[-0.5]}, {'', '\n\0 ', -math.huge})
      check.truthy(loaded.self == loaded)
   end
end)

check.case('the bytes do not depend on the order of insertion or on addresses', function()
   local function build(first, last, step)
      local value = {}
      for i = first, last, step do
         value['k' .. i], value[i * 3], value[{{id = i}}] = i, i, true
         value[torch.Tensor{i}], value[{}] = 0, i
      end
      return serialize(value)
   end
   check.truthy(build(1, 40, 1) == build(40, 1, -1))
end)

check.case('a class reads itself, with the saved version', function()
   local till = shop.Till()
   till.next = till
   local loaded = copied(till)
   check.equal({loaded.version, loaded.count, loaded.next == loaded}, {3, 7, true})
end)

check.case('a file without versions has version 0', function()
   check.equal(deserialize('4\n1\n9\nshop.Till\n5\n0\n', 'ascii').version, 0)
end)

check.case('functions share their upvalues', function()
   local count, unset = 0, nil
   local function bump() count = count + 1 return unset end
   local function factorial(n) return n < 2 and 1 or n * factorial(n - 1) end
   local loaded = copied{bump, function() return count end, factorial}
   loaded[1]()
   check.equal({loaded[2](), count, loaded[3](5)}, {1, 0, 120})
end)

check.case('the two older kinds of function load', function()
   local a, b = nil, 2
   local dump = string.dump(function() return a, b end)
   for _, heading in ipairs{'6\n', '7\n1\n'} do
      local bytes = heading .. #dump .. '\n' .. dump .. '\n3\n2\n1\n1\n2\n1\n8\n'
      check.equal({deserialize(bytes, 'ascii')()}, {nil, 8})
   end
end)

check.case('a function of one of our packages is saved by name', function()
   check.equal(copied{base = paths.basename}.base('/a/b'), 'b')
end)

check.case('a hook replaces values and keeps them shared', function()
   local file, tensor = torch.MemoryFile(), torch.Tensor{1}
   file:writeObject({tensor, {tensor}}, nil, function(value)
      return torch.isTensor(value) and value:float() or value
   end)
   local loaded = file:seek(1):readObject()
   check.equal({loaded[1]:type(), rawequal(loaded[1], loaded[2][1])}, {'torch.FloatTensor', true})
end)

check.case('without references, shared values are copied and cycles refused', function()
   local file, shared = torch.MemoryFile():referenced(false), {}
   file:writeObject{shared, shared}
   local loaded = file:seek(1):readObject()
   check.truthy(loaded[1] ~= loaded[2] and not file:isReferenced())
   shared.again = shared
   check.raises('cycle without references, at <?>.again', file.writeObject, file, shared)
end)

check.case('an unwritable value is named by its path', function()
   local inner = {list = {coroutine.create(print)}}
   local function outer() return inner end
   check.raises('Unwritable object <thread> at <?>.f.inner.list.1', serialize, {f = outer})
   check.raises('Unwritable object <function> at <?>.1', serialize, {torch.add})
   check.raises('Unwritable object <userdata>', serialize, torch.MemoryFile())
   local file = torch.MemoryFile()
   check.raises('at first.1.1', file.writeObject, file, {{io.stdout}}, 'first')
   check.raises('at second.1', file.writeObject, file, {io.stdout}, 'second')
   local tensor = torch.ones(4)
   tensor:storage():resize(2)
   check.raises('was shrunk', serialize, tensor)
end)

check.case('nesting goes far beyond one Lua stack, up to a limit', function()
   local node = copied(chain(20000, function(rest)
      local till = shop.Till()
      till.next = {rest}
      return till
   end))
   for _ = 1, 20000 do node = node.next[1] end
   check.equal(node, 'end')
   local message = check.raises('nested more than 200000 deep', serialize,
                                chain(200001, function(rest) return {rest} end))
   check.truthy(#message < 300)
   check.raises('nest more than 200000 deep at byte', deserialize,
                ('3\n1\n1\n'):rep(200001):gsub('()3\n1', '3\n%1'), 'ascii')
end)

check.case('every truncation is refused with an offset', function()
   local value = {torch.LongTensor{{1, 2}}, 'text', shop.Plain(), shop.Till(), chain, 0.125}
   for _, mode in ipairs{'binary', 'ascii'} do
      local bytes = serialize(value, mode)
      for length = 1, #bytes - 1 do check.raises(' byte ', deserialize, bytes:sub(1, length)) end
   end
end)

check.case('what cannot be true is refused', function()
   local function refused(phrase, text) check.raises(phrase, deserialize, text, 'ascii') end
   local function tensor(heading, storage)
      return '4\n1\n3\nV 1\n15\ntorch.IntTensor\n' .. heading
         .. (storage or '4\n2\n3\nV 1\n16\ntorch.IntStorage\n2\n5 6\n')
   end
   check.equal(deserialize(tensor '1\n2\n1\n1\n', 'ascii'), {5, 6})
   refused('does not fit its storage of 2', tensor '1\n3\n1\n1\n')
   refused('does not fit its storage of 2', tensor '1\n2\n1\n2\n')
   refused('does not fit its storage of 2', tensor '1\n2\n1\n0\n')
   refused('does not fit its storage of 0', tensor('1\n2\n1\n1\n', '0\n'))
   refused('size 2 and stride -1', tensor '1\n2\n-1\n2\n')
   refused('size 1e+18', tensor '1\n1000000000000000000\n0\n1\n')
   refused('has 65 dimensions', tensor '65\n')
   refused('is a string', tensor('1\n2\n1\n1\n', '2\n0\n'))
   refused('object 1 is referred to', tensor('1\n2\n1\n1\n', '4\n1\n'))
   refused('at byte 30: 99999999999 elements are announced',
           '4\n1\n3\nV 1\n16\ntorch.IntStorage\n99999999999\n1\n')
   refused('a count of -1', '2\n-1\n')
   refused('a table key is nil', '3\n1\n1\n0\n5\n1\n')
   refused('a boolean has the value 2', '5\n2\n')
   refused('unknown Torch class <a\\027b>', '4\n1\n3\nV 1\n3\na\27b\n')
end)

check.case('NaNs that LuaJIT would take for objects become plain', function()
   check.equal(deserialize('\1\0\0\0\1\0\0\0\0\128\253\255'), 0 / 0)
   for _, class in ipairs{torch.FloatTensor, torch.DoubleTensor} do
      for _, count in ipairs{3, 40000} do
         local width = class():elementSize()
         local bytes = serialize(class(count):zero())
         local loaded = deserialize(bytes:sub(1, -count * width - 1) .. ('\255'):rep(width)
            .. ('\0'):rep((count - 1) * width))
         local first = loaded:data()[0]
         check.equal({type(first), first, loaded[2]}, {'number', 0 / 0, 0})
      end
   end
end)

check.case('serialized bytes can be read from a view of a larger tensor', function()
   local bytes = torch.CharTensor(torch.serializeToStorage{1, 'two'})
   local column = torch.CharTensor(bytes:size(1), 2):zero():select(2, 2):copy(bytes)
   check.equal(torch.deserializeFromStorage(column), {1, 'two'})
   check.raises('expected a CharStorage', torch.deserializeFromStorage, bytes:float())
end)

check.done()
