-- When our own matrix product runs. On processors that Intel did not make, MKL runs general code
-- that is slow on all but large products. It stays ahead on those that are nearly a vector
-- operation, and on a large result whose first factor our kernels would read across memory.
local simd = require '_backend.simd'
local target = require '_backend.simd.target'
local min, require = math.min, require

local LEAST_SIDE, MOST_WORK, MOST_ACROSS = 8, 2 ^ 27, 2 ^ 17
local wins = simd.available() and target.hasMultiplyAdd and not target.isMklTuned
local multiply

---@type BackEnd
local gemm = {name = 'simd'}

function gemm.suits(c, _, alpha, a, b)
   local lc, lb = c._layout, b._layout
   if not (wins and c._kind.floating) or alpha == 0 or lc.count * lb.length > MOST_WORK then
      return false
   end
   local step = lc.tail.pitch == 1 and a._layout.tail.pitch or lb.pitch
   return min(lc.length, lc.tail.length, lb.length) >= LEAST_SIDE
      and (step == 1 or lc.count <= MOST_ACROSS)
end

function gemm.run(c, beta, alpha, a, b)
   multiply = multiply or require '_backend.simd.gemm.plans'
   multiply(c, beta, alpha, a, b)
end

return gemm
