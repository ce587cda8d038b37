local check = require 'check'
local gm, qt, qtwidget = require 'graphicsmagick', require 'qt', require 'qtwidget'
require 'image'

local function noise(...) return torch.ByteTensor(...):random(0, 255) end
local function bytes(picture) return picture:toTensor('byte', 'RGB', 'DHW') end

check.case('graphicsmagick: files, blobs and tensors', function()
   local pixels = noise(3, 4, 6)
   local picture = gm.Image(pixels, 'RGB', 'DHW'):save('é 1.png')
   check.equal(image.load('é 1.png', 3, 'byte'), pixels)
   check.near(gm.load('é 1.png', 'double'), pixels:double() / 255)
   check.equal(gm.info('é 1.png'), {width = 6, height = 4, format = 'PNG'})
   check.equal(picture:toTensor('byte', 'BGR')[{{}, {}, 1}], pixels[3])
   check.raises('choose a format', picture.toBlob, picture)
   check.equal(bytes(gm.Image():fromBlob(picture:format('PNG'):toBlob())), pixels)
   check.equal(bytes(picture:clone():crop(9, 2, 1, 1)), pixels[{{}, {2, 3}, {2, 6}}])
   check.equal(bytes(picture:clone():rotate(90)), image.hflip(pixels:transpose(2, 3)))
   gm.convert{input = 'é 1.png', output = 'small.jpg', size = '3x3'}
   check.equal(gm.info('small.jpg'), {width = 3, height = 2, format = 'JPEG'})
end)

check.case('graphicsmagick: sizes', function()
   gm.save('large.jpg', torch.rand(3, 40, 80))
   check.equal({gm.Image():load('large.jpg', 15):size()}, {40, 20})
   check.equal({gm.Image('large.jpg'):size(20):size()}, {20, 10})
   check.equal({gm.Image('large.jpg'):size(nil, 20):size()}, {40, 20})
   local stripes = torch.ByteTensor{{{0, 100, 200, 220}}}
   check.equal(bytes(gm.Image(stripes, 'I', 'DHW'):size(2, 1, 'Box'))[1], {{50, 210}})
end)

check.case('graphicsmagick: what a PNG says about its samples', function()
   local function reread(picture) return gm.Image():fromString(picture:format('PNG'):toString()) end
   local picture = reread(gm.Image(noise(2, 2, 4)):gamma(0.5):profile('icm', 'its bytes'))
   check.equal({picture:type(), picture:gamma(), picture:profile('icm')},
               {'TrueColorMatte', 0.5, 'its bytes'})
   picture = reread(picture:removeProfile():type('Grayscale'))
   check.equal({picture:type(), picture:profile('icm')}, {'Grayscale'})
end)

check.case('graphicsmagick: bad input', function()
   check.raises('<absent.jpg>: No such file', gm.Image, 'absent.jpg')
   check.raises('not a picture', gm.Image().fromString, gm.Image(), 'words')
   local picture = gm.Image(noise(2, 2, 3))
   check.raises('cannot be 0 by 1', picture.size, picture, 0, 1)
   check.raises('Image:sharpen is not supported', picture.sharpen, picture)
end)

local function colourAt(painter, x, y) return painter:image():toTensor(3)[{{}, y + 1, x + 1}] end

check.case('a painter draws shapes, pictures and text', function()
   local page = qtwidget.newimage(40, 30)
   page:gsave()
   page:translate(10, 0)
   page:scale(2, 2)
   page:setcolor('red')
   page:rectangle(0, 0, 4, 4)
   page:fill()
   page:grestore()
   page:arc(30, 20, 5, 0, 360)
   page:stroke()
   image.display{image = torch.Tensor{{0, 1}}, win = page, x = 0, y = 10, zoom = 2}
   check.equal({colourAt(page, 16, 6), colourAt(page, 6, 6)}, {{1, 0, 0}, {1, 1, 1}})
   check.equal({colourAt(page, 35, 20), colourAt(page, 30, 20)}, {{0, 0, 0}, {1, 1, 1}})
   check.equal(colourAt(page, 1, 11), {0, 0, 0})
   page:showpage()
   page:setfont(qt.QFont{size = 14})
   page:moveto(2, 20)
   page:show('Hi')
   page:write('page.png')
   check.truthy(image.load('page.png'):min() < 0.3 and page:currentpoint() > 8)
   check.raises('QtLuaPainter:clip is not supported', page.clip, page)
end)

check.case('an offscreen display is a painter', function()
   local painter = image.display{image = torch.eye(2), offscreen = true}
   check.equal(painter:image():toTensor(1), {{{1, 0}, {0, 1}}})
end)

check.case('a confusion matrix is drawn with its best class first', function()
   local confusion = require('optim').ConfusionMatrix{'cat', 'dog'}
   confusion.mat:copy(torch.Tensor{{1, 3}, {0, 2}})
   local picture = confusion:render()
   check.equal(picture:size(), {3, 50, 250})
   check.near({picture[1][1][1], picture[1][26][1], picture[1][26][26]}, {1, 0.75, 0.25}, 0.01)
end)

check.done()
