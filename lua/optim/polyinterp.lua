-- The minimum of the polynomial that has given values and slopes at some points.
local torch = require 'torch'
local fail = require('_host.errors').fail
local abs, huge, max, min, sqrt, ipairs = math.abs, math.huge, math.max, math.min, math.sqrt, ipairs

local NEGLIGIBLE = 1e-12

-- Polynomials are lists of coefficients, the constant first.
local function valueAt(polynomial, x)
   local value = 0
   for i = #polynomial, 1, -1 do value = value * x + polynomial[i] end
   return value
end

local function derivative(polynomial)
   local result = {}
   for i = 2, #polynomial do result[i - 1] = (i - 1) * polynomial[i] end
   return result
end

-- Hermite interpolation by divided differences, with each point taken twice.
local function interpolate(points)
   local nodes, differences, count = {}, {}, 2 * #points
   for i = 1, count do
      local point = points[(i + i % 2) / 2]
      nodes[i], differences[i] = point[1], point[2]
   end
   for order = 1, count - 1 do
      for i = count, order + 1, -1 do
         differences[i] = order == 1 and i % 2 == 0 and points[i / 2][3]
            or (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - order])
      end
   end
   local polynomial = {}
   for i = count, 1, -1 do
      for k = #polynomial + 1, 1, -1 do
         polynomial[k] = (polynomial[k - 1] or differences[i]) - nodes[i] * (polynomial[k] or 0)
      end
   end
   for i, coefficient in ipairs(polynomial) do
      if abs(coefficient) <= NEGLIGIBLE then polynomial[i] = 0 end
   end
   return polynomial
end

local function bisect(polynomial, low, high)
   local rises, middle = valueAt(polynomial, high) > 0, (low + high) / 2
   while low < middle and middle < high do
      if (valueAt(polynomial, middle) > 0) == rises then high = middle else low = middle end
      middle = (low + high) / 2
   end
   return middle
end

-- Where the sign changes. Between two such points of the derivative there is at most one.
local function crossings(polynomial, low, high)
   local found = {}
   if #polynomial < 2 then return found end
   local ends = crossings(derivative(polynomial), low, high)
   ends[#ends + 1] = high
   for _, stop in ipairs(ends) do
      if (valueAt(polynomial, low) > 0) ~= (valueAt(polynomial, stop) > 0) then
         found[#found + 1] = bisect(polynomial, low, stop)
      end
      low = stop
   end
   return found
end

-- Nocedal and Wright, Numerical Optimization, equation 3.59.
local function cubicMinimum(a, b)
   if b[1] < a[1] then a, b = b, a end
   local d1 = a[3] + b[3] - 3 * (a[2] - b[2]) / (a[1] - b[1])
   local d2 = sqrt(d1 * d1 - a[3] * b[3])
   local x = b[1] - (b[1] - a[1]) * ((b[3] + d2 - d1) / (b[3] - a[3] + 2 * d2))
   return x == x and min(max(x, a[1]), b[1]) or (a[1] + b[1]) / 2
end

---@param points Tensor a row for each point: its position, value and slope
---@param low? number the leftmost point by default
---@param high? number the rightmost
---@return number position
---@return number? value except for two points without bounds
local function polyinterp(points, low, high)
   if not (torch.isTensor(points) and points:dim() == 2 and points:size(2) >= 3) then
      fail('optim.polyinterp: expected a matrix whose rows are a position, a value and a slope')
   end
   local rows = points:totable()
   if #rows == 2 and not (low or high) then return cubicMinimum(rows[1], rows[2]) end
   low, high = low or points:select(2, 1):min(), high or points:select(2, 1):max()

   local polynomial, best, least = interpolate(rows), (low + high) / 2, huge
   local function consider(x)
      local value = valueAt(polynomial, x)
      if low <= x and x <= high and value < least then best, least = x, value end
   end
   consider(low)
   consider(high)
   for _, row in ipairs(rows) do consider(row[1]) end
   for _, x in ipairs(crossings(derivative(polynomial), low, high)) do consider(x) end
   return best, least
end

return polyinterp
