-- Qt's plain values: sizes, colours, fonts and pictures.
local arrays = require '_ops.ndarrays'
local calls = require 'image.calls'
local torch = require 'torch'
local canvases = require('_host.python').module 'bridges.screen.canvas'

local values = {}

-- A class is called like a function, and holds its objects' methods.
local function class(name, fields)
   local Class = {_type = name}
   Class.__index = Class
   function Class.new(...) return setmetatable(fields(...), Class) end
   function Class.tobool() return true end
   function Class:totable()
      local plain = {}
      for key, value in pairs(self) do plain[key] = value end
      return plain
   end
   values[name] = setmetatable(Class, {__call = function(_, ...) return Class.new(...) end})
   return Class
end

for name in ('QSize QSizeF QPoint QPointF QRect QRectF QFont QPen QBrush'):gmatch('%S+') do
   class(name, function(fields) return values[name].totable(fields or {}) end)
end

local Text = class('QString', function(text) return {text = tostring(text or '')} end)
function Text:tostring() return self.text end
Text.__tostring = Text.tostring

class('QColor', function(r, g, b, a)
   if type(r) == 'table' then r, g, b, a = r.r or r[1], r.g or r[2], r.b or r[3], r.a or r[4] end
   if type(r) == 'string' then r, g, b, a = canvases.named_colour(r) end
   return {r = r or 0, g = g or 0, b = b or 0, a = a or 1}
end)

local Image = class('QImage', function(source, height)
   if type(source) == 'string' then return {_canvas = canvases.load(source)} end
   return {_canvas = height and canvases.blank(source, height) or source}
end)

function Image.fromTensor(picture)
   local planes = calls.tensor('the picture', picture, 2, 3):dim() == 3 and picture:size(1) or 1
   if planes == 2 or planes > 4 then calls.refuse('the picture', 'of 1, 3 or 4 planes', picture) end
   return Image(canvases.from_tensor(arrays.export(picture:clone())))
end

---@param into integer|Tensor a number of planes, or a tensor to fill
function Image:toTensor(into)
   local isGiven = torch.isTensor(into)
   local planes = isGiven and (into:dim() == 3 and into:size(1) or 1) or into or 3
   if planes ~= 1 and planes ~= 3 and planes ~= 4 then
      calls.refuse('the depth', '1, 3 or 4', planes)
   end
   local bytes = arrays.import(canvases.to_tensor(self._canvas, planes))
   local result = (isGiven and into or torch.Tensor(bytes:size())):copy(bytes)
   return result:type() == 'torch.ByteTensor' and result or result:div(255)
end

function Image:size()
   local width, height = canvases.size(self._canvas)
   return values.QSize{width = width, height = height}
end

function Image:rect()
   local size = self:size()
   return values.QRect{x = 0, y = 0, width = size.width, height = size.height}
end

function Image:save(path, format)
   canvases.save(self._canvas, path, format)
   return true
end

return values
