-- Copies part of b to where tiles read it in order: panel after panel, and in each panel a
-- row of a few vectors for each term. Nothing is read outside the operand.
local driver = require '_backend.simd.gemm.driver'
local squares = require '_backend.simd.squares'
local target = require '_backend.simd.target'
local tiles = require '_backend.simd.gemm.tiles'
local at, whileLeft = target.at, require('_backend.simd.words').whileLeft

local packing = {}

local VECTOR = target.vectorBytes

local FROM, TO, STRIDE, LEFT = unpack(target.arguments)
local SPARE, SOURCE, PACKED, WIDTH, LAST = unpack(target.scratch)
local MASK = target.vectorRegisters - 1

-- For the elements that whole vectors leave of `count`.
local function maskRest(code, v, count)
   code:set(LEFT, v.lanes - 1)
   code:mask(LEFT, count)
   v:countLanes(MASK, LEFT, SPARE)
end

---@param kind Kind
---@return ffi.cdata* routine for a b whose rows are contiguous
function packing.rows(kind)
   local code, p, w = driver.assembler()
   local v, terms = target.vectors(code, kind.name), LAST
   local function copy(count, step)
      for vector = 0, count - 1 do v:load(vector, at(FROM, vector * VECTOR)) end
      for vector = 0, count - 1 do v:store(at(TO, vector * VECTOR), vector) end
      code:lea(FROM, at(FROM, count * VECTOR))
      if step then code:add(TO, step) else code:lea(TO, at(TO, VECTOR)) end
   end
   code:load(SOURCE, w.from)
   code:load(PACKED, w.to)
   code:load(terms, w.terms)
   maskRest(code, v, w.width)
   code:repeating(terms, function()
      code:load(FROM, SOURCE)
      code:load(TO, PACKED)
      code:load(LEFT, w.width)
      whileLeft(code, LEFT, tiles.VECTORS * v.lanes,
                function() copy(tiles.VECTORS, p.tileBPanel) end)
      whileLeft(code, LEFT, v.lanes, function() copy(1) end)
      local done = code:jumpIf('zero')
      v:loadPartial(0, at(FROM), MASK)
      v:store(at(TO), 0)
      done()
      code:add(SOURCE, p.bDown)
      code:lea(PACKED, at(PACKED, tiles.VECTORS * VECTOR))
   end)
   return driver.routine(code, kind.name .. '-pack-rows')
end

---It writes a whole number of vectors' worth of terms.
---@param kind Kind
---@return ffi.cdata* routine for a b whose columns are contiguous
function packing.columns(kind)
   local code, p, w = driver.assembler()
   local v, rowBytes = target.vectors(code, kind.name), tiles.VECTORS * VECTOR
   -- The last column stands in for any that a vector lacks.
   local function square(load)
      code:load(SPARE, FROM)
      for lane = 0, v.lanes - 1 do
         load(v, lane, at(SPARE), MASK)
         code:add(SPARE, STRIDE)
         code:compare(SPARE, LAST)
         code:moveIfGreater(SPARE, LAST)
      end
      local registers = squares(v)
      for term = 0, v.lanes - 1 do v:store(at(TO, term * rowBytes), registers[term]) end
   end
   code:load(STRIDE, p.bAcross)
   code:load(SOURCE, w.from)
   code:load(PACKED, w.to)
   code:load(WIDTH, w.width)
   maskRest(code, v, w.terms)
   local nextPanel = code:here()
   local vectorsLeft = driver.COLUMNS
   code:set(vectorsLeft, tiles.VECTORS)
   local done
   code:repeating(vectorsLeft, function()
      code:load(FROM, SOURCE)
      code:load(TO, PACKED)
      code:lea(LAST, at(WIDTH, -1))
      code:multiply(LAST, STRIDE)
      code:add(LAST, SOURCE)
      code:load(LEFT, w.terms)
      whileLeft(code, LEFT, v.lanes, function()
         square(v.load)
         for _, pointer in ipairs{FROM, LAST} do code:lea(pointer, at(pointer, VECTOR)) end
         code:lea(TO, at(TO, v.lanes * rowBytes))
      end)
      local whole = code:jumpIf('zero')
      square(v.loadPartial)
      whole()
      code:set(SPARE, v.lanes)
      code:compare(SPARE, WIDTH)
      done = code:jumpIf('notLess')
      code:subtract(WIDTH, SPARE)
      code:multiply(SPARE, STRIDE)
      code:add(SOURCE, SPARE)
      code:lea(PACKED, at(PACKED, VECTOR))
   end)
   code:lea(PACKED, at(PACKED, -rowBytes))
   code:add(PACKED, p.tileBPanel)
   code:jumpIf('always', nextPanel)
   done()
   return driver.routine(code, kind.name .. '-pack-columns')
end

---c = beta * c + sums, for a block whose tiles have left their sums apart from c.
---@param kind Kind
---@return ffi.cdata* routine
function packing.sums(kind)
   local code, p, w = driver.assembler()
   local v, rows, SUM, OLD, BETA = target.vectors(code, kind.name), LAST, 0, 1, 2
   local function move(load, store)
      v:load(SUM, at(FROM))
      code:compare(SPARE, p.beta)
      local overwrites = code:jumpIf('zero')
      load(v, OLD, at(TO), MASK)
      v:multiplyAdd(SUM, OLD, BETA)
      overwrites()
      store(v, at(TO), SUM, MASK)
      for _, pointer in ipairs{FROM, TO} do code:lea(pointer, at(pointer, VECTOR)) end
   end
   code:load(PACKED, w.sums)
   code:load(SOURCE, w.c)
   code:load(rows, w.lastRow)
   code:subtract(rows, w.firstRow)
   maskRest(code, v, w.columns)
   code:clear(SPARE)
   v:broadcast(BETA, p.beta)
   code:repeating(rows, function()
      code:load(FROM, PACKED)
      code:load(TO, SOURCE)
      code:load(LEFT, w.columns)
      whileLeft(code, LEFT, v.lanes, function() move(v.load, v.store) end)
      local done = code:jumpIf('zero')
      move(v.loadPartial, v.storePartial)
      done()
      code:add(PACKED, p.tileCDown)
      code:add(SOURCE, p.cDown)
   end)
   return driver.routine(code, kind.name .. '-unpack-sums')
end

return packing
