-- The layers of fast-neural-style, texture_nets and CycleGAN.
local buffers = require 'nn.buffers'
local checks = require 'nn.checks'
local common = require 'nn.common'
local torch = require 'torch'
local ipairs = ipairs

local function checkPictures(self, input) checks.dimensions(self, input, 4) end

-- Instance normalisation. The running statistics that some versions hold never reach the output.

local instance = {}

local function planes(t) return t:contiguous():view(t:size(1), t:size(2), -1) end
local function perPlane(vector, like) return vector:view(1, -1, 1):expandAs(like) end

function instance:updateOutput(input)
   checkPictures(self, input)
   if input:size(2) ~= self.nOutput then
      checks.expected(self, input, 'pictures of %d planes', self.nOutput)
   end
   local x = planes(input)
   local normal = buffers.like(self, 'normal', x):csub(x, x:mean(3):expandAs(x))
   self.spread = normal:norm(2, 3):pow(2):div(x:size(3)):add(self.eps):sqrt()
   normal:cdiv(self.spread:expandAs(x))
   local output = planes(buffers.like(self, 'output', input))
   if self.weight then
      output:addcmul(perPlane(self.bias, x), normal, perPlane(self.weight, x))
   else
      output:copy(normal)
   end
   return self.output
end

function instance:updateGradInput(input, gradOutput)
   checks.matching(self, gradOutput, input, 'gradOutput')
   local g, normal = planes(gradOutput), self.normal
   local gradient = planes(buffers.like(self, 'gradInput', input))
   local along = gradient:cmul(g, normal):mean(3)
   gradient:csub(g, g:mean(3):expandAs(g)):addcmul(-1, normal, along:expandAs(g))
      :cdiv(self.spread:expandAs(g))
   if self.weight then gradient:cmul(perPlane(self.weight, g)) end
   return self.gradInput
end

function instance:accGradParameters(_, gradOutput, scale)
   if not self.weight then return end
   local g = planes(gradOutput)
   self.gradWeight:add(scale or 1, torch.cmul(g, self.normal):sum(3):sum(1):view(-1))
   self.gradBias:add(scale or 1, g:sum(3):sum(1):view(-1))
end

function instance:clearState()
   self.normal, self.spread = nil, nil
   return common.release(self)
end

local InstanceNormalization = {
   origin = 'fast-neural-style, texture_nets or CycleGAN', methods = instance,
   fields = {nOutput = 'number', eps = 'number'},
   fits = function(fields)
      return fields.prev_N and fields.weight and fields.bias
         or fields.prev_batch_size and fields.affine == (fields.weight ~= nil)
   end,
   adapt = function(fields) fields.bn, fields.running_mean, fields.running_var = nil, nil, nil end,
}

-- Borders ------------------------------------------------------------------------------------

local function inner(t, top, bottom, left, right)
   return t:narrow(3, top + 1, t:size(3) - top - bottom)
      :narrow(4, left + 1, t:size(4) - left - right)
end

local shave = {}

local function shaved(self, t) return inner(t, self.size, self.size, self.size, self.size) end

function shave:updateOutput(input)
   checkPictures(self, input)
   if math.min(input:size(3), input:size(4)) <= 2 * self.size then
      checks.expected(self, input, 'pictures more than %d high and wide', 2 * self.size)
   end
   local kept = shaved(self, input)
   return buffers.like(self, 'output', kept):copy(kept)
end

function shave:updateGradInput(input, gradOutput)
   shaved(self, buffers.like(self, 'gradInput', input):zero()):copy(gradOutput)
   return self.gradInput
end

local circular = {}

local function wrapped(t, dim, before, after)
   local parts = {}
   if before > 0 then parts[1] = t:narrow(dim, t:size(dim) - before + 1, before) end
   parts[#parts + 1] = t
   if after > 0 then parts[#parts + 1] = t:narrow(dim, 1, after) end
   return torch.cat(parts, dim)
end

local function unwrapped(t, dim, before, after)
   local size = t:size(dim) - before - after
   local sum = t:narrow(dim, before + 1, size):clone()
   if before > 0 then sum:narrow(dim, size - before + 1, before):add(t:narrow(dim, 1, before)) end
   if after > 0 then sum:narrow(dim, 1, after):add(t:narrow(dim, before + size + 1, after)) end
   return sum
end

function circular:updateOutput(input)
   checkPictures(self, input)
   self.output = wrapped(wrapped(input, 3, self.pad_t, self.pad_b), 4, self.pad_l, self.pad_r)
   return self.output
end

function circular:updateGradInput(_, gradOutput)
   local rows = unwrapped(gradOutput, 4, self.pad_l, self.pad_r)
   self.gradInput = unwrapped(rows, 3, self.pad_t, self.pad_b)
   return self.gradInput
end

-- Layers that pass their input on, and change only the gradient -------------------------------

local function pass(self, input)
   self.output = input
   return input
end

local function zeroGradient(self, input) return buffers.like(self, 'gradInput', input):zero() end

local variation = {updateOutput = pass, clearState = common.release}

-- Adds the gradient of half the squared differences of each pixel from the next across and down.
function variation:updateGradInput(input, gradOutput)
   checkPictures(self, input)
   local gradient = buffers.like(self, 'gradInput', input):copy(gradOutput)
   for _, shift in ipairs{{0, 1, 1, 0}, {1, 0, 0, 1}} do
      local difference = inner(input, 0, 1, 0, 1) - inner(input, unpack(shift))
      inner(gradient, 0, 1, 0, 1):add(self.strength, difference)
      inner(gradient, unpack(shift)):add(-self.strength, difference)
   end
   return gradient
end

local function totalVariation(origin)
   return {origin = origin, methods = variation, fields = {strength = 'number'}}
end

-- Noise, which texture_nets draws in evaluation too --------------------------------------------

local fill = {}

local function noisePlanes(self, t)
   return t:narrow(2, t:size(2) - self.num_noise_channels + 1, self.num_noise_channels)
end

function fill:updateOutput(input)
   local output = buffers.like(self, 'output', input):copy(input)
   if self.num_noise_channels > 0 then noisePlanes(self, output):uniform():mul(self.mult) end
   return output
end

function fill:updateGradInput(input, gradOutput)
   local gradient = buffers.like(self, 'gradInput', input):copy(gradOutput)
   if self.num_noise_channels > 0 then noisePlanes(self, gradient):zero() end
   return gradient
end

local function generate(self, input)
   local sizes = input:size()
   sizes[2] = self.num_planes
   self.output = input.new(sizes):normal(0, 1):mul(self.mult)
   return self.output
end

return {
   ['nn.InstanceNormalization'] = InstanceNormalization,
   ['nn.ShaveImage'] = {origin = 'fast-neural-style', fields = {size = 'number'}, methods = shave},
   ['nn.TotalVariation'] = totalVariation 'fast-neural-style',
   ['nn.TVLoss'] = totalVariation 'texture_nets',
   ['nn.SpatialCircularPadding'] = {
      origin = 'texture_nets', methods = circular,
      fields = {pad_l = 'number', pad_r = 'number', pad_t = 'number', pad_b = 'number'},
   },
   ['nn.DummyGradOutput'] = {
      origin = 'texture_nets', fields = {},
      methods = {updateOutput = pass, updateGradInput = zeroGradient, clearState = common.release},
   },
   ['nn.NoiseFill'] = {
      origin = 'texture_nets', fields = {num_noise_channels = 'number', mult = 'number'},
      methods = fill,
   },
   ['nn.GenNoise'] = {
      origin = 'texture_nets', fields = {num_planes = 'number', mult = 'number'},
      methods = {updateOutput = generate, updateGradInput = zeroGradient},
   },
}
