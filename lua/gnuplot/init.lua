-- torch/gnuplot's interface, on matplotlib.
local torch = require 'torch'
local arguments = require '_host.arguments'
local figures = require 'gnuplot.figures'
local ignore = require 'gnuplot.ignore'
local quoted = require '_host.quoted'
local series = require 'gnuplot.series'
local bridge = require('_host.python').module 'bridges.plots'
local fail = require('_host.errors').fail

local gnuplot = {histc = require 'gnuplot.histogram'}

-- Figures -------------------------------------------------------------------------------------

---@param number? integer a new figure by default
---@return integer number
function gnuplot.figure(number)
   return figures.select(number).number
end

for _, format in ipairs{'png', 'pdf', 'svg', 'eps'} do
   local name = format .. 'figure'
   gnuplot[name] = function(path, number)
      return figures.selectFile(number, arguments.string(name, 1, path), format).number
   end
end

---Saves the current figure in the format that the file's extension names.
---@param path string
function gnuplot.figprint(path)
   bridge.save(figures.complete(figures.current()), arguments.string('figprint', 1, path))
end

---@param number? integer
function gnuplot.plotflush(number)
   local figure = figures.find(number)
   if figure then figures.flush(figure) else _G.print('no figure ' .. tostring(number)) end
end

---@param number? integer
---@param options? {lazy: boolean} `lazy` lets the last drawing wait
function gnuplot.close(number, options)
   local figure = figures.find(number)
   if not figure then return end
   figures.forget(figure)
   if not (options and options.lazy) then figures.flush(figure) end
end

function gnuplot.closeall()
   for _, number in ipairs(figures.numbers()) do gnuplot.close(number) end
end

for _, name in ipairs{'setterm', 'setgnuplotexe'} do
   gnuplot[name] = function() ignore(name .. ': matplotlib draws the figures') end
end

-- Data ----------------------------------------------------------------------------------------

for _, name in ipairs{'plot', 'splot', 'scatter3', 'imagesc'} do
   gnuplot[name] = function(...)
      local list, figure = series.read(name, ...), figures.current()
      if name == 'imagesc' then
         gnuplot.raw('set palette ' .. (list[1].style == '' and 'gray' or list[1].style))
         list[1].style = ''
      end
      figure.kind, figure.series = name, list
      figures.refresh(figure)
   end
end

---@param ... string|Tensor `[legend,] [x,] y`
function gnuplot.bar(...)
   local values = {...}
   values[#values + 1] = '|'
   gnuplot.plot(values)
end

---@param tensor Tensor
---@param bins? integer
---@param low? number
---@param high? number
---@return table histogram as from `histc`
function gnuplot.hist(tensor, bins, low, high)
   local histogram, centres = gnuplot.histc(tensor, bins, low, high), {}
   for i, bin in ipairs(histogram) do centres[i] = bin.val end
   gnuplot.bar(torch.DoubleTensor(centres), histogram.raw)
   return histogram
end

-- Settings ------------------------------------------------------------------------------------

---@param commands string in gnuplot's language
function gnuplot.raw(commands)
   commands = arguments.string('raw', 1, commands)
   local figure = figures.current()
   if not commands:find('^%w[^;#\n]*[^;#%s]$') then commands = bridge.split(commands) end
   for command in commands:gmatch('[^\n]+') do
      local redirects = command:find('^%a*set%s+out') or command:find('^%a*set%s+term')
      if redirects then figures.flush(figure) end
      ignore(bridge.command(figure.plot, command))
      if not redirects then figures.touch(figure) end
   end
end

for _, name in ipairs{'title', 'xlabel', 'ylabel', 'zlabel'} do
   gnuplot[name] = function(text)
      gnuplot.raw(('set %s %s'):format(name, quoted(arguments.string(name, 1, text))))
   end
end

---@param on any
function gnuplot.grid(on) gnuplot.raw(on and 'set grid' or 'unset grid') end

---@param on any
function gnuplot.logscale(on) gnuplot.raw(on and 'set logscale y' or 'unset logscale y') end

local ACROSS = {left = 'left', center = 'center', right = 'right'}
local DOWN = {top = 'top', middle = 'center', bottom = 'bottom'}

---@param across 'left'|'center'|'right'
---@param down 'top'|'middle'|'bottom'
function gnuplot.movelegend(across, down)
   if not (ACROSS[across] and DOWN[down]) then
      fail('gnuplot.movelegend expects left, center or right, then top, middle or bottom; '
           .. 'got %s, %s', tostring(across), tostring(down))
   end
   gnuplot.raw(('set key %s %s'):format(ACROSS[across], DOWN[down]))
end

local AXES = {
   auto = 'set size noratio; set autoscale', fill = 'set size square',
   equal = 'set size ratio -1', image = 'set size ratio -1',
}

---@param axis 'auto'|'equal'|'image'|'fill'|table or `{xmin, xmax, ymin, ymax}`; '' leaves one free
function gnuplot.axis(axis)
   if type(axis) == 'table' and #axis == 4 then
      gnuplot.raw(('set xrange [%s:%s]; set yrange [%s:%s]'):format(unpack(axis)))
   elseif AXES[axis] then
      gnuplot.raw(AXES[axis])
   else
      ignore('an axis that is not auto, equal, image, fill or {xmin, xmax, ymin, ymax}')
   end
end

_G.gnuplot = gnuplot

return gnuplot
