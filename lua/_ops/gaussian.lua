-- Box and Muller's transform into floats, as one pass of arithmetic in double. That may differ from
-- the C library's in a double's last bits, which rounding to a float nearly always hides.
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local map = require '_ops.map'
local tensor = require '_tensor'
local view = tensor.view

-- Pi in two parts, the first short enough to be multiplied exactly.
local PI_HIGH = math.floor(math.pi * 2 ^ 40) / 2 ^ 40
local PI_LOW = math.pi - PI_HIGH + math.sin(math.pi)

-- A pair's first uniform number is its angle, in turns, and the second gives its radius. The cosine
-- comes first, and is the sine of the angle plus `lead` half turns. From -pi / 2 to pi / 2,
-- Taylor's series up to the 21st power is exact in double.
local transform = map('before, own, after, lead; mean, deviation', ([[
   local turns, level = where(lead, own, before), where(lead, after, own)
   local halves = floor(2 * turns + lead + 0.5)
   local rest = %.17g * turns - (halves - lead) * %.17g - (halves - lead) * %.17g
   local series, coefficient = 0, 1
   for factor = 2, 21 do coefficient = coefficient / factor end
   for power = 21, 3, -2 do
      series = (series + coefficient) * (rest * rest)
      coefficient = -coefficient * power * (power - 1)
   end
   local sine = (rest + rest * series) * (1 - 2 * halves + 4 * floor(halves * 0.5))
   return sqrt(-2 * log(1 - level)) * sine * deviation + mean]])
   :format(2 * math.pi, PI_HIGH, PI_LOW))

local leads = lazy(function(count)
   local list = tensor.new(kinds.Double, layouts.of(count))
   local data = tensor.pointer(list)
   for i = 0, count - 1, 2 do data[i] = 0.5 end
   return list
end)

---@param t Tensor a vector of floats, in pairs
---@param uniforms Tensor as many, side by side, with room for one before and one after
---@param mean number
---@param deviation number
return function(t, uniforms, mean, deviation)
   local layout = uniforms._layout
   transform(t, view(uniforms, layout, -1), uniforms, view(uniforms, layout, 1),
             view(leads[uniforms._storage._size], layout), mean, deviation)
end
