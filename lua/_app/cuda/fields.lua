-- The fields of cudnn's layers that programs read and set. None of them changes a result.
local torch = require 'torch'
local ipairs, rawget = ipairs, rawget

local fields = {}

local MODES = {
   {'^ReLU', 'ACTIVATION_RELU'}, {'^ClippedReLU', 'ACTIVATION_CLIPPED_RELU'},
   {'^Tanh', 'ACTIVATION_TANH'}, {'^Sigmoid', 'ACTIVATION_SIGMOID'},
   {'MaxPooling', 'POOLING_MAX'}, {'AveragePooling', 'POOLING_AVERAGE_COUNT_INCLUDE_PADDING'},
   {'^Spatial.*SoftMax', 'SOFTMAX_MODE_CHANNEL'}, {'^L?o?g?SoftMax', 'SOFTMAX_MODE_INSTANCE'},
   {'^BatchNorm', 'BATCHNORM_PER_ACTIVATION'}, {'BatchNorm', 'BATCHNORM_SPATIAL'},
}

local function addTuning(class)
   function class:fastest(isOn)
      self.fastest_mode = isOn == nil or isOn
      return self
   end
   function class:setMode(forward, data, weights)
      self.fmode, self.bdmode = forward or self.fmode, data or self.bdmode
      self.bwmode = weights or self.bwmode
      return self
   end
   function class:resetMode()
      self.fmode, self.bdmode, self.bwmode = nil, nil, nil
      return self
   end
end

-- The rank of the batch whose size the layer records, if it does.
local function rankOf(name)
   if name:find('Volumetric.*Convolution') or name:find('Volumetric.*Pooling') then return 5 end
   local isSized = name:find('Spatial.*Convolution') or name:find('Pooling') or name:find('LRN')
      or name:find('SoftMax') and not name:find('Volumetric')
   return isSized and 4 or nil
end

-- A single sample counts as a batch of one, and a row as an image of one pixel.
local function batchSize(input, rank)
   local sizes = input:size():totable()
   if #sizes == rank - 1 or #sizes == 1 then table.insert(sizes, 1, 1) end
   for d = #sizes + 1, rank do sizes[d] = 1 end
   return torch.LongStorage(sizes)
end

---@param class table
---@param parent table
---@param name string without 'cudnn.'
function fields.addTo(class, parent, name)
   for _, mode in ipairs(MODES) do
      if name:find(mode[1]) then class.mode = class.mode or 'CUDNN_' .. mode[2] end
   end
   if name:find('Convolution') then addTuning(class) end
   local rank = rankOf(name)
   if not (rank or name:find('BatchNorm')) then return end
   function class:updateOutput(input)
      local output = parent.updateOutput(self, input)
      if torch.isTensor(input) then self.iSize = batchSize(input, rank or input:dim()) end
      return output
   end
end

---@param module table
---@param name string
---@param first any the first argument of the constructor
function fields.initialise(module, name, first)
   if name:find('Pooling') then module.iSize = torch.LongStorage(rankOf(name)):fill(0) end
   if name:find('Convolution') then module.groups = module.groups or 1 end
   if name:find('SoftMax') then
      module.algorithm = 'CUDNN_SOFTMAX_'
         .. (name:find('Log') and 'LOG' or first and 'FAST' or 'ACCURATE')
   end
end

local KEPT = {'iSize', 'mode', 'algorithm', 'fmode', 'bdmode', 'bwmode', 'fastest_mode'}

---Calls `action(module, name)`, which would drop these fields.
---@param action function
---@param module table
---@param name string
function fields.keepDuring(action, module, name)
   local saved = {}
   for i, field in ipairs(KEPT) do saved[i] = rawget(module, field) end
   action(module, name)
   for i, field in ipairs(KEPT) do module[field] = saved[i] end
end

return fields
