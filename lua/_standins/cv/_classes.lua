-- OpenCV's objects: videos, and the cascade detector.
local calls = require '_standins.cv._calls'
local torch = require 'torch'

local classes = {}

local function define(name, create, methods)
   local class = torch.class('cv.' .. name, classes)
   function class:__init(given) self.object = create(given or {}) end
   for method, form in pairs(methods) do
      class[method] = function(self, given)
         return calls.run(method, form, given or {}, self.object)
      end
   end
   return class
end

local VideoCapture = define('VideoCapture', function(given)
   local source = given.filename or given.device or given[1]
   return calls.create('VideoCapture', type(source) == 'number' and 'index' or 'filename', {source})
end, {isOpened = '', release = '', grab = '', get = 'propId', set = 'propId value'})

for method, form in pairs{read = 'image:out', retrieve = 'image:out flag'} do
   VideoCapture[method] = function(self, given)
      local isRead, frame = calls.run(method, form, given or {}, self.object)
      return isRead, frame or torch.ByteTensor()
   end
end

local VideoWriter = define('VideoWriter', function(given)
   return calls.create('VideoWriter', 'filename fourcc fps frameSize:Size isColor', given)
end, {isOpened = '', release = '', write = 'image', get = 'propId', set = 'propId value'})

function VideoWriter.fourcc(given) return calls.run('VideoWriter_fourcc', 'c1 c2 c3 c4', given) end

local CascadeClassifier = define('CascadeClassifier', function(given)
   return calls.create('CascadeClassifier', 'filename', given)
end, {empty = ''})

---@param given table
---@return {size: integer, data: table<integer, ffi.cdata*>} rectangles counted from 0
function CascadeClassifier:detectMultiScale(given)
   local form = 'image scaleFactor minNeighbors:int flags minSize:Size maxSize:Size'
   local rows = calls.run('detectMultiScale', form, given, self.object)
   local found = {size = rows and rows:size(1) or 0, data = {}}
   for i = 1, found.size do found.data[i - 1] = calls.structs.Rect(rows[i]:totable()) end
   return found
end

return classes
