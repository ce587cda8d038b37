-- Containers that have left the cache fetch their tables, which must change nothing else.
local check = require 'check'
local footprint = require '_host.footprint'
local internals = require '_host.internals'
local nn = require 'nn'
local prefetch = require '_ops.prefetch'
local sys = require 'sys'
local torch = require 'torch'
require 'nngraph'

if not prefetch.plan{{}} then return check.skip('nothing can be fetched here') end

local fetched, run = {}, prefetch.run
function prefetch.run(plan)
   fetched[#fetched + 1] = plan
   run(plan)
end

local function covers(plan, object)
   local address = internals.address(object)
   for i = 0, plan.count - 1 do
      if plan.spans[2 * i] <= address and address < plan.spans[2 * i + 1] then return true end
   end
   return false
end

local function chain()
   return nn.Sequential():add(nn.ConcatTable():add(nn.Linear(2, 2)):add(nn.Tanh()))
      :add(nn.CAddTable())
end

local function graph()
   local x = nn.Identity()()
   return nn.gModule({x}, {nn.CAddTable(){nn.Linear(2, 2)(x), nn.Tanh()(x)}})
end

local x = torch.Tensor{1, -2}

local function train(clones, rounds)
   for _ = 1, rounds do
      fetched = {}
      sys.sleep(0.002)
      for _, clone in ipairs(clones) do clone:forward(x) end
      for _, clone in ipairs(clones) do clone:backward(x, x) end
   end
end

local function clonesOf(network)
   local clones = {}
   for step = 1, 200 do clones[step] = network:clone() end
   return clones
end

check.case('a footprint has a span for each table, array and hash that is there', function()
   local spans, count = footprint.of{{}, require 'table.new'(3, 0), {a = 1, b = 2}}
   local bytes = {}
   for i = 1, count do bytes[i] = tonumber(spans[2 * i - 1] - spans[2 * i - 2]) end
   check.equal(bytes, {64, 64, 4 * 8, 64, 2 * 24})
end)

for name, make in pairs{Sequential = chain, gModule = graph} do
   check.case('each clone of a ' .. name .. ' fetches its own layers and buffers', function()
      local network = make()
      local clones = clonesOf(network)
      train(clones, 6)
      local first = clones[1]
      local linear, sum = first:findModules('nn.Linear')[1], first:findModules('nn.CAddTable')[1]
      for _, object in ipairs{linear, linear.weight, linear.output._storage, sum.gradInput[2]} do
         check.equal(covers(fetched[1], object), true)
         check.equal(covers(fetched[2], object), false)
      end
      check.equal(first.output, network:forward(x))
      check.equal(first.gradInput, network:backward(x, x))
   end)

   check.case('a ' .. name .. ' that stays in the cache fetches nothing', function()
      train({make(), make()}, 8)
      check.equal(#fetched, 0)
   end)

   check.case('a plan keeps no ' .. name .. ' alive, and outlasts its buffers', function()
      local clones = clonesOf(make())
      train(clones, 6)
      local dropped = setmetatable({table.remove(clones)}, {__mode = 'v'})
      for _, clone in ipairs(clones) do clone:clearState() end
      collectgarbage()
      collectgarbage('count')
      check.equal(dropped[1], nil)
      train(clones, 1)
      check.equal(#fetched > 0, true)
   end)
end

check.case('odd fields, and a layer that lists itself, are no harm', function()
   local clones = clonesOf(chain())
   for _, clone in ipairs(clones) do
      local sum = clone:get(2)
      sum.modules = {7, sum, 'name', torch.Tensor(1)}
      clone:get(1):get(2).modules = 'none'
   end
   train(clones, 6)
   check.equal(covers(fetched[1], clones[1]:get(2)), true)
end)

check.done()
