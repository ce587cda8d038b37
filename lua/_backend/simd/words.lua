-- Integer arithmetic and loops on 64-bit words in memory, for the parts of a kernel that are not
-- hot. `w.x = w.y * 4 + 1` emits the code for that, and loses the target's scratch registers.
local ffi = require 'ffi'
local target = require '_backend.simd.target'
local setmetatable, type, assert = setmetatable, type, assert

local words = {}

---@class Word a Place, a register, or an operation on two Words or numbers
local Word = {}

local function operation(name)
   return function(a, b) return setmetatable({operation = name, a, b}, Word) end
end
Word.__add, Word.__sub, Word.__mul = operation('add'), operation('subtract'), operation('multiply')

---@type fun(a: Word|number, b: Word|number): Word
words.min = operation('min')

---@param register integer not one of the first two scratch registers
---@return Word
function words.inRegister(register) return setmetatable({register = register}, Word) end

local Real = ffi.typeof('union { double value; int64_t bits; }')

---@param value number
---@return ffi.cdata* bits of it as a double, for a general register
function words.bitsOf(value) return Real(value).bits end

-- Leaves the value in scratch register `n`, and loses those after it.
local function evaluate(code, word, n)
   local register = target.scratch[n]
   if type(word) == 'number' then
      code:set(register, word)
   elseif not word.operation then
      code:load(register, word.register or word)
   else
      evaluate(code, word[1], n)
      local other = type(word[2]) == 'table' and (word[2].register or word[2].base and word[2])
         or evaluate(code, word[2], n + 1)
      if word.operation == 'min' then
         code:compare(register, other)
         code:moveIfGreater(register, other)
      else
         code[word.operation](code, register, other)
      end
   end
   return register
end

---@param struct ffi.ctype*|ffi.cdata*
---@param base integer the register that points to it
---@return fun(name: string): Place place of a field
function words.places(struct, base)
   return function(name) return target.at(base, (assert(ffi.offsetof(struct, name), name))) end
end

---The place of one of five rows that are evenly apart. An address can scale by 1, 2 or 4.
---@param base integer the register that points to row 0
---@param step integer one that holds the bytes between rows
---@param tripleStep integer
---@param row 0|1|2|3|4
---@param offset? integer
---@return Place
function words.row(base, step, tripleStep, row, offset)
   if row == 0 then return target.at(base, offset) end
   return row == 3 and target.at(base, offset, tripleStep) or target.at(base, offset, step, row)
end

---The fields of a struct, to read as Words and to assign to.
---@param code Assembler
---@param struct ffi.ctype*
---@param base integer the register that points to it
---@return table<string, Word>
function words.fields(code, struct, base)
   local place = words.places(struct, base)
   return setmetatable({}, {
      __index = function(_, name) return setmetatable(place(name), Word) end,
      __newindex = function(_, name, word) code:store(place(name), evaluate(code, word, 1)) end,
   })
end

local function skipUnlessLess(code, a, b)
   code:compare(evaluate(code, a, 1), evaluate(code, b, 2))
   return code:jumpIf('notLess')
end

---@param code Assembler
---@param a Word|number
---@param b Word|number
---@param emitBody function
function words.ifLess(code, a, b, emitBody)
   local skip = skipUnlessLess(code, a, b)
   emitBody()
   skip()
end

---@param code Assembler
---@param a Word|number
---@param b Word|number
---@param emitBody function
function words.whileLess(code, a, b, emitBody)
   local top = code:here()
   local done = skipUnlessLess(code, a, b)
   emitBody()
   code:jumpIf('always', top)
   done()
end

---Emits a loop that runs while a register has `count` to give. The remainder stays there, and
---`jumpIf('zero')` may follow.
---@param code Assembler
---@param left integer
---@param count integer
---@param emitBody function
function words.whileLeft(code, left, count, emitBody)
   local enters = code:jumpIf('always')
   local top = code:here()
   emitBody()
   enters()
   code:subtractConstant(left, count)
   code:jumpIf('notLess', top)
   code:subtractConstant(left, -count)
end

return words
