-- Transposition in vector registers.
local shuffles = {}

local COPY, MIX_LOW, MIX_HIGH = {0, 1, 0x10}, {0, 1, 0x14}, {0, 1, 0x15}
local PAIR_LOW, PAIR_HIGH = {1, 1, 0x14}, {1, 1, 0x15}

---Transposes the 4 x 4 floats in each half of registers 0 to 3, by way of registers 4 to 7.
---@param code Assembler
function shuffles.transposeFloats(code)
   for i = 0, 2, 2 do
      code:vector(MIX_LOW, true, 4 + i, i, i + 1)
      code:vector(MIX_HIGH, true, 5 + i, i, i + 1)
   end
   for i = 0, 1 do
      code:vector(PAIR_LOW, true, 2 * i, 4 + i, 6 + i)
      code:vector(PAIR_HIGH, true, 2 * i + 1, 4 + i, 6 + i)
   end
end

---Transposes the 2 x 2 doubles in each half of registers 0 and 1, by way of register 2.
---@param code Assembler
function shuffles.transposeDoubles(code)
   code:vector(COPY, true, 2, nil, 0)
   code:vector(PAIR_LOW, true, 0, 2, 1)
   code:vector(PAIR_HIGH, true, 1, 2, 1)
end

return shuffles
