-- The vector operations of `_backend.simd.target` in NEON. Arithmetic takes whole registers.
-- Kernels get v16 to v31, which no caller expects back. Two others hold values in passing.
local ffi = require 'ffi'
local assembler = require '_backend.simd.arm64.assembler'
local at, ADDRESS, OFFSET = assembler.at, assembler.ADDRESS, assembler.OFFSET
local assert, type, setmetatable = assert, type, setmetatable

local BLOCK, FIRST = 16, 16
local SPARE, OPERAND = 0 - FIRST, 1 - FIRST
local SIZES = {Float = 4, Double = 8, Int = 4, Long = 8}
local IS_REAL = {Float = true, Double = true}

local Vectors = {}
Vectors.__index = Vectors

function Vectors.new(code, element, lanes)
   local size = SIZES[element]
   assert(lanes * size <= BLOCK, 'more lanes than a register has')
   return setmetatable({
      code = code, type = element, lanes = lanes, bytes = lanes * size, side = BLOCK / size,
   }, Vectors)
end

function Vectors:of(element, lanes) return Vectors.new(self.code, element, lanes) end

local function emit(v, opcode, to, a, b)
   v.code:instruction(assert(opcode, 'no such operation on this type'), FIRST + to, FIRST + a,
                      b and FIRST + b)
end

-- One bit turns an operation on lanes of 4 bytes into the same on lanes of 8.
local function sized(bytes, opcode) return opcode + (bytes == 8 and 2 ^ 22 or 0) end
local function onReals(v, opcode) return IS_REAL[v.type] and sized(SIZES[v.type], opcode) end

-- Memory -------------------------------------------------------------------------------------

local OR, ZERO, LOADING = 0x4ea01c00, 0x6f00e400, 2 ^ 22
local STORES = {0x3c000000, 0x7c000000, [4] = 0xbc000000, [8] = 0xfc000000, [16] = 0x3c800000}

function Vectors:zero(to) self.code:instruction(ZERO, FIRST + to) end

function Vectors:load(to, from)
   if type(from) == 'table' then
      self.code:access(STORES[self.bytes] + LOADING, self.bytes, FIRST + to, from)
   elseif to ~= from then
      emit(self, OR, to, from, from)
   end
end

function Vectors:store(to, from)
   self.code:access(STORES[self.bytes], self.bytes, FIRST + from, to)
end

function Vectors:loadBlock(to, from) self:of(self.type, self.side):load(to, from) end
function Vectors:storeBlock(to, from) self:of(self.type, self.side):store(to, from) end

-- A vector of ones, then one of zeros: each mask is a window on it.
local masks = ffi.new('int64_t[4]', -1, -1)
local SUBTRACT_SHIFTED = {[4] = 0xcb000800, [8] = 0xcb000c00}

function Vectors:firstLanes(mask, count, general)
   self.code:set(general, ffi.cast('intptr_t', masks) + BLOCK - count * SIZES[self.type])
   self:load(mask, at(general))
end

function Vectors:countLanes(mask, counter, general)
   self.code:set(general, ffi.cast('intptr_t', masks) + BLOCK)
   self.code:instruction(SUBTRACT_SHIFTED[SIZES[self.type]], general, general, counter)
   self:load(mask, at(general))
end

local STORE_LANE, OWN_SIZE = {[4] = 0x0d808000, [8] = 0x0d808400}, 31
local WORD_TO_GENERAL, SKIP_IF_ZERO = 0x0e043c00, 0x34000040

-- Moves the lane at that byte to or from ADDRESS, which then grows by the `step` register.
local function moveLane(v, direction, register, byte, step)
   local lane = (byte >= 8 and 2 ^ 30 or 0) + byte % 8 * 2 ^ 10
   v.code:instruction(STORE_LANE[SIZES[v.type]] + direction + lane, FIRST + register, ADDRESS, step)
end

-- NEON has no masked moves, so each lane is tested, in a way that keeps the flags.
local function moveMasked(v, direction, register, place, mask)
   v.code:lea(ADDRESS, place)
   for lane = 0, v.lanes - 1 do
      local byte = lane * SIZES[v.type]
      v.code:instruction(WORD_TO_GENERAL + byte * 2 ^ 17, OFFSET, FIRST + mask)
      v.code:instruction(SKIP_IF_ZERO, OFFSET)
      moveLane(v, direction, register, byte, OWN_SIZE)
   end
end

function Vectors:loadPartial(to, from, mask)
   local gathered = to == mask and SPARE or to
   self:zero(gathered)
   moveMasked(self, LOADING, gathered, from, mask)
   self:load(to, gathered)
end

function Vectors:storePartial(to, from, mask) moveMasked(self, 0, from, to, mask) end

function Vectors:loadStrided(to, from, stride)
   assert(self.type == 'Float' and self.bytes == BLOCK, 'no such strided load')
   self:zero(to)
   self.code:lea(ADDRESS, from)
   self.code:set(OFFSET, 4 * stride)
   for lane = 0, 3 do moveLane(self, LOADING, to, 4 * lane, OFFSET) end
end

local NARROW_LONGS, NARROW_INTS, NARROW_SHORTS = 0x0ea12800, 0x0e612800, 0x0e212800

function Vectors:storeBytes(to, from)
   self:convert(from, from, 'Int')
   emit(self, NARROW_INTS, from, from)
   emit(self, NARROW_SHORTS, from, from)
   self.code:access(STORES[self.lanes], self.lanes, FIRST + from, to)
end

local LOAD_TO_ALL, GENERAL_TO_ALL = {[4] = 0x4d40c800, [8] = 0x4d40cc00}, 0x4e000c00

function Vectors:broadcast(to, from)
   self.code:instruction(LOAD_TO_ALL[SIZES[self.type]], FIRST + to, self.code:addressOf(from))
end

function Vectors:broadcastGeneral(to, general)
   self.code:instruction(GENERAL_TO_ALL + SIZES[self.type] * 2 ^ 16, FIRST + to, general)
end

-- Arithmetic ---------------------------------------------------------------------------------

local function held(v, source)
   if type(source) == 'number' then return source end
   v:load(OPERAND, source)
   return OPERAND
end

for name, opcodes in pairs{
   add = {0x4e20d400, 0x4ea08400}, sub = {0x4ea0d400, 0x6ea08400}, mul = {0x6e20dc00},
   div = {0x6e20fc00}, multiplyAdd = {0x4e20cc00},
} do
   Vectors[name] = function(self, to, a, b)
      emit(self, onReals(self, opcodes[1]) or self.type == 'Int' and opcodes[2], to, a,
           held(self, b))
   end
end

local AND, XOR, NOT, SQUARE_ROOT = 0x4e201c00, 0x6e201c00, 0x6e205800, 0x6ea1f800
local ROUNDINGS = {floor = 0x4e219800, ceil = 0x4ea18800, trunc = 0x4ea19800}
local SHIFTS = {left = 0x4f005400, right = 0x6f000400, signed = 0x4f000400}

function Vectors:bitAnd(to, a, b) emit(self, AND, to, a, held(self, b)) end
function Vectors:bitXor(to, a, b) emit(self, XOR, to, a, held(self, b)) end
function Vectors:sqrt(to, a) emit(self, onReals(self, SQUARE_ROOT), to, a) end
function Vectors:round(to, a, how) emit(self, onReals(self, ROUNDINGS[how]), to, a) end
Vectors.keep = Vectors.bitAnd

function Vectors:fused(to, a, b, c)
   local sum = to ~= c and (to == a or to == b) and SPARE or to
   self:load(sum, c)
   self:multiplyAdd(sum, a, b)
   self:load(to, sum)
end

function Vectors:shift(to, a, how, bits)
   local width = 8 * SIZES[self.type]
   emit(self, SHIFTS[how] + (how == 'left' and width + bits or 2 * width - bits) * 2 ^ 16, to, a)
end

local COMPARISONS = {eq = 0x4e20e400, ge = 0x6e20e400, gt = 0x6ea0e400}
local MIRRORED = {lt = 'gt', le = 'ge'}

function Vectors:compare(mask, a, b, how)
   if MIRRORED[how] then return self:compare(mask, b, a, MIRRORED[how]) end
   if COMPARISONS[how] then return emit(self, onReals(self, COMPARISONS[how]), mask, a, b) end
   if how == 'ne' or a == b then
      self:compare(mask, a, b, 'eq')
   else
      self:compare(SPARE, a, a, 'eq')
      self:compare(mask, b, b, 'eq')
      self:bitAnd(mask, mask, SPARE)
   end
   emit(self, NOT, mask, mask)
end

local SELECT, INSERT_IF_SET, INSERT_IF_CLEAR = 0x6e601c00, 0x6ea01c00, 0x6ee01c00

function Vectors:select(to, mask, ifSet, otherwise)
   if to == otherwise then return emit(self, INSERT_IF_SET, to, ifSet, mask) end
   if to == ifSet then return emit(self, INSERT_IF_CLEAR, to, otherwise, mask) end
   self:load(to, mask)
   emit(self, SELECT, to, ifSet, otherwise)
end

-- Neither of NEON's own two kinds gives b for a NaN on either side, or for zeros of both signs.
for name, how in pairs{min = 'lt', max = 'gt'} do
   Vectors[name] = function(self, to, a, source)
      local b = held(self, source)
      local mask = (to == a or to == b) and SPARE or to
      self:compare(mask, a, b, how)
      self:select(to, mask, a, b)
   end
end

-- Across lanes -------------------------------------------------------------------------------

local TRUNCATE, WIDEN_INTS = 0x4ea1b800, 0x0f20a400
local CONVERSIONS = {
   Float = {Double = {0x0e617800}, Int = {TRUNCATE}},
   Double = {Float = {0x0e616800}, Int = {sized(8, TRUNCATE), NARROW_LONGS}},
   Int = {Double = {WIDEN_INTS, 0x4e61d800}, Long = {WIDEN_INTS}},
}

function Vectors:convert(to, from, element)
   local steps = CONVERSIONS[self.type][element] or {}
   emit(self, steps[1], to, from)
   if steps[2] then emit(self, steps[2], to, to) end
end

local ZIP, ODD_LANES = {[0] = 0x4e803800, 0x4e807800}, 0x4e806800

function Vectors:interleave(to, a, b, half, bytes) emit(self, sized(bytes, ZIP[half]), to, a, b) end

function Vectors:upperHalf(to, from)
   emit(self, sized(self.bytes / 2, ODD_LANES), to, from, from)
end

function Vectors:reduce(total, spare, combine)
   if self.lanes == 1 then return end
   local half = self:of(self.type, self.lanes / 2)
   self:upperHalf(spare, total)
   combine(half)
   half:reduce(total, spare, combine)
end

-- Each round interleaves the first half of the rows with the second.
function Vectors:transpose()
   local side, half = self.side, self.side / 2
   for round = 1, half do
      local from, to = round == 1 and 0 or side, round == 1 and side or 0
      for row = 0, side - 1 do
         local first = from + math.floor(row / 2)
         self:interleave(to + row, first, first + half, row % 2, BLOCK / side)
      end
   end
   for row = 0, side == 2 and 1 or -1 do self:load(row, side + row) end
end

return Vectors
