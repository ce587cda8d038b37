-- A tile of c as dot products, for rows of a and columns of b that are contiguous. It spares
-- transposing b, which a few rows would not repay, at the price of a sum across lanes at the end.
local driver = require '_backend.simd.gemm.driver'
local target = require '_backend.simd.target'
local tiles = require '_backend.simd.gemm.tiles'
local whileLeft = require('_backend.simd.words').whileLeft
local at, ceil = target.at, math.ceil

local dots = {}

dots.ROWS, dots.COLUMNS = target.vectorRegisters > 16 and 6 or 3, 4

local STEP = target.arguments[4]
local SPARE, COLUMN, ACROSS, LEFT, COLUMN_TOO = unpack(target.scratch)
local AHEAD, FARTHER = SPARE, target.saved[6]
-- Vector registers below these hold the sums.
local TERM = dots.ROWS * dots.COLUMNS
local FACTOR, MASK = TERM + 1, target.vectorRegisters - 1

local function sum(row, column) return row * dots.COLUMNS + column end

local function emitSums(code, p, w, v, rows, columns)
   for register = 0, rows * dots.COLUMNS - 1 do v:zero(register) end
   local element, advance = tiles.rowsOfA(code, p, w, rows)
   local function term(column)
      return at(column < 2 and COLUMN or COLUMN_TOO, 0, column % 2 == 1 and ACROSS or nil)
   end
   local function addTerms(load, first, last)
      for row = first, last do load(v, FACTOR + row - first, element(row), MASK) end
      for column = 0, columns - 1 do
         load(v, TERM, term(column), MASK)
         for row = first, last do v:multiplyAdd(sum(row, column), FACTOR + row - first, TERM) end
      end
   end
   code:load(ACROSS, p.bAcross)
   code:load(COLUMN, driver.B)
   code:lea(COLUMN_TOO, at(COLUMN, 0, ACROSS, 2))
   code:set(STEP, v.bytes)
   code:load(LEFT, w.terms)
   code:load(AHEAD, w.ahead)
   if rows == 1 then code:lea(FARTHER, at(AHEAD, 0, ACROSS)) end
   whileLeft(code, LEFT, v.lanes, function()
      code:prefetch(at(COLUMN, 0, AHEAD))
      -- A single row has no other tiles to share the fetching with.
      if rows == 1 then
         for _, place in ipairs{at(COLUMN_TOO, 0, AHEAD), at(COLUMN, 0, FARTHER),
                                at(COLUMN_TOO, 0, FARTHER)} do
            code:prefetch(place)
         end
      end
      addTerms(v.load, 0, rows - 1)
      advance(STEP)
      code:add(COLUMN, STEP)
      code:add(COLUMN_TOO, STEP)
   end)
   local done = code:jumpIf('zero')
   v:countLanes(MASK, LEFT, SPARE)
   -- The mask may take a factor's register.
   for row = 0, rows - 1 do addTerms(v.loadPartial, row, row) end
   done()
end

-- Leaves in the first block of register `first` the totals of the `side` registers from it.
local function emitTotals(v, first)
   local function join(a, b, bytes)
      v:interleave(TERM, a, b, 0, bytes)
      v:interleave(a, a, b, 1, bytes)
      v:add(a, a, TERM)
   end
   if v.side == 4 then
      join(first, first + 1, 4)
      join(first + 2, first + 3, 4)
   end
   join(first, first + v.side / 2, 8)
   while v.lanes > v.side do
      v:upperHalf(TERM, first)
      v = v:of(v.type, v.lanes / 2)
      v:add(first, first, TERM)
   end
end

---The routine for the whole panels of a tile's rows or, given its columns, for a narrower last one.
---@param kind Kind
---@param rows integer
---@param lastColumns? integer
---@return ffi.cdata*
function dots.compile(kind, rows, lastColumns)
   local code, p, w = driver.assembler()
   local v, columns = target.vectors(code, kind.name), lastColumns or dots.COLUMNS
   local sums = {
      v = v:of(kind.name, v.side), rows = rows, vectors = ceil(columns / v.side),
      register = function(row, block) return sum(row, block * v.side) end,
      mask = columns % v.side > 0 and MASK or nil,
   }
   tiles.eachPanel(code, p, columns * kind.bytes, lastColumns ~= nil, function()
      emitSums(code, p, w, v, rows, columns)
      for row = 0, rows - 1 do
         for block = 0, sums.vectors - 1 do emitTotals(v, sums.register(row, block)) end
      end
      if sums.mask then sums.v:firstLanes(MASK, columns % v.side, SPARE) end
      tiles.store(code, p, w, sums)
   end)
   return driver.routine(code, ('%s-dots-%dx%s'):format(kind.name, rows, lastColumns or 'whole'))
end

return dots
