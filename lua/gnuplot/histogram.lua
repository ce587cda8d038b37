-- Histograms that print as a chart of characters.
local torch = require 'torch'
local fail = require('_host.errors').fail

local DEFAULT_BINS, ROWS = 72, 10

local function chart(histogram)
   local fullest, lines = histogram[histogram.max].nb, {}
   for row = ROWS, 1, -1 do
      local level, marks = fullest * (row - 1) / ROWS, {}
      for i, bin in ipairs(histogram) do marks[i] = bin.nb > level and '|' or ' ' end
      lines[#lines + 1] = ('%8.6g:%s'):format(fullest * row / ROWS, table.concat(marks))
   end
   lines[#lines + 1] = ('%d bins, with centres from %g to %g'):format(
      histogram.bins, histogram[1].val, histogram[histogram.bins].val)
   return table.concat(lines, '\n')
end

---@param tensor Tensor
---@param bins? integer
---@param low? number
---@param high? number
---@param countsOnly? boolean
---@return table|Tensor histogram `{val = centre, nb = count}` for each bin, and a summary
return function(tensor, bins, low, high, countsOnly)
   if not torch.isTensor(tensor) then
      fail('gnuplot: a histogram needs a tensor, got %s', torch.type(tensor))
   end
   bins, low, high = bins or DEFAULT_BINS, low or tensor:min(), high or tensor:max()
   local counts = torch.histc(tensor:double(), bins, low, high)
   if countsOnly then return counts end
   local histogram = {
      raw = counts, bins = bins, binwidth = (high - low) / bins,
      min = select(2, counts:min(1))[1], max = select(2, counts:max(1))[1],
   }
   for i = 1, bins do
      histogram[i] = {nb = counts[i], val = low + histogram.binwidth * (i - 0.5)}
   end
   return setmetatable(histogram, {__tostring = chart})
end
