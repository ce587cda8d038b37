local check = require 'check'
local List, Set, class = require 'pl.List', require 'pl.Set', require 'pl.class'
local tablex = require 'pl.tablex'

check.case('keys and values come in one fixed order', function()
   local source = {7, z = 1, m = 2, a = 3}
   check.equal({tablex.keys(source), tablex.values(source)}, {{1, 'a', 'm', 'z'}, {7, 3, 2, 1}})
   check.equal(List(tablex.sortv(source)), {'z', 'm', 'a', 1})
end)

check.case('functions may be operators or string lambdas', function()
   check.equal(tablex.map('_ * 2', {1, a = 2}), {2, a = 4})
   check.equal(tablex.imap2('|a, b| a .. b', {'a', 'b'}, {1}), {'a1'})
   check.equal(tablex.reduce('+', {1, 2, 3}, 10), 16)
   check.equal(tablex.zip({1, 2}, {3, 4, 5}), {{1, 3}, {2, 4}})
   check.raises('must be callable', tablex.map, 3, {})
   check.raises('argument 1 is not iterable', tablex.size, 3)
end)

check.case('__len is honoured', function()
   local view = tablex.readonly{4, 5, 6}
   check.equal({tablex.find(view, 6), tablex.sub(view, -2), List(view)}, {3, {5, 6}, {4, 5, 6}})
   check.raises('read-only', function() view[1] = 0 end)
end)

check.case('deep copies and comparisons survive cycles', function()
   local ring = {list = List{1}}
   ring.next = ring
   local copy = tablex.deepcopy(ring)
   check.truthy(copy.next == copy and copy ~= ring and tablex.deepcompare(copy, ring))
   copy.list:append(2)
   check.equal(tablex.deepcompare(copy, ring), false)
end)

check.case('ranges of a list', function()
   check.equal(tablex.insertvalues({1, 4}, 2, {2, 3}), {1, 2, 3, 4})
   check.equal(tablex.removevalues({1, 2, 3, 4}, 2, -2), {1, 4})
   local list = {1, 2, 3, 4}
   check.equal(tablex.move(list, list, 3, 2, 2), {1, 2, 2, 3})
   check.equal(tablex.range(5, 1, -2), {5, 3, 1})
   check.raises('not a valid step', tablex.range, 1, 2, 0)
end)

check.case('maps and sets', function()
   check.equal(tablex.merge({a = 1, b = 2}, {b = 3}), {b = 2})
   check.equal(tablex.difference({a = 1, b = 2}, {b = 3, c = 4}, true), {a = 1, c = 4})
   check.equal(tablex.count_map{'a', 'b', 'a'}:items(), {{'a', 2}, {'b', 1}})
   check.equal(tablex.index_map{'a', 'b'}, {a = 1, b = 2})
   check.equal(tostring(Set{3, 1} + 2 - Set{3}), '[1,2]')
   check.equal(tablex.search({a = {b = 5}}, 5), 'a.b')
end)

check.case('List', function()
   local list = List{3, 1, 2}
   check.equal(tostring(list:sorted('>') .. {0}), '{3,2,1,0}')
   check.equal(list:clone():slice_assign(1, 2, {9}):put(0):reverse(), {2, 9, 0})
   check.equal({list:pop(), list:contains(2), list:minmax()}, {2, false, 1, 3})
   check.equal(List('ab'):mapm('upper'):join('-'), 'A-B')
   check.equal(#List.range(0, 0.3, 0.1), 4)
   check.equal(List.range(4):partition('_ % 2'), {[0] = {2, 4}, {1, 3}})
   check.truthy(List{1} == List{1} and List{1} ~= List{2})
end)

check.case('classes', function()
   local Base = class()
   function Base:_init(name) self.name = name end
   local Middle = class(Base)
   local Leaf = class(Middle)
   function Leaf:_init(name) self:super(name .. '!') end
   check.equal({Leaf('a'), Middle('b'), class(Middle)('c')},
      {{name = 'a!'}, {name = 'b'}, {name = 'c'}})
   check.equal({Leaf('a'):is_a(Base), Leaf:class_of(Base('a'))}, {true, false})
   local Doubled = class(class.properties)
   function Doubled:set_size(size) self._size = 2 * size end
   local object = Doubled()
   object.size = 2
   check.equal(object.size, 4)
end)

check.case('import_into loads modules on first use', function()
   local env = require('pl.import_into')()
   check.equal(rawget(env, 'tablex'), nil)
   check.truthy(env.tablex == tablex and env.nothing == nil)
   require 'pl'
   check.truthy(_G.List == List and path.join)
end)

check.done()
