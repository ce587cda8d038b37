-- Sums a tile of c in registers. A panel is the columns of one tile. The elements of a are read one
-- at a time, so a may have any strides; each meets a row of b's panel, which is a few vectors.
local driver = require '_backend.simd.gemm.driver'
local simd = require '_backend.simd'
local target = require '_backend.simd.target'
local at, whileLeft = target.at, require('_backend.simd.words').whileLeft

local tiles = {}

local VECTOR, LINE = target.vectorBytes, 64
tiles.ROWS, tiles.VECTORS = 6, target.vectorRegisters / 8
local UNROLLED = 4

local B, C, COLUMNS = driver.B, driver.C, driver.COLUMNS
local FROM, FROM_TOO, DOWN, ACROSS = unpack(target.arguments)
local SPARE, ROW, ROW_STEP, LEFT, AHEAD = unpack(target.scratch)
-- Each panel prefetches one more of the next tile's rows of a.
local A_AHEAD = target.saved[6]
-- Vector registers below these hold the sums.
local TERM = tiles.ROWS * tiles.VECTORS
local FACTOR, MASK = TERM + tiles.VECTORS, target.vectorRegisters - 1

---Points to the rows of a tile of a.
---@param code Assembler
---@param p table<string, Word>
---@param w table<string, Word>
---@param rows integer
---@return fun(row: integer): Place element
---@return fun(step: integer) advance by the bytes in a register
function tiles.rowsOfA(code, p, w, rows)
   code:load(DOWN, p.aDown)
   code:load(FROM, w.tileA)
   if rows > 3 then
      code:lea(FROM_TOO, at(FROM, 0, DOWN, 2))
      code:add(FROM_TOO, DOWN)
   end
   return function(row)
      local base = row < 3 and FROM or FROM_TOO
      return row % 3 == 0 and at(base) or at(base, 0, DOWN, row % 3)
   end, function(step)
      code:add(FROM, step)
      if rows > 3 then code:add(FROM_TOO, step) end
   end
end

---Prefetches as many bytes as `vectors` hold, at a distance in a register from a pointer in one.
---@param code Assembler
---@param pointer integer
---@param distance integer
---@param vectors integer
function tiles.fetchLines(code, pointer, distance, vectors)
   for offset = 0, vectors * VECTOR - 1, LINE do code:prefetch(at(pointer, offset, distance)) end
end

---@class Sums a tile's, in registers
---@field v Vectors
---@field rows integer
---@field vectors integer in each row
---@field register fun(row: integer, vector: integer): integer
---@field mask? integer for the last vector of each row, if that is partial

local function eachSum(code, p, sums, visit)
   code:load(ROW, C)
   for row = 0, sums.rows - 1 do
      for vector = 0, sums.vectors - 1 do
         visit(sums.register(row, vector), at(ROW, vector * sums.v.bytes),
               vector == sums.vectors - 1 and sums.mask)
      end
      code:add(ROW, p.tileCDown)
   end
end

local function load(v, register, place, mask)
   if mask then v:loadPartial(register, place, mask) else v:load(register, place) end
end

---Emits code that runs unless alpha is 1, with alpha in a register.
---@param code Assembler
---@param p table<string, Word>
---@param v Vectors
---@param register integer
---@param emitScaling function
function tiles.withAlpha(code, p, v, register, emitScaling)
   code:load(SPARE, p.alpha)
   code:compare(SPARE, p.one)
   local unscaled = code:jumpIf('zero')
   v:broadcast(register, p.alpha)
   emitScaling()
   unscaled()
end

---c = scale * c + alpha * sums, where c is not read if the scale is 0.
---@param code Assembler
---@param p table<string, Word>
---@param w table<string, Word>
---@param sums Sums
function tiles.store(code, p, w, sums)
   local v = sums.v
   tiles.withAlpha(code, p, v, FACTOR, function()
      eachSum(code, p, sums, function(sum) v:mul(sum, sum, FACTOR) end)
   end)
   code:clear(SPARE)
   code:compare(SPARE, w.scale)
   local overwrites = code:jumpIf('zero')
   v:broadcast(FACTOR, w.scale)
   eachSum(code, p, sums, function(sum, place, mask)
      load(v, TERM, place, mask)
      v:multiplyAdd(sum, TERM, FACTOR)
   end)
   overwrites()
   eachSum(code, p, sums, function(sum, place, mask)
      if mask then v:storePartial(place, sum, mask) else v:store(place, sum) end
   end)
end

local function nextPanel(code, p, bytes)
   code:add(B, p.tileBPanel)
   code:lea(C, at(C, bytes))
   code:subtract(COLUMNS, p.panelColumns)
end

---Emits `emitTile` once for the last panel, or else for each whole one.
---@param code Assembler
---@param p table<string, Word>
---@param bytes integer of a panel's row in c
---@param isLast boolean
---@param emitTile function
function tiles.eachPanel(code, p, bytes, isLast, emitTile)
   local top = code:here()
   emitTile()
   if isLast then return end
   nextPanel(code, p, bytes)
   code:compare(COLUMNS, p.panelColumns)
   code:jumpIf('notLess', top)
end

local function emitProducts(sums, element, aShift, bShift)
   local v, vectors = sums.v, sums.vectors
   for row = 0, sums.rows - 1 do
      local place = element(row)
      v:broadcast(FACTOR, at(place.base, aShift, place.index, place.scale))
      for vector = 0, vectors - 1 do
         local term = TERM + vector % tiles.VECTORS
         if row == 0 then
            load(v, term, at(ROW, bShift + vector * VECTOR), vector == vectors - 1 and sums.mask)
         end
         v:multiplyAdd(sums.register(row, vector), FACTOR, term)
      end
   end
end

local function newSums(v, rows, vectors, mask)
   return {v = v, rows = rows, vectors = vectors, mask = mask,
           register = function(row, vector) return row * vectors + vector end}
end

-- With `aStep`, b is packed and the strides are constants, which saves four instructions a term.
local function emitTile(code, p, w, sums, aStep, emitForTerm)
   code:load(AHEAD, p.cAhead)
   eachSum(code, p, sums, function(sum, place)
      sums.v:zero(sum)
      code:prefetch(at(place.base, place.displacement, AHEAD))
   end)
   local element, advance = tiles.rowsOfA(code, p, w, sums.rows)
   code:load(ACROSS, w.tileAAcross)
   code:load(ROW, B)
   code:load(ROW_STEP, p.tileBDown)
   code:load(LEFT, w.terms)
   code:load(AHEAD, w.ahead)
   local function addTerms(count)
      code:prefetch(at(FROM, 0, A_AHEAD))
      for _ = 1, count do
         -- A single row has no other tiles to share the fetching with.
         tiles.fetchLines(code, ROW, AHEAD, sums.rows == 1 and sums.vectors or 1)
         if emitForTerm then emitForTerm() end
         emitProducts(sums, element, 0, 0)
         code:add(ROW, ROW_STEP)
         advance(ACROSS)
      end
   end
   local function addPackedTerms(count)
      local bStep = sums.vectors * VECTOR
      code:prefetch(at(FROM, 0, A_AHEAD))
      for term = 0, count - 1 do emitProducts(sums, element, term * aStep, term * bStep) end
      code:subtractConstant(ROW, -count * bStep)
      for _, pointer in ipairs{FROM, FROM_TOO} do code:subtractConstant(pointer, -count * aStep) end
   end
   -- Only whole tiles do enough of the work to repay longer code.
   local done
   if sums.rows == tiles.ROWS and not (sums.mask or emitForTerm) then
      local add = aStep and addPackedTerms or addTerms
      whileLeft(code, LEFT, UNROLLED, function() add(UNROLLED) end)
      done = code:jumpIf('zero')
   end
   code:repeating(LEFT, function() addTerms(1) end)
   if done then done() end
   code:add(A_AHEAD, DOWN)
   tiles.store(code, p, w, sums)
end

---Emits the tiles of the whole panels, or of the last.
---@param code Assembler
---@param p table<string, Word>
---@param w table<string, Word>
---@param kind Kind
---@param rows integer
---@param vectors integer
---@param isLast? boolean
---@param aStep? integer
function tiles.emitPanels(code, p, w, kind, rows, vectors, isLast, aStep)
   local v = target.vectors(code, kind.name)
   code:set(A_AHEAD, tiles.ROWS)
   code:multiply(A_AHEAD, p.aDown)
   if isLast then
      code:lea(LEFT, at(COLUMNS, (1 - vectors) * v.lanes))
      v:countLanes(MASK, LEFT, SPARE)
   end
   tiles.eachPanel(code, p, vectors * VECTOR, isLast, function()
      emitTile(code, p, w, newSums(v, rows, vectors, isLast and MASK), aStep)
   end)
end

local function compile(kind, rows, wholeVectors, lastVectors, aStep)
   local code, p, w = driver.assembler()
   local vectors = lastVectors or wholeVectors
   tiles.emitPanels(code, p, w, kind, rows, vectors, lastVectors ~= nil, aStep)
   local ending = lastVectors and '-last' or aStep and '-packed-' .. aStep or ''
   return driver.routine(code, ('%s-tile-%dx%d%s'):format(kind.name, rows, vectors, ending))
end

---The routine for the whole panels of a tile's rows or, given its vectors, for a narrower last one.
---@param kind Kind
---@param rows integer
---@param lastVectors? integer
---@return ffi.cdata*
function tiles.compile(kind, rows, lastVectors)
   return compile(kind, rows, tiles.VECTORS, lastVectors)
end

---The routine for whole tiles of a packed b.
---@param kind Kind
---@param aStep integer the bytes from one term of a to the next
---@return ffi.cdata*
function tiles.compilePacked(kind, aStep)
   return compile(kind, tiles.ROWS, tiles.VECTORS, nil, aStep)
end

---Tiles for the first panel, where a's columns are contiguous and far apart. They leave a packed
---copy of their rows for the other panels, so that reading a overlaps with arithmetic.
tiles.packingA = {}

---@param kind Kind
---@param rows integer
---@return ffi.cdata*
function tiles.packingA.compile(kind, rows)
   local code, p, w = driver.assembler()
   local v, step, TO = target.vectors(code, kind.name), tiles.ROWS * kind.bytes, SPARE
   local part = v:of(kind.name, simd.lanesWithin(kind, rows))
   w.to = w.packed + p.packedBBytes
   code:load(TO, w.to)
   -- The end of the next tile, which may be in another line.
   code:set(A_AHEAD, 2 * step - 1)
   emitTile(code, p, w, newSums(v, rows, tiles.VECTORS), nil, function()
      for first = 0, rows - 1, part.lanes do
         local offset = math.min(first, rows - part.lanes) * kind.bytes
         part:load(FACTOR, at(FROM, offset))
         part:store(at(TO, offset), FACTOR)
      end
      code:lea(TO, at(TO, step))
   end)
   w.tileA, w.tileAAcross = w.to, step
   nextPanel(code, p, tiles.VECTORS * VECTOR)
   return driver.routine(code, ('%s-tile-%d-packing'):format(kind.name, rows))
end

---Tiles for a product of one row. They are wider, or each sum would wait for its last term.
tiles.strips = {ROWS = 1, VECTORS = 8}

---@param kind Kind
---@param rows 1
---@param lastVectors? integer
---@return ffi.cdata*
function tiles.strips.compile(kind, rows, lastVectors)
   return compile(kind, rows, tiles.strips.VECTORS, lastVectors)
end

return tiles
