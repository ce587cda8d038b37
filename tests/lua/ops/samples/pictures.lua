local image = require 'image'

local samples = {
   {'image.pick.flip', 'simd loop', function() image.hflip(torch.randn(3, 5, 19)) end},
   {'image.pick.flip', 'loop', function() image.vflip(torch.randn(3, 5, 19)) end},
}

-- Lines of each width of vector, made more and fewer, to the last bit.
for _, kind in ipairs{'Float', 'Double'} do
   for _, width in ipairs{1, 3, 4, 11, 16, 37} do
      for _, height in ipairs{1, 7, 50} do
         table.insert(samples, {'image.lines.mix', 'simd formula', tolerance = 0, function()
            image.scale(torch[kind .. 'Tensor'](2, 23, width):normal(), width, height)
         end})
      end
   end
end

-- Pictures narrower than a filter, strided ones, and places inside, at the edges and outside.
for kind, tolerance in pairs{Float = 1e-6, Double = 1e-13} do
   for _, mode in ipairs{'simple', 'bilinear', 'bicubic', 'lanczos'} do
      for _, size in ipairs{{1, 1, 1}, {2, 9, 3}, {3, 40, 61}, {3, 40, 61, isStrided = true}} do
         table.insert(samples, {'image.blend.run', 'simd loop', tolerance = tolerance, function()
            local picture = torch[kind .. 'Tensor'](unpack(size)):normal()
            if size.isStrided then picture = picture:transpose(2, 3) end
            image.warp(picture, torch.randn(2, 45, 63):mul(2), mode, true, 'pad', 0.3)
         end})
      end
   end
end
for _, mode in ipairs{'simple', 'bilinear'} do
   table.insert(samples, {'image.blend.run', 'simd loop', tolerance = 1e-6, function()
      image.rotate(torch.DoubleTensor(2, 11, 14):normal(), 0.4, mode)
   end})
end

return samples
