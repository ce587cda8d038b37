-- Writes series of numbers to a file as columns, and plots them. A series is known by its position
-- after `setNames`, and otherwise by its key in the first row.
local paths = require 'paths'
local torch = require 'torch'
local errors = require '_host.errors'
local finalisers = require '_host.finalisers'
local sortedKeys = require('_host.tables').sortedKeys
local ipairs, pairs, pcall, type, tostring = ipairs, pairs, pcall, type, tostring
local concat, format = table.concat, string.format

local Logger = torch.class('optim.Logger')

local function fail(message, ...) errors.fail('optim.Logger: ' .. message, ...) end
local function unknownSeries(key) fail('there is no series %s in this log', tostring(key)) end

---@param path? string its folder is made if need be; without one, the log goes to the screen
---@param timestamp? boolean adds the date and time to the file's name
function Logger:__init(path, timestamp)
   if path then
      paths.mkdir(paths.dirname(path))
      local file, problem = io.open(path .. (timestamp and os.date('-%Y_%m_%d_%X') or ''), 'w')
      self.file = file or fail('cannot write %s', problem)
      finalisers.watch(file, nil) -- each row is flushed
      self.name, self.epsfile = path, path .. '.eps'
   else
      self.file, self.name = io.stdout, 'stdout'
      _G.print('<Logger> warning: no path provided, logging to std out')
   end
   self.symbols, self.styles, self.names, self.idx = {}, {}, {}, {}
   self.empty, self.showPlot, self.logscale, self.defaultStyle = true, true, false, '+'
end

local function writeRow(self, cells)
   local written, problem = self.file:write(concat(cells, '\t'), cells[1] and '\t\n' or '\n')
   if written then written, problem = self.file:flush() end
   if not written then fail('cannot write %s: %s', self.name, problem) end
end

---@param names string[]
---@return table self
function Logger:setNames(names)
   local headings = {}
   for i, key in ipairs(sortedKeys(names)) do
      headings[i], self.idx[names[key]] = names[key], key
      self.symbols[key], self.styles[key] = {}, {self.defaultStyle}
   end
   self.names, self.nsymbols, self.empty = names, #names, false
   writeRow(self, headings)
   return self
end

---@param row table a number or a string for each series
function Logger:add(row)
   if type(row) ~= 'table' then fail('add expects a table, got %s', torch.type(row)) end
   local keys, cells, names = sortedKeys(row), {}, {}
   for i, key in ipairs(keys) do
      local value = row[key]
      if type(value) ~= 'number' and type(value) ~= 'string' then
         fail('can only log numbers and strings, but %s is a %s', key, torch.type(value))
      end
      if not (self.empty or self.symbols[key]) then unknownSeries(key) end
      cells[i], names[key] = type(value) == 'number' and format('%11.4e', value) or value, key
   end
   if self.empty then Logger.setNames(self, names) end
   writeRow(self, cells)
   for _, key in ipairs(keys) do table.insert(self.symbols[key], row[key]) end
end

---@param styles table for each series, a gnuplot style such as '+-', or a list of them
---@return table self
function Logger:style(styles)
   for key, style in pairs(styles) do
      if type(style) ~= 'string' and type(style) ~= 'table' then
         fail('style should be a string or a table of strings, got %s', torch.type(style))
      end
      self.styles[key] = type(style) == 'string' and {style} or style
   end
   return self
end

function Logger:setlogscale(enabled) self.logscale = enabled end
function Logger:display(enabled) self.showPlot = enabled end

local function curves(self, names)
   local keys, found = names[1] and {} or sortedKeys(self.symbols), {}
   for i, name in ipairs(names) do
      keys[i] = self.idx[name] or unknownSeries(name)
   end
   for _, key in ipairs(keys) do
      local values = self.symbols[key]
      for _, style in ipairs(#values > 1 and self.styles[key] or {}) do
         found[#found + 1] = {self.names[key], torch.Tensor(values), style}
      end
   end
   return found
end

-- The data come last, because they are what starts a drawing.
local function draw(self, gnuplot, plots)
   if self.logscale then gnuplot.logscale('on') end
   if self.plotRawCmd then gnuplot.raw(self.plotRawCmd) end
   gnuplot.grid('on')
   gnuplot.title(format('<Logger::%s>', self.name))
   gnuplot.plot(plots)
end

local function drawAll(self, plots)
   local gnuplot = require 'gnuplot'
   if self.showPlot then
      self.figure = gnuplot.figure(self.figure)
      draw(self, gnuplot, plots)
   end
   if self.epsfile then
      local figure = gnuplot.epsfigure(self.epsfile)
      draw(self, gnuplot, plots)
      gnuplot.close(figure, {lazy = true})
   end
end

---Plots on the screen, and into an EPS file beside the log. A failure does not stop training.
---@param ... string the names of the series; all of them by default
function Logger:plot(...)
   local plots = curves(self, {...})
   if self.warned or not plots[1] then return end
   local ok, problem = pcall(drawAll, self, plots)
   if not ok then
      _G.print('<Logger> warning: cannot plot: ' .. tostring(problem))
      self.warned = true
   end
end

return Logger
