-- Tiles for a product of one term, such as a rank-one update. It has no sums to keep, so each
-- vector of c is read, changed and written at once.
local driver = require '_backend.simd.gemm.driver'
local target = require '_backend.simd.target'
local tiles = require '_backend.simd.gemm.tiles'
local at = target.at

local updates = {ROWS = tiles.ROWS, VECTORS = 2}

local SPARE, ROW, _, LEFT, AHEAD = unpack(target.scratch)
-- The registers below these hold b's row.
local VALUE, SCALE, FACTOR = updates.VECTORS, updates.VECTORS + 1, updates.VECTORS + 2
local MASK = target.vectorRegisters - 1

local function emitPanel(code, p, v, rows, vectors, isLast, scale)
   local function move(verb, a, b, vector)
      v[isLast and vector == vectors - 1 and verb .. 'Partial' or verb](v, a, b, MASK)
   end
   for vector = 0, vectors - 1 do move('load', vector, at(driver.B, vector * v.bytes), vector) end
   code:load(ROW, driver.C)
   for row = 0, rows - 1 do
      if row > 0 then code:add(ROW, p.tileCDown) end
      tiles.fetchLines(code, ROW, AHEAD, vectors)
      for vector = 0, vectors - 1 do
         local place = at(ROW, vector * v.bytes)
         if scale == 'zero' then
            v:mul(VALUE, FACTOR + row, vector)
         else
            move('load', VALUE, place, vector)
            if scale == 'any' then v:mul(VALUE, VALUE, SCALE) end
            v:multiplyAdd(VALUE, FACTOR + row, vector)
         end
         move('store', place, VALUE, vector)
      end
   end
end

---The routine for the whole panels of a tile's rows or, given its vectors, for a narrower last one.
---@param kind Kind
---@param rows integer
---@param lastVectors? integer
---@return ffi.cdata*
function updates.compile(kind, rows, lastVectors)
   local code, p, w = driver.assembler()
   local v, vectors = target.vectors(code, kind.name), lastVectors or updates.VECTORS
   local element = tiles.rowsOfA(code, p, w, rows)
   v:broadcast(SCALE, p.alpha)
   for row = 0, rows - 1 do
      v:broadcast(FACTOR + row, element(row))
      v:mul(FACTOR + row, FACTOR + row, SCALE)
   end
   v:broadcast(SCALE, w.scale)
   code:load(AHEAD, w.ahead)
   if lastVectors then
      code:lea(LEFT, at(driver.COLUMNS, (1 - vectors) * v.lanes))
      v:countLanes(MASK, LEFT, SPARE)
   end
   local function emitPanels(scale)
      tiles.eachPanel(code, p, vectors * v.bytes, lastVectors ~= nil, function()
         emitPanel(code, p, v, rows, vectors, lastVectors ~= nil, scale)
      end)
   end
   local function ifScaleIsSpare(scale)
      code:compare(SPARE, w.scale)
      local differs = code:jumpIf('notZero')
      emitPanels(scale)
      code:ret()
      differs()
   end
   code:load(SPARE, p.one)
   ifScaleIsSpare('one')
   code:clear(SPARE)
   ifScaleIsSpare('zero')
   emitPanels('any')
   return driver.routine(code, ('%s-update-%dx%s'):format(kind.name, rows, lastVectors or 'whole'))
end

return updates
