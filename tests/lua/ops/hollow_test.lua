-- Products that leave out columns of zeros still give what the whole product would.
local check = require 'check'
require 'nn'

local BATCH, WORDS, WIDTH = 64, 6000, 128

local function oneHot()
   local words = torch.LongTensor(BATCH):random(2, 9):mul(500)
   return torch.zeros(BATCH, WORDS):scatter(2, words:view(BATCH, 1), 1), words
end

local function countNaNs(t) return t:ne(t):sum() end

check.case('a linear layer over one-hot rows is a lookup table', function()
   for _, name in ipairs{'torch.FloatTensor', 'torch.DoubleTensor'} do
      local linear = nn.Linear(WORDS, WIDTH, false):type(name)
      local lookup = nn.LookupTable(WORDS, WIDTH):type(name)
      lookup.weight:copy(linear.weight:t())
      local x, words = oneHot()
      local gradient = torch.randn(BATCH, WIDTH):type(name)
      check.truthy(linear:forward(x:type(name)):equal(lookup:forward(words)), 'equal outputs')
      linear:backward(x:type(name), gradient, 0.5)
      lookup:backward(words, gradient, 0.5)
      check.near((linear.gradWeight:t() - lookup.gradWeight):abs():max(), 0, 1e-5)
   end
end)

check.case('zero times infinity is still NaN', function()
   local x, weight, gradient = oneHot(), torch.randn(WIDTH, WORDS), torch.randn(BATCH, WIDTH)
   weight[3][777], gradient[5][6] = math.huge, 0 / 0
   check.equal(countNaNs(x * weight:t()), BATCH)
   check.equal(countNaNs(torch.zeros(WIDTH, WORDS):addmm(gradient:t(), x)), WORDS)
end)

check.case('a NaN among the zeros counts, and so do columns that add up to nothing', function()
   local x, weight = torch.zeros(BATCH, WORDS), torch.ones(WIDTH, WORDS)
   check.equal((x * weight:t()):abs():max(), 0)
   x[1][40], x[2][40], x[3][50] = 2, -2, 0 / 0
   local product = x * weight:t()
   check.equal({product[1][1], product[2][1], countNaNs(product)}, {2, -2, WIDTH})
end)

check.done()
