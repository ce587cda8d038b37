-- inn.SpatialStochasticPooling: draws an element of each window with a chance in proportion to its
-- value. In evaluation it gives the expected result. Sizes round up.
local checks = require 'nn.checks'
local torch = require 'torch'
local winners = require '_standins.inn.winners'

local Pooling, Parent = torch.class('inn.SpatialStochasticPooling', 'nn.SpatialMaxPooling')

local SMALLEST_FLOAT = 2 ^ -126

function Pooling:__init(kW, kH, dW, dH)
   Parent.__init(self, kW, kH, dW, dH)
   self.train = true
   if torch.CudaTensor then self:cuda() end
end

-- A row for each window, with `beyond` for what lies outside the image, and the output's sizes.
local function windowsOf(self, images, beyond)
   local rank, sizes, reach = images:dim(), images:size(), images:size()
   for dim, window in pairs{[rank - 1] = {self.kH, self.dH}, [rank] = {self.kW, self.dW}} do
      sizes[dim] = math.ceil((sizes[dim] - window[1]) / window[2]) + 1
      if sizes[dim] < 1 then checks.expected(self, images, 'an input as large as the window') end
      reach[dim] = (sizes[dim] - 1) * window[2] + window[1]
   end
   local padded = images.new():resize(reach):fill(beyond)
   padded:narrow(rank - 1, 1, images:size(rank - 1)):narrow(rank, 1, images:size(rank)):copy(images)
   local windows = padded:unfold(rank - 1, self.kH, self.dH):unfold(rank, self.kW, self.dW)
   return windows:contiguous():view(-1, self.kH * self.kW), sizes
end

function Pooling:updateOutput(input)
   checks.dimensions(self, input, 3, 4)
   checks.typed(self, input, self.output)
   local windows, sizes = windowsOf(self, input, 0)
   self.output:resize(sizes)
   if not self.train then
      self.indices = torch.LongTensor()
      local totals = windows:sum(2):add(SMALLEST_FLOAT)
      return self.output:copy(windows:cmul(windows):sum(2):cdiv(totals))
   end
   local running, taps, count = windows:cumsum(2), windows:size(2), input:nElement()
   local marks = self.output:uniform():view(-1, 1):cmul(running:narrow(2, taps, 1))
   local chosen = running:lt(marks:expandAs(running)):long():sum(2):add(1):clamp(1, taps)
   local positions = torch.LongTensor():range(1, count):view(input:size())
   self.indices = windowsOf(self, positions, count + 1):gather(2, chosen)
   return self.output:copy(windows:gather(2, chosen))
end

function Pooling:updateGradInput(input, gradOutput)
   if not self.train then checks.fail(self, 'it has no gradient in evaluation mode') end
   return self.gradInput and winners.propagate(self, self.gradInput, input, gradOutput)
end
