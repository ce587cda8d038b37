-- The numbered figures, and when each is drawn.
local torch = require 'torch'
local arrays = require '_ops.ndarrays'
local deferred = require '_host.deferred'
local ignore = require 'gnuplot.ignore'
local whole = require '_host.whole'
local bridge = require('_host.python').module 'bridges.plots'
local fail = require('_host.errors').fail
local keys = require('_host.tables').keys

-- Unforced drawing of a picture pauses this long, and takes at most this share of the time.
local PAUSE, SHARE = 1, 0.05

local figures = {}
local open, current = {}, nil
local clock, nextDrawing = torch.Timer(), setmetatable({}, {__mode = 'k'})

require('_host.exit').register(deferred.run)

-- Figures that follow each other into one file are one picture.
local function picture(figure) return figure.path or figure end

---Hands over a figure's series, which wait on this side because most are never drawn.
---@param figure table
---@return userdata plot
function figures.complete(figure)
   if figure.series then bridge.begin(figure.plot, figure.kind) end
   for _, each in ipairs(figure.series or {}) do
      ignore(bridge.add(figure.plot, each.legend, each.style, arrays.export(each.data)))
   end
   figure.series = nil
   return figure.plot
end

---Draws a figure now, if it has changed.
---@param figure table
function figures.flush(figure)
   if not figure.changed then return end
   figure.changed = false
   deferred.set(picture(figure), false)
   local start = clock:time().real
   local newFile = bridge.draw(figures.complete(figure))
   local finish = clock:time().real
   nextDrawing[picture(figure)] = finish + math.max(PAUSE, (finish - start) / SHARE)
   if newFile then _G.print(('gnuplot: figure %d is in %s'):format(figure.number, newFile)) end
end

---Notes a change, to be drawn later.
---@param figure table
function figures.touch(figure)
   figure.changed = true
   deferred.set(picture(figure), function() figures.flush(figure) end)
end

---Notes new data, and draws them unless the picture is recent. A notebook cannot replace a
---picture, so there it waits for its labels.
---@param figure table
function figures.refresh(figure)
   figures.touch(figure)
   local isDue = clock:time().real >= (nextDrawing[picture(figure)] or 0)
   if isDue and not bridge.is_inline(figure.plot) then figures.flush(figure) end
end

---Makes a figure the current one, creating it if need be.
---@param number? integer a new one by default
---@return table figure
function figures.select(number)
   number = number or #open + 1
   if not whole.is(number) then
      fail('gnuplot: a figure is named by a whole number, got %s', tostring(number))
   end
   open[number] = open[number] or {number = number, plot = bridge.new()}
   current = number
   return open[number]
end

---Selects a figure and sends it to a file.
---@param number? integer
---@param path string
---@param format string
---@return table figure
function figures.selectFile(number, path, format)
   path = bridge.destination(path)
   local figure = figures.select(number)
   if figure.path ~= path then figures.flush(figure) end
   figure.path = path
   bridge.send_to(figure.plot, path, format)
   return figure
end

---@return table figure
function figures.current()
   return figures.select(current)
end

---@param number? integer the current figure by default
---@return table? figure
function figures.find(number)
   return open[number or current]
end

---@param figure table
function figures.forget(figure)
   open[figure.number] = nil
   if current == figure.number then current = nil end
end

---@return integer[]
function figures.numbers()
   return keys(open)
end

return figures
