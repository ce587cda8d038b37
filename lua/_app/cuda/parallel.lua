-- cunn's nn.DataParallelTable. The replicas run in turn, each on its share of the batch, since
-- batch normalisation and layers that index their batch must see what they saw on a GPU.
local batches = require '_app.cuda.batches'
local checks = require 'nn.checks'
local device = require '_app.cuda.device'
local nn = require 'nn'
local torch = require 'torch'
local ipairs = ipairs

-- Programs reach the replicas through `impl:exec` ----------------------------------------------

local hidden = {}
local Replicas = torch.class('nn.DataParallelTable.Basic', hidden)

function Replicas:__init(owner) self.dpt = owner end

---Drops the copies of the first replica, so that they are made again from what it now is.
function Replicas:applyChanges() self.modules = nil end
Replicas.close = Replicas.applyChanges

local function replicasOf(self)
   local first = self.dpt.modules[1] or checks.fail(self.dpt, 'it holds no module')
   if not self.modules or self.modules[1] ~= first then self.modules = {first} end
   for i = #self.modules + 1, #self.dpt.gpuAssignments do
      self.modules[i] = device.using(self.dpt.gpuAssignments[i], first.clone, first)
      self.modules[i]:zeroGradParameters()
   end
   return self.modules
end

---@param action fun(replica: table, index: integer): any
---@param most? integer
---@return any[] results
function Replicas:exec(action, most)
   local replicas, results = replicasOf(self), {}
   for i = 1, math.min(#replicas, most or #replicas) do
      local id = self.dpt.gpuAssignments[i] or device.current
      results[i] = device.using(id, action, replicas[i], i)
   end
   return results
end

function Replicas:write(file) file:writeObject{dpt = self.dpt} end

-- The container ------------------------------------------------------------------------------

local Parallel, Container = torch.class('nn.DataParallelTable', 'nn.Container')
Parallel.__version = 3

local function forgetBatch(self) self.inputGpu, self.gradOutputGpu = {}, {} end

function Parallel:__init(dimension, flattens)
   Container.__init(self)
   self.typeStr, self.flattenParams, self.usenccl = 'torch.CudaTensor', flattens or false, false
   self.dimension, self.gpuAssignments = checks.integer(self, dimension, 'the dimension', 1), {}
   self.impl = hidden.Basic(self)
   forgetBatch(self)
end

function Parallel:add(module, gpus)
   checks.module(self, module)
   self.modules[1] = self.modules[1] or module
   for _, id in ipairs(torch.type(gpus) == 'table' and gpus or {gpus}) do
      self.gpuAssignments[#self.gpuAssignments + 1] = checks.integer(self, id, 'a device', 1)
   end
   return self
end

local function listed(module)
   local values, gradients = module:parameters()
   return {values or {}, gradients or {}}
end

-- Calls `visit` with each parameter, or gradient, of the first replica and of each copy.
local function eachPair(self, which, visit)
   local replicas = self.impl.modules or {}
   local originals = replicas[2] and listed(replicas[1])[which]
   for i = 2, #replicas do
      for j, own in ipairs(listed(replicas[i])[which]) do visit(originals[j], own) end
   end
end

function Parallel:syncParameters()
   eachPair(self, 1, function(original, own) own:copy(original) end)
end

-- Zeroing at once counts a gradient that several layers share only once.
local function collectGradients(self)
   eachPair(self, 2, function(original, own)
      original:add(own)
      own:zero()
   end)
end

local function deal(self, batch)
   local shares, count = {}, #self.gpuAssignments
   if count <= 1 then return {batch} end
   for i, id in ipairs(self.gpuAssignments) do
      local share, hasData = device.using(id, batches.share, self, batch, i, count)
      if not hasData and i > 1 then break end
      shares[i] = share
   end
   return shares
end

local function collect(self, previous, parts)
   if #self.gpuAssignments <= 1 then return parts[1] end
   return device.using(self.gpuAssignments[1], batches.join, self, previous, parts)
end

function Parallel:updateOutput(input)
   self:syncParameters()
   self.inputGpu = deal(self, input)
   self.output = collect(self, self.output, self.impl:exec(function(replica, i)
      return replica:updateOutput(self.inputGpu[i])
   end, #self.inputGpu))
   return self.output
end

local function propagate(self, pass, input, gradOutput, scale)
   if #self.gpuAssignments <= 1 then self.inputGpu = {input} end
   if pass ~= 'accGradParameters' or #self.gpuAssignments <= 1 or not self.gradOutputGpu[1] then
      self.gradOutputGpu = deal(self, gradOutput)
   end
   if #self.gradOutputGpu ~= #self.inputGpu then
      checks.fail(self, 'backward needs a forward pass on a batch of the same size')
   end
   return self.impl:exec(function(replica, i)
      return replica[pass](replica, self.inputGpu[i], self.gradOutputGpu[i], scale)
   end, #self.inputGpu)
end

for _, pass in ipairs{'updateGradInput', 'backward'} do
   Parallel[pass] = function(self, input, gradOutput, scale)
      local parts = propagate(self, pass, input, gradOutput, scale)
      self.gradInput = self.gradInput and collect(self, self.gradInput, parts)
      if pass == 'backward' then collectGradients(self) end
      return self.gradInput
   end
end

function Parallel:accGradParameters(input, gradOutput, scale)
   propagate(self, 'accGradParameters', input, gradOutput, scale)
   collectGradients(self)
end

Parallel.accUpdateGradParameters = nn.Module.sharedAccUpdateGradParameters

for _, method in ipairs{'training', 'evaluate', 'clearState'} do
   Parallel[method] = function(self)
      for _, replica in ipairs{unpack(self.impl.modules or {}, 2)} do replica[method](replica) end
      if method == 'clearState' then forgetBatch(self) end
      return Container[method](self)
   end
end

for _, method in ipairs{'apply', 'replace', 'type'} do
   Parallel[method] = function(self, argument, cache)
      if argument then self.impl:applyChanges() end
      if argument and method == 'type' then self.typeStr = argument end
      return Container[method](self, argument, cache)
   end
end

function Parallel:moduleParameters() return self.impl:exec(listed) end
function Parallel:threads() return self end
function Parallel.flattenParameters() end

function Parallel:__tostring__()
   return ('DataParallelTable: %d x %s'):format(#self.gpuAssignments, tostring(self.modules[1]))
end

function Parallel:write(file)
   file:writeObject(self.gpuAssignments)
   local fields = {}
   for key, value in pairs(self) do fields[key] = value end
   forgetBatch(fields)
   file:writeObject(fields)
end

function Parallel:read(file, version)
   if version >= 2 then file:readObject() end
   Container.read(self, file)
   self.modules, self.impl, self.flattenedParams = {self.modules[1]}, hidden.Basic(self), nil
   forgetBatch(self)
   if Parallel.deserializeNGPUs then
      self.gpuAssignments = torch.range(1, Parallel.deserializeNGPUs):totable()
   end
end

-- nn.GPU runs its module with its device as the current one -------------------------------------

function nn.GPU:setDevice(id)
   self.device = id or self.device
   return self
end

for name in ([[updateOutput updateGradInput accGradParameters accUpdateGradParameters
   type]]):gmatch('%S+') do
   local run = nn.GPU[name]
   nn.GPU[name] = function(self, ...) return device.using(self.device, run, self, ...) end
end
