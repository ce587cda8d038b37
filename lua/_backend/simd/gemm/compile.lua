-- Generates the AVX and FMA code that multiplies one piece of a matrix product.
--
-- A panel is a cache line's width of the columns of b and c. Each panel of b is copied to the
-- stack, where it stays in the first cache while tiles of six rows of c are summed in registers.
-- The elements of a are read where they lie, one at a time, so a may have any strides.
local ffi = require 'ffi'
local shuffles = require '_backend.simd.x86.shuffles'
local x86 = require '_backend.simd.x86'
local at, r, ipairs, setmetatable, assert = x86.at, x86.registers, ipairs, setmetatable, assert
local ceil = math.ceil

local VECTOR, LINE = 32, 64 -- bytes
local TILE_ROWS, MOST_DEPTH, UNROLLED = 6, 256, 4

-- Strides are in bytes, as are a piece's distances from the product's addresses.
local Product = ffi.typeof[[struct {
   int64_t a, b, c, inner, depth, aDown, aAcross, bDown, bAcross, cDown;
   union { float Float; double Double; } alpha, beta, one;
}]]
local Piece = ffi.typeof('struct { void *kernel; int64_t a, b, c, tiles, panels; }')

local PIECE, PRODUCT = r.rdi, r.rsi
local A, C, DEPTH, TILES_LEFT, AHEAD, B_STRIDE = r.rbx, r.r11, r.r15, r.r12, r.r13, r.r14
local FROM, FROM_TOO, DOWN, ACROSS, PACKED, LEFT = r.rax, r.rcx, r.rdx, r.r8, r.r9, r.r10
local SAVED = {r.rbx, r.rbp, r.r12, r.r13, r.r14, r.r15}
-- The stack holds the packed panel, then a line of words.
local function inFrame(word) return at(r.rsp, MOST_DEPTH * LINE + 8 * word) end
local BLOCK_A, B, PANEL_C, SCALE = inFrame(0), inFrame(1), inFrame(2), inFrame(3)
local TERMS_DONE, PANELS_LEFT = inFrame(4), inFrame(5)
local FETCHES_LEFT, FETCH_START = inFrame(6), inFrame(7)
-- Vector registers below these hold the sums.
local TERM, FACTOR = 12, 14
local ALPHA, BETA, OLD, MASK = 12, 13, 14, 15

local function inPiece(name) return at(PIECE, ffi.offsetof(Piece, name)) end
local function inProduct(name) return at(PRODUCT, ffi.offsetof(Product, name)) end

local LOAD, STORE, XOR, LOAD_HIGH = {0, 1, 0x10}, {0, 1, 0x11}, {0, 1, 0x57}, {1, 3, 0x18}
local LOAD_MASKED, STORE_MASKED = {1, 2, 0x2c}, {1, 2, 0x2e}
local TYPED = {
   Float = {
      broadcast = {1, 2, 0x18}, multiply = {0, 1, 0x59}, multiplyAdd = {1, 2, 0xb8},
      loadOne = {2, 1, 0x10}, storeOne = {2, 1, 0x11}, transpose = shuffles.transposeFloats,
   },
   Double = {
      broadcast = {1, 2, 0x19}, multiply = {1, 1, 0x59}, multiplyAdd = {1, 2, 0xb8, wide = true},
      loadOne = {3, 1, 0x10}, storeOne = {3, 1, 0x11}, transpose = shuffles.transposeDoubles,
   },
}

-- A vector of ones, then one of zeros: each mask is a window on it.
local masks = ffi.new('int64_t[8]', -1, -1, -1, -1)

local Compiler = {}
Compiler.__index = Compiler

function Compiler:apply(opcode, register, a, b) self.code:vector(opcode, true, register, a, b) end
function Compiler:broadcast(to, from) self:apply(self.typed.broadcast, to, nil, from) end

function Compiler:copyWord(to, from)
   self.code:load(FROM, from)
   self.code:store(to, FROM)
end

function Compiler:repeating(counter, emitBody)
   local top = self.code:here()
   emitBody()
   self.code:decrement(counter)
   self.code:jumpIf('notZero', top)
end

-- Takes `rows` of the packed rows at a time, for as long as so many are LEFT.
function Compiler:inGroups(rows, emitBody)
   local code = self.code
   local enters = code:jumpIf('always')
   local top = code:here()
   emitBody()
   code:lea(PACKED, at(PACKED, rows * LINE))
   enters()
   code:subtractConstant(LEFT, rows)
   code:jumpIf('notLess', top)
   code:subtractConstant(LEFT, -rows)
end

function Compiler:isPartial(vector) return (vector + 1) * VECTOR > self.rowBytes end

function Compiler:loadMask()
   if not self:isPartial(self.vectors - 1) then return end
   self.code:set(FROM_TOO, ffi.cast('intptr_t', masks) + VECTOR - self.rowBytes % VECTOR)
   self:apply(LOAD, MASK, nil, at(FROM_TOO))
end

-- Moves one vector of the panel's row at `base`, without touching memory past the panel's width.
function Compiler:move(whole, masked, register, base, vector)
   local place = at(base, vector * VECTOR)
   if self:isPartial(vector) then return self:apply(masked, register, MASK, place) end
   self:apply(whole, register, nil, place)
end

-- Packing ------------------------------------------------------------------------------------

function Compiler:startPacking()
   self.code:load(PACKED, r.rsp)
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
         self:move(LOAD, LOAD_MASKED, 0, FROM, vector)
         self:apply(STORE, 0, nil, at(PACKED, vector * VECTOR))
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
   local code, typed, half = self.code, self.typed, self.lanes / 2
   for vector = 0, self.vectors - 1 do
      self:startPacking()
      if vector > 0 then code:lea(FROM, at(FROM, 0, B_STRIDE, self.lanes)) end
      self:inGroups(half, function()
         self:eachColumn(vector, function(lane, place)
            if lane < half then return code:vector(LOAD, false, lane, nil, place) end
            code:vector(LOAD_HIGH, true, lane - half, lane - half, place, 1)
         end)
         typed.transpose(code)
         for row = 0, half - 1 do
            self:apply(STORE, row, nil, at(PACKED, row * LINE + vector * VECTOR))
         end
         code:lea(FROM, at(FROM, half * self.bytes))
      end)
      self:inGroups(1, function()
         self:eachColumn(vector, function(lane, place)
            code:vector(typed.loadOne, false, 0, nil, place)
            code:vector(typed.storeOne, false, 0, nil,
                        at(PACKED, vector * VECTOR + lane * self.bytes))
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
      self:apply(LOAD, TERM + vector, nil, at(PACKED, packedRow * LINE + vector * VECTOR))
   end
   for row = 0, rows - 1 do
      local base, factor = row < 3 and FROM or FROM_TOO, FACTOR + row % 2
      self:broadcast(factor, row % 3 == 0 and at(base) or at(base, 0, DOWN, row % 3))
      for vector = 0, self.vectors - 1 do
         self:apply(self.typed.multiplyAdd, 2 * row + vector, factor, TERM + vector)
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
      code:prefetch(at(AHEAD, LINE - 1))
      code:add(AHEAD, B_STRIDE)
   end
end

function Compiler:sumTile(rows, fetches)
   local code = self.code
   self:eachSum(rows, function(sum, vector)
      self:apply(XOR, sum, sum, sum)
      code:prefetch(at(FROM, vector * (self.rowBytes - 1)))
   end)
   code:load(FROM, A)
   if rows > 3 then
      code:lea(FROM_TOO, at(A, 0, DOWN, 2))
      code:add(FROM_TOO, DOWN)
   end
   code:load(PACKED, r.rsp)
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
   local code, typed = self.code, self.typed
   self:sumTile(rows, fetches)
   self:loadMask()
   code:load(FROM, inProduct('alpha'))
   code:compare(FROM, inProduct('one'))
   local unscaled = code:jumpIf('zero')
   self:broadcast(ALPHA, inProduct('alpha'))
   self:eachSum(rows, function(sum) self:apply(typed.multiply, sum, sum, ALPHA) end)
   unscaled()
   code:compare(LEFT, SCALE) -- LEFT has run down to zero
   local overwrites = code:jumpIf('zero')
   self:broadcast(BETA, SCALE)
   self:eachSum(rows, function(sum, vector)
      self:move(LOAD, LOAD_MASKED, OLD, FROM, vector)
      self:apply(typed.multiplyAdd, sum, OLD, BETA)
   end)
   overwrites()
   self:eachSum(rows, function(sum, vector) self:move(STORE, STORE_MASKED, sum, FROM, vector) end)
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
   self:repeating(FETCHES_LEFT, function()
      self:tile(TILE_ROWS, true)
      code:decrement(TILES_LEFT)
      done = code:jumpIf('zero')
   end)
   self:repeating(TILES_LEFT, function() self:tile(TILE_ROWS) end)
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
   code:set(FROM, LINE)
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
   self:repeating(PANELS_LEFT, function() self:panel() end)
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
   local code, rowBytes = x86.assembler(), width * kind.bytes
   for _, register in ipairs(SAVED) do code:push(register) end
   code:load(r.rbp, r.rsp)
   code:lea(r.rsp, at(r.rsp, -(MOST_DEPTH + 1) * LINE))
   code:set(FROM, -LINE)
   code:mask(r.rsp, FROM)
   setmetatable({
      code = code, typed = TYPED[kind.name], bytes = kind.bytes, lanes = VECTOR / kind.bytes,
      width = width, rowBytes = rowBytes, vectors = ceil(rowBytes / VECTOR),
      isTransposed = isTransposed, spareRows = spareRows,
   }, Compiler):piece()
   code:load(r.rsp, r.rbp)
   for i = #SAVED, 1, -1 do code:pop(SAVED[i]) end
   code:zeroUpper()
   code:ret()
   return assert(code:finish(ffi.typeof('void *')), 'no memory for a kernel')
end

return {
   kernel = kernel, Product = Product, Piece = Piece,
   LINE = LINE, TILE_ROWS = TILE_ROWS, MOST_DEPTH = MOST_DEPTH,
}
