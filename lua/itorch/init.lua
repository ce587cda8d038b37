-- iTorch's functions. They show things inline in a notebook, and elsewhere write files.
local announce = require 'itorch.output'
local arguments = require '_host.arguments'
local image = require 'image'
local torch = require 'torch'
local bridge = require('_host.python').module 'bridges.itorch'
local describe = require('torch.arguments').describe
local fail = require('_host.errors').fail

local itorch = {Plot = require 'itorch.Plot'}

for _, name in ipairs{'html', 'markdown', 'svg'} do
   itorch[name] = function(text, window)
      text, window = arguments.string(name, 1, text), window and tostring(window)
      return announce('itorch.' .. name, window, bridge[name](text, window))
   end
end

for _, name in ipairs{'audio', 'video'} do
   itorch[name] = function(path)
      announce('itorch.' .. name, nil, bridge.player(name, arguments.string(name, 1, path)))
   end
end

-- Filters over any number of planes but 1 or 3 are shown plane by plane, a filter to a row.
local function asPlanes(filters, settings)
   local count, planes, height, width = unpack(filters:size():totable())
   settings.nrow = settings.nrow or planes
   return filters:contiguous():view(count * planes, 1, height, width)
end

---Shows a picture, a list or batch of them, a layer's filters, or a file.
---@param input Tensor|Tensor[]|string
---@param options? table those of `image.toDisplayTensor`
function itorch.image(input, options)
   if type(input) == 'string' then
      if input:lower():find('%.svg$') then
         itorch.svg(input)
         return
      end
      input = image.load(input, 3)
   elseif not torch.isTensor(input) and type(input) ~= 'table' then
      fail('itorch.image: expected a tensor, a list of them or a file name, got %s',
           describe(input))
   end
   if options and type(options) ~= 'table' then
      fail('itorch.image: expected a table of options, got %s', describe(options))
   end
   local settings = {}
   for key, value in pairs(options or {padding = 2}) do settings[key] = value end
   local planes = torch.isTensor(input) and input:dim() == 4 and input:size(2) or 1
   settings.input = planes ~= 1 and planes ~= 3 and asPlanes(input, settings) or input
   local png = image.compressPNG(image.toDisplayTensor(settings))
   announce('itorch.image', nil, bridge.png(png:storage():string()))
end

---Shows `image.lena()`.
function itorch.lena() itorch.image(image.lena()) end

_G.itorch = itorch

return itorch
