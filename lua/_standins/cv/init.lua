-- The common part of torch-opencv, on OpenCV's Python package.
local calls = require '_standins.cv._calls'
local classes = require '_standins.cv._classes'
local forms = require '_standins.cv._forms'
local pick = require '_ops.image.pick'
local python = require '_host.python'
local sys = require 'sys'
local torch = require 'torch'
local unsupported = require '_standins._unsupported'
local constant, staging = python.module('bridges.opencv').constant, python.module 'bridges.staging'
local run, structs = calls.run, calls.structs

-- Asking for one now fails without OpenCV, which is how programs find out that it is absent.
local cv = {CV_8U = constant('CV_8U'), CV_PI = math.pi, INT_MAX = 2 ^ 31 - 1}

for name, form in pairs(forms) do cv[name] = function(given) return run(name, form, given) end end
for name, struct in pairs(structs) do cv[name] = function(...) return struct(...) end end
for name, class in pairs(classes) do cv[name] = class end

-- A picture that cannot be read is an empty tensor.
for name, form in pairs{imread = 'filename flags', imdecode = 'buf flags'} do
   cv[name] = function(given) return run(name, form, given) or torch.ByteTensor() end
end

---@param given table
---@return Tensor column of bytes
function cv.imencode(given)
   return select(2, run('imencode', 'ext img params:list', given)):view(-1, 1)
end

---@param given table
---@return boolean isWritten
function cv.imwrite(given)
   local values = calls.read('filename img params', given)
   values.ext = tostring(values.filename):match('%.[^.]*$') or ''
   return (pcall(staging.write, values.filename, pick.toString(cv.imencode(values))))
end

---@param given table
---@return Tensor[] contours
---@return Tensor? hierarchy
function cv.findContours(given)
   local values = calls.read('image withHierarchy mode method offset', given)
   local contours, hierarchy = run('findContours', 'image mode method offset:Point', values)
   if not values.withHierarchy then return contours end
   return contours, hierarchy or torch.IntTensor()
end

---@param given table
---@return ffi.cdata* rectangle
function cv.boundingRect(given)
   local points = calls.read('points', given).points
   if type(points) == 'table' then points = torch.FloatTensor(points) end
   return structs.Rect(run('boundingRect', 'array', {points}))
end

---@param given table
---@return ffi.cdata* size
---@return integer baseline
function cv.getTextSize(given)
   local size, baseline = run('getTextSize', 'text fontFace fontScale thickness:int', given)
   return structs.Size(size), baseline
end

---@param given table
function cv.imshow(given)
   local values = calls.read('winname image', given)
   local picture, white = values.image, values.image:type() == 'torch.ByteTensor' and 255 or 1
   if picture:dim() == 3 then
      local planes = picture:size(3) >= 3 and {3, 2, 1} or {1}
      picture = picture:permute(3, 1, 2):index(1, torch.LongTensor(planes))
   end
   require('_standins.display').image(picture, {win = values.winname, title = values.winname,
                                                min = 0, max = white})
end

---Nobody types, so a wait with no limit ends at once.
---@param given? table
---@return integer key always -1
function cv.waitKey(given)
   sys.sleep(math.max(calls.read('delay', given or {}).delay or 0, 0) / 1000)
   return -1
end

-- A window is a file, which needs no opening, placing or closing.
for name in ([[namedWindow destroyWindow destroyAllWindows moveWindow resizeWindow setWindowTitle
   setWindowProperty startWindowThread]]):gmatch('%S+') do
   cv[name] = function() end
end

return setmetatable(cv, {__index = function(_, name)
   local found = type(name) == 'string' and constant(name) or nil
   if found == true then return unsupported.call('cv.' .. name) end
   cv[name] = found
   return found
end})
