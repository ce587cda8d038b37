-- The vector operations of `_backend.simd.target` in AVX and FMA, at up to 256 bits.
-- Opcodes carry the W bit wherever AVX-512 needs it and AVX ignores it, so that both can use them.
local ffi = require 'ffi'
local assembler = require '_backend.simd.x86.assembler'
local processor = require '_backend.simd.x86.processor'
local at, stack, assert, type, max = assembler.at, assembler.registers.rsp, assert, type, math.max
local setmetatable, getmetatable = setmetatable, getmetatable

local BLOCK, WIDEST = 16, 32
local SIZES = {Float = 4, Double = 8, Int = 4, Long = 8}
local PACKED, SINGLE = {Float = 0, Double = 1}, {Float = 2, Double = 3} -- prefixes

local Vectors = {WIDEST = WIDEST}
Vectors.__index = Vectors

function Vectors.new(class, code, element, lanes)
   local size = SIZES[element]
   assert(lanes * size <= class.WIDEST, 'more lanes than a register has')
   return setmetatable({
      code = code, type = element, lanes = lanes, bytes = lanes * size, side = BLOCK / size,
   }, class)
end

function Vectors:of(element, lanes) return getmetatable(self):new(self.code, element, lanes) end

function Vectors:encode(opcode, ...) self.code:vex(opcode, self.bytes > BLOCK, ...) end

local function emit(v, opcode, ...)
   v:encode(assert(opcode, 'no such operation on this type'), ...)
end

-- Memory -------------------------------------------------------------------------------------

local LOAD, STORE, MOVE_PREFIXES = 0x10, 0x11, {[4] = 2, [8] = 3}
local INSERT_BLOCK, EXTRACT_BLOCK = {1, 3, 0x18}, {1, 3, 0x19}

local function move(bytes, byte) return {MOVE_PREFIXES[bytes] or 0, 1, byte, wide = bytes == 8} end

function Vectors:load(to, from)
   emit(self, move(type(from) == 'table' and self.bytes, LOAD), to, nil, from)
end

function Vectors:store(to, from) emit(self, move(self.bytes, STORE), from, nil, to) end

-- A vector of ones, then one of zeros: each mask is a window on it.
local masks = ffi.new('int64_t[8]', -1, -1, -1, -1)

function Vectors:firstLanes(mask, count, general)
   self.code:set(general, ffi.cast('intptr_t', masks) + WIDEST - count * SIZES[self.type])
   self:load(mask, at(general))
end

function Vectors:countLanes(mask, counter, general)
   local code, size = self.code, SIZES[self.type]
   code:set(general, (ffi.cast('intptr_t', masks) + WIDEST) / size)
   code:subtract(general, counter)
   for _ = 1, size / 4 + 1 do code:add(general, general) end
   self:load(mask, at(general))
end

function Vectors:loadPartial(to, from, mask) emit(self, {1, 2, 0x2c}, to, mask, from) end
function Vectors:storePartial(to, from, mask) emit(self, {1, 2, 0x2e}, from, mask, to) end

function Vectors:loadBlock(to, from, block)
   if block > 0 then return emit(self, INSERT_BLOCK, to, to, from, block) end
   self:of(self.type, self.side):load(to, from)
end

function Vectors:storeBlock(to, from, block)
   if block > 0 then return emit(self, EXTRACT_BLOCK, from, nil, to, block) end
   self:of(self.type, self.side):store(to, from)
end

local SHUFFLE, EVENS_THEN_ODDS, INSERT = {0, 1, 0xc6}, 0xd8, {1, 3, 0x21}
local PERMUTE_PAIRS = {1, 3, 0x01, wide = true}

-- Reads nothing but the span of the elements.
function Vectors:loadStrided(to, from, stride)
   assert(self.type == 'Float' and (self.bytes == BLOCK or self.bytes > BLOCK and stride <= 2),
          'no such strided load')
   local function element(i)
      return at(from.base, from.displacement + 4 * i, from.index, from.scale)
   end
   self:of('Float', stride > 2 and 1 or self.lanes):load(to, from)
   if stride == 2 then
      emit(self, SHUFFLE, to, to, element(self.lanes - 1), EVENS_THEN_ODDS)
      -- That works within blocks, so the pairs from the two loads now alternate.
      if self.bytes > BLOCK then emit(self, PERMUTE_PAIRS, to, nil, to, EVENS_THEN_ODDS) end
   end
   for lane = 1, stride > 2 and 3 or 0 do
      emit(self, INSERT, to, to, element(lane * stride), lane * 16)
   end
end

local PACK_WORDS, PACK_BYTES = {1, 1, 0x6b}, {1, 1, 0x67}
local STORE_BYTES = {{1, 3, 0x14}, {1, 3, 0x15}, [4] = {1, 1, 0x7e}, [8] = {1, 1, 0xd6}}

function Vectors:storeBytes(to, from, spare, areTruths)
   local block, upper = self:of('Int', 4), self.lanes > 4 and spare or from
   self:convert(from, from, 'Int')
   if upper ~= from then self:upperHalf(upper, from) end
   -- Packing saturates.
   for _, register in ipairs(areTruths and {} or {from, upper ~= from and upper or nil}) do
      block:shift(register, register, 'left', 24)
      block:shift(register, register, 'right', 24)
   end
   emit(block, PACK_WORDS, from, from, upper)
   emit(block, PACK_BYTES, from, from, from)
   emit(block, STORE_BYTES[self.lanes], from, nil, to, self.lanes < 4 and 0 or nil)
end

function Vectors:broadcast(to, from)
   local ofEight = self.bytes > BLOCK and {1, 2, 0x19} or {3, 1, 0x12}
   emit(self, SIZES[self.type] == 4 and {1, 2, 0x18} or ofEight, to, nil, from)
end

function Vectors:broadcastGeneral(to, general)
   if self.type == 'Int' and self.bytes <= BLOCK then
      emit(self, {1, 1, 0x6e}, to, nil, general)
      return emit(self, {1, 1, 0x70}, to, nil, to, 0)
   end
   self.code:push(general)
   self:broadcast(to, at(stack))
   self.code:pop(general)
end

-- Arithmetic ---------------------------------------------------------------------------------

-- AVX has these for a block only; a wider register needs AVX2.
local function onBits(v, byte)
   return (v.bytes <= BLOCK or processor.hasAvx2) and {1, 1, byte, wide = SIZES[v.type] == 8}
end

local function onInts(v, byte) return v.type == 'Int' and onBits(v, byte) end

local function onReals(v, byte, source)
   local prefixes = v.lanes == 1 and type(source) == 'table' and SINGLE or PACKED
   return prefixes[v.type] and {prefixes[v.type], 1, byte, wide = v.type == 'Double'}
end

for name, bytes in pairs{
   add = {0x58, 0xfe}, sub = {0x5c, 0xfa}, mul = {0x59}, div = {0x5e}, min = {0x5d}, max = {0x5f},
   bitAnd = {0x54, 0xdb}, bitXor = {0x57, 0xef},
} do
   Vectors[name] = function(self, to, a, b)
      emit(self, onReals(self, bytes[1], b) or bytes[2] and onInts(self, bytes[2]), to, a, b)
   end
end

local ADD_PRODUCT, MULTIPLY_THEN_ADD = 0xb8, 0xa8
local ROUND = {Float = {1, 3, 0x08}, Double = {1, 3, 0x09, wide = true}}
local BLEND = {[4] = {1, 3, 0x4a}, [8] = {1, 3, 0x4b}}
local ROUNDINGS, SHIFTS = {floor = 9, ceil = 10, trunc = 11}, {right = 2, signed = 4, left = 6}
local COMPARISONS = {eq = 0, lt = 1, le = 2, unordered = 3, ne = 4, ge = 13, gt = 14}

local function fusing(v, byte) return PACKED[v.type] and {1, 2, byte, wide = v.type == 'Double'} end

function Vectors:zero(to) emit(self, {0, 1, 0x57}, to, to, to) end
function Vectors:multiplyAdd(to, a, b) emit(self, fusing(self, ADD_PRODUCT), to, a, b) end
function Vectors:sqrt(to, a) emit(self, onReals(self, 0x51), to, nil, a) end
function Vectors:round(to, a, how) emit(self, ROUND[self.type], to, nil, a, ROUNDINGS[how]) end

function Vectors:fused(to, a, b, c)
   if to == a or to == b then
      return emit(self, fusing(self, MULTIPLY_THEN_ADD), to, to == a and b or a, c)
   end
   if to ~= c then self:load(to, c) end
   self:multiplyAdd(to, a, b)
end

function Vectors:shift(to, a, how, bits)
   emit(self, onBits(self, SIZES[self.type] == 4 and 0x72 or 0x73), SHIFTS[how], to, a, bits)
end

function Vectors:compare(mask, a, b, how)
   emit(self, onReals(self, 0xc2), mask, a, b, COMPARISONS[how])
end

function Vectors:select(to, mask, ifSet, otherwise)
   emit(self, BLEND[SIZES[self.type]], to, otherwise, ifSet, mask * 16)
end

Vectors.keep = Vectors.bitAnd

-- Across lanes -------------------------------------------------------------------------------

local CONVERSIONS = {
   Float = {Double = {0, 1, 0x5a}, Int = {2, 1, 0x5b}},
   Double = {Float = {1, 1, 0x5a, wide = true}, Int = {1, 1, 0xe6, wide = true}},
   Int = {Double = {2, 1, 0xe6}, Long = {1, 2, 0x25}},
}

function Vectors:convert(to, from, element)
   local wider = max(SIZES[element], SIZES[self.type]) == 8 and 'Double' or 'Float'
   emit(self:of(wider, self.lanes), CONVERSIONS[self.type][element], to, nil, from)
end

local MIX_LOW, MIX_HIGH = {0, 1, 0x14}, {0, 1, 0x15}
local PAIR_LOW, PAIR_HIGH = {1, 1, 0x14, wide = true}, {1, 1, 0x15, wide = true}
local INT_PAIR_HIGH, PICK_BLOCKS = {1, 1, 0x6d, wide = true}, {1, 3, 0x06}
local INTERLEAVE = {[4] = {[0] = MIX_LOW, MIX_HIGH}, [8] = {[0] = PAIR_LOW, PAIR_HIGH}}

function Vectors:interleave(to, a, b, half, bytes) emit(self, INTERLEAVE[bytes][half], to, a, b) end

function Vectors:alternateBlocks(to, a, b, first)
   emit(self, PICK_BLOCKS, to, a, b, first == 0 and 0x20 or 0x31)
end

function Vectors:upperHalf(to, from)
   if self.bytes > BLOCK then return emit(self, EXTRACT_BLOCK, from, nil, to, 1) end
   if self.bytes < BLOCK then return emit(self, {2, 1, 0x16}, to, nil, from) end
   emit(self, self.type == 'Int' and INT_PAIR_HIGH or PAIR_HIGH, to, from, from)
end

function Vectors:reduce(total, spare, combine)
   if self.lanes == 1 then return end
   local half = self:of(self.type, self.lanes / 2)
   self:upperHalf(spare, total)
   combine(half)
   half:reduce(total, spare, combine)
end

function Vectors:transpose()
   if self.side == 2 then
      self:load(2, 0)
      emit(self, PAIR_LOW, 0, 2, 1)
      return emit(self, PAIR_HIGH, 1, 2, 1)
   end
   for i = 0, 2, 2 do
      emit(self, MIX_LOW, 4 + i, i, i + 1)
      emit(self, MIX_HIGH, 5 + i, i, i + 1)
   end
   for i = 0, 1 do
      emit(self, PAIR_LOW, 2 * i, 4 + i, 6 + i)
      emit(self, PAIR_HIGH, 2 * i + 1, 4 + i, 6 + i)
   end
end

return Vectors
