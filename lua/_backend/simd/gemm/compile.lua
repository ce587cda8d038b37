-- Generates the code that multiplies one piece of a matrix product.
--
-- A panel is two vectors' width of the columns of b and c. Each panel of b is copied to the
-- stack, where it stays in the first cache while tiles of six rows of c are summed in registers.
-- The elements of a are read where they lie, one at a time, so a may have any strides.
local ffi = require 'ffi'
local target = require '_backend.simd.target'
local at, setmetatable, assert = target.at, setmetatable, assert
local ceil, floor = math.ceil, math.floor

local VECTOR, PANEL, LINE = target.vectorBytes, 2 * target.vectorBytes, 64 -- bytes
local TILE_ROWS, MOST_DEPTH, UNROLLED = 6, 256, 4

-- Strides are in bytes, as are a piece's distances from the product's addresses.
local Product = ffi.typeof[[struct {
   int64_t a, b, c, inner, depth, aDown, aAcross, bDown, bAcross, cDown;
   union { float Float; double Double; } alpha, beta, one;
}]]
local Piece = ffi.typeof('struct { void *kernel; int64_t a, b, c, tiles, panels; }')

local PIECE, PRODUCT, DOWN, FROM_TOO = unpack(target.arguments)
local A, OLD_STACK, TILES_LEFT, AHEAD, B_STRIDE, DEPTH = unpack(target.saved)
local FROM, ACROSS, PACKED, LEFT, C = unpack(target.scratch)
local STACK = target.stack
-- The stack holds the packed panel, then a line of words.
local function inFrame(word) return at(STACK, MOST_DEPTH * PANEL + 8 * word) end
local BLOCK_A, B, PANEL_C, SCALE = inFrame(0), inFrame(1), inFrame(2), inFrame(3)
local TERMS_DONE, PANELS_LEFT = inFrame(4), inFrame(5)
local FETCHES_LEFT, FETCH_START = inFrame(6), inFrame(7)
-- Vector registers below these hold the sums.
local TERM, FACTOR = 12, 14
local ALPHA, BETA, OLD, MASK = 12, 13, 14, 15

local function inPiece(name) return at(PIECE, ffi.offsetof(Piece, name)) end
local function inProduct(name) return at(PRODUCT, ffi.offsetof(Product, name)) end

local Compiler = {}
Compiler.__index = Compiler

function Compiler:copyWord(to, from)
   self.code:load(FROM, from)
   self.code:store(to, FROM)
end

-- Takes `rows` of the packed rows at a time, for as long as so many are LEFT.
function Compiler:inGroups(rows, emitBody)
   local code = self.code
   local enters = code:jumpIf('always')
   local top = code:here()
   emitBody()
   code:lea(PACKED, at(PACKED, rows * PANEL))
   enters()
   code:subtractConstant(LEFT, rows)
   code:jumpIf('notLess', top)
   code:subtractConstant(LEFT, -rows)
end

function Compiler:isPartial(vector) return (vector + 1) * VECTOR > self.rowBytes end

function Compiler:loadMask()
   if not self:isPartial(self.vectors - 1) then return end
   self.v:firstLanes(MASK, self.width % self.lanes, FROM_TOO)
end

-- These move one vector of the panel's row at FROM, and touch no memory past the panel's width.
function Compiler:loadVector(register, vector)
   local place = at(FROM, vector * VECTOR)
   if self:isPartial(vector) then return self.v:loadPartial(register, place, MASK) end
   self.v:load(register, place)
end

function Compiler:storeVector(register, vector)
   local place = at(FROM, vector * VECTOR)
   if self:isPartial(vector) then return self.v:storePartial(place, register, MASK) end
   self.v:store(place, register)
end

-- Packing ------------------------------------------------------------------------------------

function Compiler:startPacking()
   self.code:load(PACKED, STACK)
   self.code:load(LEFT, DEPTH)
   self.code:load(FROM, B)
end

-- For a b whose rows are contiguous.
function Compiler:packRows()
   local code = self.code
   self:loadMask()
   self:startPacking()
   self:inGroups(1, function()
      for vector = 0, self.vectors - 1 do
         self:loadVector(0, vector)
         self.v:store(at(PACKED, vector * VECTOR), 0)
      end
      code:add(FROM, B_STRIDE)
   end)
end

-- Visits a vector's columns at FROM_TOO. The last one stands in for any that the panel lacks.
function Compiler:eachColumn(vector, visit)
   self.code:load(FROM_TOO, FROM)
   for lane = 0, self.lanes - 1 do
      visit(lane, at(FROM_TOO))
      if vector * self.lanes + lane + 1 < self.width then self.code:add(FROM_TOO, B_STRIDE) end
   end
end

-- For a b whose columns are contiguous.
function Compiler:packColumns()
   local code, v, side = self.code, self.v, self.v.side
   local one = target.vectors(code, v.type, 1)
   for vector = 0, self.vectors - 1 do
      self:startPacking()
      if vector > 0 then code:lea(FROM, at(FROM, 0, B_STRIDE, self.lanes)) end
      self:inGroups(side, function()
         self:eachColumn(vector, function(lane, place)
            v:loadBlock(lane % side, place, floor(lane / side))
         end)
         v:transpose()
         for row = 0, side - 1 do
            self.v:store(at(PACKED, row * PANEL + vector * VECTOR), row)
         end
         code:lea(FROM, at(FROM, side * self.bytes))
      end)
      self:inGroups(1, function()
         self:eachColumn(vector, function(lane, place)
            one:load(0, place)
            one:store(at(PACKED, vector * VECTOR + lane * self.bytes), 0)
         end)
         code:lea(FROM, at(FROM, self.bytes))
      end)
   end
end

-- Tiles --------------------------------------------------------------------------------------

-- Visits the sums of a tile, with their row of c at FROM.
function Compiler:eachSum(rows, visit)
   self.code:load(FROM, C)
   for row = 0, rows - 1 do
      for vector = 0, self.vectors - 1 do visit(2 * row + vector, vector) end
      self.code:add(FROM, inProduct('cDown'))
   end
end

-- Adds one term to each sum: a column of a, at FROM and FROM_TOO, times a packed row of b.
function Compiler:addTerm(rows, packedRow)
   local code = self.code
   for vector = 0, self.vectors - 1 do
      self.v:load(TERM + vector, at(PACKED, packedRow * PANEL + vector * VECTOR))
   end
   for row = 0, rows - 1 do
      local base, factor = row < 3 and FROM or FROM_TOO, FACTOR + row % 2
      self.v:broadcast(factor, row % 3 == 0 and at(base) or at(base, 0, DOWN, row % 3))
      for vector = 0, self.vectors - 1 do
         self.v:multiplyAdd(2 * row + vector, factor, TERM + vector)
      end
   end
   code:add(FROM, ACROSS)
   if rows > 3 then code:add(FROM_TOO, ACROSS) end
end

-- Asks for a little more of the next panel of b: one row, or a few elements of two columns.
function Compiler:fetchAhead()
   local code = self.code
   if self.isTransposed then
      code:prefetch(at(AHEAD))
      code:prefetch(at(AHEAD, 0, B_STRIDE))
      code:lea(AHEAD, at(AHEAD, UNROLLED * self.bytes))
   else
      code:prefetch(at(AHEAD, PANEL - 1))
      code:add(AHEAD, B_STRIDE)
   end
end

function Compiler:sumTile(rows, fetches)
   local code = self.code
   self:eachSum(rows, function(sum, vector)
      self.v:zero(sum)
      code:prefetch(at(FROM, vector * (self.rowBytes - 1)))
   end)
   code:load(FROM, A)
   if rows > 3 then
      code:lea(FROM_TOO, at(A, 0, DOWN, 2))
      code:add(FROM_TOO, DOWN)
   end
   code:load(PACKED, STACK)
   code:load(LEFT, DEPTH)
   if fetches and self.isTransposed then code:store(FETCH_START, AHEAD) end
   self:inGroups(UNROLLED, function()
      if fetches then self:fetchAhead() end
      for packedRow = 0, UNROLLED - 1 do self:addTerm(rows, packedRow) end
   end)
   self:inGroups(1, function() self:addTerm(rows, 0) end)
   if fetches and self.isTransposed then
      code:load(AHEAD, FETCH_START)
      code:lea(AHEAD, at(AHEAD, 0, B_STRIDE, 2))
   end
end

function Compiler:tile(rows, fetches)
   local code = self.code
   self:sumTile(rows, fetches)
   self:loadMask()
   code:load(FROM, inProduct('alpha'))
   code:compare(FROM, inProduct('one'))
   local unscaled = code:jumpIf('zero')
   self.v:broadcast(ALPHA, inProduct('alpha'))
   self:eachSum(rows, function(sum) self.v:mul(sum, sum, ALPHA) end)
   unscaled()
   code:compare(LEFT, SCALE) -- LEFT has run down to zero
   local overwrites = code:jumpIf('zero')
   self.v:broadcast(BETA, SCALE)
   self:eachSum(rows, function(sum, vector)
      self:loadVector(OLD, vector)
      self.v:multiplyAdd(sum, OLD, BETA)
   end)
   overwrites()
   self:eachSum(rows, function(sum, vector) self:storeVector(sum, vector) end)
   code:load(C, FROM)
   for _ = 1, rows do code:add(A, DOWN) end
end

-- Loops --------------------------------------------------------------------------------------

-- The first few fetch the next panel as they go.
function Compiler:wholeTiles()
   local code = self.code
   code:clear(TILES_LEFT)
   code:add(TILES_LEFT, inPiece('tiles'))
   local none = code:jumpIf('zero')
   code:set(FROM, self.isTransposed and self.lanes or UNROLLED)
   code:store(FETCHES_LEFT, FROM)
   local done
   code:repeating(FETCHES_LEFT, function()
      self:tile(TILE_ROWS, true)
      code:decrement(TILES_LEFT)
      done = code:jumpIf('zero')
   end)
   code:repeating(TILES_LEFT, function() self:tile(TILE_ROWS) end)
   done()
   none()
end

function Compiler:panel()
   local code = self.code
   if self.isTransposed then self:packColumns() else self:packRows() end
   code:set(AHEAD, self.width)
   code:multiply(AHEAD, inProduct('bAcross'))
   code:add(AHEAD, B)
   code:store(B, AHEAD)
   code:load(A, BLOCK_A)
   code:load(C, PANEL_C)
   self:wholeTiles()
   if self.spareRows > 0 then self:tile(self.spareRows) end
   code:set(FROM, PANEL)
   code:addTo(PANEL_C, FROM)
end

-- Stores where an operand is, for this piece and after the terms that are done.
function Compiler:locate(to, name, stride)
   local code = self.code
   code:load(FROM, inProduct(name))
   code:add(FROM, inPiece(name))
   if stride then
      code:load(FROM_TOO, TERMS_DONE)
      code:multiply(FROM_TOO, inProduct(stride))
      code:add(FROM, FROM_TOO)
   end
   code:store(to, FROM)
end

-- Takes `depth` terms of every sum at a time. After the first round, c is added to as it is.
function Compiler:piece()
   local code = self.code
   code:load(DOWN, inProduct('aDown'))
   code:load(ACROSS, inProduct('aAcross'))
   code:load(B_STRIDE, inProduct(self.isTransposed and 'bAcross' or 'bDown'))
   self:copyWord(SCALE, inProduct('beta'))
   code:clear(FROM)
   code:store(TERMS_DONE, FROM)
   local top = code:here()
   code:load(DEPTH, inProduct('inner'))
   code:subtract(DEPTH, TERMS_DONE)
   local done = code:jumpIf('zero')
   code:compare(DEPTH, inProduct('depth'))
   code:moveIfGreater(DEPTH, inProduct('depth'))
   self:locate(BLOCK_A, 'a', 'aAcross')
   self:locate(B, 'b', 'bDown')
   self:locate(PANEL_C, 'c')
   self:copyWord(PANELS_LEFT, inPiece('panels'))
   code:repeating(PANELS_LEFT, function() self:panel() end)
   self:copyWord(SCALE, inProduct('one'))
   code:addTo(TERMS_DONE, DEPTH)
   code:jumpIf('always', top)
   done()
end

---Compiles `kernel(piece, product)`.
---@param kind Kind
---@param isTransposed boolean the columns of b are contiguous, rather than its rows
---@param width integer the columns of each panel
---@param spareRows integer those after the piece's whole tiles
---@return ffi.cdata*
local function kernel(kind, isTransposed, width, spareRows)
   local code, rowBytes = target.assembler(), width * kind.bytes
   local v = target.vectors(code, kind.name)
   code:enter(target.saved)
   code:load(OLD_STACK, STACK)
   code:lea(STACK, at(STACK, -MOST_DEPTH * PANEL - LINE))
   code:set(FROM, -LINE)
   code:mask(STACK, FROM)
   setmetatable({
      code = code, v = v, bytes = kind.bytes, lanes = v.lanes,
      width = width, rowBytes = rowBytes, vectors = ceil(rowBytes / VECTOR),
      isTransposed = isTransposed, spareRows = spareRows,
   }, Compiler):piece()
   code:load(STACK, OLD_STACK)
   code:leave()
   local name = ('gemm-%s-%s-width%d-spare%d'):format(
      kind.name, isTransposed and 'columns' or 'rows', width, spareRows)
   return assert(code:finish(name, 'void *'), 'no memory for a kernel')
end

return {
   kernel = kernel, Product = Product, Piece = Piece,
   PANEL = PANEL, TILE_ROWS = TILE_ROWS, MOST_DEPTH = MOST_DEPTH,
}
