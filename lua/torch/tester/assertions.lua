-- The assertions of torch.Tester. Each returns whether it held. After its operands each takes an
-- optional message; those that compare numbers also take a tolerance, before or after the message.
local torch = require 'torch'
local fail = require('_host.errors').fail

local pcall, require, select, tostring, type = pcall, require, select, tostring, type
local abs, find, format = math.abs, string.find, string.format

local assertions = {}

-- Returns the message as the first line of a report, and the tolerance if one is accepted.
local function extras(acceptsTolerance, ...)
   local message, tolerance
   for index = 1, select('#', ...) do
      local value = select(index, ...)
      if type(value) == 'string' and not message then
         message = value
      elseif type(value) == 'number' and acceptsTolerance and not tolerance then
         if value < 0 then fail('tolerance cannot be negative, got %s', value) end
         tolerance = value
      elseif value then
         fail('Unexpected arguments to an assertion: it accepts one message%s, got an extra %s',
            acceptsTolerance and ' and one tolerance' or '', type(value))
      end
   end
   return message and message ~= '' and message .. '\n' or '', tolerance
end

local function conclude(tester, holds, heading, template, ...)
   return tester:_assert_sub(holds, holds and heading or heading .. format(template, ...))
end

function assertions:assert(condition, ...)
   local heading = extras(false, ...)
   if type(condition) ~= 'boolean' then
      self:_warning(' :assert should only be used for boolean conditions. To check for non-nil '
         .. 'variables, do this explicitly: Tester:assert(var ~= nil).')
   end
   return conclude(self, condition, heading, 'BOOL violation condition=%s', condition)
end

local function relation(complaint, holds)
   return function(self, a, b, ...)
      return conclude(self, holds(a, b, self), extras(false, ...), complaint, a, b)
   end
end

assertions.assertlt = relation('LT failed: %s >= %s', function(a, b) return a < b end)
assertions.assertgt = relation('GT failed: %s <= %s', function(a, b) return a > b end)
assertions.assertle = relation('LE failed: %s > %s', function(a, b) return a <= b end)
assertions.assertge = relation('GE failed: %s < %s', function(a, b) return a >= b end)
assertions.asserteq = relation('EQ failed: %s ~= %s', function(a, b) return a == b end)
assertions.assertne = relation('NE failed: %s == %s', function(a, b, tester)
   if type(a) == 'userdata' or type(a) == 'table' and type(b) == 'table' then
      tester:_warning(' :assertne should only be used to compare basic lua objects (numbers, '
         .. 'booleans, etc). Consider using either :assertGeneralNe or :assert(a ~= b).')
   end
   return a ~= b
end)

function assertions:assertalmosteq(a, b, ...)
   local heading, tolerance = extras(true, ...)
   tolerance = tolerance or 1e-16
   return conclude(self, abs(a - b) <= tolerance, heading,
      'ALMOST_EQ failed: %s ~= %s with tolerance=%s', a, b, tolerance)
end

local function compareValues(_, a, b, tolerance)
   return require('torch.tester.compare').values(a, b, tolerance)
end

local function compareTables(tester, a, b, tolerance)
   if type(a) ~= 'table' then fail('First argument should be a Table, got %s', type(a)) end
   if type(b) ~= 'table' then fail('Second argument should be a Table, got %s', type(b)) end
   return compareValues(tester, a, b, tolerance)
end

local function compareTensors(tester, a, b, tolerance, wanted)
   if not torch.isTensor(a) then fail('First argument should be a Tensor, got %s', type(a)) end
   if not torch.isTensor(b) then fail('Second argument should be a Tensor, got %s', type(b)) end
   local equal, finding = require('torch.tester.compare').tensors(a, b, tolerance,
      tester._assertTensorEqIgnoresDims)
   if equal and wanted and not a:isSameSizeAs(b) then
      tester:_warning('Tensors have the same content but different dimensions. For backwards '
         .. 'compatibility, they are considered equal, but this may change in the future. '
         .. 'Consider using :eq to check for equality instead.')
   end
   return equal, finding
end

-- Returns the assertion that two values are equal, and the assertion that they are not.
local function equalityPair(compare)
   local function expecting(wanted)
      return function(self, a, b, ...)
         local heading, tolerance = extras(true, ...)
         local equal, finding = compare(self, a, b, tolerance or 0, wanted)
         return conclude(self, equal == wanted, heading, '%s', finding)
      end
   end
   return expecting(true), expecting(false)
end

assertions.assertGeneralEq, assertions.assertGeneralNe = equalityPair(compareValues)
assertions.assertTableEq, assertions.assertTableNe = equalityPair(compareTables)
assertions.assertTensorEq, assertions.assertTensorNe = equalityPair(compareTensors)
assertions.eq, assertions.ne = assertions.assertGeneralEq, assertions.assertGeneralNe

-- With no `accepts`, the call must not raise.
local function checkCall(tester, body, accepts, ...)
   local heading = extras(false, ...)
   local holds, raised = pcall(body)
   if accepts then holds = not holds and accepts(raised) end
   return conclude(tester, holds, heading, 'ERROR violation: err=%s', raised)
end

function assertions:assertNoError(body, ...)
   return checkCall(self, body, nil, ...)
end

function assertions:assertError(body, ...)
   return checkCall(self, body, function() return true end, ...)
end

function assertions:assertErrorMsg(body, expected, ...)
   return checkCall(self, body, function(raised) return raised == expected end, ...)
end

function assertions:assertErrorPattern(body, pattern, ...)
   return checkCall(self, body, function(raised) return find(tostring(raised), pattern) end, ...)
end

function assertions:assertErrorObj(body, accepts, ...)
   if not accepts then fail('Tester:assertErrorObj: expected a function that judges the error') end
   return checkCall(self, body, accepts, ...)
end

return assertions
