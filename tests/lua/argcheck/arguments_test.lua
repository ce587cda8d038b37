local check = require 'check'
local argcheck, dok = require 'argcheck', require 'dok'

local function positive(number) return number > 0 end

check.case('ordered and named calls, with each kind of default', function()
   local f = argcheck{
      {name = 'size', type = 'number', check = positive},
      {name = 'flag', type = 'boolean', default = false},
      {name = 'width', type = 'number', defaulta = 'size'},
      {name = 'list', type = 'table', defaultf = function() return {0} end},
      {name = 'note', type = 'string', opt = true},
   }
   check.equal({f(2)}, {2, false, 2, {0}})
   check.equal({f(2, 'x')}, {2, false, 2, {0}, 'x'})
   check.equal({f(2, nil, 3)}, {2, false, 3, {0}})
   check.equal({f{width = 5, size = 1}}, {1, false, 5, {0}})
   check.raises('invalid arguments!', f, -1)
   check.raises('**sise=number**', f, {size = 1, sise = 1})
end)

check.case('many optional rules stay cheap, and fill from the left', function()
   local rules = {pack = true}
   for i = 1, 40 do rules[i] = {name = 'n' .. i, type = 'number', opt = true} end
   check.equal(argcheck(rules)(5, 6), {n1 = 5, n2 = 6})
   check.raises('invalid arguments!', argcheck(rules), 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 'x')
end)

check.case('methods and Torch classes', function()
   local f = argcheck{{name = 'self', type = 'torch.*Tensor'}, {name = 'i', type = 'number'},
                      call = function(self, i) return self[i] end}
   check.equal({f(torch.Tensor{4, 5}, 2), f(torch.IntTensor{4}, {i = 1})}, {5, 4})
   check.raises('**torch.LongStorage**', f, torch.LongStorage(1), 1)
end)

check.case('overloads', function()
   local function form(kind, result, previous, force)
      return argcheck{{name = 'x', type = kind}, overload = previous, force = force,
                      call = function() return result end}
   end
   local both = form('string', 'text', form('number', 'count'))
   check.equal({both(1), both{x = 'a'}, form('number', 'new', both, true)(1)},
      {'count', 'text', 'new'})
   check.raises('ambiguous', form, 'number', 'new', both)
   check.raises('non-argcheck function', form, 'number', 'new', print)
end)

check.case('quiet, nonamed and noordered', function()
   local rule = {name = 'x', type = 'number'}
   local ordered = argcheck{rule, quiet = true, nonamed = true}
   local named = argcheck{rule, quiet = true, noordered = true}
   check.equal({{ordered(1)}, ordered{x = 1}, named(1), {named{x = 1}}},
      {{true, 1}, false, false, {true, 1}})
end)

check.case('a checker can be saved', function()
   local original = argcheck{{name = 'x', type = 'number', default = 3}}
   local f = torch.deserialize(torch.serialize(original))
   check.equal({f(), f{x = 4}}, {3, 4})
end)

check.case('documentation is recorded', function()
   local doc = require 'argcheck.doc'
   doc.record()
   argcheck{doc = 'f(@ARGP)\n@ARGT', {name = 'x', type = 'number', help = 'an x'},
            {name = 'yy', type = 'string', default = 'a'}}
   check.equal(doc.stop(), 'f(x[, yy])\n```\n({\n   x  = number   -- an x\n'
      .. '  [yy = string]  --  [default=a]\n})\n```')
end)

check.case('dok.unpack', function()
   local function f(...)
      return select(2, dok.unpack({...}, 'f', 'Does it.',
         {arg = 'a', type = 'number', help = 'first', req = true},
         {arg = 'b', type = 'string', help = 'second'},
         {arg = 'c', type = 'number', help = 'third', defaulta = 'a'},
         {arg = 'd', type = 'boolean', help = 'fourth', default = true}))
   end
   check.equal({f(1)}, {1, nil, 1, true})
   check.equal({f{a = 2, d = false}}, {2, nil, 2, false})
   check.equal({f{7}}, {{7}, nil, {7}, true})
   check.truthy(check.raises('f: missing argument: a', f):find('-- third  [default == a]', 1, true))
   check.raises('<f> broken', dok.error, 'broken', 'f')
end)

check.done()
