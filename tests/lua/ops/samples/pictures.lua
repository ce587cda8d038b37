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

return samples
