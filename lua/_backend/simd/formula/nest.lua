-- The loops that walk several layouts in step: found, ordered for the cache, and cut into pieces.
-- That is done afresh for each call, in tables that are used again, so a new size costs no more
-- than an old one and leaves nothing behind.
local layouts = require '_tensor.layout'
local cores = require('_backend.settings').cores
local lazy = require '_host.lazy'
local commonLength, rows = layouts.commonLength, layouts.rows
local floor, min, huge = math.floor, math.min, math.huge

local nest = {}

---@class Loop its array part holds each operand's stride, in elements
---@field count integer

nest.SHORTEST_ROW = 4

---The nest that was found last, from the innermost loop outwards.
---@type Loop[]
local loops = lazy(function() return {count = 0} end)
nest.loops = loops

-- For each operand: the stretch of constant stride that is being walked, and the layout it is from.
local stretches = lazy(function() return {count = 0, stride = 0, whole = false} end)

local function enter(stretch, layout)
   stretch.count, stretch.stride, stretch.whole = layout.runLength, layout.runStep, layout
end

-- Returns the depth, or nil if the shapes have no common refinement.
local function peel(operands, n)
   local left, depth = operands[1].count, 0
   for k = 1, n do enter(stretches[k], operands[k]) end
   repeat
      depth = depth + 1
      local loop, count = loops[depth], left
      for k = 1, n do count = commonLength(count, stretches[k].count) end
      if count == 1 and left > 1 then return nil end
      loop.count, left = count, left / count
      for k = 1, n do
         local stretch = stretches[k]
         loop[k] = stretch.stride
         stretch.count, stretch.stride = stretch.count / count, stretch.stride * count
         if stretch.count == 1 and left > 1 then
            enter(stretch, rows(stretch.whole, stretch.whole.runLength))
         end
      end
   until left == 1
   return depth
end

local function moveInwards(from, to)
   for level = from, to + 1, -1 do
      loops[level], loops[level - 1] = loops[level - 1], loops[level]
   end
end

local function rank(stride) return stride > 0 and stride or huge end

local function sortBy(leader, depth)
   for level = 2, depth do
      local place, own = level, rank(loops[level][leader])
      while place > 1 and rank(loops[place - 1][leader]) > own do place = place - 1 end
      moveInwards(level, place)
   end
end

local function continues(outer, inner, n)
   for k = 1, n do
      if outer[k] ~= inner[k] * inner.count then return false end
   end
   return true
end

local function merge(depth, n)
   local kept = 1
   for level = 2, depth do
      local inner, outer = loops[kept], loops[level]
      if continues(outer, inner, n) then
         inner.count = inner.count * outer.count
      else
         kept = kept + 1
         loops[kept], loops[level] = outer, loops[kept]
      end
   end
   return kept
end

---Sets `nest.loops` to at least two loops that visit corresponding elements together, in any order.
---@param operands Layout[] with equal, non-zero counts
---@param n integer how many
---@param leader integer the operand whose memory order they follow
---@param shortest? integer a shorter innermost loop gives way to one that is as long as this
---@return integer? depth nil if no nest of loops does
function nest.find(operands, n, leader, shortest)
   local depth = peel(operands, n)
   if not depth then return nil end
   if depth > 1 then
      sortBy(leader, depth)
      depth = merge(depth, n)
   end
   if depth == 1 then
      local once = loops[2]
      once.count = 1
      for k = 1, n do once[k] = 0 end
      return 2
   end
   for level = 1, depth do
      if loops[level].count >= (shortest or nest.SHORTEST_ROW) then
         moveInwards(level, 1)
         break
      end
   end
   return depth
end

-- A row that takes each element from another page outruns the processor's list of pages.
local LONGEST_CROSSING, LONG_STRIDE = 320, 512

local function crosses(inner, outer, n)
   for k = 1, n do
      if inner[k] >= LONG_STRIDE and outer[k] == 1 then return true end
   end
   return false
end

---Cuts long rows that cross an operand's own into strips, which a new loop takes in turn.
---@param depth integer
---@param n integer how many operands
---@return integer depth
function nest.inStrips(depth, n)
   local inner = loops[1]
   if inner.count < 2 * LONGEST_CROSSING or not crosses(inner, loops[2], n) then return depth end
   for length = LONGEST_CROSSING, LONGEST_CROSSING / 5, -1 do
      if inner.count % length == 0 then
         local strips = loops[depth + 1]
         strips.count, inner.count = inner.count / length, length
         for k = 1, n do strips[k] = inner[k] * length end
         moveInwards(depth + 1, 3)
         return depth + 1
      end
   end
   return depth
end

-- Pieces of the innermost loop start on whole cache lines.
local ROW_UNIT = 64

---The loop to share among threads, and into how many pieces.
---@param depth integer
---@param wanted integer
---@param apart integer the least distance between the pieces in the first operand, in elements
---@return integer level
---@return integer pieces
function nest.chooseSplit(depth, wanted, apart)
   local best, most = 1, 1
   for level = depth, 1, -1 do
      local loop = loops[level]
      local pieces = min(wanted, level == 1 and floor(loop.count / (4 * ROW_UNIT)) or loop.count)
      -- Each cut across many rows breaks the streams that the processor prefetches.
      if level == 1 and loops[2].count > 1 then pieces = min(pieces, cores()) end
      if apart > 0 then pieces = min(pieces, floor(loop.count * loop[1] / apart)) end
      if pieces > most then best, most = level, pieces end
   end
   return best, most
end

local function boundary(total, unit, piece, pieces)
   return piece == pieces and total or floor(total * piece / pieces / unit) * unit
end

---Writes the words of one piece, as `compile` lays them out.
---@param words ffi.cdata*
---@param at integer the index of the first
---@param depth integer
---@param bytes integer[] each operand's element size
---@param split integer the level that is cut
---@param piece integer from 0
---@param pieces integer
function nest.describePiece(words, at, depth, bytes, split, piece, pieces)
   local n, cut, unit = #bytes, loops[split], split == 1 and ROW_UNIT or 1
   local first = boundary(cut.count, unit, piece, pieces)
   local share = boundary(cut.count, unit, piece + 1, pieces) - first
   for k = 1, n do words[at + k - 1] = first * cut[k] * bytes[k] end
   -- An outer loop first undoes the travel of the loop inside it; the innermost has an index.
   local inner, travelled = cut, 0
   for level = 1, depth do
      local loop, start = loops[level], at + level * (n + 1) - 1
      local count = level == split and share or loop.count
      words[start] = count
      for k = 1, n do words[start + k] = (loop[k] - travelled * inner[k]) * bytes[k] end
      inner, travelled = loop, level > 1 and count or 0
   end
end

return nest
