-- Bringing values into the range 0 to 1, laying pictures out in a grid, and showing them.
local arrays = require '_ops.ndarrays'
local calls = require 'image.calls'
local screen = require 'image.screen'
local torch = require 'torch'
local canvases = require('_host.python').module('bridges.screen.canvas')
local fail = require('_host.errors').fail
local abs, ceil, floor, max, min = math.abs, math.ceil, math.floor, math.max, math.min

local function normalise(t, low, high, symmetric, saturate)
   low, high = low and calls.number('min', low), high and calls.number('max', high)
   local reach = symmetric and not low and max(abs(t:min()), abs(t:max()))
   local origin = low or reach and -reach or t:min()
   t:csub(origin)
   local span = high and high - origin or symmetric and 2 * (reach or 0) or t:max()
   if span ~= 0 then t:div(span) end
   return saturate and (low or high) and t:clamp(0, 1) or t
end

calls.withNames('minmax', 'tensor min max symm inplace saturate tensorOut', function(given)
   local src = calls.tensor('tensor', given.tensor, 1, 64)
   local result = given.tensorOut or given.inplace and src or torch.Tensor()
   if result ~= src then result:resize(src:size()):copy(src) end
   return normalise(result, given.min, given.max, given.symm, given.saturate)
end)

-- A copy of the input in the default type. A list becomes count x planes x height x width.
local function gather(input)
   if type(input) ~= 'table' then
      return torch.Tensor(calls.tensor('the input', input, 2, 4):size()):copy(input)
   end
   local first = calls.tensor('picture 1', input[1], 2, 3)
   local dim = first:dim()
   local all = torch.Tensor(#input, dim == 3 and first:size(1) or 1, first:size(dim - 1),
                            first:size(dim))
   for i, picture in ipairs(input) do
      if calls.tensor('picture ' .. i, picture, 1, 4):nElement() ~= first:nElement() then
         calls.refuse('picture ' .. i, first._layout.shape .. ' like the first', picture)
      end
      all[i]:copy(picture)
   end
   return all
end

local function isDepth(planes) return planes == 1 or planes == 3 end

local function arrange(pictures, columns, padding)
   local count, planes, height, width = unpack(pictures:size():totable())
   columns = min(columns, count)
   local down, across = height + padding, width + padding
   local grid = pictures.new(planes, down * ceil(count / columns), across * columns)
   grid:fill(pictures:max())
   for i = 0, count - 1 do
      local top, left = floor(i / columns) * down + padding / 2, i % columns * across + padding / 2
      grid:narrow(2, floor(top) + 1, height):narrow(3, floor(left) + 1, width):copy(pictures[i + 1])
   end
   return grid
end

local function toDisplayTensor(input, given)
   local function rescale(t)
      return normalise(t, given.min, given.max, given.symmetric, given.saturate ~= false)
   end
   local pictures = gather(input)
   local dim, count = pictures:dim(), pictures:size(1)
   if dim == 2 or dim == 3 and isDepth(count) then return rescale(pictures) end
   if dim == 3 then pictures = pictures:view(count, 1, pictures:size(2), pictures:size(3)) end
   if not isDepth(pictures:size(2)) then
      fail('each picture must have 1 or 3 planes, got %d', pictures:size(2))
   end
   local padding = calls.number('padding', given.padding, 0)
   if padding < 0 then calls.refuse('padding', 'at least 0', padding) end
   if given.scaleeach then
      for i = 1, count do rescale(pictures[i]) end
   end
   local grid = arrange(pictures, calls.count('nrow', given.nrow, 6), padding)
   if not given.scaleeach then rescale(grid) end
   return dim == 3 and grid[1] or grid
end

calls.withNames('toDisplayTensor', 'input padding nrow scaleeach min max symmetric saturate',
   function(given) return toDisplayTensor(given.input, given) end)

-- Few programs touch a viewer's `window` or `painter`, so Qt's stand-in loads when one does.
local Viewer = {}
-- These are not fields, so that a table that holds a viewer can be saved.
local canvasOf, feedOf = setmetatable({}, {__mode = 'k'}), setmetatable({}, {__mode = 'k'})

function Viewer.__index(viewer, key)
   if key ~= 'window' and key ~= 'painter' then return end
   require 'qtwidget'
   local qt = require 'qt'
   viewer.window = qt.QWidget{windowTitle = viewer.legend, visible = true,
                              _canvas = canvasOf[viewer], _feed = feedOf[viewer]}
   viewer.painter = qt.QtLuaPainter(viewer.window)
   return viewer[key]
end

local function showInViewer(viewer, picture, width, height, legend)
   viewer.image, viewer.legend = picture, legend
   if not feedOf[viewer] then
      canvasOf[viewer], feedOf[viewer] = canvases.blank(width, height), screen.feed()
      viewer.isclosure = true
      setmetatable(viewer, Viewer)
   end
   canvases.replace(canvasOf[viewer], width, height, arrays.export(picture))
   local path = canvases.offer(feedOf[viewer], canvasOf[viewer])
   screen.announce(io.output(), legend, path)
   viewer.path = path or viewer.path
   return viewer
end

calls.withNames('display', [[image zoom min max legend win x y scaleeach gui offscreen padding
                             symmetric nrow saturate]], function(given)
   local picture, zoom = toDisplayTensor(given.image, given), calls.number('zoom', given.zoom, 1)
   local width, height = picture:size(picture:dim()) * zoom, picture:size(picture:dim() - 1) * zoom
   local window, legend = type(given.win) == 'table' and given.win, given.legend or 'image.display'
   local isPlain = given.offscreen or given.gui == false
   if window and type(window.image) ~= 'function' or not window and not isPlain then
      return showInViewer(window or {}, picture, width, height, legend)
   end
   local qtwidget, qt = require 'qtwidget', require 'qt'
   window = window or given.offscreen and qt.QtLuaPainter(width, height)
      or qtwidget.newwindow(width, height, legend)
   window:image(given.x or 0, given.y or 0, width, height, qt.QImage.fromTensor(picture))
   return window
end)

-- The other arguments are hooks for the mouse, which never moves.
calls.define('window', function(onResize)
   require 'qtwidget'
   local qt = require 'qt'
   local window = qt.QWidget{windowTitle = 'image.window'}
   window.frame = window
   if onResize then qt.connect(qt.QtLuaListener(window), 'sigResize(int,int)', onResize) end
   return window, qt.QtLuaPainter(window)
end)
