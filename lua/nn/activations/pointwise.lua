-- The layers that apply one formula to each element.
local checks = require 'nn.checks'
local map = require '_ops.map'
local nn = require 'nn.namespace'
local powers = require '_ops.powers'
local results = require 'nn.activations.results'
local torch = require 'torch'
local ipairs, type, format = ipairs, type, string.format
local number, real, inPlaceFlag = checks.number, checks.real, results.inPlaceFlag

local LEAKY = 'where(gt(x, 0), %s, a * %s)'
local CLIP = {
   forward = 'where(lt(x, a), a, min(x, b))', backward = 'where(le(x, a) + ge(x, b), 0, g)',
   inPlace = {forward = 'where(lt(x, a), a, min(b, x))'},
}

local function setLambda(self, lambda) self.lambda = real(self, lambda or 0.5, 'lambda') end
local function getLambda(self) return self.lambda end

-- A formula reads the input `x`, or going backward the output `y` instead, and the gradient `g`.
-- `settings` gives the numbers `a` and `b`. A layer that heeds `self.inplace` has `inPlace`, with
-- any formulas that differ then: they do only in what becomes of NaN, as in Torch7.
local LAYERS = {
   {'Abs', forward = 'abs(x)', backward = 'where(ge(x, 0), g, -g)'},
   {'Exp', forward = 'exp(x)', backward = 'g * y'},
   {'Log', forward = 'log(x)', backward = 'g / x'},
   {'Square', forward = 'x * x', backward = '2 * g * x'},
   {'Sigmoid', forward = '1 / (1 + exp(-x))', backward = 'g * (1 - y) * y'},
   {'Tanh', forward = 'tanh(x)', backward = 'g * (1 - y * y)'},
   {'SoftSign', forward = 'x / (1 + abs(x))', backward = 'g / ((1 + abs(x)) * (1 + abs(x)))'},
   {'LogSigmoid', forward = 'min(0, x) - log1p(exp(-abs(x)))', backward = 'g / (1 + exp(x))'},
   {
      'TanhShrink', forward = 'x - tanh(x)', backward = 'g * tanh(x) * tanh(x)',
      init = function(self) self.tanh = nn.Tanh() end, -- Torch7 needs it in a saved model
   },
   {
      'Sqrt', forward = 'sqrt(x - a)', backward = 'where(eq(y, 0), 0, 0.5 * (g / y))',
      init = function(self, eps) self.eps = eps or 0 end,
      -- Only layers from old files use `eps`. Subtracting 0 keeps the sign of a zero.
      settings = function(self) return self.addsEps and -self.eps or 0 end,
   },
   {
      'Power', forward = 'x ^ a', backward = 'x ^ b * g * a', build = powers,
      init = function(self, power) self.pow = number(self, power, 'the power') end,
      settings = function(self) return self.pow, self.pow - 1 end,
   },
   {
      'Threshold', forward = 'where(gt(x, a), x, b)', backward = 'where(gt(x, a), g, 0)',
      inPlace = {forward = 'where(le(x, a), b, x)', backward = 'where(le(x, a), 0, g)'},
      init = function(self, threshold, value, inPlace)
         self.threshold = number(self, threshold or 1e-6, 'the threshold')
         self.val, self.inplace = number(self, value or 0, 'the value'), inPlaceFlag(self, inPlace)
         self:validateParameters()
      end,
      settings = function(self)
         self:validateParameters()
         return self.threshold, self.val
      end,
   },
   {
      'HardTanh', forward = CLIP.forward, backward = CLIP.backward, inPlace = CLIP.inPlace,
      init = function(self, least, most, inPlace)
         self.min_val = number(self, least or -1, 'the minimum')
         self.max_val = number(self, most or 1, 'the maximum')
         self.inplace = inPlaceFlag(self, inPlace)
         if self.max_val <= self.min_val then
            checks.fail(self, 'max_value must be larger than min_value, got %s and %s',
                        self.max_val, self.min_val)
         end
      end,
      settings = function(self) return self.min_val or -1, self.max_val or 1 end,
   },
   {
      'ReLU6', forward = CLIP.forward, backward = CLIP.backward, inPlace = CLIP.inPlace,
      init = function(self, inPlace) self.inplace = inPlaceFlag(self, inPlace) end,
      settings = function() return 0, 6 end,
   },
   {
      'ELU', forward = 'where(le(x, 0), (exp(min(0, x)) - 1) * a, x)',
      backward = 'where(le(y, 0), g * (y + a), g)', inPlace = {},
      init = function(self, alpha, inPlace)
         self.alpha, self.inplace = number(self, alpha or 1, 'alpha'), inPlaceFlag(self, inPlace)
      end,
      settings = function(self) return self.alpha end,
   },
   {
      'LeakyReLU', forward = LEAKY:format('x', 'x'), backward = LEAKY:format('g', 'g'),
      inPlace = {backward = 'where(le(x, 0), a * g, g)'},
      init = function(self, slope, inPlace)
         if type(slope) == 'boolean' then slope = nil end
         self.negval = number(self, slope or 0.01, 'the slope')
         -- A negative slope would lose the signs that the backward pass needs.
         self.inplace = self.negval >= 0 and inPlace or false
      end,
      settings = function(self) return self.negval end,
   },
   {
      'HardShrink', forward = 'where(gt(abs(x), a), x, 0)', backward = 'where(gt(abs(x), a), g, 0)',
      init = setLambda, settings = getLambda,
   },
   {
      'SoftShrink', forward = 'where(gt(x, a), x - a, where(lt(x, -a), x + a, 0))',
      backward = 'where(gt(abs(x), a), g, 0)', init = setLambda, settings = getLambda,
   },
   {
      'SoftPlus', forward = 'where(gt(x * a, b), x, log1p(exp(min(b, x * a))) / a)',
      -- 1 - exp(-y a) without cancellation. Unlike expm1, tanh runs inside the generated loop.
      backward = 'local t = tanh(0.5 * y * a) return where(gt(y * a, b), g, g * (2 * t / (1 + t)))',
      init = function(self, beta)
         self.beta, self.threshold = real(self, beta or 1, 'beta'), 20
      end,
      settings = function(self) return self.beta or 1, self.threshold or 20 end,
   },
}

local function noSettings() end

local function define(layer)
   local class, parent = torch.class('nn.' .. layer[1], 'nn.Module')
   local init, settings, inPlace = layer.init, layer.settings or noSettings, layer.inPlace
   local readsOutput = layer.backward:find('%f[%w]y%f[%W]')
   local scalars = layer.settings and '; a, b' or ''
   local function kernels(formulas)
      local build = layer.build or map
      return build('x' .. scalars, formulas.forward or layer.forward),
         build((readsOutput and 'g, y' or 'g, x') .. scalars, formulas.backward or layer.backward)
   end
   local forward, backward = kernels(layer)
   local forwardInPlace, backwardInPlace = kernels(inPlace or layer)

   function class:__init(...)
      parent.__init(self)
      if init then init(self, ...) end
   end

   function class:updateOutput(input)
      local overwrites, a, b = inPlace and self.inplace, settings(self)
      local kernel = overwrites and forwardInPlace or forward
      kernel(results.output(self, input, overwrites), input, a, b or 0)
      return self.output
   end

   function class:updateGradInput(input, gradOutput)
      if not self.gradInput then return end
      local overwrites, a, b = inPlace and self.inplace, settings(self)
      local kernel = overwrites and backwardInPlace or backward
      local known = readsOutput and self.output or input
      kernel(results.gradInput(self, known, gradOutput, overwrites), gradOutput, known, a, b or 0)
      return self.gradInput
   end
end

for _, layer in ipairs(LAYERS) do define(layer) end

function nn.Threshold:validateParameters()
   self.inplace = self.inplace or false
   if self.inplace and self.val > self.threshold then
      checks.fail(self, 'in-place processing requires value (%s) not exceed threshold (%s)',
                  self.val, self.threshold)
   end
end

function nn.ELU:__tostring__() return format('%s (alpha:%f)', torch.type(self), self.alpha) end
function nn.LeakyReLU:__tostring__() return format('%s(%g)', torch.type(self), self.negval) end

local ReLU, Threshold = torch.class('nn.ReLU', 'nn.Threshold')
function ReLU:__init(inPlace) Threshold.__init(self, 0, 0, inPlace) end

local Clamp, HardTanh = torch.class('nn.Clamp', 'nn.HardTanh')
function Clamp:__init(least, most) HardTanh.__init(self, least, most) end
