-- Reading and writing picture files, on disk or in byte tensors.
local calls = require 'image.calls'
local copy = require '_ops.copy'
local image = require 'image.namespace'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local pick = require '_ops.image.pick'
local tensor = require '_tensor'
local torch = require 'torch'
local codecs = require('_host.python').module('bridges.pictures')
local fail = require('_host.errors').fail
local Byte = kinds.Byte

local TYPES = {byte = Byte, float = kinds.Float, double = kinds.Double}
local DEFAULT_QUALITY = 75

local toUnit = map('x; step', 'x * step')
local joinToUnit = map('high, low; step', '(high * 256 + low) * step')
local toLevel = map('x', 'min(max(x, 0), 1) * 255')

local function defaultKind()
   return kinds.default.floating and kinds.default or kinds.Double
end

local function fileName(value)
   if type(value) ~= 'string' then calls.refuse('the file name', 'a string', value) end
   return value
end

local function contents(value)
   if tensor.kindOf(value) ~= Byte or value._layout.count == 0 then
      calls.refuse('the compressed picture', 'a torch.ByteTensor with elements', value)
   end
   return pick.toString(copy.contiguous(value))
end

-- `low` has the second byte of each sample, if there are 16 bits.
local function toTensor(kind, planes, height, width, high, low)
   local layout = layouts.of(planes, height, width)
   local bytes = pick.fromString(high, layout)
   if kind == Byte then return bytes end
   local result = copy.clone(bytes, kind)
   if low then
      local rest = copy.clone(pick.fromString(low, layout), kind)
      joinToUnit(result, result, rest, 1 / 65535)
   else
      toUnit(result, result, 1 / 255)
   end
   return result
end

local function withDepth(picture, depth)
   local isColour = picture:size(1) >= 3
   if depth == 1 then return isColour and image.rgb2y(picture)[1] or picture:narrow(1, 1, 1) end
   if depth ~= 3 then return picture end
   return isColour and picture:narrow(1, 1, 3) or picture:narrow(1, 1, 1):repeatTensor(3, 1, 1)
end

local function reader(decode, source)
   return function(from, depth, typeName)
      if depth and type(depth) ~= 'number' then calls.refuse('the depth', '1 or 3', depth) end
      local kind = typeName and TYPES[calls.choice('the type', typeName, 'byte | float | double')]
         or defaultKind()
      return withDepth(toTensor(kind, decode(source(from), depth == 1 or depth == 3)), depth)
   end
end

local DEPTHS = {PNG = '1, 3 or 4', JPG = '1 or 3', PPM = '3', PGM = '1'}

-- The arguments with which the bridge encodes a picture.
local function samples(format, picture, quality)
   local layout = calls.tensor('the picture', picture, 2, 3)._layout
   local planes = layout.dim == 3 and layout.size[1] or 1
   if planes > 4 or not DEPTHS[format]:find(planes) then
      fail('the depth of a %s picture must be %s, got a %s tensor', format, DEPTHS[format],
           layout.shape)
   end
   quality = calls.integer('the quality', quality, DEFAULT_QUALITY)
   if quality < 0 or quality > 100 then calls.refuse('the quality', 'from 0 to 100', quality) end
   if picture._kind ~= Byte then
      local levels = copy.clone(picture, defaultKind())
      toLevel(levels, levels)
      picture = copy.clone(levels, Byte)
   end
   return format, pick.toString(copy.contiguous(picture)), layout.size[layout.dim - 1],
          layout.size[layout.dim], quality
end

-- The contents decide a file's format, so the functions that name one all read any.
for _, format in ipairs{'', 'PNG', 'JPG', 'PPM'} do
   calls.define('load' .. format, reader(codecs.load, fileName))
end
for _, format in ipairs{'', 'PNG', 'JPG'} do
   calls.define('decompress' .. format, reader(codecs.decompress, contents))
end
for _, format in ipairs{'PNG', 'JPG', 'PPM'} do
   calls.define('get' .. format .. 'size', function(path) return codecs.size(fileName(path)) end)
end
calls.define('getSize', function(path) return torch.LongTensor{codecs.size(fileName(path))} end)

for format in pairs(DEPTHS) do
   calls.define('save' .. format, function(path, picture)
      codecs.save(fileName(path), samples(format, picture))
   end)
end
for _, format in ipairs{'PNG', 'JPG'} do
   calls.define('compress' .. format, function(picture, quality)
      return pick.fromString(codecs.compress(samples(format, picture, quality)))
   end)
end

local filetypes = {}
for suffix, format in pairs{png = 'PNG', jpg = 'JPG', jpeg = 'JPG', ppm = 'PPM', pgm = 'PGM'} do
   local family = format == 'PGM' and 'PPM' or format
   filetypes[suffix] = {
      loader = image['load' .. family], saver = image['save' .. format],
      sizer = image['get' .. family .. 'size'],
   }
   filetypes[suffix:upper()] = filetypes[suffix]
end
image.supported_filetypes = filetypes

calls.define('is_supported', function(suffix) return filetypes[suffix] ~= nil end)

calls.define('save', function(path, picture)
   local filetype = filetypes[(fileName(path):match('%.(%a+)$') or ''):lower()]
   if not filetype then
      fail('unknown image type: <%s> must end in .png, .jpg, .jpeg, .ppm or .pgm', path)
   end
   filetype.saver(path, picture)
end)
