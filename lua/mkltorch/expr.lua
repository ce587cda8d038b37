-- Fused expressions. Arithmetic on `E(tensor)` builds a tree, and `E.assign` or `E.reduce`
-- evaluates it as one formula: one pass over memory, with no full-size temporaries unless the
-- destination overlaps an operand in another layout.
local arguments = require 'torch.arguments'
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local overlap = require '_tensor.overlap'
local primitives = require('_tensor.formula').primitives
local lazy = require '_host.lazy'
local tensor = require '_tensor'
local each = require('_host.generate').each
local fail = require('_host.errors').fail
local getmetatable, setmetatable, ipairs = getmetatable, setmetatable, ipairs
local pairs, type = pairs, type
local concat, unpack, select, tostring = table.concat, unpack, select, tostring

---@class Expression a function of its array part, or a leaf that holds a tensor or a number
---@field template? string the function, as a formula in which @1, @2, @3 are the arguments
---@field leaf? Tensor|number

local E = {}
local Expression = {__typename = 'mkltorch.Expression', __takesTensors = true}

-- Generated code holds each of these in a local variable, and Lua has room for 200.
local MAX_TENSORS, MAX_NUMBERS, MAX_OPERATIONS = 16, 16, 32

local function lift(value)
   if getmetatable(value) == Expression then return value end
   if type(value) ~= 'number' and not tensor.kindOf(value) then
      fail('an expression is made of tensors and numbers, got %s', arguments.describe(value))
   end
   return setmetatable({leaf = value}, Expression)
end

local function define(name, arity, template)
   E[name] = function(...)
      if select('#', ...) ~= arity then
         fail('E.%s takes %d arguments, got %d', name, arity, select('#', ...))
      end
      local node = {template = template, ...}
      for i = 1, arity do node[i] = lift(node[i]) end
      return setmetatable(node, Expression)
   end
end

local ARGUMENTS = {'(@1)', '(@1, @2)', '(@1, @2, @3)'}
for name, primitive in pairs(primitives) do
   if primitive.lua then define(name, primitive.arity, name .. ARGUMENTS[primitive.arity]) end
end
define('sigmoid', 1, '1 / (1 + exp(-@1))')
define('rsqrt', 1, '1 / sqrt(@1)')
define('square', 1, '@1 * @1')
define('clamp', 3, 'min(@3, max(@2, @1))')

Expression.__add, Expression.__sub, Expression.__mul, Expression.__div = E.add, E.sub, E.mul, E.div
function Expression.__unm(x) return E.neg(x) end
function Expression.__pow(x, power) return power == 2 and E.square(x) or E.pow(x, power) end

-- The expression as formula text over x1, x2, ... and s1, s2, ..., with those tensors and numbers.
local function flatten(root, caller)
   local tensors, numbers, lines, names, operations = {}, {}, {}, {}, 0
   local function visit(node)
      local key = tensor.kindOf(node.leaf) and node.leaf or node
      if names[key] then return names[key] end
      if node.template then
         operations = operations + 1
         if operations > MAX_OPERATIONS then
            fail('%s: an expression has at most %d operations', caller, MAX_OPERATIONS)
         end
         local operands = {}
         for i, operand in ipairs(node) do operands['@' .. i] = visit(operand) end
         names[key] = 'v' .. #lines + 1
         lines[#lines + 1] = 'local ' .. names[key] .. ' = ' .. node.template:gsub('@%d', operands)
      else
         local list = key == node and numbers or tensors
         list[#list + 1] = node.leaf
         names[key] = (key == node and 's' or 'x') .. #list
      end
      return names[key]
   end
   local result = visit(lift(root))
   if #tensors > MAX_TENSORS or #numbers > MAX_NUMBERS then
      fail('%s: an expression has at most %d tensors and %d numbers', caller, MAX_TENSORS,
           MAX_NUMBERS)
   end
   local parameters = each('x@', 1, #tensors, ',') .. ';' .. each('s@', 1, #numbers, ',')
   return parameters .. '|' .. concat(lines, ' ') .. ' return ' .. result, tensors, numbers
end

local function checkOperands(destination, tensors, caller)
   local kind = arguments.tensor(destination, caller)._kind
   if not kind.floating then
      fail('%s: expressions are for float and double tensors, got a %s', caller, kind.tensorName)
   end
   tensor.check(destination)
   for _, operand in ipairs(tensors) do
      tensor.check(arguments.tensor(operand, caller, kind))
      if operand._layout.shape ~= tensors[1]._layout.shape then
         fail('%s: size mismatch, %s and %s', caller, tensors[1]._layout.shape,
              operand._layout.shape)
      end
   end
end

local function run(kernel, result, operands, numbers)
   for _, number in ipairs(numbers) do operands[#operands + 1] = number end
   kernel(result, unpack(operands))
end

-- Whether writing one element could change another that has yet to be read.
local function isEntangled(destination, tensors)
   for _, operand in ipairs(tensors) do
      if overlap.partly(destination, operand) then return true end
   end
   return layouts.overlapsItself(destination._layout)
end

local MODES = {
   ['='] = function(_, value) return value end,
   ['+='] = E.add, ['-='] = E.sub, ['*='] = E.mul, ['/='] = E.div,
}
local maps = lazy(function(key) return map(key:match('^(.-)|(.*)$')) end)

---@param destination Tensor with the sizes of the operands; for '=' an empty one is resized
---@param expression Expression|Tensor|number
---@param mode? '='|'+='|'-='|'*='|'/=' '=' by default
---@return Tensor destination
function E.assign(destination, expression, mode)
   local combine = MODES[mode or '=']
      or fail("E.assign: the mode is %s; it can be =, +=, -=, *= or /=", tostring(mode))
   local key, tensors, numbers = flatten(
      combine(arguments.tensor(destination, 'E.assign'), expression), 'E.assign')
   checkOperands(destination, tensors, 'E.assign')
   local layout = (tensors[1] or destination)._layout
   if destination._layout.dim > 0 and destination._layout.shape ~= layout.shape then
      fail('E.assign: size mismatch, the destination is %s and the expression %s',
           destination._layout.shape, layout.shape)
   end
   tensor.prepare(destination, layout)
   local result = isEntangled(destination, tensors) and tensor.blank(destination._kind, layout)
   run(maps[key], result or destination, tensors, numbers)
   if result then copy.into(destination, result) end
   return destination
end

local function folds(reducer)
   return lazy(function(key)
      local parameters, text = key:match('^(.-)|(.*)$')
      return fold(parameters, text, reducer)
   end)
end
local FOLDS = {sum = folds('sum'), max = folds('max')}
local scaled = map('total; scale', 'total * scale')

---Reduces over every dimension but one.
---@param destination Tensor one element for each index of `keepDim`; an empty one is resized
---@param expression Expression|Tensor
---@param keepDim integer
---@param reducer? 'sum'|'max' 'sum' by default
---@param scale? number multiplies the results
---@return Tensor destination
function E.reduce(destination, expression, keepDim, reducer, scale)
   local kernels = FOLDS[reducer or 'sum']
      or fail("E.reduce: the reduction is %s; it can be 'sum' or 'max'", tostring(reducer))
   scale = arguments.number(scale or 1, 'E.reduce: the scale')
   local key, tensors, numbers = flatten(expression, 'E.reduce')
   checkOperands(destination, tensors, 'E.reduce')
   if not tensors[1] then fail('E.reduce: the expression has no tensor') end
   keepDim = arguments.dimension(tensors[1], keepDim, 'E.reduce')
   local layout = layouts.of(tensors[1]._layout.size[keepDim])
   if destination._layout.dim > 0 and destination._layout.count ~= layout.count then
      fail('E.reduce: size mismatch, the destination is %s and dimension %d has size %s',
           destination._layout.shape, keepDim, layout.shape)
   end
   for i, operand in ipairs(tensors) do
      tensors[i] = tensor.view(operand, layouts.transposed(operand._layout, 1, keepDim))
   end
   local totals = tensor.blank(kinds.Double, layout)
   run(kernels[key], totals, tensors, numbers)
   if destination._layout.dim == 0 then tensor.prepare(destination, layout) end
   scaled(destination, totals, scale)
   return destination
end

return setmetatable(E, {__call = function(_, value) return lift(value) end})
