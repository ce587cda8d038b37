-- Torch7's temporal and volumetric pooling record where a maximum lies within its window, rather
-- than its position in the plane (see `_kernel/nn/positions.lua`). These convert between the two.
-- A code holds the tap's coordinates as digits, the first dimension lowest; -1 is no element.
local geometry = require '_kernel.nn.geometry'
local tensor = require '_kernel.tensor'
local floor, max, tonumber, unpack = math.floor, math.max, tonumber, unpack

local offsets = {}

-- Every geometry is treated as one of three dimensions.
local axesOf = geometry.memoised(function(g)
   local axes = {radix = max(255, unpack(g.kernel)) + 1}
   for d = 1, 3 do
      axes[d] = {
         windows = g.output[d] or 1, stride = g.stride[d] or 1, pad = g.pad[d] or 0,
         dilation = g.dilation[d] or 1, size = g.input[d] or 1,
      }
   end
   return axes
end)

local function converter(convert)
   return function(g, target, source)
      local axes = axesOf(g)
      local a, b, c, radix = axes[1], axes[2], axes[3], axes.radix
      local to, from, inner = tensor.pointer(target), tensor.pointer(source), b.windows * c.windows
      for i = 0, source._layout.count - 1 do
         to[i] = convert(tonumber(from[i]), a, b, c, radix,
                         floor(i / inner) % a.windows * a.stride - a.pad,
                         floor(i / c.windows) % b.windows * b.stride - b.pad,
                         i % c.windows * c.stride - c.pad)
      end
      tensor.keep(target, source)
      return target
   end
end

---Writes the code of each position, and returns `codes`, which may be `positions` itself.
---@type fun(g: Geometry, codes: Tensor, positions: Tensor): Tensor
offsets.encode = converter(function(position, a, b, c, radix, startA, startB, startC)
   if position == 0 then return -1 end
   local row = floor((position - 1) / c.size)
   return (floor(row / b.size) - startA) / a.dilation
      + radix * (row % b.size - startB) / b.dilation
      + radix * radix * ((position - 1) % c.size - startC) / c.dilation
end)

---Writes the position of each code, and returns `positions`.
---@type fun(g: Geometry, positions: Tensor, codes: Tensor): Tensor
offsets.decode = converter(function(code, a, b, c, radix, startA, startB, startC)
   if code == -1 then return 0 end
   local row = (startA + code % radix * a.dilation) * b.size
      + startB + floor(code / radix) % radix * b.dilation
   return row * c.size + startC + floor(code / (radix * radix)) % radix * c.dilation + 1
end)

return offsets
