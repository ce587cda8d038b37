-- A softmax over clusters times one over the classes in the target's cluster, with its loss.
local nn = require 'nn'
local torch = require 'torch'
local fail = require('_host.errors').fail

local HSM = torch.class('nn.HSM', 'nn.Criterion')

local function clusterSizes(mapping)
   local sizes, taken = torch.LongTensor(mapping:select(2, 1):max()):zero(), {}
   for class = 1, mapping:size(1) do sizes[mapping[class][1]] = sizes[mapping[class][1]] + 1 end
   for class = 1, mapping:size(1) do
      local cluster, place = mapping[class][1], mapping[class][2]
      if place < 1 or place > sizes[cluster] or taken[cluster .. ' ' .. place] then
         fail('HSM: bad mapping: cluster %d must number its classes from 1, once each', cluster)
      end
      taken[cluster .. ' ' .. place] = true
   end
   if sizes:min() == 0 then fail('HSM: bad mapping: a cluster has no class') end
   return sizes
end

---@param mapping Tensor|integer[][] for each class, its cluster and its place in that
---@param inputSize integer
---@param unknown? 0
function HSM:__init(mapping, inputSize, unknown)
   nn.Criterion.__init(self)
   if (unknown or 0) ~= 0 then fail('HSM: unk_index is not supported, as in fbnn') end
   self.mapping = torch.isTensor(mapping) and mapping:long() or torch.LongTensor(mapping)
   local sizes = clusterSizes(self.mapping)
   self.n_class_in_cluster, self.class_start_indices = sizes, sizes:cumsum() - sizes
   self.n_classes, self.n_clusters = self.mapping:size(1), sizes:size(1)
   self.n_max_class_in_cluster, self.unk_index = sizes:max(), 0
   for level, count in pairs{cluster = self.n_clusters, class = self.n_classes} do
      for _, prefix in ipairs{level .. '_', level .. '_grad_'} do
         self[prefix .. 'weight'] = torch.zeros(count, inputSize)
         self[prefix .. 'bias'] = torch.zeros(count)
      end
      self[level .. '_score'] = torch.Tensor()
   end
   self:reset()
end

function HSM:parameters()
   return {self.cluster_weight, self.cluster_bias, self.class_weight, self.class_bias},
          {self.cluster_grad_weight, self.cluster_grad_bias, self.class_grad_weight,
           self.class_grad_bias}
end

for _, name in ipairs{'backward', 'clone', 'getParameters', 'share', 'updateParameters',
                      'zeroGradParameters'} do
   HSM[name] = nn.Module[name]
end

function HSM:reset(weightDeviation, biasDeviation)
   local deviations = {biasDeviation or 0.1, weightDeviation or 0.1}
   for _, parameter in ipairs((self:parameters())) do
      parameter:normal():mul(deviations[parameter:dim()])
   end
end

local function asBatch(t) return t:dim() == 1 and t:contiguous():view(1, -1) or t end

-- Calls `visit` for each sample with the first row and the size of its cluster, then the cluster's
-- number and the class's place in it.
local function eachSample(self, target, visit)
   for i = 1, target:size(1) do
      local class = target[i]
      if not (class >= 1 and class <= self.n_classes) then
         fail('HSM: the target %s is not a class from 1 to %d', class, self.n_classes)
      end
      local cluster = self.mapping[class][1]
      visit(i, self.class_start_indices[cluster] + 1, self.n_class_in_cluster[cluster], cluster,
            self.mapping[class][2])
   end
end

-- Gives the loss, and leaves its gradient in place of the scores.
local function penalise(scores, wanted)
   local shifted = scores:csub(scores:max())[wanted]
   local total = scores:exp():sum()
   scores:div(total)
   scores[wanted] = scores[wanted] - 1
   return math.log(total) - shifted
end

---@param input Tensor
---@param target Tensor a class for each sample
---@return number|Tensor loss the sum, in a tensor if the layer is on a GPU
---@return integer samples
function HSM:updateOutput(input, target)
   local x, loss = asBatch(input), 0
   if target:dim() ~= 1 or target:size(1) ~= x:size(1) then
      fail('HSM: the target must have one class for each of the %d samples', x:size(1))
   end
   local clusters = self.cluster_score:resize(x:size(1), self.n_clusters)
   local classes = self.class_score:resize(x:size(1), self.n_max_class_in_cluster)
   clusters:addmm(self.cluster_bias:view(1, -1):expandAs(clusters), x, self.cluster_weight:t())
   eachSample(self, target, function(i, first, size, cluster, place)
      local scores = classes[i]:narrow(1, 1, size)
      scores:addmv(self.class_bias:narrow(1, first, size), self.class_weight:narrow(1, first, size),
                   x[i])
      loss = loss + penalise(clusters[i], cluster) + penalise(scores, place)
   end)
   self.output = input:type() == 'torch.CudaTensor' and input.new{loss} or loss
   return self.output, x:size(1)
end

function HSM:updateGradInput(input, target)
   local gradient = asBatch(self.gradInput:resizeAs(input))
   gradient:mm(self.cluster_score, self.cluster_weight)
   eachSample(self, target, function(i, first, size)
      gradient[i]:addmv(self.class_weight:narrow(1, first, size):t(),
                        self.class_score[i]:narrow(1, 1, size))
   end)
   return self.gradInput
end

---@param input Tensor
---@param target Tensor
---@param scale? number
---@param isDirect? boolean adds to the parameters, rather than to their gradients
function HSM:accGradParameters(input, target, scale, isDirect)
   local x, parameters, gradients = asBatch(input), self:parameters()
   local clusterWeight, clusterBias, weight, bias = unpack(isDirect and parameters or gradients)
   scale = scale or 1
   clusterWeight:addmm(scale, self.cluster_score:t(), x)
   clusterBias:add(scale, self.cluster_score:sum(1))
   eachSample(self, target, function(i, first, size)
      local slopes = self.class_score[i]:narrow(1, 1, size)
      weight:narrow(1, first, size):addr(scale, slopes, x[i])
      bias:narrow(1, first, size):add(scale, slopes)
   end)
end

function HSM:zeroGradParametersClass(_, target)
   eachSample(self, target, function(_, first, size)
      self.class_grad_weight:narrow(1, first, size):zero()
      self.class_grad_bias:narrow(1, first, size):zero()
   end)
end
