-- The generated exp, tanh, log, log1p and round, against the C library's.
local check = require 'check'
local ffi = require 'ffi'
local hasKernels = require('_backend.simd').available()
   and require('_backend.simd.target').hasMultiplyAdd
if not hasKernels then return check.skip('no generated kernels') end
local huge, abs, NAN = math.huge, math.abs, 0 / 0

local FORMATS = {
   Float = {digits = 24, least = -149, most = 128, overflow = 88.72283935546875},
   Double = {digits = 53, least = -1074, most = 1024, overflow = 709.7827128933841},
}
ffi.cdef 'double log1p(double);'
local function sigmoid(x) return 1 / (1 + math.exp(-x)) end

local function ulps(format, got, wanted)
   if got == wanted or got ~= got and wanted ~= wanted then return 0 end
   local _, exponent = math.frexp(wanted)
   if wanted == 0 then exponent = format.least end
   local error = abs(got - wanted) / 2 ^ math.max(exponent - format.digits, format.least)
   return error == error and error or huge
end

local function worst(name, method, reference, x)
   x = x:type('torch.' .. name .. 'Tensor')
   local most, y = 0, torch[method](x)
   for i = 1, x:nElement() do most = math.max(most, ulps(FORMATS[name], y[i], reference(x[i]))) end
   return most
end

local COUNT = 20001
local function between(low, high) return torch.Tensor(COUNT):uniform(low, high) end
local function magnitudes(low, high)
   return between(low, high):apply(function(exponent) return 2 ^ exponent end)
end

torch.manualSeed(1)

for name, format in pairs(FORMATS) do
   -- In double the reference is itself rounded, and tanh's is off by up to two units.
   local slack, tiny = name == 'Double' and 0.5 or 0, magnitudes(format.least, 0)
   local edge = format.overflow - 0.001
   for _, case in ipairs{
      {'exp', math.exp, 1 + slack, between(-1.2 * edge, edge), between(-2, 2), tiny, -tiny},
      {'tanh', math.tanh, 2.5 + 3 * slack, between(-25, 25), between(-1, 1), tiny, -tiny},
      {'sigmoid', sigmoid, 2.5 + 3 * slack, between(-0.98 * edge, 50), between(-4, 4), tiny},
      {'log', math.log, 1 + slack, magnitudes(format.least, format.most - 0.001),
       between(0.5, 3), between(0.999, 1.001)},
      {'log1p', ffi.C.log1p, 2 + slack, magnitudes(-30, format.most - 0.001), between(-1, 3),
       tiny, -tiny},
   } do
      check.case(('%s of a %s is within %g ulps'):format(case[1], name, case[3]), function()
         for i = 4, #case do
            check.near(worst(name, case[1], case[2], case[i]), 0, case[3])
         end
      end)
   end

   check.case('special values of a ' .. name .. ', at every place in a row', function()
      local zero, least, over = -1 / huge, 2 ^ format.least, format.overflow
      local odd = 2 ^ (format.digits - 1) + 1
      for method, values in pairs{
         exp = {NAN, NAN, huge, huge, -huge, 0, 0, 1, zero, 1, least, 1, over, huge, 1e30, huge,
                -1e30, 0, format.least * math.log(2), least, (format.least - 1.1) * math.log(2), 0},
         tanh = {NAN, NAN, huge, 1, -huge, -1, 0, 0, zero, zero, least, least, -least, -least,
                 1e30, 1, -21, -1},
         sigmoid = {NAN, NAN, huge, 1, -huge, 0, 0, 0.5, zero, 0.5, 1e30, 1, -1e30, 0},
         log = {NAN, NAN, huge, huge, -huge, NAN, 0, -huge, zero, -huge, -least, NAN, 1, 0},
         log1p = {NAN, NAN, huge, huge, -huge, NAN, 0, 0, zero, zero, -1, -huge, -2, NAN},
         round = {NAN, NAN, -huge, -huge, zero, zero, -0.3, zero, 0.5, 1, -2.5, -3,
                  0.5 - 2 ^ (-1 - format.digits), 0, odd, odd, odd / 2, (odd + 1) / 2},
      } do
         for i = 1, #values, 2 do
            local y, wanted = torch[name .. 'Tensor'](87):fill(values[i]), values[i + 1]
            y[method](y)
            local label = ('%s(%g)'):format(method, values[i])
            check.equal(y, y:clone():fill(wanted), label)
            check.equal(1 / y[1], 1 / wanted, label)
         end
      end
   end)

   check.case('the result for a ' .. name .. ' does not depend on its place or stride', function()
      local x = torch[name .. 'Tensor'](200):uniform(0.01, 5)
      for _, method in ipairs{'exp', 'tanh', 'sigmoid', 'log'} do
         local whole = torch[method](x)
         for length = 16, 90 do
            check.equal(torch[method](x:narrow(1, length, length)), whole:narrow(1, length, length))
         end
         check.equal(torch[method](x:view(100, 2):select(2, 2)), whole:view(100, 2):select(2, 2))
      end
   end)
end

check.done()
