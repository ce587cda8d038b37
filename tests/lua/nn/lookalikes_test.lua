-- An object with a tensor's methods, against the tensor that it wraps.
local check = require 'check'
require 'nngraph'

local Box = torch.class('Box', {})
function Box:__init(values) self.values = values or torch.Tensor() end
function Box:clone() return Box.new(self.values:clone()) end
function Box:fill(value) self.values:fill(value) return self end
for _, name in ipairs{'resizeAs', 'copy', 'add', 'set'} do
   Box[name] = function(self, other)
      self.values[name](self.values, other.values)
      return self
   end
end

local function inside(x) return torch.isTensor(x) and x or x.values end

local Scale = torch.class('nn.BoxScale', 'nn.Module')
function Scale:__init(factor) self.factor = factor end
function Scale:scaled(x)
   local result = x:clone()
   inside(result):mul(self.factor)
   return result
end
function Scale:updateOutput(x) self.output = self:scaled(x) return self.output end
function Scale:updateGradInput(_, g) self.gradInput = self:scaled(g) return self.gradInput end

local function branching(...)
   local net = nn.Sequential()
      :add(nn.ConcatTable():add(nn.BoxScale(2)):add(nn.BoxScale(3)):add(nn.BoxScale(5)))
   for _, layer in ipairs{...} do net:add(layer) end
   return net
end

local function graph()
   local x = nn.Identity()()
   return nn.gModule({x}, {nn.CAddTable(){nn.BoxScale(2)(x), nn.BoxScale(3)(x), x}})
end

for _, case in ipairs{
   {'a sum', 10, branching(nn.CAddTable())},
   {'a sum in place', 10, branching(nn.CAddTable(true))},
   {'some branches', 8, branching(nn.NarrowTable(2, 2), nn.CAddTable())},
   {'a graph', 6, graph()},
} do
   local name, factor, net = unpack(case)
   check.case(name .. ' gives the output and the gradient, at each size', function()
      for size = 2, 3 do
         local x, g = torch.range(1, size), torch.range(size, 1, -1)
         check.equal(net:forward(Box.new(x:clone())).values, x * factor)
         check.equal(net:backward(Box.new(x:clone()), Box.new(g:clone())).values, g * factor)
      end
   end)
end

check.case('a layer that needs a tensor says so', function()
   local layer = nn.CMulTable()
   layer.output = Box.new()
   check.raises('expected a tensor as input', layer.forward, layer, {Box.new(), Box.new()})
end)

check.done()
