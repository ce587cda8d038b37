local check = require 'check'
local bit32 = require 'bit32'

check.case('results are unsigned', function()
   check.equal({bit32.band(), bit32.bnot(1), bit32.bor(-2, 1), bit32.bxor(2 ^ 32 + 5, 1, 2)},
      {0xFFFFFFFF, 0xFFFFFFFE, 0xFFFFFFFF, 6})
   check.equal({bit32.btest(1, 3), bit32.btest(1, 2)}, {true, false})
   check.raises("bad argument #2 to 'band'", bit32.band, 1, {})
end)

check.case('shifts may be negative or long', function()
   check.equal({bit32.lshift(1, 31), bit32.lshift(1, 32), bit32.lshift(8, -2)}, {2 ^ 31, 0, 2})
   check.equal(bit32.rshift(-1, 28), 15)
   check.equal({bit32.arshift(2 ^ 31, 4), bit32.arshift(-1, 99), bit32.arshift(1, -1)},
      {0xF8000000, 0xFFFFFFFF, 2})
   check.equal({bit32.lrotate(0x80000001, 1), bit32.rrotate(3, 33)}, {3, 0x80000001})
end)

check.case('fields', function()
   check.equal({bit32.extract(0xF0000000, 28, 4), bit32.extract(-1, 0, 32)}, {15, 0xFFFFFFFF})
   check.equal(bit32.replace(0xFFFFFFFF, 0x15, 4, 4), 0xFFFFFF5F)
   check.raises('non-existent bits', bit32.extract, 0, 30, 3)
end)

check.done()
