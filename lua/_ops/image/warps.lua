-- Rotations, polar maps and warps. Each says where a pixel comes from, in Torch7's single
-- precision, because the last bit of a position can decide which pixel is nearest.
-- Torch7's rotations and polar maps pass every value through a float too.
-- Pictures are planes x height x width and share a type. The result is contiguous.
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local map = require '_ops.map'
local sample = require '_ops.image.sample'
local scratch = require '_tensor.scratch'
local tabulate = require '_ops.tabulate'
local tensor = require '_tensor'
local define = require('_ops').define
local cos, exp, log, min = math.cos, math.exp, math.log, math.min
local sin, sqrt, pi = math.sin, math.sqrt, math.pi
local Float, Double, OUTSIDE = kinds.Float, kinds.Double, sample.OUTSIDE
local single, repeated = Float.cast, tensor.repeated

local warps = {}

local function ramp(kind, count)
   return tabulate(kind, {count}, 0, function(_, _, i) return i end)
end

-- A vector with an element for each column, or for each row of the picture, over a band.
local function across(vector, band) return repeated(vector, band._layout, 2) end
local function down(vector, band, first)
   return repeated(tensor.slices(vector, 1, first, band._layout.length), band._layout, 1)
end

local uBuffer, vBuffer, roundingBuffer = scratch(), scratch(), scratch()

local function buffersLike(band)
   return uBuffer(Double, band._layout), vBuffer(Double, band._layout)
end

local turned = map('x, y; c, s, midX, midY', 'c * (x - midX) - s * (y - midY)')
local moved, positive = map('x; by', 'x + by'), map('x; by', 'where(gt(x + by, 0), x + by, 0)')
local turnedColumns = map('u, v; right, bottom, by, outside', [[
   local isInside = gt(u, -0.5) * lt(u, right) * gt(v, -0.5) * lt(v, bottom)
   return where(isInside, max(u + by, 0), outside)]])

local function rotate(result, source, theta, mode)
   local height, width = source._layout.size[2], source._layout.size[3]
   local midX, midY, c, s = (width - 1) / 2, (height - 1) / 2, cos(theta), sin(theta)
   local isNearest = mode == 'simple'
   local exact, by = isNearest and Float or Double, isNearest and 0.5 or 0
   local rounded = source._kind == Double and exact or Float
   local columns, rows = ramp(exact, width), ramp(exact, height)
   sample.into(result, source, mode, 0, Float, function(first, us, vs)
      local xs, ys = across(columns, us), down(rows, us, first)
      local offsets, u, v = roundingBuffer(rounded, us._layout), buffersLike(us)
      turned(offsets, xs, ys, c, s, midX, midY)
      moved(u, offsets, midX)
      turned(offsets, ys, xs, c, -s, midY, midX)
      moved(v, offsets, midY)
      turnedColumns(us, u, v, width - 0.5, height - 0.5, by, OUTSIDE)
      positive(vs, v, by)
   end)
end

---Turns a picture anticlockwise about its centre, by `theta` radians.
---@type fun(result: Tensor, source: Tensor, theta: number, mode: 'simple'|'bilinear')
warps.rotate = define('image.warps.rotate', 'result:write, source, theta, mode', rotate)

local projected = map('radius, share; centre', 'centre + radius * share')
-- In the last row or column, the nearest pixel is taken.
local polarPlaces = map('a, b; aSize, bSize, outside', [[
   local isInside = ge(a, 0) * lt(a, aSize) * ge(b, 0) * lt(b, bSize)
   return where(isInside, where(ge(a, aSize - 1) + ge(b, bSize - 1), floor(a), a), outside)]])

local function polar(result, source, mode, isFull, isLog)
   local height, width = source._layout.size[2], source._layout.size[3]
   local rows, columns = result._layout.size[2], result._layout.size[3]
   local reach = isFull and single(sqrt(single(width * width + height * height)) / 2)
      or min(width, height) / 2
   local growth = single(log(reach) / columns)
   local radii = tabulate(Double, {columns}, 0, function(_, _, x)
      return single(isLog and exp(single(x * growth)) or single(reach * x) / columns)
   end)
   local function angle(y) return single(2 * pi * y / rows) end
   local lefts = tabulate(Double, {rows}, 0, function(_, _, y) return -sin(angle(y)) end)
   local downs = tabulate(Double, {rows}, 0, function(_, _, y) return cos(angle(y)) end)
   local rounded = mode == 'bilinear' and (source._kind ~= Double or isLog) and Float or Double
   sample.into(result, source, mode, 0, Float, function(first, us, vs)
      local places, u, v = roundingBuffer(rounded, us._layout), buffersLike(us)
      projected(places, across(radii, us), down(lefts, us, first), width / 2)
      copy.into(u, places)
      projected(places, across(radii, us), down(downs, us, first), height / 2)
      copy.into(v, places)
      polarPlaces(us, u, v, width, height, OUTSIDE)
      polarPlaces(vs, v, u, height, width, 0)
   end)
end

---The result's rows are angles, and its columns are distances from the centre, or their
---logarithms. They reach the corners if `isFull`, or else the nearest edge.
---@type fun(result: Tensor, source: Tensor, mode: string, isFull: boolean, isLog: boolean)
warps.polar = define('image.warps.polar', 'result:write, source, mode, isFull, isLog', polar)

local displaced = map('place, flow; origin', 'origin * place + flow')
local clamped = map('x; last, by', 'where(gt(x, 0), min(x, last), 0) + by')
local padded = map('column, u, v; right, bottom, outside',
                   'where(lt(u, 0) + gt(u, right) + lt(v, 0) + gt(v, bottom), outside, column)')

local function warp(result, source, flow, mode, isOffset, pad)
   local bottom, right = source._layout.size[2] - 1, source._layout.size[3] - 1
   local height, width = result._layout.size[2], result._layout.size[3]
   local origin, by = isOffset and 1 or 0, mode == 'simple' and 0.5 or 0
   local columns, rows = ramp(Float, width), ramp(Float, height)
   local kind = source._kind == Double and Double or Float
   sample.into(result, source, mode, pad or 0, kind, function(first, us, vs)
      local band, u, v = us._layout, buffersLike(us)
      displaced(u, across(columns, us), tensor.view(flow, band, (height + first) * width), origin)
      displaced(v, down(rows, us, first), tensor.view(flow, band, first * width), origin)
      clamped(us, u, right, by)
      clamped(vs, v, bottom, by)
      if pad then padded(us, us, u, v, right, bottom, OUTSIDE) end
   end)
end

---`flow` is contiguous floats: the source's row for each pixel, and then its column. They count
---from the pixel if `isOffset`, or else from 0. Outside lies `pad`, or else the nearest edge.
---@type fun(result: Tensor, source: Tensor, flow: Tensor, mode: string, isOffset: boolean,
---pad?: number)
warps.warp = define('image.warps.warp', 'result:write, source, flow, mode, isOffset, pad', warp)

return warps
