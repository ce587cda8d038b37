-- Float and double products, each put as a batch of matrix products. The arguments are those of
-- `_ops.blas`, and alpha is not 0.
local ffi = require 'ffi'
local apart = require '_host.apart'
local backend = require '_backend.settings'
local deferral = require '_backend.simd.deferral'
local driver = require '_backend.simd.gemm.driver'
local kinds = require '_tensor.kinds'
local memory = require '_tensor.memory'
local plans = require '_backend.simd.gemm.plans'
local tensor = require '_tensor'
local place, keep, kernel = tensor.place, tensor.keep, driver.compile()
local PRODUCT_BYTES = ffi.sizeof(driver.Product)

local shape = {}

local function stride(size, step) return size == 1 and 1 or step end

local function setShape(rows, columns, inner, cDown, aDown, aAcross, bDown, bAcross)
   shape.rows, shape.columns, shape.inner, shape.cDown = rows, columns, inner, stride(rows, cDown)
   shape.aDown, shape.aAcross = stride(rows, aDown), stride(inner, aAcross)
   shape.bDown, shape.bAcross = stride(inner, bDown), stride(columns, bAcross)
end

-- Tiles are written along rows, so a c with contiguous columns is found as c' = b' * a'.
local function orient(rows, columns, inner, cDown, cAcross, aDown, aAcross, bDown, bAcross)
   local isSwapped = cDown == 1 and rows > 1 and (columns == 1 or cAcross ~= 1)
      or rows == 1 and stride(columns, cAcross) ~= 1
   if isSwapped then
      setShape(columns, rows, inner, cAcross, bAcross, bDown, aAcross, aDown)
   else
      setShape(rows, columns, inner, cDown, aDown, aAcross, bDown, bAcross)
   end
   shape.batches, shape.cBatch, shape.aBatch, shape.bBatch = 1, 0, 0, 0
   return isSwapped
end

local function ofMatrices(c, a, b)
   return orient(c.length, c.tail.length, b.length, c.pitch, c.tail.pitch, a.pitch, a.tail.pitch,
                 b.pitch, b.tail.pitch)
end

local function ofBatches(c, a, b)
   local isSwapped = ofMatrices(c.tail, a.tail, b.tail)
   if isSwapped then a, b = b, a end
   shape.batches, shape.cBatch, shape.aBatch, shape.bBatch = c.length, c.pitch, a.pitch, b.pitch
   return isSwapped
end

local function ofMatrixAndVector(y, a, x)
   return orient(y.length, 1, x.length, y.pitch, 1, a.pitch, a.tail.pitch, x.pitch, 1)
end

local function ofVectors(c, x, y)
   return orient(x.length, y.length, 1, c.pitch, c.tail.pitch, x.pitch, 1, 1, y.pitch)
end

-- Each pair of slots holds the plans of the last two products that came to it, so a new size
-- allocates nothing, and two that meet there by chance do not keep evicting each other.
-- The ranks of the layouts tell the four kinds of product apart.
local PAIRS = 251
local slots, scratch

backend.followThreads(function() slots, scratch = {}, nil end)

local function slotOf(lc, la, lb)
   local hash = lc.count * 31 + la.reach * 7 + lb.reach * 3 + la.pitch * 13 + lb.pitch + lc.dim * 17
   return hash % PAIRS * 2 + 1
end

local function replan(describe, kind, lc, la, lb)
   local slot = slotOf(lc, la, lb)
   local plan = slots[slot + 1]
   if not plan then
      local product = driver.Product()
      plan = {
         kernel = kernel, words = nil, pieceBytes = 1, product = product,
         arguments = ffi.cast('int64_t *', product),
      }
   end
   -- An interrupt must not leave half a plan in the slot.
   slots[slot + 1] = slots[slot] or false
   slots[slot] = false
   local product = plan.product
   plan.isSwapped = describe(lc, la, lb)
   plan.pieces, plan.threads, plan.work = plans.fill(product, kind, shape)
   if product.firstTile ~= nil or product.packB ~= nil or product.unpackC ~= nil then
      scratch = scratch or memory.storage(kinds.Byte, backend.threads() * plans.SCRATCH_BYTES, true)
      product.scratch, product.scratchBytes = scratch._address, plans.SCRATCH_BYTES
   end
   product.alpha.Double, product.beta.Double, product.one.Double = 0, 0, 0
   product.one[kind.name] = 1
   plan.kind, plan.c, plan.a, plan.b = kind, lc, la, lb
   slots[slot] = plan
   return plan
end

local function plannerOf(describe)
   return apart(function(c, a, b)
      return replan(describe, c._kind, c._layout, a._layout, b._layout)
   end)
end

local forMatrices, forBatches = plannerOf(ofMatrices), plannerOf(ofBatches)
local forMatrixAndVector, forVectors = plannerOf(ofMatrixAndVector), plannerOf(ofVectors)

local function ifFor(plan, kind, lc, la, lb)
   return plan and plan.c == lc and plan.a == la and plan.b == lb and plan.kind == kind and plan
end

local function multiply(planner, c, beta, alpha, a, b)
   local kind, lc, la, lb = c._kind, c._layout, a._layout, b._layout
   local slot = slotOf(lc, la, lb)
   local plan = ifFor(slots[slot], kind, lc, la, lb) or ifFor(slots[slot + 1], kind, lc, la, lb)
      or planner(c, a, b)
   local product = plan.product
   if plan.isSwapped then a, b = b, a end
   product.a, product.b, product.c = place(a), place(b), place(c)
   -- The kernels know a zero by its bits, so it must not be negative.
   product.alpha[kind.name], product.beta[kind.name] = alpha, beta == 0 and 0 or beta
   deferral.run(plan, PRODUCT_BYTES, c, a, b)
   keep(c, a, b)
end

return {
   gemm = function(c, beta, alpha, a, b) multiply(forMatrices, c, beta, alpha, a, b) end,
   batchGemm = function(c, beta, alpha, a, b) multiply(forBatches, c, beta, alpha, a, b) end,
   gemv = function(y, beta, alpha, a, x) multiply(forMatrixAndVector, y, beta, alpha, a, x) end,
   ger = function(c, alpha, x, y) multiply(forVectors, c, 1, alpha, x, y) end,
}
