-- The calls that containers, decorators, graphs and composite criteria make on other people's
-- classes: which methods, in what order, and with which arguments, trailing nils included.
require 'nn'
require 'nngraph'

local log = {}

local function show(value)
   if torch.isTensor(value) then return table.concat(value:size():totable(), 'x') end
   if type(value) == 'table' then return torch.type(value) end
   return torch.typename(value) or type(value) == 'function' and 'function' or tostring(value)
end

local function note(who, method, ...)
   local shown = {}
   for i = 1, select('#', ...) do shown[i] = show((select(i, ...))) end
   log[#log + 1] = ('%s.%s(%s)'):format(who, method, table.concat(shown, ','))
end

-- Only calls from outside are noted, not those that a probe's parent class makes on the probe.
local function spyOn(class, names)
   for method in names:gmatch('%S+') do
      local plain = class[method]
      class[method] = function(self, ...)
         if rawget(self, 'busy') then return plain(self, ...) end
         note(rawget(self, 'tag') or '?', method, ...)
         self.busy = method ~= 'clone' and method ~= 'write' or nil
         local first, second = plain(self, ...)
         self.busy = nil
         return first, second
      end
   end
end

local Probe, Module = torch.class('nn.CallProbe', 'nn.Module')
function Probe:__init(tag)
   Module.__init(self)
   self.tag, self.weight, self.gradWeight = tag, torch.ones(2, 2), torch.zeros(2, 2)
end
function Probe:updateOutput(input) return self.output:resizeAs(input):copy(input) end
function Probe:updateGradInput(input) return self.gradInput:resizeAs(input):fill(1) end
function Probe:__tostring__() return self.tag end
spyOn(Probe, [[forward backward backwardUpdate updateOutput updateGradInput accGradParameters
   accUpdateGradParameters sharedAccUpdateGradParameters defaultAccUpdateGradParameters parameters
   getParameters zeroGradParameters updateParameters training evaluate reset share clone type
   float double clearState apply replace listModules findModules __tostring__ write read]])

local Loss, Criterion = torch.class('nn.LossProbe', 'nn.Criterion')
function Loss:__init(tag)
   Criterion.__init(self)
   self.tag = tag
end
function Loss.updateOutput() return 1 end
function Loss:updateGradInput(input) return self.gradInput:resizeAs(input):fill(1) end
spyOn(Loss, 'forward backward updateOutput updateGradInput type float double clone')

local function report(title, action, isUnordered)
   log = {}
   action()
   if isUnordered then table.sort(log) end
   io.write('  ', title, ': ', table.concat(log, ' '), '\n')
end

local x = torch.ones(2, 2)
local function P(tag) return nn.CallProbe(tag or 'a') end
local function filled(container) return container:add(P 'a'):add(P 'b') end

local function graph()
   local input = P 'a' ()
   return nn.gModule({input}, {nn.CAddTable(){P 'b' (input), P 'c' (input)}})
end

-- Those left out are the ones that Torch7 refuses or gets wrong: see docs/compatibility.md.
local UPDATES = 'accUpdateGradParameters backwardUpdate sharedAccUpdateGradParameters'
local NETWORKS = {
   {'Sequential', function() return filled(nn.Sequential()) end, x},
   {'Concat', function() return filled(nn.Concat(2)) end, x},
   {'DepthConcat', function() return filled(nn.DepthConcat(2)) end, x, without = 'scaled'},
   {'Parallel', function() return filled(nn.Parallel(1, 1)) end, x},
   {'ConcatTable', function() return filled(nn.ConcatTable()) end, x},
   {'ParallelTable', function() return filled(nn.ParallelTable()) end, {x, x}},
   {'MapTable', function() return nn.MapTable(P()) end, {x, x}},
   {'MapTable, not shared', function() return nn.MapTable(P(), false) end, {x, x}},
   {'Decorator', function() return nn.Decorator(P()) end, x},
   {'Bottle', function() return nn.Bottle(P()) end, x},
   {'Bottle, folding', function() return nn.Bottle(P()) end, torch.ones(3, 2, 2),
    without = UPDATES},
   {'DontCast', function() return nn.DontCast(P(), true) end, x},
   {'NaN', function() return nn.NaN(P()) end, x},
   {'Profile', function() return nn.Profile(P()) end, x},
   {'GPU', function() return nn.GPU(P(), 1) end, x, without = UPDATES},
   {'WeightNorm', function() return nn.WeightNorm(P()) end, x, without = UPDATES},
   {'gModule', graph, x, without = 'accUpdateGradParameters backwardUpdate'},
}

local function passes(net, input, without)
   report('forward', function() net:forward(input) end)
   local gradient = net.output
   local function try(method, factor)
      if (' ' .. without .. ' '):find(' ' .. method .. ' ') then return end
      report(method .. ' ' .. tostring(factor),
             function() net[method](net, input, gradient, factor) end)
   end
   try('updateGradInput')
   try('accGradParameters')
   try('accGradParameters', 0.5)
   try('backward')
   if without ~= 'scaled' then try('backward', 0.5) end
   for method in UPDATES:gmatch('%S+') do try(method, 0.5) end
end

for _, case in ipairs(NETWORKS) do
   io.write(case[1], '\n')
   local net, twin = case[2](), nil
   passes(net, case[3], case.without or '')
   for method in ([[parameters zeroGradParameters evaluate evaluate training reset listModules
                    getParameters]]):gmatch('%S+') do
      report(method, function() net[method](net) end)
   end
   report('updateParameters', function() net:updateParameters(0.5) end)
   report('reset 0.5', function() net:reset(0.5) end)
   report('tostring', function() return tostring(net) end)
   report('findModules', function() net:findModules('nn.CallProbe') end)
   report('apply', function() net:apply(function() end) end)
   report('replace', function() net:replace(function(module) return module end) end)
   report('clone', function() twin = net:clone() end, true)
   report('share', function() twin:share(net, 'gradWeight', 'bias') end)
   if case[1] ~= 'WeightNorm' then
      report('clone weight', function() net:clone('weight') end, true)
   end
   report('float', function() net:float() end)
   report('type', function() net:type('torch.DoubleTensor', {}) end)
   report('clearState', function() net:clearState() end)
end

io.write('MapTable\n')
local map = nn.MapTable(P())
report('grow', function() map:resize(3) end, true)
report('shrink', function() map:resize(1) end)

io.write('casts\n')
for _, probe in ipairs{P(), nn.LossProbe 'a'} do
   report('float', function() getmetatable(getmetatable(probe)).float(probe) end)
end

local function L(tag) return nn.LossProbe(tag) end
for _, case in ipairs{
   {nn.MultiCriterion():add(L 'a'):add(L 'b', 2), x},
   {nn.ParallelCriterion():add(L 'a'):add(L 'b', 2), {x, x}},
   {nn.ParallelCriterion(true):add(L 'a'):add(L 'b', 2), {x, x}},
   {nn.ModuleCriterion(L 'loss', P 'input', P 'target'), x},
   {nn.ModuleCriterion(L 'loss', P 'input', P 'target', false), x},
} do
   local criterion, input = case[1], case[2]
   io.write(torch.type(criterion), '\n')
   report('forward', function() criterion:forward(input, input) end)
   report('backward', function() criterion:backward(input, input) end)
   report('float', function() criterion:float() end, true)
end

for _, module in ipairs{nn.CriterionTable(L 'a'), nn.ModuleFromCriterion(L 'a')} do
   io.write(torch.type(module), '\n')
   report('forward', function() module:forward{x, x} end)
   report('backward', function() module:backward({x, x}, torch.ones(1)) end)
   report('float', function() module:float() end)
end

io.write('StochasticGradient\n')
local trainer = nn.StochasticGradient(P(), L 'loss')
trainer.maxIteration, trainer.verbose = 1, false
report('train', function()
   local print = print
   _G.print = function() end
   trainer:train{{x, x}, size = function() return 1 end}
   _G.print = print
end)

-- Programs replace rethrowErrors to get plain tracebacks, or to watch every layer.
function nn.Container:rethrowErrors(module, index, method, ...)
   note(self.modules[index] == module and index, 'rethrow', method, ...)
   return module[method](module, ...)
end
for _, case in ipairs(NETWORKS) do
   io.write(case[1], ' with rethrowErrors replaced\n')
   local net = case[2]()
   report('forward', function() net:forward(case[3]) end)
   report('backward', function() net:backward(case[3], net.output) end)
   report('updateGradInput', function() net:updateGradInput(case[3], net.output) end)
end
