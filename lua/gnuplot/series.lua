-- Reads the arguments of the plotting functions. Each series gets its own copy of the numbers,
-- because it may be drawn after the script has changed them.
local torch = require 'torch'
local fail = require('_host.errors').fail

local series = {}

local function sizeOf(tensor)
   return tensor:dim() == 0 and 'empty' or table.concat(tensor:size():totable(), 'x')
end

local function copyOf(tensor)
   return torch.DoubleTensor(tensor:size()):copy(tensor)
end

local function counting(count)
   return torch.range(torch.DoubleTensor(), 1, count)
end

local function stacked(tensors)
   local result = torch.DoubleTensor(#tensors, unpack(tensors[1]:size():totable()))
   for i, tensor in ipairs(tensors) do result[i]:copy(tensor) end
   return result
end

local function haveShape(dimensions, x, y, z)
   return z and x:dim() == dimensions and y:isSize(x:size()) and z:isSize(x:size())
end

-- Each form turns tensors into one, or returns nothing if they do not fit.
local FORMS = {
   plot = {usage = '[legend,] [x,] y [, style], with as many x as y', pack = function(x, y, extra)
      if extra or x:dim() > 2 then return end
      if not y then return copyOf(x):view(x:size(1), -1) end
      if y:dim() > 2 or x:size(1) ~= y:size(1) then return end
      x, y = copyOf(x):view(x:size(1), -1), copyOf(y):view(y:size(1), -1)
      if x:size(2) == 1 then return x:cat(y, 2) end
      -- Arrows: each row of x and of y is a start and a length.
      if haveShape(2, x, y, y) and x:size(2) == 2 then return x:cat(y, 3):view(-1, 4) end
   end},
   splot = {usage = '[legend,] [x, y,] z, matrices of one size', pack = function(x, y, z)
      if not y and x:dim() == 2 then
         z = x
         x = counting(z:size(1)):view(-1, 1):expand(z:size())
         y = counting(z:size(2)):view(1, -1):expand(z:size())
      end
      return haveShape(2, x, y, z) and stacked{x, y, z}
   end},
   scatter3 = {usage = '[legend,] x, y, z, vectors of one size', pack = function(x, y, z)
      return haveShape(1, x, y, z) and stacked{x, y, z}
   end},
   imagesc = {usage = 'a matrix [, palette]', pack = function(x, extra)
      return not extra and x:dim() == 2 and copyOf(x)
   end},
}

local function readOne(name, values)
   if type(values) ~= 'table' then values = {values} end
   local first, last, legend, style = 1, #values, '', ''
   if type(values[first]) == 'string' then legend, first = values[first], 2 end
   if last > first and type(values[last]) == 'string' then style, last = values[last], last - 1 end
   local fits = first <= last and last - first < 3
   for i = first, last do fits = fits and torch.isTensor(values[i]) and values[i]:dim() > 0 end
   local data = fits and FORMS[name].pack(unpack(values, first, last))
   if data then return {legend = legend, style = style, data = data} end
   local got = {}
   for i, value in ipairs(values) do
      got[i] = torch.isTensor(value) and sizeOf(value) .. ' tensor' or torch.type(value)
   end
   fail('gnuplot.%s expects %s; got (%s)', name, FORMS[name].usage, table.concat(got, ', '))
end

---@param name 'plot'|'splot'|'scatter3'|'imagesc'
---@param ... any one series, a table for each of several, or a list of such tables
---@return {legend: string, style: string, data: Tensor}[]
function series.read(name, ...)
   local given, list = {...}, {}
   if type(given[1]) ~= 'table' then
      given = {given}
   elseif type(given[1][1]) == 'table' then
      given = given[1]
   end
   for i, values in ipairs(given) do list[i] = readOne(name, values) end
   return list
end

return series
