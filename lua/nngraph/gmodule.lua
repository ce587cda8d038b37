-- nn.gModule: a container that runs a graph of nodes. `bg` points from the outputs to the inputs,
-- `fg` the other way, and `innode` and `outnode` gather the ends.
local checks = require 'nn.checks'
local nn = require 'nn'
local nngraph = require 'nngraph.namespace'
local order = require 'graph.order'
local passes = require 'nngraph.passes'
local torch = require 'torch'
local upgrade = require 'nngraph.older'
local utils = require 'nngraph.utils'
local warn = require '_host.warn'
local ipairs, pairs, type, sort = ipairs, pairs, type, table.sort

local gModule, Container = torch.class('nn.gModule', 'nn.Container')

local function labelOf(node) return node.data.annotations._debugLabel end

local function joinInputs(self, inputs)
   local start = nngraph.Node{input = {}}
   for i, input in ipairs(inputs) do
      if input.children[1] then
         checks.fail(self, 'an input should have no inputs, but inputs[%d], declared at %s, has; '
                     .. 'nodes cannot be used in two graphs', i, labelOf(input))
      end
   end
   local sources = #inputs == 1 and {start} or {start:split(#inputs)}
   for i, input in ipairs(inputs) do input:add(sources[i], true) end
   return start.data
end

-- Besides the start, only the parameter nodes of the nnop package may lack inputs.
local function findStart(self, start)
   local found
   for _, root in ipairs(self.fg:roots()) do
      if root.data == start then
         found = root
      elseif torch.type(root.data.module) ~= 'nnop.Parameters' then
         checks.fail(self, 'the %s node declared at %s has no inputs, and is not among the inputs '
                     .. 'of the graph', torch.type(root.data.module), labelOf(root))
      end
   end
   return found or checks.fail(self, 'the outputs do not depend on the inputs')
end

-- Programs from before 2016 leave such nodes, so this cannot be the error that it became.
local function warnOfDangling(label)
   warn(('nn.gModule: warning: node declared on %s does not connect to gmodule output, and will '
         .. 'not run'):format(label))
end

local function checkAllUsed(self)
   local isUsed = {}
   for _, node in ipairs(self.forwardnodes) do isUsed[node.data] = true end
   for _, node in ipairs(self.forwardnodes) do
      local parts, dangling = node.data.nSplitOutputs, {}
      if parts and parts ~= #node.children then
         checks.fail(self, '%d of split(%d) outputs from the node declared at %s are unused',
                     parts - #node.children, parts, labelOf(node))
      end
      for reader in pairs(node.data.reverseMap) do
         if not isUsed[reader.data] then dangling[#dangling + 1] = labelOf(reader) end
      end
      if dangling[1] then
         sort(dangling)
         warnOfDangling(dangling[1])
      end
   end
end

local function collectModules(self)
   self.modules = {}
   for _, node in ipairs(self.forwardnodes) do
      if node.data.module then self:add(node.data.module) end
   end
end

function gModule:__init(inputs, outputs)
   Container.__init(self)
   checks.list(self, utils.nodeList(outputs, 'outputs'), 1, nil, 'outputs')
   self.nInputs = checks.list(self, utils.nodeList(inputs, 'inputs'), 1, nil, 'inputs')
   local start = joinInputs(self, inputs)
   self.outnode = nngraph.Node{input = {}}
   for _, output in ipairs(outputs) do self.outnode:add(output, true) end

   self.bg = self.outnode:graph()
   self.fg = self.bg:reverse()
   self.innode = findStart(self, start)
   self.forwardnodes, self.backwardnodes = order(self.fg), order(self.bg)
   checkAllUsed(self)
   for _, node in ipairs(self.forwardnodes) do node.data.forwardNodeId = node.id end
   collectModules(self)
   self.verbose, self.gradInput = false, nil
   self.output = #outputs > 1 and self.outnode.data.input or nil
end

function gModule:read(file)
   Container.read(self, file)
   upgrade(self)
   if not self.modules then collectModules(self) end
end

function gModule:__tostring__() return self.name or torch.type(self) end

-- Passes -------------------------------------------------------------------------------------

local function checkCount(self, list, count, noun)
   if count > 1 and (type(list) ~= 'table' or #list ~= count) then
      checks.fail(self, 'expecting table of %d %s, got %s', count, noun, checks.describe(list))
   end
end

local callers = {}

local function callerOf(method)
   callers[method] = function(module, input) return module[method](module, input) end
   return callers[method]
end

-- `step` is the name of a method, or a function of a module and its input.
function gModule:runForwardFunction(step, input)
   self.nInputs = self.nInputs or #self.innode.children -- old files lack it
   checkCount(self, input, self.nInputs, 'inputs')
   if type(step) == 'string' then step = callers[step] or callerOf(step) end
   passes.run(self, 'forward', input, step)
   local outputs = self.outnode.data.input
   if self.outnode.children[2] then self.output = outputs else self.output = outputs[1] end
   return self.output
end

function gModule:updateOutput(input) return self:runForwardFunction('updateOutput', input) end

function gModule:updateGradInput(_, gradOutput)
   checkCount(self, gradOutput, #self.outnode.children, 'gradOutputs')
   local given = self.innode.data.input
   if not (given and given[1]) then checks.fail(self, 'call forward before backward') end
   passes.run(self, 'backward', gradOutput)
   self.gradInput = self.innode.data.gradOutput[1]
   return self.gradInput
end

function gModule:accGradParameters(_, gradOutput, scale)
   checkCount(self, gradOutput, #self.outnode.children, 'gradOutputs')
   passes.run(self, 'accumulate', 'accGradParameters', scale)
end

-- The default would accumulate into the children's gradients and update nothing.
function gModule:accUpdateGradParameters(_, gradOutput, rate)
   checkCount(self, gradOutput, #self.outnode.children, 'gradOutputs')
   passes.run(self, 'accumulate', 'accUpdateGradParameters', rate)
end

-- Editing ------------------------------------------------------------------------------------

function gModule:replace(substitute)
   local replacement = substitute(self)
   for _, node in ipairs(self.forwardnodes) do
      local data = node.data
      if data.module then data.module = data.module:replace(substitute) end
   end
   collectModules(self)
   return replacement
end

-- Calls `visit` with each module and the one in the same place in `other`.
function gModule:map(other, visit)
   for i, node in ipairs(self.forwardnodes) do
      local twin = other.forwardnodes[i]
      if not twin or node.data.module and not twin.data.module then
         checks.fail(self, 'trying to map another gModule with a different structure')
      end
      if node.data.module then visit(node.data.module, twin.data.module) end
   end
end

local STATE = {'input', 'gradOutput', 'gradOutputBuffer'}

-- The tables may be the caller's, so they are copied rather than changed.
local function converted(nest, name, cache)
   if torch.isTensor(nest) then return nn.utils.recursiveType(nest, name, cache) end
   if not utils.istable(nest) then return nest end
   local result = {}
   for key, entry in pairs(nest) do result[key] = converted(entry, name, cache) end
   return result
end

function gModule:type(name, cache)
   if not name then return self._type end
   cache = cache or {}
   Container.type(self, name, cache)
   for _, node in ipairs(self.forwardnodes) do
      local data = node.data
      for _, field in ipairs(STATE) do data[field] = converted(data[field], name, cache) end
   end
   return self
end

function gModule:clearState()
   for _, node in ipairs(self.forwardnodes) do
      for _, field in ipairs(STATE) do node.data[field] = nil end
   end
   return Container.clearState(self)
end

return gModule
