-- A picture to load, resize and turn into a tensor. Methods that change it return it.
local arrays = require '_ops.ndarrays'
local calls = require 'image.calls'
local ffi = require 'ffi'
local torch = require 'torch'
local unsupported = require '_standins._unsupported'
local bridge = require('_host.python').module 'bridges.magick'
local fail = require('_host.errors').fail

local CODES = {byte = 'u1', float = 'f4', double = 'f8'}
local CHANNELS = {'I', 'IA', 'RGB', 'RGBA'}
local IS_GRAY = {RGB = false, sRGB = false, GRAY = true, Rec601Luma = true}
local SAVE_QUALITY, BLOB_QUALITY = 85, 75

local Image = {name = 'magick.Image', path = '<>', _colorspace = 'RGB', _gamma = 0}
Image.__index = Image

local function pictureOf(self)
   return self._picture or fail('magick.Image: no picture is loaded')
end

local function hold(self, path, picture, format, gamma, profile)
   self._gamma, self._profile = gamma, profile
   self.path, self._picture, self._format, self._colorspace = path, picture, format, nil
   return self
end

local function change(self, action, ...)
   self._picture = action(pictureOf(self), ...)
   return self
end

---@param source? string|Tensor with the further arguments of `load` or `fromTensor`
---@return table
function Image.new(source, ...)
   local self = setmetatable({}, Image)
   if torch.isTensor(source) then return self:fromTensor(source, ...) end
   return source and self:load(source, ...) or self
end

function Image:clone()
   local copy = Image.new()
   for key, value in pairs(self) do copy[key] = value end
   return copy
end

function Image:load(path, width, height)
   if type(path) ~= 'string' then calls.refuse('the file name', 'a string', path) end
   return hold(self, path, bridge.load(path, width, height or width))
end

function Image:fromString(data) return hold(self, '<blob>', bridge.decode(data)) end
function Image:fromBlob(blob, size) return self:fromString(ffi.string(blob, size)) end

---@param tensor Tensor bytes, or floats from 0 to 1
---@param channels? string such as 'RGB' or 'I'
---@param order? 'HWD'|'DHW'
function Image:fromTensor(tensor, channels, order)
   calls.pixels(calls.tensor('the picture', tensor, 3, 3))
   if order ~= 'DHW' then tensor = tensor:permute(3, 1, 2) end
   channels = channels or CHANNELS[tensor:size(1)] or ''
   if #channels ~= tensor:size(1) then
      fail('magick.Image.fromTensor: Tensor depth must match color space')
   end
   return hold(self, '<tensor>', bridge.from_tensor(channels, arrays.export(tensor)), 'XC')
end

---@param typeName? 'byte'|'float'|'double'
---@param channels? string 'RGB' by default
---@param order? 'HWD'|'DHW'
---@return Tensor
function Image:toTensor(typeName, channels, order)
   local code = CODES[typeName or 'byte'] or fail('magick.Image: unknown data type %s', typeName)
   return arrays.import(bridge.to_tensor(pictureOf(self), channels or 'RGB', order == 'DHW', code))
end

local function encode(self, format, quality)
   self._quality = quality or self._quality
   return bridge.encode(pictureOf(self), format, self._quality or BLOB_QUALITY,
                        tostring(self:samplingFactors()[1]), IS_GRAY[self._colorspace],
                        self._gamma, self._profile)
end

function Image:save(path, quality)
   local format = path:match('%.(%w+)$') or self:format()
   bridge.write(path, encode(self, format, quality or SAVE_QUALITY))
   return self
end

function Image:toString(quality)
   if self:format() == 'XC' then fail("magick.Image: choose a format first, such as 'PNG'") end
   return encode(self, self:format(), quality)
end

function Image:toBlob(quality)
   local data = self:toString(quality)
   local blob = ffi.new('uint8_t[?]', #data)
   ffi.copy(blob, data, #data)
   return blob, #data
end

---Gives the width and height, or resizes. A width alone is that of the longer side, and a height
---alone that of the shorter.
function Image:size(width, height, filter, blur)
   local across, down = bridge.size(pictureOf(self))
   if not (width or height) then return across, down end
   if not (width and height) then
      local box, side = width or height, (width and math.max or math.min)(across, down)
      width, height = box * across / side, box * down / side
   end
   return change(self, bridge.resize, width, height, filter or 'Undefined', blur or 1)
end

function Image:format(format)
   if not format then return self._format end
   self._format = format
   return self
end

function Image:samplingFactors(factors)
   if not factors then return self._sampling or {} end
   self._sampling = factors
   return self
end

function Image:depth(bits)
   if bits and bits ~= 8 then unsupported.call(('Image:depth(%s)'):format(bits))() end
   return bits and self or 8
end

function Image:colorspace(name)
   if not name then return self._colorspace end
   if IS_GRAY[name] == nil then unsupported.call(("Image:colorspace('%s')"):format(name))() end
   self._colorspace = name
   return IS_GRAY[name] and change(self, bridge.gray) or self
end

function Image:type(name)
   if not name then return bridge.kind(pictureOf(self)) end
   local base, matte = name:gsub('Matte$', '')
   if base ~= 'Grayscale' and base ~= 'TrueColor' then
      unsupported.call(("Image:type('%s')"):format(name))()
   end
   self:colorspace(base == 'Grayscale' and 'GRAY' or 'RGB')
   return change(self, bridge.with_alpha, matte > 0)
end

---The gamma that a PNG file states, or 0. The samples are left alone.
function Image:gamma(gamma)
   if not gamma then return self._gamma end
   self._gamma = gamma
   return self
end

---Gives the colour profile, or sets it. Colours are converted if there was one already.
function Image:profile(name, profile)
   if name:lower() ~= 'icm' and name:lower() ~= 'icc' then
      unsupported.call(("Image:profile('%s')"):format(name))()
   end
   if not profile then return self._profile end
   if self._profile then change(self, bridge.change_profile, self._profile, profile) end
   self._profile = profile
   return self
end

---No profile but that of the colours is ever kept.
function Image:removeProfile(name)
   if not name or name == '*' or name:lower():find('^ic[cm]$') then self._profile = nil end
   return self
end

function Image:setBackground(r, g, b)
   self._background = {r or 0, g or 0, b or 0}
   return self
end

function Image:flatten()
   return change(self:clone(), bridge.flatten, unpack(self._background or {1, 1, 1}))
end

function Image:flip() return change(self, bridge.flip) end
function Image:flop() return change(self, bridge.flop) end
function Image:negate() return change(self, bridge.negate) end
function Image:blur(_, sigma) return change(self, bridge.blur, sigma) end
function Image:crop(width, height, x, y) return change(self, bridge.crop, width, height, x, y) end

function Image:gammaCorrection(power, channel)
   if channel and channel ~= 'All' then unsupported.call('Image:gammaCorrection of a channel')() end
   return change(self, bridge.gamma, power)
end

function Image:rotate(degrees, r, g, b)
   return change(self, bridge.rotate, degrees, r or 0, g or 0, b or 0)
end

function Image:addBorder(width, height, r, g, b)
   return change(self, bridge.border, width, height, r or 0, g or 0, b or 0)
end

function Image:show(zoom)
   require('image').display{image = self:toTensor('float', 'RGB', 'DHW'), zoom = zoom}
   return self
end

unsupported.add(Image, 'Image:', [[addNoise affineTransform colorize colorspaces compose floodFill
   info interlace sharpen unsharpMask]])

return setmetatable(Image, {__call = function(_, ...) return Image.new(...) end})
