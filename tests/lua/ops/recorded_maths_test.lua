-- Random fills, linear algebra and convolution are recorded, and replayed on other input.
local check = require 'check'
local record = require('_ops.recorder').record
local replay = require '_ops.replay'

local function seeded(seed)
   torch.manualSeed(seed)
   return torch._gen._state
end

-- Positive definite, with elements that can serve as probabilities.
local function matrix(seed)
   seeded(seed)
   local a = torch.rand(4, 4)
   return (a * a:t() + torch.eye(4)) / 5
end

local function compiled(text) return assert(loadstring('local a = ... return {' .. text .. '}')) end

for _, text in ipairs{
   'a:clone():uniform(-1, 2)', 'a:clone():t():normal(1, 2)', 'torch.rand(300)', 'torch.randn(3)',
   'a:clone():logNormal()', 'a:clone():cauchy()', 'a:clone():exponential(2)',
   'a:clone():geometric(0.5)', 'a:long():random(9)', 'a:clone():bernoulli(0.3)',
   'a:clone():bernoulli(a)', 'torch.randperm(9)', 'torch.multinomial(a, 3)',
   'torch.multinomialAlias(torch.LongTensor(20), torch.multinomialAliasSetup(a[1]))',
   'torch.rand(2), torch.manualSeed(7) or 0, torch.rand(2)',
   'torch.gesv(a[1], a)', 'torch.gels(a, a:narrow(2, 1, 3))', 'torch.trtrs(a, a)',
   'torch.inverse(a)', "torch.symeig(a, 'V')", "torch.eig(a, 'V')", '(torch.eig(a))',
   'torch.svd(a)', 'torch.potrf(a)', 'torch.pstrf(a)', 'torch.potrs(a, a)', 'torch.potri(a)',
   'torch.qr(a)', 'torch.orgqr(torch.geqrf(a))', 'torch.ormqr(a, a[1], a)',
   "torch.conv2(a, a, 'F')", 'torch.xcorr2(a, a:sub(1, 2, 1, 2))',
} do
   check.case(text, function()
      local f, other = compiled(text), matrix(2)
      local replayed = replay(record(f, matrix(1)), other, seeded(3))
      seeded(3)
      check.near(replayed, f(other), 0)
   end)
end

local function failure(words, f, ...)
   local ok, message = pcall(f, ...)
   check.truthy(not ok and message:find(words, 1, true), words .. ' in ' .. tostring(message))
end

check.case('a single random number is refused', function()
   for call in ([[uniform() normal() logNormal() cauchy() exponential(1) geometric(0.5) bernoulli()
                  random() random(5)]]):gmatch('%S+') do
      failure('cannot record this', record, compiled('torch.' .. call), matrix(1))
   end
end)

check.case('a replay checks its own data', function()
   local function fails(text, input, words)
      failure(words, replay, record(compiled(text), matrix(1)), input, seeded(3))
   end
   fails('torch.inverse(a)', torch.zeros(4, 4), 'U is singular')
   fails('torch.svd(a)', torch.zeros(4, 4):div(0), 'A contains NaN or infinity')
   fails('torch.multinomial(a, 1)', -torch.ones(4, 4), 'a weight is -1')
   fails('a:clone():bernoulli(a)', torch.ones(4, 4) * 2, 'the probability must be')
end)

check.done()
