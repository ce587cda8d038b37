-- The operations on integers of `_backend.simd.target`, in AVX2. Machines with AVX-512 use them
-- too, since memory is what they wait for.
local assert, ipairs, setmetatable = assert, ipairs, setmetatable

local BLOCK, SPARE, SPARE_TOO = 16, 14, 15
local SIZES = {Byte = 1, Char = 1, Short = 2, Int = 4, Long = 8, Float = 4, Double = 8}

local Integers = {}
Integers.__index = Integers

---@param class table
---@param code Assembler
---@param element string
---@param lanes integer
---@return Integers
function Integers.new(class, code, element, lanes)
   local size = SIZES[element]
   return setmetatable({
      code = code, type = element, lanes = lanes, size = size, bytes = lanes * size,
   }, class)
end

function Integers:of(element, lanes) return Integers:new(self.code, element, lanes) end

local function plain(byte) return {1, 1, byte} end
local function escaped(byte) return {1, 2, byte} end
local function bySize(a, b, c, d) return {a, b, [4] = c, [8] = d} end

local function emit(v, opcode, ...)
   v.code:vex(assert(opcode, 'no such operation on this type'), v.bytes > BLOCK, ...)
end

-- Memory -------------------------------------------------------------------------------------

local LOAD, STORE = {2, 1, 0x6f}, {2, 1, 0x7f}
local BROADCASTS = bySize(escaped(0x78), escaped(0x79), escaped(0x58), escaped(0x59))
local STORES = bySize({1, 3, 0x14}, {1, 3, 0x15}, plain(0x7e), plain(0xd6))

function Integers:load(to, from)
   emit(self, type(from) == 'table' and BROADCASTS[self.bytes] or LOAD, to, nil, from)
end

function Integers:store(to, from)
   emit(self, STORES[self.bytes] or STORE, from, nil, to, self.bytes < 4 and 0 or nil)
end

function Integers:broadcast(to, from) emit(self, BROADCASTS[self.size], to, nil, from) end

-- Arithmetic ---------------------------------------------------------------------------------

local AND, OR, XOR = plain(0xdb), plain(0xeb), plain(0xef)

for name, opcodes in pairs{
   add = bySize(plain(0xfc), plain(0xfd), plain(0xfe), plain(0xd4)),
   sub = bySize(plain(0xf8), plain(0xf9), plain(0xfa), plain(0xfb)),
   bitAnd = bySize(AND, AND, AND, AND), bitOr = bySize(OR, OR, OR, OR),
   bitXor = bySize(XOR, XOR, XOR, XOR),
} do
   Integers[name] = function(self, to, a, b) emit(self, opcodes[self.size], to, a, b) end
end
Integers.keep = Integers.bitAnd

local PRODUCTS, WIDE_PRODUCT = bySize(nil, plain(0xd5), escaped(0x40)), plain(0xf4)
local SHIFTS, RIGHT, LEFT = bySize(nil, plain(0x71), plain(0x72), plain(0x73)), 2, 6

local function shiftHalf(v, size, how, to, from) emit(v, SHIFTS[size], how, to, from, 4 * size) end

-- The odd and the even bytes are each multiplied as shorts.
local function multiplyBytes(v, to, a, b)
   shiftHalf(v, 2, RIGHT, SPARE, a)
   shiftHalf(v, 2, RIGHT, SPARE_TOO, b)
   emit(v, PRODUCTS[2], SPARE, SPARE, SPARE_TOO)
   shiftHalf(v, 2, LEFT, SPARE, SPARE)
   emit(v, PRODUCTS[2], to, a, b)
   shiftHalf(v, 2, LEFT, to, to)
   shiftHalf(v, 2, RIGHT, to, to)
   v:bitOr(to, to, SPARE)
end

local function multiplyLongs(v, to, a, b)
   shiftHalf(v, 8, RIGHT, SPARE, a)
   emit(v, WIDE_PRODUCT, SPARE, SPARE, b)
   shiftHalf(v, 8, RIGHT, SPARE_TOO, b)
   emit(v, WIDE_PRODUCT, SPARE_TOO, SPARE_TOO, a)
   v:add(SPARE, SPARE, SPARE_TOO)
   shiftHalf(v, 8, LEFT, SPARE, SPARE)
   emit(v, WIDE_PRODUCT, to, a, b)
   v:add(to, to, SPARE)
end

function Integers:mul(to, a, b)
   if self.size == 1 then return multiplyBytes(self, to, a, b) end
   if self.size == 8 then return multiplyLongs(self, to, a, b) end
   emit(self, PRODUCTS[self.size], to, a, b)
end

function Integers:mulInts(to, a, b) emit(self, escaped(0x28), to, a, b) end

local FROM_INTS = {Float = {0, 1, 0x5b}, Double = {2, 1, 0xe6}}
local DIVIDE_DOUBLES, TRUNCATE_DOUBLES = plain(0x5e), plain(0xe6)

function Integers:div(to, a, b)
   assert(self.type == 'Int' and self.bytes <= BLOCK, 'no such division')
   local doubles = self:of('Double', self.lanes)
   emit(doubles, FROM_INTS.Double, SPARE, nil, a)
   emit(doubles, FROM_INTS.Double, SPARE_TOO, nil, b)
   emit(doubles, DIVIDE_DOUBLES, SPARE, SPARE, SPARE_TOO)
   emit(doubles, TRUNCATE_DOUBLES, to, nil, SPARE)
end

for name, byte in pairs{shiftLeft = 0x47, shiftRight = 0x45} do
   local opcodes = bySize(nil, nil, escaped(byte), {1, 2, byte, wide = true})
   Integers[name] = function(self, to, a, b) emit(self, opcodes[self.size], to, a, b) end
end

local EQUAL = bySize(plain(0x74), plain(0x75), plain(0x76), escaped(0x29))
local GREATER = bySize(plain(0x64), plain(0x65), plain(0x66), escaped(0x37))
local MIRRORED, OPPOSITE, BLEND = {lt = 'gt', ge = 'le'}, {ne = 'eq', le = 'gt', gt = 'le'},
   {1, 3, 0x4c}

function Integers:compare(mask, a, b, how)
   local isUnsigned = self.type == 'Byte'
   if MIRRORED[how] then return self:compare(mask, b, a, MIRRORED[how]) end
   if how == 'eq' then return emit(self, EQUAL[self.size], mask, a, b) end
   if how == 'gt' and not isUnsigned then return emit(self, GREATER[self.size], mask, a, b) end
   if how == 'le' and isUnsigned then
      self:min(SPARE, a, b)
      return self:compare(mask, SPARE, a, 'eq')
   end
   self:compare(mask, a, b, OPPOSITE[how])
   self:compare(SPARE, mask, mask, 'eq')
   self:bitXor(mask, mask, SPARE)
end

function Integers:select(to, mask, ifSet, otherwise)
   emit(self, BLEND, to, otherwise, ifSet, mask * 16)
end

for name, opcodes in pairs{
   min = {Byte = plain(0xda), Char = escaped(0x38), Short = plain(0xea), Int = escaped(0x39)},
   max = {Byte = plain(0xde), Char = escaped(0x3c), Short = plain(0xee), Int = escaped(0x3d)},
} do
   Integers[name] = function(self, to, a, b)
      if opcodes[self.type] then return emit(self, opcodes[self.type], to, a, b) end
      self:compare(SPARE, a, b, name == 'min' and 'lt' or 'gt')
      self:select(to, SPARE, a, b)
   end
end

-- Other types --------------------------------------------------------------------------------

-- With the sign, by the two sizes. The same with zeros is 16 more.
local EXTENSIONS = {
   {[2] = 0x20, [4] = 0x21, [8] = 0x22}, {[4] = 0x23, [8] = 0x24}, [4] = {[8] = 0x25},
}

function Integers:widen(register, element)
   local wide = self:of(FROM_INTS[element] and 'Int' or element, self.lanes)
   if wide.size > self.size then
      local byte = EXTENSIONS[self.size][wide.size] + (self.type == 'Byte' and 16 or 0)
      emit(wide, escaped(byte), register, nil, register)
   end
   if FROM_INTS[element] then
      emit(self:of(element, self.lanes), FROM_INTS[element], register, nil, register)
   end
end

-- Longs lose their upper halves as they are narrowed, but smaller lanes would saturate.
function Integers:truncate(register, element)
   if SIZES[element] == 4 then return end
   for _, how in ipairs{LEFT, RIGHT} do
      emit(self, SHIFTS[self.size], how, register, register, 8 * (self.size - SIZES[element]))
   end
end

local EXTRACT_BLOCK, HIGH_LONGS, EVEN_INTS = {1, 3, 0x39}, plain(0x6d), 0x88
local HALVINGS = bySize(nil, plain(0x67), escaped(0x2b), {0, 1, 0xc6})

function Integers:narrow(register, element)
   local size, upper, block = self.size, register, self:of('Byte', BLOCK)
   if self.bytes > BLOCK then
      upper = SPARE
      emit(self, EXTRACT_BLOCK, register, nil, upper, 1)
   end
   while size > SIZES[element] do
      emit(block, HALVINGS[size], register, register, upper, size == 8 and EVEN_INTS or nil)
      size, upper = size / 2, register
   end
end

function Integers:reduce(total, spare, combine)
   assert(self.size == 8, 'only longs are reduced')
   if self.lanes == 1 then return end
   if self.bytes > BLOCK then
      emit(self, EXTRACT_BLOCK, total, nil, spare, 1)
      combine(self:of(self.type, 2))
   end
   emit(self:of(self.type, 2), HIGH_LONGS, spare, total, total)
   combine(self:of(self.type, 1))
end

return Integers
