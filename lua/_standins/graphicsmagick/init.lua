-- The `graphicsmagick` rock, on Pillow.
local Image = require 'graphicsmagick.Image'
local unsupported = require '_standins._unsupported'

local gm = {Image = Image}

---@param path string
---@param typeName? 'byte'|'float'|'double' 'float' by default
---@return Tensor picture 3 x height x width
function gm.load(path, typeName)
   return Image(path):toTensor(typeName or 'float', 'RGB', 'DHW')
end

---@param path string
---@param picture Tensor height x width, with or without planes before them
---@param quality? integer
function gm.save(path, picture, quality)
   if picture:dim() == 2 then picture = picture:reshape(1, picture:size(1), picture:size(2)) end
   Image(picture, nil, 'DHW'):save(path, quality)
end

---@param path string
---@return table facts `width`, `height` and `format`, or else `error`
function gm.info(path)
   local ok, picture = pcall(Image, path)
   if not ok then
      if not picture:find('error loading image', 1, true) then error(picture, 0) end
      return {error = 'not an image'}
   end
   local width, height = picture:size()
   return {width = width, height = height, format = picture:format()}
end

---@param job table `input` and `output`; optionally `size` ('WxH', to fit within), `rotate`,
---`vflip`, `hflip` and `quality`
function gm.convert(job)
   local picture = Image(job.input)
   if job.size then
      local width, height, exact = job.size:match('^(%d+)x(%d+)(!?)$')
      if not width then unsupported.call('graphicsmagick.convert to ' .. job.size)() end
      local across, down = picture:size()
      local scale = math.min(width / across, height / down)
      if exact == '' then width, height = across * scale + 0.5, down * scale + 0.5 end
      picture:size(tonumber(width), tonumber(height))
   end
   if job.rotate then picture:rotate(job.rotate, 1, 1, 1) end
   if job.vflip then picture:flip() end
   if job.hflip then picture:flop() end
   picture:save(job.output, job.quality or 90)
end

return unsupported.add(gm, 'graphicsmagick.', 'parseExif')
