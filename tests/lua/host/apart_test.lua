local apart = require '_host.apart'
local check = require 'check'

check.case('arguments and results pass through, also when compiled and nested', function()
   local inner = apart(function(a, b, c) return a % 3 > 0 and a + b + (c or 0) end)
   local outer = apart(function(a, b) return (inner(a, b) or 0) + (inner(b, a, 1) or 0) end)
   for i = 1, 2000 do
      check.equal(outer(i, 2), (i % 3 > 0 and i + 2 or 0) + i + 3)
      check.equal(inner(3 * i, 0), false)
   end
end)

check.case('an error passes through, and spoils no call that is under way', function()
   local failing = apart(function(problem) error(problem, 0) end)
   check.raises('no plan', failing, 'no plan')
   check.equal(apart(function(a) return not pcall(failing, 'again') and a end)(7), 7)
end)

check.case('arguments are not kept alive', function()
   local weak = setmetatable({{}}, {__mode = 'v'})
   apart(function(a) return a end)(weak[1])
   collectgarbage()
   check.equal(next(weak) == nil, true)
end)

check.done()
