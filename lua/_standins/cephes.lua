-- DeepMind's cephes: special functions of numbers and tensors.
local unsupported = require '_standins._unsupported'
local vectorised = require '_standins._vectorised'
local bridge = require('_host.python').module 'bridges.special'
local fail = require('_host.errors').fail

-- By their number of parameters.
local FUNCTIONS = {
   [[acos acosh asin asinh atan atanh cbrt ceil cos cosdg cosh cosm1 cot cotdg dawsn ei ellpe ellpk
     erf erfc exp exp10 exp2 expm1 fabs fac floor gamma i0 i0e i1 i1e j0 j1 k0 k0e k1 k1e kolmogi
     kolmogorov lgam log log10 log1p log2 ndtr ndtri psi rgamma round signbit sin sindg sinh spence
     sqrt tan tandg tanh y0 y1 zetac]],
   [[atan2 beta chdtr chdtrc chdtri ellie ellik expn expx2 hypot igam igamc igami iv jn jv kn lbeta
     ldexp pdtr pdtrc pdtri pow powi smirnov smirnovi stdtr stdtri struve yn zeta]],
   [[bdtr bdtrc bdtri btdtr fdtr fdtrc fdtri gdtr gdtrc hyperg incbet incbi nbdtr nbdtrc nbdtri
     radian]],
   'hyp2f1',
}
-- These write their results through pointers, which follow this many parameters.
local WITH_POINTERS = {airy = 1, ellpj = 2, fresnl = 1, shichi = 1, sici = 1}
local LEVELS = {
   [0] = 'off', 'error', 'warning',
   off = 'off', err = 'error', error = 'error', warn = 'warning', warning = 'warning',
}

local cephes = {nan = 0 / 0}
local level = 'off'

local function finish(name, result, failed, ...)
   if failed and level ~= 'off' then
      local message = ("Cephes error '%s: an argument or a result is out of range'"):format(name)
      if level == 'error' then fail(message) end
      print('CEPHES WARNING:', message)
   end
   return vectorised.deliver(result, ...)
end

for arity, names in ipairs(FUNCTIONS) do
   for name in names:gmatch('%S+') do
      cephes[name] = function(...)
         local parameters, count, result = vectorised.read('cephes.' .. name, arity, ...)
         return finish(name, result, bridge.evaluate(name, count, unpack(parameters)))
      end
   end
end

for name, arity in pairs(WITH_POINTERS) do
   cephes[name] = function(...)
      local given = {...}
      for i, value in ipairs{bridge.evaluate_several(name, unpack(given, 1, arity))} do
         local pointer = given[arity + i] or fail('cephes.%s: no pointer for result %d', name, i)
         pointer[0] = value
      end
      return 0
   end
end

cephes.digamma = cephes.psi
-- The original keeps its functions of plain numbers here.
cephes.ffi = setmetatable({}, {__index = cephes})

---@param new 0|1|2|'off'|'error'|'warning' what a result out of range causes
function cephes.setErrorLevel(new)
   level = LEVELS[new] or fail("the error level must be 'off', 'error' or 'warning'")
end

function cephes.getErrorLevel() return level end
function cephes.isnan(x) return x ~= x end
function cephes.isinf(x) return math.abs(x) == math.huge end
function cephes.isfinite(x) return math.abs(x) < math.huge end

---The derivative of `digamma` of that order.
function cephes.polygamma(order, x)
   if order == 0 then return cephes.psi(x) end
   return cephes.zeta(order + 1, x) * (cephes.fac(order) * (order % 2 == 1 and 1 or -1))
end

---The derivative of `beta` by its first argument.
function cephes.betagrad(x, y)
   local slope, value = cephes.psi(x) - cephes.psi(x + y), cephes.beta(x, y)
   return type(value) == 'number' and value * slope or value:cmul(slope)
end

---The logarithm of the multivariate gamma function.
function cephes.lmvgam(x, dimensions)
   local sum = cephes.lgam(x)
   for k = 1, dimensions - 1 do sum = sum + cephes.lgam(x - k / 2) + k / 2 * math.log(math.pi) end
   return sum
end

function cephes.mvgam(x, dimensions) return cephes.exp(cephes.lmvgam(x, dimensions)) end

_G.cephes = unsupported.add(cephes, 'cephes.', [[cabs cacos cadd casin catan ccos ccot cdiv cexp
   chbevl clog cmov cmul cneg csin csqrt csub ctan drand euclid frexp hyp2f0 new_cmplx onef2 p1evl
   poladd polclr poldiv poleva polevl polini polmov polmul polprt polrt polsbt polsub polylog revers
   simpsn sincos threef0]])

return cephes
