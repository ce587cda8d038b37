-- Encodes the few AArch64 instructions that kernels use. Kernels may name memory in any operation,
-- and any displacement, so four registers that they never see hold what that takes.
local ffi = require 'ffi'
local executable = require '_backend.simd.executable'
local band, rshift, abs = bit.band, bit.rshift, math.abs
local setmetatable, assert, type = setmetatable, assert, type

local assembler = {}

local SUM, VALUE, ADDRESS, OFFSET = 14, 15, 16, 17
-- The last number is the stack pointer in an address or a sum with a constant, and otherwise zero.
local STACK, ZERO = 31, 31
assembler.STACK, assembler.ADDRESS, assembler.OFFSET = STACK, ADDRESS, OFFSET

---@param base integer
---@param displacement? integer
---@param index? integer
---@param scale? 1|2|4|8
---@return Place
function assembler.at(base, displacement, index, scale)
   return {base = base, displacement = displacement or 0, index = index, scale = scale or 1}
end

local at = assembler.at

local Assembler = {}
Assembler.__index = Assembler

---@return Assembler
function assembler.new()
   return setmetatable({}, Assembler)
end

---@param word integer
---@param position? integer of an instruction to replace
function Assembler:word(word, position)
   position = position or #self
   for i = 1, 4 do self[position + i] = band(rshift(word, 8 * (i - 1)), 255) end
end

---An instruction with registers in the usual three fields.
function Assembler:instruction(opcode, d, n, m)
   self:word(opcode + d + (n or 0) * 2 ^ 5 + (m or 0) * 2 ^ 16)
end

-- Addresses. None of this changes the flags ---------------------------------------------------

local MOVE_ZEROING, MOVE_INVERTED, MOVE_KEEPING = 0xd2800000, 0x92800000, 0xf2800000
local ADD_CONSTANT, SUBTRACT_CONSTANT, SETS_FLAGS = 0x91000000, 0xd1000000, 0x20000000
local ADD_SCALED, SUBTRACT_SCALED, CONSTANT_LIMIT = 0x8b206000, 0xcb206000, 4096
local LOG2 = {[1] = 0, [2] = 1, [4] = 2, [8] = 3}

local function moveQuarter(opcode, register, quarter, bits)
   return opcode + quarter * 2 ^ 21 + bits * 2 ^ 5 + register
end

---@param register integer
---@param value number|ffi.cdata* any 64 bits
function Assembler:set(register, value)
   local bytes, quarters = ffi.string(ffi.new('int64_t[1]', value), 8), {}
   for i = 0, 3 do quarters[i] = bytes:byte(2 * i + 1) + 256 * bytes:byte(2 * i + 2) end
   local filler = quarters[3] == 0xffff and 0xffff or 0
   self:word(moveQuarter(filler == 0 and MOVE_ZEROING or MOVE_INVERTED, register, 0,
                         bit.bxor(quarters[0], filler)))
   for i = 1, 3 do
      if quarters[i] ~= filler then
         self:word(moveQuarter(MOVE_KEEPING, register, i, quarters[i]))
      end
   end
end

local function addConstant(code, to, from, value, flags)
   if abs(value) < CONSTANT_LIMIT then
      local opcode = value < 0 and SUBTRACT_CONSTANT or ADD_CONSTANT
      return code:instruction(opcode + flags + abs(value) * 2 ^ 10, to, from)
   end
   code:set(OFFSET, value)
   code:instruction(ADD_SCALED + flags, to, from, OFFSET)
end

function Assembler:lea(register, place)
   local base = place.base
   if place.index then
      self:instruction(ADD_SCALED + LOG2[place.scale] * 2 ^ 10, register, base, place.index)
      base = register
   end
   if place.displacement ~= 0 or base ~= register then
      addConstant(self, register, base, place.displacement, 0)
   end
end

---@param place Place
---@return integer register that holds its address
function Assembler:addressOf(place)
   if place.displacement == 0 and not place.index then return place.base end
   self:lea(ADDRESS, place)
   return ADDRESS
end

local IN_UNITS, INDEXED, INDEX_IN_UNITS = 0x01000000, 0x00206800, 0x1000

---A load, store or prefetch, in the shortest form that reaches the place.
---@param opcode integer of the form with a small displacement in bytes
---@param bytes integer how many it moves
---@param register integer
---@param place Place
function Assembler:access(opcode, bytes, register, place)
   local base, displacement, index = place.base, place.displacement, place.index
   if index and displacement == 0 and (place.scale == 1 or place.scale == bytes) then
      opcode = opcode + INDEXED + (place.scale > 1 and INDEX_IN_UNITS or 0)
      return self:instruction(opcode, register, base, index)
   end
   if index then base = self:addressOf(at(base, 0, index, place.scale)) end
   if displacement >= 0 and displacement % bytes == 0 and displacement < CONSTANT_LIMIT * bytes then
      self:instruction(opcode + IN_UNITS + abs(displacement) / bytes * 2 ^ 10, register, base)
   elseif displacement >= -256 and displacement < 256 then
      self:instruction(opcode + displacement % 512 * 2 ^ 12, register, base)
   else
      self:set(OFFSET, displacement)
      self:instruction(opcode + INDEXED, register, base, OFFSET)
   end
end

-- General registers --------------------------------------------------------------------------

local LOAD, STORE, PREFETCH, PUSH, POP = 0xf8400000, 0xf8000000, 0xf8800000, 0xf81f0c00, 0xf8410400
local ADD, SUBTRACT, AND, MULTIPLY = 0xab000000, 0xeb000000, 0xea000000, 0x9b007c00
local SELECT_IF_GREATER, HALVE, CALL, RETURN = 0x9a80c000, 0xd341fc00, 0xd63f0000, 0xd65f03c0

function Assembler:load(register, from)
   if type(from) == 'number' then return self:lea(register, at(from)) end
   self:access(LOAD, 8, register, from)
end

function Assembler:store(to, register)
   if type(to) == 'number' then return self:load(to, register) end
   self:access(STORE, 8, register, to)
end

local WIDENING = {Byte = {0x38400000, 1}, Char = {0x38800000, 1}, Short = {0x78800000, 2},
                  Int = {0xb8800000, 4}, Long = {LOAD, 8}}
local STORE_BYTE = 0x38000000

---@param register integer takes the whole value, with its sign
---@param from Place
---@param element string the name of an integer type
function Assembler:loadInteger(register, from, element)
   local opcode, bytes = unpack(WIDENING[element])
   self:access(opcode, bytes, register, from)
end

---@param to Place
---@param register integer
---@param bytes 1|2|4|8 how many of its lowest
function Assembler:storeLow(to, register, bytes)
   self:access(STORE_BYTE + LOG2[bytes] * 2 ^ 30, bytes, register, to)
end

local function held(code, source)
   if type(source) == 'number' then return source end
   code:load(VALUE, source)
   return VALUE
end

for name, opcode in pairs{add = ADD, subtract = SUBTRACT, mask = AND, multiply = MULTIPLY} do
   Assembler[name] = function(self, register, other)
      self:instruction(opcode, register, register, held(self, other))
   end
end

function Assembler:compare(register, other)
   self:instruction(SUBTRACT, ZERO, register, held(self, other))
end

function Assembler:moveIfGreater(register, other)
   self:instruction(SELECT_IF_GREATER, register, held(self, other), register)
end

function Assembler:subtractConstant(register, value)
   addConstant(self, register, register, -value, SETS_FLAGS)
end

local function update(code, place, operation, operand)
   local register = held(code, place)
   operation(code, register, operand)
   code:store(place, register)
end

function Assembler:addTo(place, register) update(self, place, self.add, register) end
function Assembler:decrement(place) update(self, place, self.subtractConstant, 1) end
function Assembler:clear(register) self:set(register, 0) end
function Assembler:halve(register) self:instruction(HALVE, register, register) end
function Assembler:prefetch(place) self:access(PREFETCH, 8, 0, place) end
-- The stack pointer must stay a multiple of 16, so each register takes that much.
function Assembler:push(register) self:instruction(PUSH, register, STACK) end
function Assembler:pop(register) self:instruction(POP, register, STACK) end
function Assembler:ret() self:word(RETURN) end
function Assembler:pause() self:word(0xd503203f) end

---Only a function that starts with `enter` may call, since the return address is in a register.
function Assembler:call(target) self:instruction(CALL, 0, held(self, target)) end
Assembler.callC = Assembler.call

local LOAD_EXCLUSIVE, STORE_EXCLUSIVE, RETRY_UNLESS_ZERO = 0xc85ffc00, 0xc800fc00, 0x35ffffa0

---Atomically adds the register to memory, and leaves the old value in the register.
function Assembler:fetchAndAdd(place, register)
   local address = self:addressOf(place)
   self:instruction(LOAD_EXCLUSIVE, VALUE, address)
   self:instruction(ADD, SUM, VALUE, register)
   self:instruction(STORE_EXCLUSIVE, SUM, address, OFFSET)
   self:instruction(RETRY_UNLESS_ZERO, OFFSET)
   self:load(register, VALUE)
end

local READ_COUNTER = 0xd53be040

---Reads a clock that ticks at some steady rate.
function Assembler:readTicks(register) self:instruction(READ_COUNTER, register) end

local BRANCH, REACH = 0x54000000, 2 ^ 20
local CONDITIONS = {zero = 0, notZero = 1, notLess = 10, less = 11, always = 14}

---The position of the next instruction, for a jump back to it.
function Assembler:here() return #self end

---Jumps back to `target`; or, without one, forward to where the returned function is called.
function Assembler:jumpIf(condition, target)
   local position = #self
   local function aim(to)
      assert(abs(to - position) < REACH, 'a kernel is too long for its jumps')
      self:word(BRANCH + (to - position) % (2 * REACH) * 8 + CONDITIONS[condition], position)
   end
   aim(target or position)
   return function() aim(#self) end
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

-- Functions ----------------------------------------------------------------------------------

local FRAME, PUSH_FRAME_AND_LINK, POP_FRAME_AND_LINK = 29, 0xa9bf7bfd, 0xa8c17bfd

---Vector code costs other code nothing here.
function Assembler.endVectors() end

---Starts a function that C can call.
---@param saved integer[] those of the target's saved registers that it changes
function Assembler:enter(saved)
   self.saved = saved
   self:word(PUSH_FRAME_AND_LINK)
   self:load(FRAME, STACK)
   for i = 1, #saved do self:push(saved[i]) end
end

---Makes room at the stack pointer until `leave`.
---@return fun(bytes: integer) setSize takes a multiple of 16, once that is known
function Assembler:reserve()
   local position = #self
   local function setSize(bytes)
      self.reserved = bytes
      self:word(moveQuarter(MOVE_ZEROING, OFFSET, 0, band(bytes, 0xffff)), position)
      self:word(moveQuarter(MOVE_KEEPING, OFFSET, 1, rshift(bytes, 16)), position + 4)
   end
   setSize(0)
   self:instruction(SUBTRACT_SCALED, STACK, STACK, OFFSET)
   return setSize
end

function Assembler:leave()
   self:lea(STACK, at(STACK, self.reserved))
   for i = #self.saved, 1, -1 do self:pop(self.saved[i]) end
   self:word(POP_FRAME_AND_LINK)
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
