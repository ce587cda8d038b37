-- Sums and maxima of windows. `starts` lays out each window's first element in `source`, and
-- `taps` the elements of a window. Results are contiguous, with an element for each window.
local columns = require '_ops.nn.columns'
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local geometry = require '_tensor.geometry'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local loop = require '_backend.loop'
local map = require '_ops.map'
local scratch = require '_tensor.scratch'
local tabulate = require '_ops.tabulate'
local tensor = require '_tensor'
local view, pointer, setmetatable = tensor.view, tensor.pointer, setmetatable
local prepend, offset, POINT = layouts.prepend, layouts.offset, layouts.POINT

local windows = {}

---The maximum of a window in which nothing is greater: NaN and -inf never win.
---@type table<Kind, number>
windows.lowest = {
   [kinds.Float] = -(2 - 2 ^ -23) * 2 ^ 127, [kinds.Double] = -(2 - 2 ^ -52) * 2 ^ 1023,
}

local TILE_WINDOWS, TILE_ELEMENTS = 2 ^ 15, 2 ^ 19

---Tiles of the windows of all planes, each plane a sample of its own.
---@type fun(g: Geometry): Tile[]
windows.tilesOf = geometry.memoised(function(g)
   return columns.tiles(g, g.batch * g.inputPlanes, 1,
                        math.min(TILE_WINDOWS, TILE_ELEMENTS / g.taps))
end)

---@param output Tensor with an element for each window
---@param g Geometry
---@param tile Tile
---@return Tensor part the tile's elements
function windows.partOf(output, g, tile)
   return view(output, layouts.of(tile.count), tile.sample * g.outputArea + tile.position)
end

local add, larger = map('x, y', 'x + y'), map('x, best', 'max(x, best)')
local challenge = map('x, best, winner; tap', 'where(gt(x, best), tap, winner)')
local sum, largest = fold('x', 'x', 'sum'), fold('x; lowest', 'max(x, lowest)', 'max')
local firstWinner = fold('x, best, tap; lowest, none',
                         'where(eq(x, best) * gt(x, lowest), tap, none)', 'min')
local tapBuffer, winnerBuffer = scratch(), scratch()

-- Small windows go tap by tap, all windows at once; large ones go window by window.
local function areLarge(starts, taps)
   return taps.count > starts.count or taps.runStep == 1 and taps.runLength >= 16
end

local function joined(outer, inner)
   if outer.dim == 0 then return inner end
   return prepend(outer.length, outer.pitch, joined(outer.tail, inner))
end

-- With few windows and elements, one plain loop beats a call for each tap.
local FEW_WINDOWS, FEW_ELEMENTS = 96, 4096

local scan = loop.typed([=[
function(best, winners, source, starts, count, offsets, taps)
   for tap = 0, taps - 1 do
      local x = source + offsets[tap]
      for i = 0, count - 1 do
         local value = x[starts[i]]
         if value > best[i] then best[i], winners[i] = value, tap end
      end
   end
end]=])

local listed = setmetatable({}, {__mode = 'k'})
local function offsetsOf(layout)
   listed[layout] = listed[layout] or tabulate(kinds.Double, layout.size, 0, function(place, d, i)
      return place + i * layout.stride[d]
   end)
   return listed[layout]
end

local numbers = {}
local function counting(kind, count)
   if not numbers[kind] or numbers[kind]._layout.count < count then
      numbers[kind] = tabulate(kind, {count}, 0, function(_, _, i) return i end)
   end
   return numbers[kind]
end

---@param sums Tensor overwritten
---@param source Tensor
---@param starts Layout
---@param taps Layout
function windows.sum(sums, source, starts, taps)
   if areLarge(starts, taps) then return sum(sums, view(source, joined(starts, taps))) end
   copy.into(sums, view(source, starts))
   for tap = 1, taps.count - 1 do add(sums, sums, view(source, starts, offset(taps, tap))) end
end

---@param best Tensor overwritten
---@param source Tensor
---@param starts Layout
---@param taps Layout
---@return Tensor winners the first tap that holds each maximum, from 0, or else `taps.count`;
---   valid until the next call
function windows.max(best, source, starts, taps)
   local kind, count, none = source._kind, starts.count, taps.count
   local lowest, winners = windows.lowest[kind], winnerBuffer(kind, best._layout)
   local areFew = count <= FEW_WINDOWS and count * none <= FEW_ELEMENTS
   if not areFew and areLarge(starts, taps) then
      local all = view(source, joined(starts, taps))
      largest(best, all, lowest)
      firstWinner(winners, all, view(best, prepend(count, 1, prepend(none, 0, POINT))),
                  view(counting(kind, none), prepend(count, 0, layouts.of(none))), lowest, none)
      return winners
   end
   copy.fill(best, lowest)
   copy.fill(winners, none)
   if areFew then
      scan[kind](pointer(best), pointer(winners), pointer(source), pointer(offsetsOf(starts)),
                 count, pointer(offsetsOf(taps)), none)
      tensor.keep(best, source, starts, taps)
      return winners
   end
   for tap = 0, none - 1 do
      local x = view(source, starts, offset(taps, tap))
      if not starts.contiguous then x = copy.into(tapBuffer(kind, best._layout), x) end
      challenge(winners, x, best, winners, tap)
      larger(best, x, best)
   end
   return winners
end

return windows
