-- Kernels, convolution, contrast normalisation and morphology.
local calls = require 'image.calls'
local image = require 'image.namespace'
local kinds = require '_tensor.kinds'
local map = require '_ops.map'
local torch = require 'torch'
local fail = require('_host.errors').fail
local ceil, floor = math.ceil, math.floor

-- The distance of each of `count` cells from the peak, in standard deviations.
local function deviations(count, mean, sigma, defaultSigma)
   mean, sigma = calls.number('the mean', mean, 0.5), calls.number('sigma', sigma, defaultSigma)
   return torch.DoubleTensor():range(1, count):csub(mean * count + 0.5):div(sigma * count)
end

local function finish(result, values, arguments)
   if result._kind == kinds.Byte then values:add(0.5):clamp(0, 255) end
   result:copy(values)
   return arguments.normalize and result:div(result:sum()) or result
end

local function kernel2d(arguments, result, formula, down, across)
   local height, width = result:size(1), result:size(2)
   local values = torch.DoubleTensor(height, width)
   formula(values, down:view(height, 1):expand(height, width),
           across:view(1, width):expand(height, width),
           calls.number('the amplitude', arguments.amplitude, 1))
   return finish(result, values, arguments)
end

local function sizeOf(arguments)
   return calls.count('the height', arguments.height or arguments.size, 3),
          calls.count('the width', arguments.width or arguments.size, 3)
end

local PLANAR = 'size sigma amplitude normalize width height sigma_horz sigma_vert mean_horz '
   .. 'mean_vert'
local bell = map('u, v; peak', 'peak * exp(-0.5 * (u * u + v * v))')
local hat = map('u, v; peak', 'local r = (u * u + v * v) / 2 return (1 - r) * peak * exp(-r)')

calls.withNames('gaussian', PLANAR .. ' tensor', function(given)
   local result = calls.tensor('tensor', given.tensor or torch.Tensor(sizeOf(given)), 2, 2)
   return kernel2d(given, result, bell,
      deviations(result:size(1), given.mean_vert, given.sigma_vert or given.sigma, 0.25),
      deviations(result:size(2), given.mean_horz, given.sigma_horz or given.sigma, 0.25))
end)

-- In Torch7 the `horz` settings, scaled by the width, run down the rows, and the reverse.
calls.withNames('laplacian', PLANAR, function(given)
   local height, width = sizeOf(given)
   local function axis(count, span, mean, sigma)
      mean, sigma = calls.number('the mean', mean, 0.5), calls.number('sigma', sigma, 0.1)
      return deviations(count, mean * span / count, sigma * span / count)
   end
   return kernel2d(given, torch.Tensor(height, width), hat,
      axis(height, width, given.mean_horz, given.sigma_horz or given.sigma),
      axis(width, height, given.mean_vert, given.sigma_vert or given.sigma))
end)

calls.withNames('gaussian1D', 'size sigma amplitude normalize mean tensor', function(given)
   local result = given.tensor or torch.Tensor(calls.count('the size', given.size, 3))
   local count = calls.tensor('tensor', result, 1, 1):size(1)
   local values = deviations(count, given.mean, given.sigma, 0.25)
   bell(values, values, values.new(count):zero(), calls.number('the amplitude', given.amplitude, 1))
   result:copy(values)
   return given.normalize and result:div(result:sum()) or result
end)

calls.withDestination('convolve', 2, function(dst, src, kernel, mode)
   calls.tensor('the picture', src, 2, 3)
   calls.tensor('the kernel', kernel, 2, 4)
   mode = calls.choice('the mode', mode, 'valid | full | same')
   if kernel:dim() == 2 and src:dim() == 3 then
      kernel = kernel:typeAs(src):repeatTensor(src:size(1), 1, 1)
   end
   local result = calls.deliver(dst, torch.conv2(src, kernel, mode == 'valid' and 'V' or 'F'))
   if mode ~= 'same' then return result end
   for back = 0, 1 do
      result = result:narrow(result:dim() - back, ceil(kernel:size(kernel:dim() - back) / 2),
                             src:size(src:dim() - back))
   end
   return result
end)

local contrast = map('x, mean, square', '(x - mean) / sqrt(max(square - mean * mean, 1))')

calls.define('lcn', function(src, kernel)
   if calls.tensor('the picture', src, 2, 3):dim() == 3 and src:size(1) > 1 then
      calls.refuse('the picture', 'grey', src)
   end
   kernel = kernel or image.gaussian{size = 9, sigma = 1.591 / 9, normalize = true}
   kernel = calls.tensor('the kernel', kernel, 2, 2):double()
   local x = (src:dim() == 3 and src[1] or src):double()
   x = (x - x:mean()):div(x:std())
   local mean, square = torch.conv2(x, kernel), torch.conv2(torch.cmul(x, x), kernel)
   for dim = 1, 2 do x = x:narrow(dim, floor(kernel:size(dim) / 2) + 1, mean:size(dim)) end
   contrast(mean, x, mean, square)
   return mean
end)

-- For each pixel, how many ones lie under the element; and how many the element has.
local function neighbours(src, element, pad, slide)
   local height, width = calls.tensor('the picture', src, 2, 2):size(1), src:size(2)
   element = calls.tensor('the kernel', element or torch.ones(3, 3), 2, 2):double()
   local down, across = (element:size(1) - 1) / 2, (element:size(2) - 1) / 2
   if down % 1 + across % 1 > 0 then
      fail('the sizes of the kernel must be odd, got %s', element._layout.shape)
   end
   local padded = torch.DoubleTensor(height + 2 * down, width + 2 * across):fill(pad)
   padded:narrow(1, down + 1, height):narrow(2, across + 1, width):copy(src)
   return slide(padded, element), element:sum()
end

calls.define('erode', function(src, element, pad)
   local counts, all = neighbours(src, element, calls.number('the padding', pad, 1), torch.conv2)
   return counts:eq(all):typeAs(src)
end)

calls.define('dilate', function(src, element, pad)
   local counts = neighbours(src, element, calls.number('the padding', pad, 0), torch.xcorr2)
   return counts:gt(0):typeAs(src)
end)
