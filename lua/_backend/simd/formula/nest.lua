-- The loops that walk several layouts in step: found, ordered for the cache, and cut into pieces.
local layouts = require '_tensor.layout'
local commonLength = require('_tensor.layout').commonLength
local ipairs, insert, remove = ipairs, table.insert, table.remove
local sort, floor = table.sort, math.floor

local nest = {}

---@class Loop its array part holds each operand's stride, in elements
---@field count integer

local SHORTEST_ROW = 4

-- From the innermost outwards; nil if the shapes have no common refinement.
local function peel(operands)
   local loops, rest = {}, {}
   for k, layout in ipairs(operands) do rest[k] = layout end
   repeat
      local loop = {count = rest[1].runLength, position = #loops}
      for k, layout in ipairs(rest) do
         loop.count, loop[k] = commonLength(loop.count, layout.runLength), layout.runStep
      end
      if loop.count == 1 and rest[1].count > 1 then return nil end
      loops[#loops + 1] = loop
      local isLast = loop.count == rest[1].count
      for k = 1, isLast and 0 or #rest do rest[k] = layouts.rows(rest[k], loop.count) end
   until isLast
   return loops
end

local function continues(outer, inner)
   for k, stride in ipairs(inner) do
      if outer[k] ~= stride * inner.count then return false end
   end
   return true
end

---Loops that visit corresponding elements together, in any order, the innermost first.
---@param operands Layout[] with equal, non-zero counts
---@param leader integer the operand whose memory order they follow
---@return Loop[]? nil if no nest of loops does
function nest.find(operands, leader)
   local loops = peel(operands)
   if not loops or #loops == 1 then return loops end
   local function rank(loop) return loop[leader] > 0 and loop[leader] or math.huge end
   sort(loops, function(a, b)
      return rank(a) < rank(b) or rank(a) == rank(b) and a.position < b.position
   end)
   for level = #loops, 2, -1 do
      if continues(loops[level], loops[level - 1]) then
         loops[level - 1].count = loops[level - 1].count * remove(loops, level).count
      end
   end
   for level, loop in ipairs(loops) do
      if loop.count >= SHORTEST_ROW then
         insert(loops, 1, remove(loops, level))
         break
      end
   end
   return loops
end

-- Pieces of the innermost loop start on whole cache lines.
local ROW_UNIT = 64

---The loop to share among threads, and into how many pieces.
---@param loops Loop[]
---@param wanted integer
---@param movesResult boolean take only a loop that moves through the first operand
---@return integer level
---@return integer pieces
function nest.chooseSplit(loops, wanted, movesResult)
   local best, most = 1, 1
   for level = #loops, 1, -1 do
      local loop = loops[level]
      local pieces =
         math.min(wanted, level == 1 and floor(loop.count / (4 * ROW_UNIT)) or loop.count)
      if pieces > most and (loop[1] > 0 or not movesResult) then best, most = level, pieces end
   end
   return best, most
end

---Appends the words of one piece, as `compile` lays them out.
---@param words number[]
---@param loops Loop[]
---@param bytes integer[] each operand's element size
---@param split integer the level that is cut
---@param piece integer from 0
---@param pieces integer
function nest.describePiece(words, loops, bytes, split, piece, pieces)
   local unit, total = split == 1 and ROW_UNIT or 1, loops[split].count
   local function boundary(n)
      return n == pieces and total or floor(total * n / pieces / unit) * unit
   end
   local travelled = {}
   for k, size in ipairs(bytes) do
      words[#words + 1], travelled[k] = boundary(piece) * loops[split][k] * size, 0
   end
   for level, loop in ipairs(loops) do
      local count = level == split and boundary(piece + 1) - boundary(piece) or loop.count
      words[#words + 1] = count
      for k, size in ipairs(bytes) do
         -- An outer loop first undoes the travel of the loop inside it; the innermost has an index.
         words[#words + 1] = loop[k] * size - travelled[k]
         travelled[k] = level > 1 and count * loop[k] * size or 0
      end
   end
end

return nest
