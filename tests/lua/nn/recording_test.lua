-- Every class of nn is recorded and replayed on new input, or is listed here as refusing.
local cases = require 'layer_cases'
local check = require 'check'
local record = require('_ops.recorder').record
local replay = require '_ops.replay'

-- nn.PrintSize prints on every pass.
rawset(_G, 'print', function() end)

local function set(words)
   local names = {}
   for word in words:gmatch('%S+') do names['nn.' .. word] = true end
   return names
end

-- Base classes, and one that a suite defines.
local EXEMPT = set 'Container Criterion Module Toy'

local REFUSING = {
   ['nn.CriterionTable'] = 'its output is a loss',
   ['nn.IndexLinear'] = "in the flat form, the data give each sample's length",
   ['nn.Kmeans'] = 'it keeps a loss',
   ['nn.L1HingeEmbeddingCriterion'] = 'it draws a sign for each tie',
   ['nn.L1Penalty'] = 'it keeps a loss',
   ['nn.MaskedSelect'] = 'the mask gives the size of the output',
   ['nn.NaN'] = 'it raises an error or not',
}

local function each(nest, transform)
   if type(nest) ~= 'table' then return torch.isTensor(nest) and transform(nest) or nest end
   local result = {}
   for key, entry in pairs(nest) do result[key] = each(entry, transform) end
   return result
end

local function cloned(nest) return each(nest, function(t) return t:clone() end) end

-- Other values that fit wherever these do: reversed, and moved a little unless they are whole.
local function varied(nest)
   return each(nest, function(t)
      local count = t:nElement()
      if count == 0 then return t:clone() end
      local other = t:clone():view(-1):index(1, torch.range(count, 1, -1):long()):viewAs(t)
      if t:type() ~= 'torch.DoubleTensor' or t:equal(torch.floor(t)) then return other end
      return other:mul(0.9)
   end)
end

local function seeded()
   torch.manualSeed(3)
   return torch._gen._state
end

-- `pass(subject, given)` is recorded on one new subject and run on another, whose parameters differ
-- if they are among the inputs. Returns the message if it refuses.
local function refusal(case, given, pass, withParameters)
   local function build()
      seeded()
      local subject = case.make()
      return subject, withParameters and subject:parameters() or nil
   end
   local subject, parameters = build()
   local ok, recording = pcall(record, function(inputs) return pass(subject, inputs.given) end,
                               {given = cloned(given), parameters = parameters})
   if not ok then
      assert(recording:find('cannot record this'), recording)
      return recording
   end

   subject, parameters = build()
   each(parameters, function(t) return t:mul(0.8) end)
   local inputs = {given = varied(given), parameters = parameters}
   local replayed = replay(recording, inputs, seeded())
   seeded()
   check.near(replayed, pass(subject, inputs.given), 1e-12, case.name)
end

local refused, covered = {}, {}

local function sweep(case, mode, given, pass, withParameters)
   covered[case.name] = true
   check.case(case.name .. ' ' .. mode, function()
      local message = refusal(case, given, pass, withParameters)
      if not message then return end
      refused[case.name] = true
      check.truthy(REFUSING[case.name], 'that it may refuse (' .. message .. ')')
   end)
end

for _, case in ipairs(cases.layers) do
   local module = case.make()
   for _, part in ipairs(module:listModules()) do covered[torch.type(part)] = true end
   -- A case that was made for evaluation may have no batch to train on.
   for _, mode in ipairs{'evaluate', module.train ~= false and 'training' or nil} do
      local function forward(subject, input)
         subject[mode](subject)
         return subject:forward(input)
      end
      sweep(case, mode, case.input, forward)
      sweep(case, mode .. ' with parameters as inputs', case.input, forward, true)
   end
end

-- A loss is a Lua number. The backward pass follows a forward one, as it does in a program.
for _, case in ipairs(cases.criteria) do
   local function make()
      local criterion = case.make()
      criterion:forward(cloned(case.input), cloned(case.target))
      return criterion
   end
   sweep({name = case.name, make = make}, 'backward', {case.input, case.target},
         function(criterion, given) return criterion:backward(given[1], given[2]) end)
end

check.case('every class has a case, and those listed do refuse', function()
   local missing = {}
   for name, class in pairs(nn) do
      name = 'nn.' .. name
      local isLayer = type(class) == 'table' and torch.getmetatable(name) and class.updateOutput
      if isLayer and not covered[name] and not EXEMPT[name] then missing[#missing + 1] = name end
   end
   table.sort(missing)
   check.equal(table.concat(missing, ' '), '', 'the list of classes without a case')
   for name in pairs(REFUSING) do check.truthy(refused[name], 'that ' .. name .. ' refuses') end
end)

check.done()
