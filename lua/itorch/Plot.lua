-- iTorch's plots. The chained calls only record; `bridges/itorch/plot.py` draws.
local announce = require 'itorch.output'
local arguments = require '_host.arguments'
local deferred = require '_host.deferred'
local series = require 'itorch.series'
local torch = require 'torch'
local bridge = require('_host.python').module 'bridges.itorch.plot'
local describe = require('torch.arguments').describe
local fail = require('_host.errors').fail

local POINTS, ENDS = {'x', 'y'}, {'x0', 'y0', 'x1', 'y1'}
local CLASS_COLOURS = {'red', 'blue', 'green', 'gold', 'black', 'brown', 'orange', 'pink',
                       'magenta', 'purple'}
-- A redrawing that comes sooner than this after the last waits for a later one, or for the end.
local PAUSE = 1
local clock = torch.Timer()

require('_host.exit').register(deferred.run)

local Plot = {}
local instances = {__index = Plot, __tostring = function() return 'itorch.Plot' end}

---@return table plot
function Plot.new()
   return setmetatable({_chart = {glyphs = {}}}, instances)
end

local function add(plot, kind, glyph, colour, legend)
   glyph.kind, glyph.legend = kind, legend ~= false and tostring(legend or 'unnamed')
   glyph.color = series.texts('color', colour or 'red', #(glyph.x or glyph.x0))
   if (glyph.x or glyph.x0)[1] then table.insert(plot._chart.glyphs, glyph) end
   return plot
end

for _, kind in ipairs{'circle', 'triangle', 'line'} do
   Plot[kind] = function(self, x, y, colour, legend, columns)
      local glyph = series.columns(POINTS, x, y)
      glyph.columns = {}
      for name, values in pairs(columns or {}) do
         glyph.columns[name] = series.texts(name, values)
      end
      return add(self, kind, glyph, colour, legend)
   end
end

for _, kind in ipairs{'segment', 'quad'} do
   Plot[kind] = function(self, x0, y0, x1, y1, colour, legend)
      return add(self, kind, series.columns(ENDS, x0, y0, x1, y1), colour, legend)
   end
end

local function listed(value) return type(value) == 'number' and {value} or value end

---Writes labels at points. Angles are in radians, and the size is such as '12pt'.
function Plot:text(x, y, text, angle, colour, size, align, baseline)
   local glyph = series.columns(POINTS, listed(x), listed(y))
   glyph.text = series.texts('text', text, #glyph.x)
   glyph.angle = series.numbers('angle', listed(angle or 0))
   glyph.size = size and tonumber(tostring(size):match('^[%d.]+'))
   glyph.align, glyph.baseline = align or 'left', baseline or 'bottom'
   return add(self, 'text', glyph, colour or '#444444', false)
end

---Circles in one colour for each label.
function Plot:gscatter(x, y, labels, legend)
   if not labels then return self:circle(x, y, nil, 'Class 0') end
   local all = series.columns({'x', 'y', 'labels'}, x, y, labels)
   local classes, classOf = {}, {}
   for i, number in ipairs(all.labels) do
      local label = tostring(number)
      if not classOf[label] then
         classOf[label] = {x = {}, y = {}, name = 'Class ' .. label}
         classes[#classes + 1] = classOf[label]
      end
      table.insert(classOf[label].x, all.x[i])
      table.insert(classOf[label].y, all.y[i])
   end
   for i, class in ipairs(classes) do
      self:circle(class.x, class.y, CLASS_COLOURS[(i - 1) % #CLASS_COLOURS + 1], class.name)
   end
   return self:legend(legend ~= false)
end

---An arrow of (U[i][j], V[i][j]) / scaling from each point (i, j).
function Plot:quiver(U, V, colour, legend, scaling)
   if not (torch.isTensor(U) and torch.isTensor(V) and U:dim() == 2 and U:isSameSizeAs(V)) then
      fail('itorch.Plot: quiver takes two matrices of one size, got %s and %s', describe(U),
           describe(V))
   end
   local strokes = {x0 = {}, y0 = {}, x1 = {}, y1 = {}}
   local function stroke(...)
      for i, name in ipairs(ENDS) do table.insert(strokes[name], (select(i, ...))) end
   end
   for i = 1, U:size(1) do
      for j = 1, U:size(2) do
         local u, v = U[i][j] / (scaling or 40), V[i][j] / (scaling or 40)
         stroke(i, j, i + u, j + v)
         for side = -1, 1, 2 do
            stroke(i + u, j + v, i + 0.8 * u + side * v / 10, j + 0.8 * v - side * u / 10)
         end
      end
   end
   return add(self, 'segment', strokes, colour, legend)
end

---Bars of the counts in equal bins, by default 100 over the range of the data.
function Plot:histogram(x, bins, low, high, colour, legend)
   x = torch.isTensor(x) and x:double() or torch.DoubleTensor(series.numbers('x', x))
   if x:nElement() == 0 or (x * 0):sum() ~= 0 then
      fail('itorch.Plot: a histogram needs numbers, and no NaN or infinity among them')
   end
   bins, low, high = bins or 100, low or x:min(), high or x:max()
   if low == high then low, high = low - 1, high + 1 end
   local counts = torch.histc(x, bins, low, high)
   local edges = torch.DoubleTensor():linspace(low, high, bins + 1)
   return self:quad(edges:sub(1, -2), counts * 0, edges:sub(2, -1), counts, colour, legend)
end
Plot.hist = Plot.histogram

for method, field in next, {title = 'title', xaxis = 'xlabel', yaxis = 'ylabel'} do
   Plot[method] = function(self, text)
      if text then self._chart[field] = tostring(text) end
      return self
   end
end

---Shows or hides the legend.
function Plot:legend(isShown)
   if isShown ~= nil then self._chart.legend = isShown ~= false end
   return self
end

---What a point shows under the pointer, such as `{{'place', '@x @y'}}`.
function Plot:hover_tool(tooltips)
   local rows = {}
   for i, row in ipairs(type(tooltips) == 'table' and tooltips or {false}) do
      if type(row) ~= 'table' or #row ~= 2 then
         fail('itorch.Plot: hover_tool takes a list of {label, text} pairs')
      end
      rows[i] = series.texts('tooltip', row)
   end
   self._chart.tooltips = rows
   return self
end

local function paint(plot, window)
   deferred.set(plot, false)
   plot._winid = announce('itorch.Plot', window, bridge.draw(series.json(plot._chart), window))
   plot._drawnAt = clock:time().real
   return plot
end

---Shows the plot as a new picture, or in place of the output that `window` names.
function Plot:draw(window)
   if self._winid then deferred.run() end
   return paint(self, window and tostring(window))
end

---Brings the plot's last picture up to date.
function Plot:redraw()
   local function repaint() return paint(self, self._winid) end
   if not self._winid or clock:time().real > self._drawnAt + PAUSE then return repaint() end
   deferred.set(self, repaint)
   return self
end

---@return string page that needs no other file
function Plot:toHTML()
   return bridge.to_html(series.json(self._chart))
end

---Writes a PNG, SVG, PDF, EPS or JPEG file if the name says so, and otherwise a page.
function Plot:save(path)
   bridge.save(series.json(self._chart), arguments.string('save', 1, path))
   return self
end

return setmetatable(Plot, {__call = Plot.new})
