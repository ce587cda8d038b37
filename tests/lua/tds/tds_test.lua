local check = require 'check'
local tds = require 'tds'

local function entries(container)
   local list = {}
   for key, value in pairs(container) do list[#list + 1] = key .. '=' .. tostring(value) end
   return table.concat(list, ' ')
end

check.case('a hash counts its entries and keeps their order', function()
   local hash = tds.Hash{b = 2, a = false}
   hash.write = 'w'
   hash[1], hash.b = 1, nil
   check.equal({#hash, hash.a, hash.__index, entries(hash)}, {3, false, nil, 'a=false write=w 1=1'})
   for i = 2, 100 do hash[i], hash[i - 1] = i, nil end
   for key in pairs(hash) do hash[key] = key == 100 and 0 or nil end
   check.equal({#hash, entries(hash)}, {1, '100=0'})
   check.raises('unsupported key/value type <table>', function() hash.x = {} end)
   check.raises('hash index is nil', function() return hash[nil] end)
end)

check.case('a vector holds nil', function()
   local vec = tds.Vec(3, nil, 1)
   vec:insert(2, 'x')
   vec:insert(nil)
   vec:remove(1)
   check.equal({#vec, entries(vec)}, {4, '1=x 2=nil 3=1 4=nil'})
   vec:resize(1)
   vec[3] = 'y'
   check.equal({vec:concat(','), vec:concatstorage('', 3):string()}, {'x,nil,y', 'y'})
   vec:sort(function(a, b) return (a or '') > (b or '') end)
   check.equal(vec:concat(' '), 'y x nil')
   check.raises('positive number', function() return vec[0] end)
   check.raises('cannot insert at 9', vec.insert, vec, 9, 1)
end)

check.case('nested tables become containers, and print', function()
   check.equal(tostring(tds.Hash{a = {1, 'two'}, long = true}),
               'tds.Hash[2]{\na    : tds.Vec[2]{\n           1 : 1\n           2 : two\n       }\n'
               .. 'long : true\n}')
end)

check.case('a counter returns its value before the increment', function()
   local counter = tds.AtomicCounter()
   counter:set(4)
   check.equal({counter:inc(), torch.deserialize(torch.serialize(counter)):get()}, {4, 5})
end)

check.case('the saved form is a count and then the objects', function()
   local bytes = '4\n1\n3\nV 0\n8\ntds.Hash\n1\n2\n1\nk\n4\n2\n3\nV 0\n7\ntds.Vec\n2\n0\n1\n5\n'
   check.equal(torch.serialize(tds.Hash{k = {nil, 5}}, 'ascii'), bytes)
   local loaded = torch.deserialize(bytes)
   check.equal({torch.type(loaded), #loaded.k, loaded.k[2]}, {'tds.Hash', 2, 5})
   check.equal(torch.deserialize('4\n1\n8\ntds_hash\n1\n1\n1\n1\n2\n')[1], 2)
end)

check.case('tds.elem lets containers hold another class', function()
   local elem, class = require 'tds.elem', {__typename = 'Words'}
   torch.metatype('Words', class)
   local words = setmetatable({'a', 'b'}, class)
   check.raises('unsupported key/value type <Words>', function() tds.Vec()[1] = words end)
   elem.addctype(elem.type(words))
   check.equal({tds.Vec(1, words)[2][2], tds.Hash{k = words}.k[1]}, {'b', 'a'})
   check.raises('expected the name of a class', elem.addctype, 3)
   check.raises('tds.elem.get is not supported', elem.get)
end)

check.case('a hash holds nothing at NaN', function()
   local hash = tds.Hash{1}
   check.equal(hash[0 / 0] == nil, true)
   check.raises('the hash index is', function() hash[0 / 0] = 1 end)
end)

check.case('containers pass for FFI objects', function()
   local ffi = require 'ffi'
   for _, container in ipairs{tds.Hash(), tds.Vec(), tds.AtomicCounter()} do
      check.equal({type(container), type(tonumber(ffi.typeof(container)))}, {'cdata', 'number'})
   end
   check.equal(tostring(ffi.typeof('$ *', ffi.typeof('int'))), 'ctype<int *>')
end)

check.done()
