-- `nn.tables`: connection tables, with a row {input plane, output plane} for each filter.
local fail = require('_host.errors').fail
local nn = require 'nn.namespace'
local torch = require 'torch'
local whole = require '_host.whole'
local floor, select, tostring = math.floor, select, tostring

local tables = {}
nn.tables = tables

local function requireCounts(name, ...)
   for i = 1, select('#', ...) do
      local count = select(i, ...)
      if not whole.is(count, 1) then
         fail('nn.tables.%s: expected a whole number of at least 1 as argument %d, got %s',
              name, i, tostring(count))
      end
   end
end

local function connect(outputs, fanIn, inputOf)
   local rows = {}
   for output = 1, outputs do
      for n = 1, fanIn do rows[#rows + 1] = {inputOf(output, n), output} end
   end
   return torch.Tensor(rows)
end

---Connects every input to every output.
---@param inputs integer
---@param outputs integer
---@return Tensor
function tables.full(inputs, outputs)
   requireCounts('full', inputs, outputs)
   return connect(outputs, inputs, function(_, n) return n end)
end

---Connects each input to the output of the same number.
---@param planes integer
---@return Tensor
function tables.oneToOne(planes)
   requireCounts('oneToOne', planes)
   return connect(planes, 1, function(output) return output end)
end

---Deals `fanIn` different inputs to each output, and shuffles again when too few are left.
---@param inputs integer
---@param outputs integer
---@param fanIn integer
---@return Tensor
function tables.random(inputs, outputs, fanIn)
   requireCounts('random', inputs, outputs, fanIn)
   if fanIn > inputs then
      fail('nn.tables.random: cannot choose %d of %d input planes', fanIn, inputs)
   end
   local deck, dealt, usable = torch.randperm(inputs), 0, floor(inputs / fanIn) * fanIn
   return connect(outputs, fanIn, function()
      dealt = dealt + 1
      local input = deck[dealt]
      if dealt == usable then deck, dealt = torch.randperm(inputs), 0 end
      return input
   end)
end

return tables
