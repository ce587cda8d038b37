-- exp, tanh, log and log1p as nodes of named vector operations. Every width gives the same bits.
-- The polynomials are Chebyshev fits, from the highest power down.
local target = require '_backend.simd.target'
local lshift, huge = bit.lshift, math.huge

local LOG2_E, LN2 = 1.4426950408889634, 0.6931471805599453

-- `expm1` fits (e^r - 1 - r) / r^2 for |r| <= ln(2) / 2, and `atanh` fits (2 atanh(s) / s - 2) / z
-- for z = s^2 and |s| <= 3 - 2 sqrt(2). `ln2Rest` is what the type rounds off ln(2).
-- exp is 0 at `lowest` and infinite at `highest`, and tanh is 1 at `flat`.
local FORMATS = {
   Float = {
      fraction = 23, bias = 127, ln2Rest = -1.904654299957768e-9,
      lowest = -104, highest = 89, flat = 10,
      expm1 = {0.000198910799, 0.00139337312, 0.00833331048, 0.041666463, 0.166666672, 0.5},
      atanh = {0.295809865, 0.399887592, 0.666666865},
   },
   Double = {
      fraction = 52, bias = 1023, ln2Rest = 2.3190468138462996e-17,
      lowest = -746, highest = 710, flat = 20,
      expm1 = {
         2.09147553258932e-9, 2.5105312729622103e-8, 2.755727347871858e-7, 2.755725517000089e-6,
         2.480158732567746e-5, 0.0001984126987500228, 0.0013888888888883711, 0.008333333333326084,
         0.04166666666666667, 0.1666666666666667, 0.5,
      },
      atanh = {
         0.14617807153417325, 0.15331611722055008, 0.1818289243253687, 0.22222211089379496,
         0.28571428626253836, 0.3999999999989889, 0.666666666666667,
      },
   },
}

local functions = {}

local function polynomial(o, coefficients, x)
   local sum = coefficients[1]
   for i = 2, #coefficients do sum = o.fused(sum, x, coefficients[i]) end
   return sum
end

-- Adding this rounds a number to a whole one, and leaves it plus the bias in the lowest bits.
local function rounder(format) return 1.5 * 2 ^ format.fraction + format.bias end

local function powerOfTwo(o, format, rounded)
   return o.shift(rounded, 'left', format.fraction)
end

-- x = n ln(2) + r. Returns r, n, and n + rounder.
local function reduced(o, format, x)
   local rounded = o.fused(x, LOG2_E, rounder(format))
   local n = o.sub(rounded, rounder(format))
   return o.fused(n, -format.ln2Rest, o.fused(n, -LN2, x)), n, rounded
end

---@param o Builder
---@param x table
---@return table
function functions.exp(o, x)
   local format = FORMATS[o.kind.name]
   local r, n = reduced(o, format, o.max(format.lowest, o.min(format.highest, x)))
   local power = o.fused(o.fused(polynomial(o, format.expm1, r), r, 1), r, 1)
   if target.hasScale then return o.scale(power, n) end
   -- 2^n may be out of range where the result is not, so it is applied in two halves.
   local half = o.fused(n, 0.5, rounder(format))
   local rest = o.add(o.sub(n, o.sub(half, rounder(format))), rounder(format))
   return o.mul(o.mul(power, powerOfTwo(o, format, half)), powerOfTwo(o, format, rest))
end

---tanh |x| = t / (t + 2) with t = e^(2 |x|) - 1, which is found without cancellation.
---@param o Builder
---@param x table
---@return table
function functions.tanh(o, x)
   local format = FORMATS[o.kind.name]
   local signBit = lshift(1LL, 8 * o.kind.bytes - 1)
   local size = o.min(format.flat, o.bitAnd(x, o.bits(signBit - 1)))
   local r, _, rounded = reduced(o, format, o.add(size, size))
   local small = o.fused(polynomial(o, format.expm1, r), o.mul(r, r), r)
   local power = powerOfTwo(o, format, rounded)
   local t = o.fused(small, power, o.sub(power, 1))
   return o.bitXor(o.div(t, o.add(t, 2)), o.bitAnd(x, o.bits(signBit)))
end

---x = 2^n (1 + f) with 1 + f between sqrt(1/2) and sqrt(2); log(1 + f) = 2 atanh(f / (2 + f)).
---@param o Builder
---@param x table
---@return table
function functions.log(o, x)
   local format = FORMATS[o.kind.name]
   local function choose(how, a, b, ifSo, otherwise)
      return o.select(o.compare(a, b, how), ifSo, otherwise)
   end
   local whole, leastNormal = 2 ^ format.fraction, 2 ^ (1 - format.bias)
   local normal = choose('lt', x, leastNormal, o.mul(x, whole), x)
   local fractionBits = o.bits(lshift(1LL, format.fraction) - 1)
   local m = o.bitXor(o.bitAnd(normal, fractionBits), 1)
   local f = o.sub(choose('gt', m, 2 ^ 0.5, o.mul(m, 0.5), m), 1)
   -- The exponent's bits, as the lowest of a large number, are that number plus the exponent.
   local offset = whole + format.bias
   local n = o.sub(o.bitXor(o.shift(normal, 'right', format.fraction), whole),
                   choose('lt', x, leastNormal, offset + format.fraction, offset))
   n = choose('gt', m, 2 ^ 0.5, o.add(n, 1), n)
   local s = o.div(f, o.add(f, 2))
   local z = o.mul(s, s)
   -- 2 s = f - s f, so all but f is a small correction.
   local correction = o.sub(o.mul(polynomial(o, format.atanh, z), z), f)
   local rest = o.fused(correction, s, o.mul(n, format.ln2Rest))
   local result = o.fused(n, LN2, o.add(rest, f))
   result = choose('le', x, 0, choose('eq', x, 0, -huge, 0 / 0), result)
   return choose('lt', x, huge, result, x)
end

---log u for the rounded u = 1 + x, plus what that rounding lost, over u.
---@param o Builder
---@param x table
---@return table
function functions.log1p(o, x)
   local u = o.add(x, 1)
   local lost = o.div(o.sub(x, o.sub(u, 1)), u)
   local result = o.add(functions.log(o, u), o.keep(o.compare(lost, lost, 'eq'), lost))
   return o.select(o.compare(u, 1, 'eq'), x, result)
end

return functions
