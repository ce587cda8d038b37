-- The routines of the linear, normalising and look-up layers.
local checks = require 'nn.checks'
local sparse = require 'nn.THNN.sparse'

local function lookingUp(self, run)
   self.weight = self.weight or self.gradWeight
   return run(self)
end

-- The routine learns from a batch of one too. The earliest backward routines only train.
local function normalising(self, run)
   self.nDim = checks.dimensions(self, self.input, 2, math.huge).dim
   if not self.running_mean then self.running_mean, self.train = self.save_mean, true end
   if not self.train and self.gradOutput then self.save_mean = self.running_mean end
   return run(self)
end

local STATISTICS = 'running_mean running_var save_mean save_std train'

local function onlyOnGpus(self)
   checks.fail(self, 'this routine is not supported; Torch7 has it only on GPUs')
end

local function fused(name, forward, backward)
   return {name, class = 'Module', updateOutput = forward, updateGradInput = backward,
           around = onlyOnGpus}
end

---@type Family[]
return {
   {
      'Linear', updateOutput = 'input output weight bias? addBuffer?',
      updateGradInput = 'input gradOutput gradInput weight',
      accGradParameters = 'input gradOutput _ weight bias? gradWeight gradBias? addBuffer? scale',
   },
   {
      'BatchNormalization SpatialBatchNormalization', defaults = {instanceNorm = true},
      updateOutput = 'input output weight? bias? ' .. STATISTICS .. ' momentum eps',
      settings = 'input gradOutput gradInput? gradWeight? gradBias? weight?',
      backward = '$ ' .. STATISTICS .. ' scale eps | $ save_mean save_std scale',
      updateGradInput = false, around = normalising,
   },
   {
      'LookupTable', updateOutput = false, updateGradInput = false, defaults = {paddingValue = 0},
      settings = 'input gradOutput gradWeight',
      accGradParameters = [[$ _ _ _ shouldScaleGradByFreq paddingValue scale
                          | $ scale shouldScaleGradByFreq _ _ _
                          | $ _ _ _ shouldScaleGradByFreq scale]],
      renorm = 'input weight maxNorm normType', around = lookingUp,
   },
   sparse.SparseLinear, sparse.IndexLinear,
   fused('GRUFused', '_ _ _ _ _ _ _', '_ _ _ _ _'),
   fused('LSTMFused', '_ _ _ _ _ _ _', '_ _ _ _ _ _ _'),
}
