-- `ConfusionMatrix:render`: each target's predictions in percent, with a legend beside them.
local image = require 'image'
local qtwidget = require 'qtwidget'
local fail = require('_host.errors').fail

local function label(page, x, y, shade, text)
   page:setcolor(shade, shade, shade)
   page:moveto(x, y)
   page:show(text)
end

---@param confusion table
---@param sortBy? 'score'|'occurrence'
---@param shows? boolean also display the picture
---@param cell? integer the side of a cell, in pixels
---@param legendWidth? integer
---@return Tensor picture
return function(confusion, sortBy, shows, cell, legendWidth)
   cell, legendWidth = cell or 25, legendWidth or 200
   local counts = confusion.mat:double()
   local totals = counts:sum(2)
   local shares = counts:clone():cdiv(totals:clone():cmax(1):expandAs(counts))
   local keys = ({score = shares:diag(), occurrence = totals:view(-1)})[sortBy or 'score']
      or fail('sort mode must be one of: score | occurrence')
   local order = select(2, keys:sort(1, true))
   shares = shares:index(1, order):index(2, order)

   local side, all = order:size(1) * cell, math.max(counts:sum(), 1)
   local page = qtwidget.newimage(side + legendWidth, side)
   page:rectangle(side, 0, legendWidth, side)
   page:fill()
   page:image(0, 0, side, side, shares)
   for row, class in ipairs(order:totable()) do
      local baseline = (row - 1 / 3) * cell
      for column, share in ipairs(shares[row]:totable()) do
         label(page, (column - 0.8) * cell, baseline, share > 0.5 and 0 or 0.7,
               ('%02.0f'):format(100 * share))
      end
      local percent = 100 * totals[class][1] / all
      label(page, side + 10, baseline, 0.7, ('[%.2f%% labels]'):format(percent))
      label(page, side + 130, baseline, 1, confusion.classes[class] or class)
   end
   local picture = page:image():toTensor(3)
   if shows then image.display{image = picture, legend = 'Confusion matrix'} end
   return picture
end
