-- The documented mkltorch interface. The expected output follows from the contract in
-- docs/mkltorch.md; it is not a recording, because the original needs a withdrawn library.
require 'mkltorch'
local function refused(f, ...) return not pcall(f, ...) end

local a = torch.FloatTensor{{1, 2, 3}, {4, 5, 6}}
local b = a:mkl()
local c = b:th()
print(b:type(), torch.type(b), type(b), c:type(), c:equal(a))
print(b:dim(), b:nElement(), b:size(1), b:size(2), torch.type(b:size()))
print(a:mklFloat():type(), b:float():type(), b:mkl() == b)

a[1][1] = 10 -- mkl() wraps the tensor's memory; th() returned a copy
print(b:th()[1][1], c[1][1], b:directTH()[1][1])

local d = a:double():mklDouble()
print(d:type(), d:double():type(), d:th():sum(), torch.LongTensor{7}:mkl():type())

local into = torch.FloatTensor()
print(b:MKL2TH(into) == into, into:size(2), into[2][3])
local fresh = torch.MKLFloatTensor.new()
print(fresh:nElement(), fresh:TH2MKL(a:t()) == fresh, fresh:size(1), fresh:th()[3][2])

-- A conversion never changes the element type.
print(refused(function() return a:mklDouble() end), refused(function() return b:double() end))
print(refused(b.MKL2TH, b, torch.DoubleTensor()), refused(b.TH2MKL, b, a:double()))
print(refused(function() return torch.ByteTensor(2):mkl() end), b:th():equal(a))

-- Arithmetic that could misread a layout is refused, and the message names the way out.
local ok, message = pcall(function() return b:mul(2) end)
print(ok, tostring(message):find('th()', 1, true) ~= nil, refused(function() return b + b end))
print(c:clone():mkl():add(c:mkl()):th()[2][3], c:clone():mkl():zero():th():sum())

local survivor = torch.FloatTensor{8, 9}:mkl()
collectgarbage()
collectgarbage()
print(survivor:th()[2], torch.deserialize(torch.serialize(survivor)):th()[1])

print(string.format('%.6f %.6f', torch.FloatTensor{0.5}:erf()[1],
                    torch.erf(torch.Tensor{{0, 1}, {2, 3}}:t())[2][1]))
