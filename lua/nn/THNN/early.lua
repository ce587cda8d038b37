-- `input.nn.Name_pass(self, input, ...)`, the interface until early 2016. A routine reads from the
-- module's fields what THNN's takes as arguments.
local checks = require 'nn.checks'
local forms = require 'nn.THNN.forms'
local routineNamed = require 'nn.THNN.routines'
local kindOf = require('_tensor').kindOf
local fail = require('_host.errors').fail
local ipairs, type = ipairs, type

-- What follows the module.
local PASSED = {
   updateOutput = 'input', updateGradInput = 'input gradOutput',
   accGradParameters = 'input gradOutput', updateParameters = 'rate', zeroGradParameters = '',
}
local PASSED_TO_CRITERIA = {updateOutput = 'input _', updateGradInput = 'input _'}

-- A few came to take no module.
local WINDOWS = 'outW outH poolSizeW poolSizeH indices'
local WITHOUT_MODULE = {
   ClassNLLCriterion_updateOutput = 'input target weights? sizeAverage loss total_weight_tensor',
   ClassNLLCriterion_updateGradInput =
      'input target weights? sizeAverage total_weight_tensor gradInput',
   SpatialFractionalMaxPooling_updateOutput = 'output input ' .. WINDOWS .. ' randomSamples',
   SpatialFractionalMaxPooling_updateGradInput = 'gradInput input gradOutput ' .. WINDOWS,
}

local function tensorOf(value) return kindOf(value) and value or nil end

local function read(name, form, values, self)
   local misfit = forms.read(form, values, tensorOf, self)
   if misfit then fail('%s: %s', name, forms.complaint(misfit, values, 'a tensor')) end
end

-- These are arguments, whatever the module has under their names.
local IS_NO_FIELD = {input = true, gradOutput = true, target = true, loss = true, scale = true,
                     rate = true}
local MAY_BE_ABSENT = {finput = true, isTarget = true, total_weight_tensor = true, indices = true}

local function readFields(form, module, self)
   for _, entry in ipairs(form) do
      local field = entry.field
      if not IS_NO_FIELD[field] then
         self[field] = module[field]
         if entry.sort == 'tensor' and not (entry.isOptional or MAY_BE_ABSENT[field]) then
            checks.tensor(module, self[field], 'its field ' .. field)
         end
      end
   end
end

---@param name string
---@return function?
return function(name)
   local routine = routineNamed(name)
   if not routine then return nil end
   local pass, early, latest = routine.pass, routine.family.early, routine.forms[1]
   local hasTarget = latest:find('target')
   local passed = (hasTarget and PASSED_TO_CRITERIA or PASSED)[pass]
   if not passed then return nil end
   if name == 'L1Cost_updateGradInput' then passed = 'input' end
   local withModule, fields = forms.parse('_ ' .. passed), forms.parse(latest)
   local withoutModule = WITHOUT_MODULE[name] and forms.parse(WITHOUT_MODULE[name])
   local givesLoss = latest:find('loss')

   return function(...)
      local values, module = {...}, ...
      if withoutModule and kindOf(module) then
         local self = routine.begin(module)
         read(name, withoutModule, values, self)
         return routine.finish(self, module)
      end
      if type(module) ~= 'table' or kindOf(module) then
         fail('%s: expected a module as argument 1, got %s', name, checks.describe(module))
      end
      local self = routine.begin(module)
      readFields(fields, module, self)
      read(name, withModule, values, self)
      if hasTarget then self.target = values[3] end -- it may be a number
      if pass == 'accGradParameters' then self.scale = values[4] or 1 end
      if early then early(self, module) end
      local result = routine.finish(self, module)
      if givesLoss then module.output = result end
      if pass == 'updateOutput' then return module.output end
      if pass == 'updateGradInput' then return module.gradInput end
   end
end
