-- AArch64 with NEON, which every such processor has. Nothing newer than Armv8.0 is used.
local assembler = require '_backend.simd.arm64.assembler'
local kinds = require '_tensor.kinds'

---@type Target
local arm64 = {
   name = 'NEON', runsHere = true, hasMultiplyAdd = true, hasScale = false, shareOfPeak = 1,
   isBlasTuned = true, vectorBytes = 16, blockBytes = 16, vectorRegisters = 16, masks = 16,
   cacheBytes = 0, result = 0, arguments = {0, 1, 2, 3}, scratch = {4, 5, 6, 7, 8},
   saved = {19, 20, 21, 22, 23, 24}, stack = assembler.STACK,
   realArgument = -16, -- v0, since the kernels' own start from v16
   at = assembler.at, assembler = assembler.new, needsTrial = true,
}

function arm64.vectors(code, element, lanes)
   lanes = lanes or arm64.vectorBytes / kinds[element].bytes
   return require('_backend.simd.arm64.neon').new(code, element, lanes)
end

return arm64
