-- `qt.QtLuaPainter`: PostScript's way of drawing, on a widget or a picture.
local torch = require 'torch'
local unsupported = require '_standins._unsupported'
local values = require '_standins.qt.values'
local canvases = require('_host.python').module 'bridges.screen.canvas'
local fail = require('_host.errors').fail
local cos, sin, pi = math.cos, math.sin, math.pi

local CURVE_STEPS = 48

local Painter = {_type = 'QtLuaPainter', depth = 32}

function Painter:__index(key)
   if key == 'width' then return (canvases.size(self._canvas)) end
   if key == 'height' then return (select(2, canvases.size(self._canvas))) end
   return Painter[key]
end

-- The state is replaced, never changed within, so `gsave` needs only a shallow copy.
function Painter:initgraphics()
   self._state = {colour = values.QColor(), lineWidth = 1, font = values.QFont{size = 10},
                  radians = pi / 180}
   self:initmatrix()
   self:newpath()
end

function Painter:gsave()
   local copy = {}
   for key, value in pairs(self._state) do copy[key] = value end
   table.insert(self._saved, copy)
end

function Painter:grestore() self._state = table.remove(self._saved) or self._state end

function Painter:refresh()
   if self._widget and self._held == 0 then self._widget:_publish() end
end

function Painter:gbegin()
   self:gsave()
   self._held = self._held + 1
end

function Painter:gend()
   self:grestore()
   self._held = math.max(self._held - 1, 0)
   self:refresh()
end

function Painter:showpage()
   canvases.clear(self._canvas)
   self:refresh()
end

function Painter:close() self._widget = nil end
function Painter:widget() return self._widget end
function Painter:currentsize() return canvases.size(self._canvas) end
function Painter:size() return values.QImage(self._canvas):size() end
function Painter:rect() return values.QImage(self._canvas):rect() end
function Painter:write(...) return values.QImage(self._canvas):save(...) end

-- Pens and fonts -------------------------------------------------------------------------------

function Painter:setcolor(...) self._state.colour = values.QColor(...) end
function Painter:setlinewidth(width) self._state.lineWidth = width end
function Painter:currentlinewidth() return self._state.lineWidth end
function Painter:setfont(font) self._state.font = values.QFont(font) end
function Painter:currentfont() return self._state.font end
function Painter:setfontsize(size) self:setfont{size = size} end
function Painter:setangleunit(unit) self._state.radians = unit == 'Radians' and 1 or pi / 180 end

function Painter:currentfontsize()
   local font = self._state.font
   return font.size or font.pixelSize or font.pointSize or 10
end

function Painter:currentcolor()
   local colour = self._state.colour
   return colour.r, colour.g, colour.b, colour.a
end

-- Lines are always solid, and never smoothed.
function Painter.setdash() end
function Painter.sethints() end

local function ink(self) return table.concat({self:currentcolor()}, ' ') end

-- Coordinates ----------------------------------------------------------------------------------

-- A matrix is the images of the two unit vectors, then that of the origin.
local function toPixels(self, x, y)
   local m = self._state.matrix
   return m[1] * x + m[3] * y + m[5], m[2] * x + m[4] * y + m[6]
end

local function magnification(self)
   local m = self._state.matrix
   return math.sqrt(math.abs(m[1] * m[4] - m[2] * m[3]))
end

local function transform(self, a, b, c, d, x, y)
   local m = self._state.matrix
   self._state.matrix = {m[1] * a + m[3] * b, m[2] * a + m[4] * b, m[1] * c + m[3] * d,
                         m[2] * c + m[4] * d, toPixels(self, x, y)}
end

function Painter:initmatrix() self._state.matrix = {1, 0, 0, 1, 0, 0} end
function Painter:translate(x, y) transform(self, 1, 0, 0, 1, x, y) end
function Painter:scale(x, y) transform(self, x, 0, 0, y or x, 0, 0) end

function Painter:rotate(angle)
   angle = angle * self._state.radians
   transform(self, cos(angle), sin(angle), -sin(angle), cos(angle), 0, 0)
end

-- Paths ----------------------------------------------------------------------------------------

function Painter:newpath() self._outlines, self._outline = {}, nil end
function Painter:currentpoint() return self._x, self._y end
function Painter:moveto(x, y) self._x, self._y, self._outline = x, y, nil end
function Painter:rmoveto(x, y) self:moveto(self._x + x, self._y + y) end
function Painter:rlineto(x, y) self:lineto(self._x + x, self._y + y) end

function Painter:lineto(x, y)
   local outline = self._outline or {x = self._x, y = self._y, toPixels(self, self._x, self._y)}
   if not self._outline then table.insert(self._outlines, outline) end
   local count = #outline
   outline[count + 1], outline[count + 2] = toPixels(self, x, y)
   self._x, self._y, self._outline = x, y, outline
end

function Painter:closepath()
   if self._outline then self:lineto(self._outline.x, self._outline.y) end
   self._outline = nil
end

function Painter:rectangle(x, y, width, height)
   self:moveto(x, y)
   self:rlineto(width, 0)
   self:rlineto(0, height)
   self:rlineto(-width, 0)
   self:closepath()
end

function Painter:curveto(x1, y1, x2, y2, x3, y3)
   local x0, y0 = self:currentpoint()
   for step = 1, CURVE_STEPS do
      local t = step / CURVE_STEPS
      local a, b, c, d = (1 - t) ^ 3, 3 * t * (1 - t) ^ 2, 3 * t ^ 2 * (1 - t), t ^ 3
      self:lineto(a * x0 + b * x1 + c * x2 + d * x3, a * y0 + b * y1 + c * y2 + d * y3)
   end
end

local function arc(direction)
   return function(self, x, y, radius, from, to)
      local start, sweep = from * self._state.radians, (to - from) * self._state.radians * direction
      if sweep < 0 then sweep = sweep % (2 * pi) end
      for step = 0, CURVE_STEPS do
         local angle = start + direction * sweep * step / CURVE_STEPS
         local go = step == 0 and not self._outline and self.moveto or self.lineto
         go(self, x + radius * cos(angle), y + radius * sin(angle))
      end
   end
end
Painter.arc, Painter.arcn = arc(1), arc(-1)

local function paint(self, action, detail, resets)
   local lines = {}
   for i, outline in ipairs(self._outlines) do lines[i] = table.concat(outline, ' ') end
   action(self._canvas, table.concat(lines, '\n'), ink(self), detail)
   if resets ~= false then self:newpath() end
   self:refresh()
end

function Painter:fill(resets) paint(self, canvases.fill, false, resets) end
function Painter:eofill(resets) paint(self, canvases.fill, true, resets) end

function Painter:stroke(resets)
   paint(self, canvases.stroke, self._state.lineWidth * magnification(self), resets)
end

-- Text and pictures, which are placed and scaled but never turned ------------------------------

function Painter:stringwidth(text)
   return canvases.text_width(tostring(text), self:currentfontsize()), 0
end

---Writes at the current point, or from the top left of a rectangle.
function Painter:show(text, left, top)
   local x, y = toPixels(self, left or self._x, top or self._y)
   canvases.write(self._canvas, tostring(text), x, y, self:currentfontsize() * magnification(self),
                  ink(self), left and 'la' or 'ls')
   if not left then self:rmoveto(self:stringwidth(text)) end
   self:refresh()
end

local function canvasOf(source)
   if torch.isTensor(source) then source = values.QImage.fromTensor(source) end
   return type(source) == 'table' and (source.port or source)._canvas
      or fail('a painter draws a QImage, a painter or a tensor, got %s', type(source))
end

---`image()` copies the surface; `image(x, y, [w, h], source, [sx, sy, [sw, sh]])` draws on it.
function Painter:image(x, y, ...)
   if not x then return values.QImage(canvases.copy(self._canvas)) end
   local width, height, source, left, top, across, down = ...
   if type(width) ~= 'number' then
      width, height, source, left, top, across, down = nil, nil, ...
   end
   source, left, top = canvasOf(source), left or 0, top or 0
   local fullWidth, fullHeight = canvases.size(source)
   across, down = across or fullWidth - left, down or fullHeight - top
   local x1, y1 = toPixels(self, x, y)
   local x2, y2 = toPixels(self, x + (width or across), y + (height or down))
   canvases.blit(self._canvas, source, math.min(x1, x2), math.min(y1, y2), math.abs(x2 - x1),
                 math.abs(y2 - y1), left, top, left + across, top + down)
   self:refresh()
end

unsupported.add(Painter, 'qt.QtLuaPainter:', [[arcto charpath clip concat currentbrush currentclip
   currentmatrix currentpath currentpen eoclip initclip rcurveto setbackground setbrush setclip
   setmatrix setmode setpath setpattern setpen setstylesheet stringrect]])

local function new(target, height)
   local self = setmetatable({_saved = {}, _held = 0, _x = 0, _y = 0}, Painter)
   if type(target) == 'table' and target._type == 'QWidget' then
      self._widget, self._canvas = target, target:_surface()
   elseif type(target) == 'number' then
      self._canvas = canvases.blank(target, height)
   else
      self._canvas = type(target) == 'string' and canvases.load(target)
         or canvases.copy(canvasOf(target))
   end
   self:initgraphics()
   return self
end

return setmetatable(Painter, {__call = function(_, ...) return new(...) end})
