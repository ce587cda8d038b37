-- What the kernels of this folder share: their arguments, their registers, and the code for a group
-- of lanes.
local ffi = require 'ffi'
local target = require '_backend.simd.target'
local words = require '_backend.simd.words'

---@class Sweep the code for some `copies` of a vector of lanes
---@field code Assembler
---@field copies integer
---@field v Vectors of doubles
---@field own Vectors as many of the operand's type
---@field stored Vectors as many of the result's type
---@field wide Vectors a whole register of doubles
local Sweep = {}
Sweep.__index = Sweep

---@class LaneTask
---@field constant number the value of CONSTANT
---@field prepare? fun(sweep: Sweep) sets other registers, once
---@field emit fun(sweep: Sweep, v: Vectors, code: Assembler) what it does for one group of lanes
---@field isBackwards? boolean

---In bytes, a step leads along a lane and a gap to the next lane.
Sweep.job = ffi.new [[struct {
   int64_t x, result, indices, xGap, resultGap, indicesGap, xStep, resultStep, lanes, size, spread;
   double length, divisor, common, positions[8];
}]]
for i = 1, 8 do Sweep.job.positions[i - 1] = i end

---Vector registers, and then general ones. Copy `c` of a sweep, from 0, keeps its state in `c` and
---`SECOND + c`.
local r = {SECOND = 4, VALUE = 8, POSITION = 9, CONSTANT = 10, MASK = 11, START = 12, BIAS = 13}
r.JOB, r.X, r.RESULT, r.INDICES = unpack(target.arguments)
r.LEFT, r.COUNT, r.FROM, r.TO, r.SPARE = unpack(target.scratch)
r.X_GAP, r.X_GAP3, r.RESULT_GAP, r.RESULT_GAP3, r.STEP = unpack(target.saved)
Sweep.registers, Sweep.field = r, words.places(Sweep.job, r.JOB)

local VALUE, field = r.VALUE, Sweep.field

---@param emit fun(copy: integer)
function Sweep:each(emit)
   for copy = 0, self.copies - 1 do emit(copy) end
end

---@param register integer
---@param value number for each of its lanes
function Sweep:constant(register, value)
   self.code:set(r.SPARE, words.bitsOf(value))
   self.wide:broadcastGeneral(register, r.SPARE)
end

---Brings elements to VALUE, as doubles.
---@param place Place
---@param lanes? integer the sweep's own by default
function Sweep:load(place, lanes)
   local own = self.own:of(self.own.type, lanes or self.own.lanes)
   own:load(VALUE, place)
   if own.type ~= 'Double' then own:convert(VALUE, VALUE, 'Double') end
end

---@param base integer points to the first copy's results
---@param copy integer
---@param register integer
function Sweep:store(base, copy, register)
   if self.stored.type ~= 'Double' then
      self.v:convert(VALUE, register, self.stored.type)
      register = VALUE
   end
   self.stored:store(words.row(base, r.RESULT_GAP, r.RESULT_GAP3, copy), register)
end

---@param v Vectors
---@param mean integer
function Sweep.squareDeviation(v, mean)
   v:sub(VALUE, VALUE, mean)
   v:mul(VALUE, VALUE, VALUE)
end

---Divides each copy's sum of squares, and stores it.
---@param takesRoot boolean
function Sweep:storeSpreads(takesRoot)
   local v = self.v
   v:broadcast(r.POSITION, field('divisor'))
   self:each(function(copy)
      v:div(copy, copy, r.POSITION)
      if takesRoot then v:sqrt(copy, copy) end
      self:store(r.RESULT, copy, copy)
   end)
end

-- A whole number plus this has that number as its lowest bits.
local WHOLE = 2 ^ 52

---Sets START, and readies `storeIndices`.
---@param worst number
function Sweep:prepareSearch(worst)
   self:constant(r.START, worst)
   self:constant(r.BIAS, WHOLE)
end

---@param positions integer a register of whole numbers
function Sweep:storeIndices(positions)
   self.v:add(VALUE, positions, r.BIAS)
   self.v:bitXor(VALUE, VALUE, r.BIAS)
   self.v:store(target.at(r.INDICES), VALUE)
end

return Sweep
