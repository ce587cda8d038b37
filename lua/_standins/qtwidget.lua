-- Windows and pictures that can be drawn on directly.
local qt = require 'qt'
local unsupported = require '_standins._unsupported'

local qtwidget = {}

-- Whatever a window lacks is its painter's.
local Window = {}

function Window:__index(key)
   local found = Window[key] or self.port[key]
   if Window[key] or type(found) ~= 'function' then return found end
   return function(_, ...) return found(self.port, ...) end
end

function Window:valid()
   local widget = rawget(self, 'widget')
   return not widget or widget.visible and 1
end

function Window:resize(width, height) self.widget:resize(width, height) end

function Window:onResize(hook)
   qt.disconnect(self.widget, 'sigResize(int,int)')
   if hook then qt.connect(self.widget, 'sigResize(int,int)', hook) end
end

function Window:close()
   self.port:close()
   if rawget(self, 'widget') then self.widget:close() end
end

---@param width number
---@param height number
---@param title? string
---@return table window
function qtwidget.newwindow(width, height, title)
   local widget = qt.QWidget{size = {width = width, height = height}, visible = true,
                             windowTitle = title or 'QLua Graphics'}
   return setmetatable({widget = widget, listener = widget, port = qt.QtLuaPainter(widget)}, Window)
end

---@param ... any a width and a height, a file name, a QImage or a tensor
---@return table
function qtwidget.newimage(...)
   return setmetatable({port = qt.QtLuaPainter(...)}, Window)
end

_G.qtwidget = unsupported.add(qtwidget, 'qtwidget.', 'newpdf newprint newps newsvg')

return qtwidget
