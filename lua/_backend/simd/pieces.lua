-- Shares planes, or other equal parts, among the threads.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local simd = require '_backend.simd'
local floor, min, max = math.floor, math.min, math.max

local GRAIN = 2 ^ 14

---@class Pieces: Plan
---@field list ffi.cdata* the pieces, from 0
local Pieces = {}
Pieces.__index = Pieces

---Chooses the number of pieces.
---@param parts integer
---@param work number in elements
---@return integer last the number of the last piece
function Pieces:divide(parts, work)
   local threads = backend.threads()
   self.parts = parts
   self.pieces = max(1, min(floor(work / GRAIN), threads > 1 and 4 * threads or 1, simd.MAX_PIECES,
                            parts))
   return self.pieces - 1
end

local FIXED_PIECES = 8

---The same, whatever the number of threads, for pieces whose totals are added up.
---@param parts integer
---@param work number in elements
---@return integer last
function Pieces:divideAlike(parts, work)
   self.parts, self.pieces = parts, max(1, min(floor(work / GRAIN), FIXED_PIECES, parts))
   return self.pieces - 1
end

---@param p integer from 0
---@return ffi.cdata* piece
---@return integer first of its parts, from 0
---@return integer count
function Pieces:at(p)
   local first = floor(self.parts * p / self.pieces)
   return self.list[p], first, floor(self.parts * (p + 1) / self.pieces) - first
end

---@param kernel ffi.cdata*
function Pieces:run(kernel)
   self.kernel = kernel
   simd.launch(self, nil)
end

---@param Piece ffi.ctype* what a kernel is given
---@return Pieces
return function(Piece)
   local list = ffi.new(ffi.typeof('$[?]', Piece), simd.MAX_PIECES)
   return setmetatable({
      list = list, words = ffi.cast('int64_t *', list), pieceBytes = ffi.sizeof(Piece),
   }, Pieces)
end
