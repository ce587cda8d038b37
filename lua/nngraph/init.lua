-- The `nngraph` package: calling a module on nodes makes a node, and nn.gModule runs their graph.
local nn = require 'nn'
local nngraph = require 'nngraph.namespace'
local torch = require 'torch'
local utils = require 'nngraph.utils'
local fail = require('_host.errors').fail
local ipairs, select = ipairs, select

require 'graph'
local Node = require 'nngraph.node'
require 'nngraph.gmodule'
require 'nngraph.adapters'
require 'nngraph.inspection'

local Module, Criterion = torch.getmetatable('nn.Module'), torch.getmetatable('nn.Criterion')

-- The one argument of a call that takes a node or a list of them.
local function soleArgument(...)
   if select('#', ...) > 1 then fail('Use {input1, input2} to pass multiple inputs.') end
   return (...)
end

function Module:__call__(...)
   local inputs = soleArgument(...)
   if inputs == nil and select('#', ...) == 1 then
      fail('%s', utils.expectingNodeErrorMessage(nil, 'inputs', 1))
   end
   inputs = utils.nodeList(utils.istable(inputs) and inputs or {inputs}, 'inputs')
   local node = nngraph.Node{module = self}
   for _, input in ipairs(inputs) do node:add(input, true) end
   return node
end

function Criterion:__call__(...) return nn.ModuleFromCriterion(self)(...) end

-- `- a - b - c` is `c(b(a()))`.
local function feed(source, module) return module(source) end
Module.__sub__, Node.__sub__ = feed, feed
function Module:__unm__() return self() end

local function nested(value)
   if utils.isNode(value) then return value end
   if not utils.istable(value) or #value == 0 then
      fail('what is this in the nest input? %s; expected a node or a list of them', tostring(value))
   end
   local parts = {}
   for i = 1, #value do parts[i] = nested(value[i]) end
   return (#parts == 1 and nngraph.JustTable() or nn.Identity())(parts)
end

---A node whose output has the structure of the given nest of nodes.
---@param ... table a node, or a list of nests
---@return table node
function nngraph.nest(...)
   local value = soleArgument(...)
   if value == nil then fail('nngraph.nest: Pass an input.') end
   return nested(value)
end

return nngraph
