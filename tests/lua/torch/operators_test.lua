-- Large intermediate values are used again, and nothing that a program can still see is.
local check = require 'check'
local tensor = require '_tensor'

local function filled(value) return torch.Tensor(200, 100):fill(value) end
local function values(...)
   local list = {...}
   for i, t in ipairs(list) do list[i] = t:min() == t:max() and t:min() end
   return list
end

check.case('an expression makes one tensor, compiled or not', function()
   local x, blank, made = filled(3), tensor.blank, 0
   tensor.blank = function(...)
      made = made + 1
      return blank(...)
   end
   local total = 0
   for _ = 1, 300 do total = total + (1 - -(x + x * 2 - x) / 2)[1][1] end
   tensor.blank = blank
   check.equal({total, made}, {1200, 300})
   check.equal(values(x), {3})
end)

check.case('variables, fields and results of calls keep their values', function()
   local x, held = filled(1), {}
   local function double(t) held.last = t * 2 return held.last end
   for i = 1, 200 do
      local y = x * 2 local z = y + 1
      z = y + z
      local w = x * 2
      check.equal(values(w + select(1, w), w), {4, 2})
      held.a = x * 3 held.b = held.a + 1
      local sum = double(x) + x
      local chosen = (i % 2 == 0 and held.a or x * 3) + x
      check.equal(values(x, y, z, held.a, held.b, held.last, sum, chosen), {1, 2, 5, 3, 4, 2, 3, 4})
   end
end)

check.case("other classes' operators may keep and return tensors", function()
   local kept = {}
   local identity = setmetatable({}, {__mul = function(_, t) kept[#kept + 1] = t return t end})
   local x, one = filled(1), filled(1)
   for _ = 1, 2 do x = identity * x + one end
   for _ = 1, 2 do x = identity * (x + one) + one end
   check.equal(values(x, unpack(kept)), {7, 1, 2, 4, 6})
end)

check.case("so may a program's own operator for tensors", function()
   local class, x, kept = torch.getmetatable('torch.DoubleTensor'), filled(1), nil
   local add = class.__add
   class.__add = function(a, b)
      kept = b
      return add(a, b)
   end
   local sum = x + x * 2
   class.__add = add
   check.equal(values(sum, kept), {3, 2})
end)

check.case('the result has the sizes of the left operand', function()
   local x, flat = filled(1), torch.ones(20000)
   check.equal((x + flat * 2):size():totable(), {200, 100})
   check.equal(values(x * x:t() + 1, (x * 2) * x:t()), {101, 200})
end)

check.case('an expression may stand beside bit operators, where LuaJIT has them', function()
   local source = 'local x, n = ... return x * 2 + x, n %s 4'
   local sum, bits = (load(source:format('|')) or load(source:format('+')))(filled(3), 1)
   check.equal({values(sum), bits}, {{9}, 5})
end)

check.done()
