-- The processor that kernels are written for, and all that they may ask of it. Another
-- instruction set or calling convention is another table like `x86`, chosen here.

---@class Target
---@field vectorBytes integer the width of a vector register
---@field blockBytes integer the narrowest vector; wider ones are rows of such blocks
---@field vectorRegisters integer how many: at least 16, numbered from 0, and lost in a call
---@field arguments integer[] general registers: a call's first four, which it may change
---@field scratch integer[] five others that a call may change
---@field saved integer[] six that a call keeps; a kernel gives `enter` those that it uses
---@field stack integer
---@field at fun(base: integer, displacement?: integer, index?: integer, scale?: 1|2|4|8): Place
---@field assembler fun(): Assembler for general registers, jumps and calls
---@field vectors fun(code: Assembler, type: Element, lanes?: integer): Vectors a full register,
---unless `lanes` is a smaller power of two

---@alias Element 'Float'|'Double'|'Int'|'Long'
---@alias Source integer|Place a register or memory

---Operations on `lanes` elements of one type, with the destination first. A mask is named by a
---vector register, and is used only as a mask. Loads and stores touch only their own lanes.
---@class Vectors
---@field type Element
---@field lanes integer
---@field bytes integer of all the lanes
---@field side integer the lanes of a block
---@field load fun(self, to: integer, from: Source)
---@field store fun(self, to: Place, from: integer)
---@field firstLanes fun(self, mask: integer, count: integer, general: integer) loses `general`
---@field loadPartial fun(self, to: integer, from: Place, mask: integer) zeroes the other lanes
---@field storePartial fun(self, to: Place, from: integer, mask: integer)
---@field loadBlock fun(self, to: integer, from: Place, block: integer) in order from block 0
---@field storeBlock fun(self, to: Place, from: integer, block: integer)
---@field loadStrided fun(self, to: integer, from: Place, stride: integer) a block of floats
---@field storeTruths fun(self, to: Place, from: integer, spare: integer) 0 or 1, as bytes; loses
---both registers
---@field zero fun(self, to: integer)
---@field broadcast fun(self, to: integer, from: Place)
---@field broadcastGeneral fun(self, to: integer, general: integer) its low bits
---@field add Binary like `sub`, `mul`, `div`, `bitAnd` and `bitXor`. Ints lack `mul` and `div`.
---@field min Binary like `max`; b if either is NaN
---@field multiplyAdd Binary to = to + a * b, rounded once
---@field sqrt fun(self, to: integer, a: integer)
---@field round fun(self, to: integer, a: integer, how: 'floor'|'ceil'|'trunc')
---@field shift fun(self, to: integer, a: integer, how: 'left'|'right'|'signed', bits: integer) ints
---@field compare fun(self, mask: integer, a: integer, b: integer, how: Comparison)
---@field select fun(self, to: integer, mask: integer, ifSet: integer, otherwise: integer)
---@field keep fun(self, to: integer, mask: integer, ifSet: integer) otherwise zero
---@field convert fun(self, to: integer, from: integer, type: Element) as many lanes of that type
---@field upperHalf fun(self, to: integer, from: integer) moves those lanes down
---@field reduce fun(self, total: integer, spare: integer, combine: fun(half: Vectors)) into the
---first lane; `combine` joins `spare` to `total`
---@field transpose fun(self) the square in each block of the first `side` registers; loses as many
---registers after them

---@alias Binary fun(self, to: integer, a: integer, b: Source) memory is one lane or whole blocks
---@alias Comparison 'eq'|'ne'|'lt'|'le'|'gt'|'ge'|'unordered'

---@type Target
return (require '_backend.simd.x86')
