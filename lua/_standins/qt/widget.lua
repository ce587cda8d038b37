-- A widget is its properties, and a canvas once something paints on it.
local events = require '_standins.qt.events'
local screen = require 'image.screen'
local values = require '_standins.qt.values'
local canvases = require('_host.python').module 'bridges.screen.canvas'

local DEFAULTS = {
   visible = false, enabled = true, checked = false, value = 0, minimum = 0, maximum = 99,
   currentIndex = 0, text = '', windowTitle = '', x = 0, y = 0,
}
local SIGNALS = {value = 'valueChanged', checked = 'toggled', text = 'textChanged'}

local Widget, methods = {}, {_type = 'QWidget'}

function methods:show() self.visible = true end
function methods:hide() self.visible = false end
function methods:move(x, y) self.x, self.y = x, y end
function methods.tobool() return true end

function methods:close()
   self.visible = false
   events.emit(self, 'sigClose')
   return true
end
methods.deleteLater = methods.hide

function methods:resize(width, height)
   self.size = height and {width = width, height = height} or width
end

function methods:click()
   if self.checkable then self.checked = not self.checked end
   events.emit(self, 'clicked', self.checked)
end

-- These change only how a screen would show the window.
for name in ('raise lower update repaint setFocus activateWindow'):gmatch('%S+') do
   methods[name] = function() end
end
methods.showNormal, methods.showMaximized, methods.showFullScreen =
   methods.show, methods.show, methods.show

---The widget's surface.
function methods:_surface()
   self._canvas = self._canvas or canvases.blank(self.width, self.height)
   return self._canvas
end

---Brings the widget's file up to date.
function methods:_publish()
   self._feed = self._feed or screen.feed()
   local title = tostring((self._form or self).windowTitle)
   screen.announce(io.stderr, title ~= '' and title or 'window',
                   canvases.offer(self._feed, self._canvas))
end

function Widget:__index(key)
   local properties = self._properties
   if key == 'size' then return values.QSize{width = self.width, height = self.height} end
   if key == 'width' or key == 'height' then
      local size = properties.size or {width = 640, height = 480}
      if properties._canvas then size.width, size.height = canvases.size(properties._canvas) end
      return size[key]
   end
   local value = properties[key]
   if value == nil then value = DEFAULTS[key] end
   if value ~= nil or methods[key] then
      local isText = type(value) == 'string' and (key == 'text' or key == 'windowTitle')
      return isText and values.QString(value) or methods[key] or value
   end
   local initial, rest = tostring(key):match('^set(%u)(%w*)$')
   if initial then return function(widget, new) widget[initial:lower() .. rest] = new end end
end

function Widget:__newindex(key, value)
   local properties = self._properties
   local old = properties[key]
   properties[key] = value
   if key == 'size' then
      properties.size = {width = value.width, height = value.height}
      if properties._canvas then canvases.resize(properties._canvas, value.width, value.height) end
      events.emit(self, 'sigResize', value.width, value.height)
   elseif SIGNALS[key] and value ~= old then
      events.emit(self, SIGNALS[key], value)
   end
end

---@param properties? table a widget in their place is the parent, which changes nothing
---@return table widget
return function(properties)
   if getmetatable(properties) == Widget then properties = nil end
   return setmetatable({_properties = properties or {}}, Widget)
end
