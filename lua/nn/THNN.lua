-- Torch7's C interface to the layers, which third-party modules call. A routine runs the layer of
-- its name on a stand-in whose fields are the routine's arguments. Any other is an error.
local arguments = require 'torch.arguments'
local kinds = require '_tensor.kinds'
local pointers = require 'torch.pointers'
local tensor = require '_tensor'
local torch = require 'torch'
local fail = require('_host.errors').fail
local ipairs, setmetatable, tonumber, tostring = ipairs, setmetatable, tonumber, tostring

local WINDOW = 'kW kH dW dH padW padH'

-- The arguments that follow the usual tensors. `readsOutput`: the backward pass is given the
-- output first. `sizeAverage` marks a criterion.
local LAYERS = {
   Abs = {''}, Square = {''}, Sqrt = {'', readsOutput = true},
   Sigmoid = {'', readsOutput = true}, Tanh = {'', readsOutput = true},
   SoftMax = {'', readsOutput = true}, LogSoftMax = {'', readsOutput = true},
   ELU = {'alpha inplace', readsOutput = true}, SoftPlus = {'beta threshold', readsOutput = true},
   HardShrink = {'lambda'}, SoftShrink = {'lambda'}, LeakyReLU = {'negval inplace'},
   HardTanh = {'min_val max_val inplace'}, Threshold = {'threshold val inplace'},
   SpatialAveragePooling = {WINDOW .. ' ceil_mode count_include_pad'},
   AbsCriterion = {'sizeAverage'}, MSECriterion = {'sizeAverage'},
   SmoothL1Criterion = {'sizeAverage'}, DistKLDivCriterion = {'sizeAverage'},
}
local FLAGS = {inplace = true, ceil_mode = true, count_include_pad = true, sizeAverage = true}

local function signature(layer, method)
   local isCriterion = layer[1] == 'sizeAverage'
   if method == 'updateOutput' then
      return isCriterion and 'input target output' or 'input output'
   end
   if method ~= 'updateGradInput' then return nil end
   if isCriterion then return 'input target gradInput' end
   return 'input gradOutput gradInput' .. (layer.readsOutput and ' output' or '')
end

local function fieldsFrom(name, tensorNames, settingNames, values)
   local fields, position = {divide = true}, 0
   local function take(field, wanted, value)
      if value == nil then
         fail('THNN.%s: expected %s as argument %d (%s), got %s',
              name, wanted, position, field, arguments.describe(values[position]))
      end
      fields[field] = value
   end
   for field in tensorNames:gmatch('%S+') do
      position = position + 1
      take(field, "a tensor's cdata()", pointers.tensorOf(values[position]))
   end
   for field in settingNames:gmatch('%S+') do
      position = position + 1
      local value = values[position]
      if FLAGS[field] then fields[field] = value ~= 0 and value ~= false and value ~= nil
      else take(field, 'a number', tonumber(value)) end
   end
   return fields
end

local function routine(name)
   local className, method = name:match('^(%w+)_(%w+)$')
   local layer = LAYERS[className]
   local tensorNames = layer and signature(layer, method)
   return function(...)
      if not tensorNames then
         fail("THNN.%s: this part of Torch7's C interface is not supported; use the nn module "
              .. 'itself, or call its methods from your class', name)
      end
      local class = torch.getmetatable('nn.' .. className)
      local given = fieldsFrom(name, tensorNames, layer[1], {...})
      local input, other, output = given.input, given.gradOutput or given.target, given.output
      given.output, given.gradInput = output or input.new(), given.gradInput or input.new()
      local result = class[method](setmetatable(given, class), input, other)
      if output and not tensor.kindOf(result) then output:view(-1)[1] = result end
   end
end

local THNN = {kernels = {}}
THNN.C = setmetatable({}, {__index = function(_, name) return routine(tostring(name)) end})

for _, kind in ipairs(kinds.named('floating')) do
   kind.Tensor.THNN, THNN.kernels[kind.tensorName] = THNN.C, THNN.C
end

function THNN.getState() end
function THNN.optionalTensor(t) return t and t:cdata() end
function THNN.runKernel(name, _, ...) THNN.C[name](...) end

return setmetatable(THNN, {__index = THNN.C})
