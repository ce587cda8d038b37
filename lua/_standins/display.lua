-- szym/display without its server: each pane is a file.
local arrays = require '_ops.ndarrays'
local calls = require 'image.calls'
local python = require '_host.python'
local screen = require 'image.screen'
local torch = require 'torch'
local unsupported = require '_standins._unsupported'
local canvases = python.module 'bridges.screen.canvas'
local charts = python.module 'bridges.screen.charts'
local frames = python.module 'bridges.screen.frames'
require 'image'

local display = {url = 'http://localhost:8000/events'}
local feeds, unnamed = {['.png'] = {}, ['.txt'] = {}}, 0

local function publish(options, suffix, offer, frame)
   local pane = options.win
   if not pane then
      -- The original draws a number for the name, and later draws depend on that.
      math.random()
      unnamed = unnamed + 1
      pane = 'pane_' .. unnamed
   end
   local feed = feeds[suffix][pane] or screen.feed(suffix)
   feeds[suffix][pane] = feed
   screen.announce(io.stderr, options.title or 'display ' .. tostring(pane), offer(feed, frame))
   return pane
end

local function stretched(picture, options)
   local result = torch.FloatTensor(picture:size()):copy(picture)
   local low, high = options.min or result:min(), options.max or result:max()
   return result:csub(low):div(high ~= low and high - low or 1)
end

local function showPicture(picture, options, captions)
   if picture:dim() == 3 and picture:size(1) == 2 then
      calls.refuse('the picture', 'of 1 or 3 planes', picture)
   end
   local canvas = canvases.from_tensor(arrays.export(stretched(picture, options)))
   for _, caption in ipairs(captions) do
      canvases.write(canvas, caption.text, caption.x, caption.y, 10, '1 1 0 1', 'la')
   end
   return publish(options, '.png', canvases.offer, canvas)
end

---Accepts the server's address, which is never contacted.
---@param config {hostname: string?, port: integer?}
function display.configure(config)
   display.url = ('http://%s:%s/events'):format(config.hostname or '127.0.0.1', config.port or 8000)
end

---Shows pictures in a grid.
---@param pictures Tensor[]|Tensor
---@param options? table `win`, `title`, `min`, `max`, `nperrow`, `normalize`, `labels`
---@return any pane
function display.images(pictures, options)
   options = options or {}
   local count = torch.isTensor(pictures) and pictures:size(1) or #pictures
   if count == 0 then calls.refuse('the pictures', 'a list of at least one', pictures) end
   local tiles, planes, height, width = {}, 1, 0, 0
   for i = 1, count do
      local tile = calls.tensor('picture ' .. i, pictures[i], 2, 3)
      if options.normalize then tile = stretched(tile, options) end
      if tile:dim() == 2 then tile = tile:contiguous():view(1, tile:size(1), tile:size(2)) end
      tiles[i], planes = tile, math.max(planes, tile:size(1))
      height, width = math.max(height, tile:size(2)), math.max(width, tile:size(3))
   end
   local columns = calls.count('nperrow', options.nperrow, math.ceil(math.sqrt(count)))
   local grid = torch.FloatTensor(planes, height * math.ceil(count / columns), width * columns)
   grid:fill(0.5)
   local captions, labels = {}, options.labels or {}
   for i, tile in ipairs(tiles) do
      local x, y = (i - 1) % columns * width, math.floor((i - 1) / columns) * height
      local place = grid:narrow(2, y + 1, tile:size(2)):narrow(3, x + 1, tile:size(3))
      place:copy(tile:expandAs(place))
      if labels[i] then captions[#captions + 1] = {text = tostring(labels[i]), x = x, y = y} end
   end
   return showPicture(grid, options, captions)
end

---Shows a picture, a batch or a list.
---@param picture Tensor|Tensor[]
---@param options? table as for `images`
---@return any pane
function display.image(picture, options)
   if type(picture) == 'table' or calls.tensor('the picture', picture, 2, 4):dim() == 4
      or picture:dim() == 3 and picture:size(1) > 3 then
      return display.images(picture, options)
   end
   return showPicture(picture, options or {}, {})
end

---Plots each later column against the first.
---@param data Tensor|number[][]
---@param options? table `win`, `title`, `labels`, `xlabel`, `ylabel`, `logscale`
---@return any pane
function display.plot(data, options)
   options = options or {}
   if type(data) ~= 'table' then data = calls.tensor('the data', data, 2, 2):totable() end
   local rows, labels = {}, {}
   for i, row in ipairs(data) do
      if type(row) ~= 'table' then calls.refuse('row ' .. i, 'a list of numbers', row) end
      local cells = {}
      for j = 1, table.maxn(row) do
         -- A value with error bars is a list that starts with the value.
         cells[j] = tonumber(type(row[j]) == 'table' and row[j][1] or row[j]) or 'nan'
      end
      rows[i] = table.concat(cells, ' ')
   end
   for i, label in ipairs(options.labels or {}) do labels[i] = tostring(label) end
   return publish(options, '.png', charts.offer, require('cjson').encode{
      rows = table.concat(rows, '\n'), labels = labels, title = options.title,
      xlabel = options.xlabel or labels[1], ylabel = options.ylabel, logscale = options.logscale,
   })
end

---@param text any
---@param options? table `win`, `title`
---@return any pane
function display.text(text, options)
   return publish(options or {}, '.txt', frames.offer_text, tostring(text))
end

return unsupported.add(display, 'display.', 'audio')
