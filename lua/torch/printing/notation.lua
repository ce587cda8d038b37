-- Chooses the one way in which all the numbers of a tensor or storage are written.
local abs, floor, log10, max, huge = math.abs, math.floor, math.log10, math.max, math.huge
local format = string.format

local notation = {}

local function aligned(width, conversion, scale)
   local template, divisor = '%' .. (width or '') .. conversion, scale or 1
   local function write(x) return format(template, x / divisor) end
   return {write = write, width = width, scale = scale}
end

local function digitsBeforePoint(magnitude)
   return magnitude == 0 and 1 or floor(log10(magnitude)) + 1
end

---@class printing.Notation
---@field write fun(x: number): string
---@field width? integer of every number; nil when they are not aligned
---@field scale? number a common factor, which `write` divides out

---@param values number[]
---@return printing.Notation
function notation.choose(values)
   local least, greatest, allWhole = huge, 0, true
   for index = 1, #values do
      local magnitude = abs(values[index])
      if magnitude ~= magnitude then return aligned(nil, 'f') end
      if magnitude < least then least = magnitude end
      if magnitude > greatest then greatest = magnitude end
      allWhole = allWhole and magnitude == floor(magnitude)
   end
   local fewest, most = digitsBeforePoint(least), digitsBeforePoint(greatest)

   if allWhole then return most <= 9 and aligned(most + 1, 'd') or aligned(11, '.4e') end
   local hasLongExponent = max(abs(most), abs(fewest)) > 99
   if most - fewest > 4 then return aligned(hasLongExponent and 12 or 11, '.4e') end
   if most >= 0 and most <= 5 then return aligned(max(most, 1) + 6, '.4f') end
   return aligned(7, '.4f', 10 ^ (most - 1))
end

return notation
