-- Tiles for a few rows against a large b. Registers hold a few terms of a, and sweep along those
-- rows of b and of c. So b is read once and in order, and its part stays in the first cache.
local driver = require '_backend.simd.gemm.driver'
local target = require '_backend.simd.target'
local tiles = require '_backend.simd.gemm.tiles'
local words = require '_backend.simd.words'
local at, whileLeft = target.at, words.whileLeft

local sweeps = {ROWS = 3, TERMS = 4, forLastPanel = tiles}

local B, C = driver.B, driver.C
local ACROSS = target.arguments[4]
local SPARE, B_DOWN, B_LAST, C_DOWN, NEXT_B = unpack(target.scratch)
-- Vector registers below these hold the terms of a.
local TERM = sweeps.ROWS * sweeps.TERMS
local SUM = TERM + 1

local function factor(row, term) return row * sweeps.TERMS + term end

local function emitFactors(code, p, w, v, rows)
   local element, advance = tiles.rowsOfA(code, p, w, rows)
   code:load(ACROSS, w.tileAAcross)
   for term = 0, sweeps.TERMS - 1 do
      for row = 0, rows - 1 do v:broadcast(factor(row, term), element(row)) end
      advance(ACROSS)
   end
   tiles.withAlpha(code, p, v, TERM, function()
      for register = 0, rows * sweeps.TERMS - 1 do v:mul(register, register, TERM) end
   end)
end

local function place(base, step, row, offset) return words.row(base, step, B_LAST, row, offset) end

local function emitVector(v, rows, offset)
   for row = 0, rows - 1 do v:load(SUM + row, place(C, C_DOWN, row, offset)) end
   for term = 0, sweeps.TERMS - 1 do
      v:load(TERM, place(B, B_DOWN, term, offset))
      for row = 0, rows - 1 do v:multiplyAdd(SUM + row, factor(row, term), TERM) end
   end
   for row = 0, rows - 1 do v:store(place(C, C_DOWN, row, offset), SUM + row) end
end

---The routine for the whole panels of a tile's rows. Ordinary tiles take a narrower last one, the
---first terms, which scale c, and the last if they are too few.
---@param kind Kind
---@param rows integer
---@return ffi.cdata*
function sweeps.compile(kind, rows)
   local code, p, w = driver.assembler()
   local v = target.vectors(code, kind.name)
   code:load(SPARE, p.one)
   code:compare(SPARE, w.scale)
   local scales = code:jumpIf('notZero')
   code:set(SPARE, sweeps.TERMS)
   code:compare(SPARE, w.terms)
   local isShort = code:jumpIf('notZero')
   emitFactors(code, p, w, v, rows)
   code:load(B_DOWN, p.tileBDown)
   code:lea(B_LAST, at(B_DOWN, 0, B_DOWN, 2))
   code:load(C_DOWN, p.tileCDown)
   whileLeft(code, driver.COLUMNS, tiles.VECTORS * v.lanes, function()
      code:lea(NEXT_B, at(B, 0, B_DOWN, sweeps.TERMS))
      for term = 0, sweeps.TERMS - 1 do code:prefetch(place(NEXT_B, B_DOWN, term, 0)) end
      for vector = 0, tiles.VECTORS - 1 do emitVector(v, rows, vector * v.bytes) end
      for _, pointer in ipairs{B, C} do code:lea(pointer, at(pointer, tiles.VECTORS * v.bytes)) end
   end)
   code:ret()
   scales()
   isShort()
   tiles.emitPanels(code, p, w, kind, rows, tiles.VECTORS)
   return driver.routine(code, ('%s-sweep-%d'):format(kind.name, rows))
end

return sweeps
