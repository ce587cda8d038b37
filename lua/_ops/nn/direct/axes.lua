-- One dimension of a convolution, as the direct method sees it. The target's positions are dealt
-- into phases, and position i of a phase is a sum over taps, each of which reads the source at
-- `i * step + offset`. Forwards there is one phase; backwards there is one for each of the stride.
local floor, ceil, min, max, huge, ipairs =
   math.floor, math.ceil, math.min, math.max, math.huge, ipairs
local format = string.format

local axes = {}

---@class Tap
---@field index integer in the filter, from 0
---@field offset integer

---@class DirectAxis
---@field phases Tap[][]
---@field step integer
---@field source integer its size
---@field target integer
---@field count integer the positions of the first phase
---@field copied Lines with a line for each offset
---@field shifted Lines with as few lines as there can be

---@class Lines copies of the source, in which each tap reads adjacent elements
---@field starts integer[] for each line, the offset of its first element
---@field halo integer how much longer a line is than a phase
---@field line table<integer, integer> for each offset, from 0
---@field shift table<integer, integer> likewise, where in that line it starts

local function linesOf(phases, step, isShifted)
   local lines, least, byStart = {starts = {}, halo = 0, line = {}, shift = {}}, huge, {}
   for _, taps in ipairs(phases) do
      for _, tap in ipairs(taps) do least = min(least, tap.offset) end
   end
   for _, taps in ipairs(phases) do
      for _, tap in ipairs(taps) do
         local shift = isShifted and floor((tap.offset - least) / step) or 0
         local start = tap.offset - shift * step
         if not byStart[start] then
            byStart[start], lines.starts[#lines.starts + 1] = #lines.starts, start
         end
         lines.line[tap.offset], lines.shift[tap.offset] = byStart[start], shift
         lines.halo = max(lines.halo, shift)
      end
   end
   return lines
end

local function newPattern(kernel, stride, pad, dilation, isBackward)
   local phases, step = {}, isBackward and 1 or stride
   for phase = 1, isBackward and stride or 1 do
      local taps = {}
      for index = 0, kernel - 1 do
         local offset = index * dilation - pad
         -- Adding 0 turns a negative zero into a plain one.
         if isBackward then offset = (phase - 1 - offset) / stride + 0 end
         if offset % 1 == 0 then taps[#taps + 1] = {index = index, offset = offset} end
      end
      phases[phase] = taps
   end
   return {phases = phases, step = step, copied = linesOf(phases, step, false),
           shifted = linesOf(phases, step, true)}
end

-- What does not depend on the sizes.
local patterns = setmetatable({}, {__mode = 'v'})

---@param g Geometry
---@param d integer
---@param isBackward boolean the target is the geometry's input
---@return DirectAxis
function axes.new(g, d, isBackward)
   local kernel, stride, pad, dilation = g.kernel[d], g.stride[d], g.pad[d], g.dilation[d]
   local key = format(isBackward and '%d %d %d %d <' or '%d %d %d %d', kernel, stride, pad,
                      dilation)
   local pattern = patterns[key] or newPattern(kernel, stride, pad, dilation, isBackward)
   patterns[key] = pattern
   local source, target = g.input[d], g.output[d]
   if isBackward then source, target = target, source end
   return {
      phases = pattern.phases, step = pattern.step, source = source, target = target,
      count = ceil(target / #pattern.phases), copied = pattern.copied, shifted = pattern.shifted,
   }
end

---The part of a line that lies within the source.
---@param axis DirectAxis
---@param start integer the line's offset
---@param first integer the position that it is for
---@param length integer
---@return integer skipped elements
---@return integer count may be below 1
---@return integer from where the first is in the source
function axes.inside(axis, start, first, length)
   local from = first * axis.step + start
   local skipped = max(0, ceil(-from / axis.step))
   return skipped, min(length, ceil((axis.source - from) / axis.step)) - skipped,
      from + skipped * axis.step
end

return axes
