-- The three sweeps over a gModule's nodes. They read the nodes afresh each time, because programs
-- edit them. A pass remembers the node that it has reached, so that an error can name it.
local buffers = require 'nn.buffers'
local checks = require 'nn.checks'
local clear = require 'table.clear'
local copy = require '_ops.copy'
local guard = require 'nn.guard'
local lookalikes = require 'nn.lookalikes'
local map = require '_ops.map'
local tensor = require '_tensor'
local torch = require 'torch'
local warmth = require 'nn.warmth'
local fail = require('_host.errors').fail
local error, pairs, pcall, setmetatable, type = error, pairs, pcall, setmetatable, type
local format, remove, kindOf, describe = string.format, table.remove, tensor.kindOf, checks.describe

local passes = {}

local Pass = {}
Pass.__index = Pass

-- Completes "In ... module of nn.gModule:".
function Pass:__tostring()
   local data = self.node.data
   local notes = data.annotations or {}
   return format('node %s%s, declared at %s, the %s', data.forwardNodeId or self.node.id,
                 notes.name and format(" '%s'", notes.name) or '',
                 (notes._debugLabel or '?'):gsub('(%]:%d+)_', '%1'),
                 data.module and torch.type(data.module) or 'routing')
end

local function narrate(node) _G.print(' V : ' .. node:label()) end

local function empty(nodes, field)
   for i = 1, #nodes do
      local data = nodes[i].data
      if data[field] then clear(data[field]) else data[field] = {} end
   end
end

-- What a node's module takes: its one input, or else the list of them.
local function argumentOf(data)
   local inputs = data.input or {}
   return #inputs == 1 and inputs[1] or inputs
end

function Pass:forward(network, input, apply)
   local nodes = network.forwardnodes
   empty(nodes, 'input')
   local given = network.innode.data.input
   if network.nInputs > 1 then
      for i = 1, network.nInputs do given[i] = input[i] end
   else
      given[1] = input
   end
   for i = 1, #nodes do
      local node = nodes[i]
      local data, readers = node.data, node.children
      local value = argumentOf(data)
      self.node = node
      if data.module then
         value = apply(data.module, value)
      elseif data.selectindex then
         value = value[data.selectindex]
      end
      local parts = data.nSplitOutputs
      if parts and (type(value) ~= 'table' or #value ~= parts) then
         fail('split(%d) cannot split %s', parts,
              type(value) == 'table' and #value .. ' outputs' or describe(value))
      end
      for k = 1, #readers do
         local reader = readers[k].data
         reader.input[reader.mapindex[data]] = value
      end
      if network.verbose then narrate(node) end
   end
end

local add = map('x, y', 'x + y')

local function unlike(a, b)
   fail('size mismatch: the nodes that read it gave gradients that cannot be added: %s and %s',
        describe(a), describe(b))
end

-- holder[key] = a + b, for nests. `a` may be holder[key] itself, and `b` may lack some entries.
local function sumInto(holder, key, a, b)
   if kindOf(a) then
      if b == nil then return copy.into(buffers.like(holder, key, a), a) end
      if kindOf(b) ~= a._kind or b._layout.count ~= a._layout.count then unlike(a, b) end
      return add(buffers.like(holder, key, a), a, b)
   end
   if lookalikes.is(a) then
      local sum = lookalikes.copy(holder, key, a)
      return b ~= nil and sum:add(b)
   end
   if type(a) ~= 'table' or b ~= nil and type(b) ~= 'table' then unlike(a, b) end
   local sum = buffers.list(holder, key, #a)
   for inner in pairs(b or a) do
      if a[inner] == nil then unlike(a, b) end
   end
   for inner in pairs(sum) do
      if a[inner] == nil then sum[inner] = nil end
   end
   for inner, entry in pairs(a) do sumInto(sum, inner, entry, b and b[inner]) end
end

-- Some modules say "no gradient" with a single zero, expanded or not.
local function isPlaceholder(gradient)
   return kindOf(gradient) and gradient._storage._size == 1 and gradient._storage[1] == 0
end

local function totalGradient(data)
   local gradients = data.gradOutput
   if gradients[2] == nil then return gradients[1] end
   for i = #gradients, 1, -1 do
      if gradients[2] and isPlaceholder(gradients[i]) then remove(gradients, i) end
   end
   local total = gradients[1]
   for i = 2, #gradients do
      sumInto(data, 'gradOutputBuffer', total, gradients[i])
      total = data.gradOutputBuffer
   end
   return total
end

local function send(source, gradient)
   local gradients = source.gradOutput
   gradients[#gradients + 1] = gradient
end

function Pass:backward(network, gradOutput)
   local nodes = network.backwardnodes
   empty(nodes, 'gradOutput')
   send(network.outnode.data, gradOutput)
   for i = 1, #nodes do
      local node = nodes[i]
      local data, sources = node.data, node.children
      self.node = node
      local gradient = totalGradient(data)
      if data.module then gradient = data.module:updateGradInput(argumentOf(data), gradient) end
      if data.selectindex then
         local whole = sources[1].data.gradOutput
         whole[1] = whole[1] or {}
         whole[1][data.selectindex] = gradient
      elseif #sources == 1 then
         send(sources[1].data, gradient)
      else
         for k = 1, #sources do
            local source = sources[k].data
            send(source, gradient[data.mapindex[source]])
         end
      end
      if network.verbose then narrate(node) end
   end
end

function Pass:accumulate(network, method, factor)
   local nodes = network.backwardnodes
   for i = 1, #nodes do
      local node = nodes[i]
      local data = node.data
      if data.module then
         self.node = node
         local gradients = data.gradOutput or fail('call updateGradInput first')
         local gradient = gradients[2] and data.gradOutputBuffer or gradients[1]
         data.module[method](data.module, argumentOf(data), gradient, factor)
      end
      if network.verbose then narrate(node) end
   end
end

local function listNodes(network, listing)
   for _, nodes in ipairs{network.forwardnodes, network.backwardnodes} do
      listing:add(nodes)
      for _, node in ipairs(nodes) do
         listing:add(node)
         listing:add(node.children)
      end
   end
   for _, node in ipairs(network.forwardnodes) do
      local data = node.data
      listing:add(data)
      listing:add(data.mapindex)
      listing:add(data.input)
      listing:add(data.gradOutput)
      listing:addBuffer(data.gradOutputBuffer)
   end
end
jit.off(listNodes)

---While it is set, it is told of each failure before the error goes on.
---@type fun(network: table, node: table)?
passes.observer = nil

---@param network table an nn.gModule
---@param name 'forward'|'backward'|'accumulate'
---@param a any
---@param b? any
function passes.run(network, name, a, b)
   warmth.enter(network, #network.forwardnodes, listNodes)
   local pass = setmetatable({node = network.innode}, Pass)
   if not passes.observer then return guard.callAny(network, pass, pass, name, network, a, b) end
   local ok, problem = pcall(guard.callAny, network, pass, pass, name, network, a, b)
   if ok then return end
   pcall(passes.observer, network, pass.node)
   error(problem, 0)
end

return passes
