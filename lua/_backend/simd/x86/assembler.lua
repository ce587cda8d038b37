-- Encodes the few x86-64 instructions that kernels use.
-- Every instruction takes its longest, most general encoding, which keeps this short.
local ffi = require 'ffi'
local executable = require '_backend.simd.executable'
local system = require '_host.system'
local band, rshift = bit.band, bit.rshift
local setmetatable, ipairs, select, type = setmetatable, ipairs, select, type

local assembler = {}

assembler.registers = {
   rax = 0, rcx = 1, rdx = 2, rbx = 3, rsp = 4, rbp = 5, rsi = 6, rdi = 7,
   r8 = 8, r9 = 9, r10 = 10, r11 = 11, r12 = 12, r13 = 13, r14 = 14, r15 = 15,
}

---@class Place a memory operand: base + index * scale + displacement

---@param base integer
---@param displacement? integer
---@param index? integer
---@param scale? 1|2|4|8
---@return Place
function assembler.at(base, displacement, index, scale)
   return {base = base, displacement = displacement or 0, index = index, scale = scale or 1}
end

---@class Assembler its array part holds the bytes so far
local Assembler = {}
Assembler.__index = Assembler

---@return Assembler
function assembler.new()
   return setmetatable({}, Assembler)
end

function Assembler:bytes(...)
   for i = 1, select('#', ...) do self[#self + 1] = select(i, ...) end
end

function Assembler:int32(value, position)
   position = position or #self
   for i = 1, 4 do self[position + i] = band(rshift(value, 8 * (i - 1)), 255) end
end

local SCALE_BITS, NO_INDEX = {[1] = 0, [2] = 64, [4] = 128, [8] = 192}, 4

function Assembler:operands(register, other)
   if type(other) == 'number' then return self:bytes(0xc0 + register % 8 * 8 + other % 8) end
   self:bytes(0x84 + register % 8 * 8,
              SCALE_BITS[other.scale] + (other.index or NO_INDEX) % 8 * 8 + other.base % 8)
   self:int32(other.displacement)
end

-- The top bits of the three register numbers, as both kinds of prefix carry them.
local function extension(register, other)
   local base, index = other, 0
   if type(other) == 'table' then base, index = other.base, other.index or 0 end
   return rshift(register, 3) * 4 + rshift(index, 3) * 2 + rshift(base, 3)
end

-- General registers --------------------------------------------------------------------------

function Assembler:wide(register, other, ...)
   self:bytes(0x48 + extension(register, other), ...)
   self:operands(register, other)
end

function Assembler:load(register, from) self:wide(register, from, 0x8b) end
function Assembler:store(to, register) self:wide(register, to, 0x89) end
function Assembler:lea(register, place) self:wide(register, place, 0x8d) end
function Assembler:add(register, other) self:wide(register, other, 0x03) end
function Assembler:addTo(place, register) self:wide(register, place, 0x01) end
function Assembler:subtract(register, other) self:wide(register, other, 0x2b) end
function Assembler:multiply(register, other) self:wide(register, other, 0x0f, 0xaf) end
function Assembler:compare(register, other) self:wide(register, other, 0x3b) end
function Assembler:moveIfGreater(register, other) self:wide(register, other, 0x0f, 0x4f) end
function Assembler:mask(register, other) self:wide(register, other, 0x23) end
function Assembler:clear(register) self:wide(register, register, 0x33) end
function Assembler:halve(register) self:wide(5, register, 0xd1) end
function Assembler:decrement(place) self:wide(1, place, 0xff) end
function Assembler:call(target) self:wide(2, target, 0xff) end
function Assembler:prefetch(place) self:wide(1, place, 0x0f, 0x18) end
---Only for a target that `keepsOrderOfStores`.
function Assembler:prefetchToWrite(place) self:wide(1, place, 0x0f, 0x0d) end
function Assembler:push(register) self:bytes(0x40 + rshift(register, 3), 0x50 + register % 8) end
function Assembler:pop(register) self:bytes(0x40 + rshift(register, 3), 0x58 + register % 8) end
function Assembler:ret() self:bytes(0xc3) end
function Assembler:pause() self:bytes(0xf3, 0x90) end

local WIDENING = {Byte = {0x0f, 0xb6}, Char = {0x0f, 0xbe}, Short = {0x0f, 0xbf}, Int = {0x63},
                  Long = {0x8b}}

---@param register integer takes the whole value, with its sign
---@param from Place
---@param element string the name of an integer type
function Assembler:loadInteger(register, from, element)
   self:wide(register, from, unpack(WIDENING[element]))
end

---@param to Place
---@param register integer
---@param bytes 1|2|4|8 how many of its lowest
function Assembler:storeLow(to, register, bytes)
   if bytes == 2 then self:bytes(0x66) end
   self:bytes((bytes == 8 and 0x48 or 0x40) + extension(register, to), bytes == 1 and 0x88 or 0x89)
   self:operands(register, to)
end

---Reads a clock that ticks at some steady rate. Loses the registers that a call may change.
function Assembler:readTicks(register)
   local low, high = assembler.registers.rax, assembler.registers.rdx
   self:bytes(0x0f, 0x31)
   self:wide(4, high, 0xc1)
   self:bytes(32)
   self:lea(register, assembler.at(low, 0, high))
end

function Assembler:subtractConstant(register, value)
   self:wide(5, register, 0x81)
   self:int32(value)
end

---Atomically adds the register to memory, and leaves the old value in the register.
function Assembler:fetchAndAdd(place, register)
   self:bytes(0xf0)
   self:wide(register, place, 0x0f, 0xc1)
end

---@param register integer
---@param value number|ffi.cdata* any 64 bits
function Assembler:set(register, value)
   self:bytes(0x48 + rshift(register, 3), 0xb8 + register % 8)
   self:bytes(ffi.string(ffi.new('int64_t[1]', value), 8):byte(1, 8))
end

local CONDITIONS = {zero = 0x84, notZero = 0x85, less = 0x8c, notLess = 0x8d}

---The position of the next instruction, for a jump back to it.
function Assembler:here() return #self end

---Jumps back to `target`; or, without one, forward to where the returned function is called.
function Assembler:jumpIf(condition, target)
   if condition == 'always' then self:bytes(0xe9) else self:bytes(0x0f, CONDITIONS[condition]) end
   local position = #self
   self:int32((target or 0) - position - 4)
   return function() self:int32(#self - position - 4, position) end
end

---Emits a loop that runs `counter` times, at least once, and leaves it zero.
---@param counter integer|Place
---@param emitBody function
function Assembler:repeating(counter, emitBody)
   local top = self:here()
   emitBody()
   self:decrement(counter)
   self:jumpIf('notZero', top)
end

-- Vector registers ---------------------------------------------------------------------------

---@class Opcode `{prefix, map, byte}`: the prefix is 0 to 3 for none, 66, F3, F2;
---the map is 1 to 3 for 0F, 0F38, 0F3A
---@field wide? boolean the W bit

---An AVX instruction.
---@param opcode Opcode
---@param long boolean 256 bits rather than 128
---@param register integer
---@param source? integer the extra source register
---@param other integer|Place
---@param immediate? integer
function Assembler:vex(opcode, long, register, source, other, immediate)
   self:bytes(0xc4, (7 - extension(register, other)) * 32 + opcode[2],
              (opcode.wide and 128 or 0) + (15 - (source or 0)) * 8 + (long and 4 or 0) + opcode[1],
              opcode[3])
   self:operands(register, other)
   if immediate then self:bytes(immediate) end
end

local LENGTHS = {[32] = 32, [64] = 64}

---An AVX-512 instruction, which reaches 32 registers. The arguments are those of `vex`, but for:
---@param bytes integer the width
---@param mask? integer a mask register from 1 to 7
---@param zeroes? boolean lanes outside the mask become zero, rather than stay as they were
function Assembler:evex(opcode, bytes, register, source, other, immediate, mask, zeroes)
   source = source or 0
   local high = type(other) == 'table' and extension(register % 16, other)
      or extension(register % 16, other % 16) + rshift(other, 4) * 2
   self:bytes(0x62, (15 - high * 2 - rshift(register, 4)) * 16 + opcode[2],
              (opcode.wide and 128 or 0) + (15 - source % 16) * 8 + 4 + opcode[1],
              (zeroes and 128 or 0) + (LENGTHS[bytes] or 0) + (source < 16 and 8 or 0)
                 + (mask or 0),
              opcode[3])
   self:operands(register, other)
   if immediate then self:bytes(immediate) end
end

---Must precede any code that is not AVX, which would otherwise run slowly.
function Assembler:endVectors() self:bytes(0xc5, 0xf8, 0x77) end

-- Functions ----------------------------------------------------------------------------------

local STACK = assembler.registers.rsp

-- Kernels use the registers as Linux does. Windows has other ways, which are met at the borders.
local function isWindows() return system.convention == 'win64' end
local function borders() return require '_backend.simd.x86.win64' end

---Calls a C function, or one that starts with `enter`. `call` is for the parts of a kernel.
---@param target integer|Place not reached through the stack or an argument's register
function Assembler:callC(target)
   if isWindows() then borders().call(self, target) else self:call(target) end
end

---Starts a function that C can call.
---@param saved integer[] those of the target's saved registers that it changes
function Assembler:enter(saved)
   self.saved = saved
   if isWindows() then borders().enter(self) end
   for _, register in ipairs(saved) do self:push(register) end
end

---Makes room at the stack pointer until `leave`, and aligns the stack for calls.
---@return fun(bytes: integer) setSize takes a multiple of 16, once that is known
function Assembler:reserve()
   local probed = isWindows() and borders().probe(self)
   self:lea(STACK, assembler.at(STACK))
   local position = #self - 4
   return function(bytes)
      self.reserved = bytes + (#self.saved + 1) % 2 * 8
      self:int32(-self.reserved, position)
      if probed then self:int32(-self.reserved, probed) end
   end
end

function Assembler:leave()
   self:endVectors()
   if self.reserved then self:lea(STACK, assembler.at(STACK, self.reserved)) end
   for i = #self.saved, 1, -1 do self:pop(self.saved[i]) end
   if isWindows() then borders().leave(self) end
   self:ret()
end

local KERNEL = ffi.typeof('void (*)(const int64_t *, const int64_t *)')

---@param name? string for MKLTORCH_DUMP
---@param pointerType? ffi.ctype*|string by default, that of a plan's kernel
---@return ffi.cdata*? nil if the system refuses executable memory
function Assembler:finish(name, pointerType)
   return executable(self, pointerType or KERNEL, name)
end

return assembler
