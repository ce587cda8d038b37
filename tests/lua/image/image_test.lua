local check = require 'check'
require 'image'

local rgb = torch.range(1, 90):mul(1.7):sin():abs():view(3, 5, 6)
local grey, floats, bytes = rgb[2], rgb:float(), (rgb * 255):byte()
local flow = torch.range(1, 40):cos():mul(2):view(2, 4, 5)

local function checksum(t)
   return torch.range(1, t:nElement()):sin():dot(t:double())
end

local CALLS = {
   {'scale', grey, 7, 3}, {'scale', bytes, 4, 9}, {'scale', floats, '*2/3'},
   {'scale', rgb, '^9', 'bicubic'}, {'scale', bytes, 4, 'bicubic'}, {'scale', rgb, '9x2', 'simple'},
   {'crop', rgb, 'br', 3, 2}, {'crop', grey.new(4, 4), grey, 1, 1, 4, 3}, {'flip', rgb, 1},
   {'translate', bytes, -2, 1}, {'rotate', rgb, 0.6}, {'rotate', bytes, -2, 'bilinear'},
   {'polar', rgb, 'simple', 'full'}, {'logpolar', floats, 'bilinear', 'valid'},
   {'warp', rgb, flow}, {'warp', rgb, flow, 'simple', false}, {'warp', grey, flow, 'lanczos'},
   {'warp', rgb, flow, 'bicubic', true, 'pad', 0.5},
   {'affinetransform', rgb, torch.Tensor{{0.9, 0.3}, {-0.2, 1.1}}},
   {'rgb2y', bytes}, {'rgb2yuv', rgb}, {'yuv2rgb', rgb}, {'rgb2hsv', bytes}, {'hsv2rgb', rgb},
   {'rgb2hsl', floats}, {'hsl2rgb', rgb}, {'rgb2lab', rgb}, {'lab2rgb', rgb * 50},
   {'rgb2nrgb', rgb}, {'y2jet', grey * 9 + 1}, {'colormap', 20}, {'gaussian1D', 5, 0.3},
   {'gaussian', {width = 4, height = 3, mean_horz = 0.3, normalize = true}},
   {'laplacian', {width = 4, height = 6, sigma = 0.3}}, {'lcn', grey, image.gaussian(3)},
   {'convolve', rgb, grey:sub(1, 2, 1, 3), 'same'}, {'erode', grey:gt(0.1)},
   {'dilate', grey:gt(0.9), torch.ByteTensor{{1, 1, 0}}}, {'minmax', {tensor = flow, symm = true}},
   {'toDisplayTensor', {input = {rgb, rgb * 2, floats}, nrow = 2, padding = 1}},
   {'drawRect', rgb, 2, 2, 5, 9, {lineWidth = 2}},
}

-- What Torch7 gives for each call.
local CHECKSUMS = {
   1.1785155, 296.33521, 0.0085187117, -0.12774237, -196.44173, 3.0021057, -0.10925296, 1.171582,
   0.68086943, 448.10353, 7.1999678, 736.42514, 2.0960101, 0.85469662, 1.596293, 4.3970743,
   -0.0048606714, 2.7003689, 1.6375658, 38.709752, 0.19414485, 0.053478139, -382.67592, 4.6052526,
   -0.95454645, 2.1276314, -16.595404, 0.092512828, 0.96872966, 3.1282273, 0.89345727, 0.21494191,
   -0.075408256, -0.37050822, -0.026413842, 9.8638306, 0.47290934, -1.7961832, 0.91398968,
   2.9952771, 1.2878426,
}

for i, call in ipairs(CALLS) do
   check.case(call[1] .. ' ' .. i, function()
      check.near(checksum(image[call[1]](unpack(call, 2))), CHECKSUMS[i], 1e-5)
   end)
end

check.case('the destination may be the source, or a view', function()
   for name, rest in pairs{hflip = {}, rgb2yuv = {}, rotate = {1}, translate = {1, 2}} do
      local wanted, own = image[name](rgb, unpack(rest)), rgb:clone()
      image[name](own, own, unpack(rest))
      check.equal(own, wanted, name)
      local store = torch.Tensor(6, 5, 3)
      image[name](store:transpose(1, 3), rgb, unpack(rest))
      check.equal(store:transpose(1, 3), wanted, name)
   end
end)

check.case('rows of any width are mirrored, in place too, and nothing beside them', function()
   for _, kind in ipairs{'Float', 'Double', 'Byte'} do
      for width = 1, 70 do
         local height = width == 70 and 700 or 2
         local store = torch[kind .. 'Tensor'](4, height, width):random(250)
         local before, inner = store:clone(), store:narrow(1, 2, 2)
         local wanted = inner:index(3, torch.range(width, 1, -1):long())
         check.equal(image.hflip(inner), wanted)
         image.hflip(inner, store:narrow(1, 2, 2))
         check.equal({inner, store[1], store[4]}, {wanted, before[1], before[4]})
         image.hflip(store:narrow(1, 3, 2), inner)
         check.equal(store:narrow(1, 3, 2), before:narrow(1, 2, 2))
      end
   end
end)

check.case('a single pixel stretches', function()
   for _, mode in ipairs{'simple', 'bilinear', 'bicubic'} do
      check.equal(image.scale(torch.Tensor{{7}}, 3, 2, mode), {{7, 7, 7}, {7, 7, 7}})
   end
end)

check.case('compression', function()
   check.equal(image.decompress(image.compressPNG(bytes), 3, 'byte'), bytes)
   check.equal(image.decompress(image.compressPNG(bytes), 1, 'byte'), image.rgb2y(bytes)[1])
   check.near(image.decompressJPG(image.compressJPG(grey, 100))[1], grey, 0.02)
end)

check.case('text is clipped, and has a background', function()
   local page = image.drawText(torch.ByteTensor(3, 2, 4):zero(), 'T', 0, 0,
                               {bg = {9, 9, 9}, wrap = false})
   check.equal(page[1], {{255, 255, 255, 255}, {9, 9, 255, 9}})
end)

check.case('a character is the same whether or not it is cut off', function()
   for _, name in ipairs{'Byte', 'Float', 'Double'} do
      local page = torch[name .. 'Tensor'](3, 12, 9):random(9):transpose(2, 3)
      local options = {color = {10, 200, 30}, wrap = false}
      local whole = image.drawText(page, 'Rg', 0, 1, options)
      local cut = page:clone()
      options.inplace = true
      image.drawText(cut:narrow(2, 1, 5), 'Rg', 0, 1, options)
      image.drawText(cut:narrow(2, 6, 4), 'Rg', 0, -4, options)
      check.truthy(whole:equal(cut) and not whole:equal(page), name)
   end
end)

check.case('labels and samples', function()
   check.equal(image.colorize(torch.Tensor{{1, 0}}, torch.Tensor{{1, 2}, {3, 4}}),
               {{{3, 1}}, {{4, 2}}})
   check.equal(image.lena():size(), {3, 512, 512})
   check.equal(image.fabio():size(), {257, 271})
end)

check.case('errors name the function and leave the destination', function()
   local dst = torch.ones(3, 2, 2)
   check.raises('image.crop: crop goes outside', image.crop, dst, rgb, 5, 5)
   check.raises('got the string "best"', image.scale, dst, rgb, 'best')
   check.raises('must be a torch.FloatTensor', image.hflip, dst, floats)
   check.raises('finite number', image.rotate, dst, rgb, 0 / 0)
   check.equal(dst, torch.ones(3, 2, 2))
   check.raises('got an empty DoubleTensor', image.scale, torch.Tensor(), 4)
   check.raises('Float or Double', image.rgb2yuv, bytes)
   check.raises('labels must be from 1', image.y2jet, torch.Tensor{0, 4})
   check.raises('must be 1 or 3', image.compressJPG, flow)
   check.raises('unknown image type', image.save, 'a.bmp', rgb)
end)

check.case('an empty destination may come second, as it did until 2013', function()
   for _, name in ipairs{'rgb2y', 'rgb2yuv', 'hsv2rgb'} do
      local result = torch.Tensor()
      image[name](rgb, result)
      check.equal(result, image[name](rgb))
   end
end)

check.case('the routines under tensor.image fill a destination as it lies', function()
   local function filled(name, expected, ...)
      local dst = expected:transpose(2, 3):clone():zero():transpose(2, 3)
      local strides = dst:stride():totable()
      rgb.image[name](rgb, dst, ...)
      check.equal({dst:equal(expected), dst:stride():totable()}, {true, strides})
   end
   filled('scaleBicubic', image.scale(rgb, 9, 4, 'bicubic'))
   filled('cropNoScale', image.crop(rgb, 2, 1, 5, 3), 2, 1)
   filled('rotateBilinear', image.rotate(rgb, 0.6, 'bilinear'), 0.6)
   filled('logPolar', image.logpolar(rgb, 'simple', 'full'), 1)
   filled('rgb2hsv', image.rgb2hsv(rgb))
   local warped, x = rgb.new(3, 4, 5), torch.FloatTensor{-1, 0.5, 2}
   rgb.image.warp(warped, rgb, flow, 2, true, 1, 0.5)
   check.equal(warped:equal(image.warp(rgb, flow, 'bicubic', true, 'pad', 0.5)), true)
   x.image.saturate(x)
   check.equal(x:totable(), {0, 0.5, 1})
   check.equal(bytes.image.saturate(bytes:clone()):equal(bytes), true)
   check.raises('must be of size 3x5x6', rgb.image.hflip, warped, rgb)
   check.raises('not supported: call image.translate', rgb.image.translate, rgb, rgb, 1, 1)
end)

check.case('a warp reads no memory that it has not written', function()
   local tensor = require '_tensor'
   local blank, wide = tensor.blank, torch.ones(1, 1, 30000)
   function tensor.blank(kind, layout)
      local t = blank(kind, layout)
      require('ffi').fill(tensor.pointer(t), layout.count * kind.bytes, 255)
      return t
   end
   for _, mode in ipairs{'simple', 'bilinear', 'bicubic', 'lanczos'} do
      check.equal(image.warp(wide, torch.zeros(2, 1, 30000), mode):sum(), 30000)
   end
   tensor.blank = blank
end)

check.case('a picture of several bands is warped and turned without seams', function()
   local picture, shift = torch.rand(2, 401, 401):mul(255), torch.ones(2, 401, 401)
   for _, x in ipairs{picture, picture:byte()} do
      for _, mode in ipairs{'simple', 'bilinear', 'bicubic'} do
         local warped = image.warp(x, shift, mode, true, 'pad', 0)
         check.equal(warped:equal(image.translate(x, -1, -1)), true, mode)
      end
   end
   local turned = image.vflip(image.hflip(picture:byte()))
   check.equal(image.rotate(picture:byte(), math.pi):equal(turned), true)
end)

check.done()
