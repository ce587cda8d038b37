local check = require 'check'
local printing = require 'torch.printing'

local function counting(...)
   local tensor = torch.IntTensor(...)
   for index = 1, tensor:nElement() do tensor:storage()[index] = index end
   return tensor
end

local function body(tensor, limit)
   return (printing.tensor(tensor, limit):gsub('%[torch.*', ''))
end

check.case('the notation follows the range of the values, as in Torch7', function()
   for text, values in pairs{
      ['   1\n-200\n'] = {1, -200},
      [' 1.0000e+00\n 1.0000e+09\n'] = {1, 1e9},
      [' 12.5000\n -0.2500\n'] = {12.5, -0.25},
      ['0.001 *\n 1.5000\n 0.0200\n'] = {0.0015, 0.00002},
      ['100000 *\n 1.2346\n'] = {123456.5},
      [' 1.0000e-120\n  1.5000e+00\n'] = {1e-120, 1.5},
      ['nan\n1.000000\n-inf\n'] = {0 / 0, 1, -math.huge},
      ['        inf\n 1.0000e+00\n'] = {math.huge, 1},
      [' 0.5000\n 0.1563\n'] = {0.5, 0.15625},
      [' 1.0001e+10\n'] = {10000500000},
   } do
      check.equal(body(torch.DoubleTensor(values)), text)
   end
end)

check.case('every type is named, with or without elements', function()
   for name in ('Byte Char Short Int Long Half Float Double'):gmatch('%a+') do
      local tensor = torch[name .. 'Tensor']{1, 20}
      local text = '  1\n 20\n[torch.' .. name .. '%s of size 2]\n'
      check.equal(printing.tensor(tensor), text:format('Tensor'))
      check.equal(printing.storage(tensor:storage()), text:format('Storage'))
   end
   check.equal(printing.tensor(torch.IntTensor()), '[torch.IntTensor with no dimension]\n')
   check.equal(printing.storage(torch.IntStorage()), '[torch.IntStorage of size 0]\n')
end)

check.case('wide matrices are split, and higher ranks are sliced first index first', function()
   check.equal(body(torch.DoubleTensor(1, 11):fill(0.002)), 'Columns 1 to 10\n0.001 *\n'
      .. ('  2.0000'):rep(10) .. '\n\nColumns 11 to 11\n0.001 *\n  2.0000\n')
   check.equal(body(counting(2, 3):t()), ' 1  4\n 2  5\n 3  6\n')
   check.equal(body(counting(2, 2, 1, 2)), '(1,1,.,.) = \n  1  2\n\n(2,1,.,.) = \n  5  6\n\n'
      .. '(1,2,.,.) = \n  3  4\n\n(2,2,.,.) = \n  7  8\n')
end)

check.case('above the limit only the edges of each dimension are shown', function()
   check.equal(printing.tensor(counting(9), 9), printing.tensor(counting(9)))
   check.equal(printing.storage(counting(9):storage(), 8),
      ' 1\n 2\n 3\n ...\n 7\n 8\n 9\n[torch.IntStorage of size 9]\n')
   check.equal(body(counting(7, 8), 10), [[
  1   2   3 ...   6   7   8
  9  10  11 ...  14  15  16
 17  18  19 ...  22  23  24
 ...
 33  34  35 ...  38  39  40
 41  42  43 ...  46  47  48
 49  50  51 ...  54  55  56
]])
   local slices = body(counting(9, 1, 1), 5):gsub('%((%d),%.,%.%) = \n  %1\n\n?', '%1')
   check.equal(slices, '123...\n\n789')
   local huge = torch.ByteTensor{7}:view(1, 1):expand(1e6, 1e6)
   check.equal(printing.tensor(huge, 1000):match('[^\n]*\n[^\n]*\n$'),
      ' 7  7  7 ...  7  7  7\n[torch.ByteTensor of size 1000000x1000000]\n')
end)

check.done()
