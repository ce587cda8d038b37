-- The vector operations in AVX-512: those of AVX in another encoding, but for the ones below.
-- Narrower vectors take that encoding too, so that they reach all 32 registers.
local Avx = require '_backend.simd.x86.avx'

local Vectors = setmetatable({WIDEST = 64}, Avx)
Vectors.__index = Vectors

local IS_LONG = {Double = true, Long = true}

function Vectors:encode(opcode, ...) self.code:evex(opcode, self.bytes, ...) end

-- An opcode whose W bit gives the size of a lane.
local function sized(v, map, byte) return {1, map, byte, wide = IS_LONG[v.type]} end

-- Masks --------------------------------------------------------------------------------------

local SET_MASK, CLEAR_FROM_BIT = {0, 1, 0x92}, {0, 2, 0xf5, wide = true}
local LOAD, STORE, BLEND = 0x10, 0x11, 0x65

-- The first of the eight mask registers stands for no mask.
local function maskRegister(mask) return 1 + mask % 7 end

local function maskedMove(v, byte) return IS_LONG[v.type] and sized(v, 1, byte) or {0, 1, byte} end

function Vectors:firstLanes(mask, count, general)
   self.code:set(general, 2 ^ count - 1)
   self.code:vex(SET_MASK, false, maskRegister(mask), nil, general)
end

function Vectors:countLanes(mask, counter, general)
   self.code:set(general, -1)
   self.code:vex(CLEAR_FROM_BIT, false, general, counter, general)
   self.code:vex(SET_MASK, false, maskRegister(mask), nil, general)
end

function Vectors:loadPartial(to, from, mask)
   self:encode(maskedMove(self, LOAD), to, nil, from, nil, maskRegister(mask), true)
end

function Vectors:storePartial(to, from, mask)
   self:encode(maskedMove(self, STORE), from, nil, to, nil, maskRegister(mask))
end

function Vectors:compare(mask, ...) Avx.compare(self, maskRegister(mask), ...) end

function Vectors:select(to, mask, ifSet, otherwise)
   self:encode(sized(self, 2, BLEND), to, otherwise, ifSet, nil, maskRegister(mask))
end

function Vectors:keep(to, mask, ifSet) self:loadPartial(to, ifSet, mask) end

-- The rest -----------------------------------------------------------------------------------

local NARROW_TO_BYTES, DUPLICATE = {2, 2, 0x31}, {3, 1, 0x12, wide = true}
local EXTRACT_HALF, PICK_BLOCKS = {1, 3, 0x1b, wide = true}, {1, 3, 0x23}
local EVENS_THEN_ODDS, ALTERNATE = 0xd8, {[32] = {[0] = 0, 3}, [64] = {[0] = 0x88, 0xdd}}

function Vectors:loadStrided(to, from, stride)
   Avx.loadStrided(self, to, from, stride)
   if stride == 2 and self.bytes == self.WIDEST then
      self:encode(PICK_BLOCKS, to, to, to, EVENS_THEN_ODDS)
   end
end

function Vectors:storeBytes(to, from, spare, areTruths)
   if self.lanes < 4 then return Avx.storeBytes(self, to, from, spare, areTruths) end
   self:convert(from, from, 'Int')
   self:of('Int', self.lanes):encode(NARROW_TO_BYTES, from, nil, to)
end

function Vectors:broadcast(to, from)
   local ofEight = self.lanes > 2 and sized(self, 2, 0x19) or DUPLICATE
   self:encode(IS_LONG[self.type] and ofEight or sized(self, 2, 0x18), to, nil, from)
end

function Vectors:broadcastGeneral(to, general)
   self:encode(sized(self, 2, 0x7c), to, nil, general)
end

function Vectors:scale(to, a, b) self:encode(sized(self, 2, 0x2c), to, a, b) end

function Vectors:upperHalf(to, from)
   if self.bytes < self.WIDEST then return Avx.upperHalf(self, to, from) end
   self:encode(EXTRACT_HALF, from, nil, to, 1)
end

function Vectors:alternateBlocks(to, a, b, first)
   self:encode(PICK_BLOCKS, to, a, b, ALTERNATE[self.bytes][first])
end

return Vectors
