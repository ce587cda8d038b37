-- What every layer and criterion must satisfy. Gradients are compared with central differences,
-- computed here so that the tests do not rest on `nn.Jacobian`.
--
--    layers.verify(function() return nn.Linear(3, 2) end, torch.randn(4, 3))
--    layers.verifyCriterion(nn.MSECriterion, torch.randn(4), torch.randn(4))
--
-- Inputs are tensors or nested tables of them; only double tensors are differentiated and cast.
-- The options:
--    tolerance       for the gradients, 1e-6
--    floatTolerance  for float against double, 1e-4
--    step            of the differences, 1e-6
--    samples         how many elements of each tensor are tried, 24
--    input = false, parameters = false   skips that gradient (indices, deliberate distortions)
--    float = false   skips the float path
--    strided = false skips the run on non-contiguous tensors
local check = require 'check'
require 'nn'

local layers = {}

local SEED = 7

local function isDouble(value) return torch.type(value) == 'torch.DoubleTensor' end

local function mapNest(nest, transform)
   if torch.isTensor(nest) then return transform(nest) end
   if type(nest) ~= 'table' then return nest end
   local result = {}
   for i, entry in ipairs(nest) do result[i] = mapNest(entry, transform) end
   return result
end

local function eachPair(nest, other, visit)
   if torch.isTensor(nest) then return visit(nest, other) end
   if type(nest) ~= 'table' then return end
   for i, entry in ipairs(nest) do eachPair(entry, other[i], visit) end
end

local function cloned(nest) return mapNest(nest, function(t) return t:clone() end) end

local function floats(nest)
   return mapNest(nest, function(t) return isDouble(t) and t:float() or t:clone() end)
end

-- The same values with a gap after each.
local function strided(nest)
   return mapNest(nest, function(t)
      local sizes = t:size():totable()
      sizes[#sizes + 1] = 2
      return t.new():resize(unpack(sizes)):fill(99):select(#sizes, 2):copy(t)
   end)
end

local function flat(t) return t:contiguous():view(-1) end

local function dot(nest, weights)
   local total = 0
   eachPair(nest, weights, function(a, b)
      a, b = flat(a), flat(b)
      for i = 1, a:size(1) do total = total + a[i] * b[i] end
   end)
   return total
end

local function compareSlopes(values, gradients, loss, options, label)
   local step = options.step or 1e-6
   eachPair(values, gradients, function(value, gradient)
      if not isDouble(value) then return end
      local count = value:nElement()
      check.equal(gradient:nElement(), count, 'the size of ' .. label)
      local original, moved, samples = value:clone(), value:clone():view(-1), options.samples or 24
      local function lossAt(index, shift)
         moved:copy(original)
         moved[index] = moved[index] + shift
         value:copy(moved)
         return loss()
      end
      for sample = 1, math.min(count, samples) do
         local index = count <= samples and sample or math.random(count)
         local slope = (lossAt(index, step) - lossAt(index, -step)) / (2 * step)
         check.near(flat(gradient)[index], slope, options.tolerance or 1e-6,
                    ('%s[%d]'):format(label, index))
      end
      value:copy(original)
   end)
end

-- `run(subject, prepare)` returns everything that one pass computes.
local function compareVariants(make, run, options)
   local wanted = run(make(), cloned)
   local function same(subject, label) check.near(run(subject, cloned), wanted, 1e-12, label) end
   local used = make()
   run(used, cloned)
   same(used, 'a second pass')
   same(used:clone(), 'a clone')
   same(torch.deserialize(torch.serialize(used)), 'a saved copy')
   if used.clearState then
      used:clearState()
      same(used, 'after clearState')
   end
   if options.strided ~= false then
      check.near(run(make(), strided), wanted, 1e-10, 'non-contiguous')
   end
   if options.float ~= false then
      check.near(run(used:float(), floats), wanted, options.floatTolerance or 1e-4, 'float')
   end
end

-- Layers that draw random numbers get the same ones each time.
local function seeded(make)
   return function()
      torch.manualSeed(SEED)
      return make()
   end
end

local function forward(module, input)
   torch.manualSeed(SEED)
   return module:forward(input)
end

function layers.verify(make, input, options)
   make, input, options = seeded(make), cloned(input), options or {}
   local module = make()
   local name = torch.type(module)
   local weights = mapNest(forward(module, cloned(input)), function(t)
      return t:clone():apply(function() return math.random() * 2 - 1 end)
   end)

   local function run(subject, prepare, scale)
      local given = prepare(input)
      subject:zeroGradParameters()
      local output = cloned(forward(subject, given))
      local gradInput = subject:backward(given, prepare(weights), scale)
      return {output = output, gradInput = options.input ~= false and cloned(gradInput) or nil,
              gradients = cloned((select(2, subject:parameters())))}
   end
   local function loss() return dot(forward(module, cloned(input)), weights) end

   local pass = run(module, cloned)
   if options.input ~= false then
      compareSlopes(input, pass.gradInput, loss, options, name .. ' gradInput')
   end
   if options.parameters ~= false and pass.gradients then
      compareSlopes(module:parameters(), pass.gradients, loss, options, name .. ' gradient')
      check.near(run(module, cloned, 0.5).gradients,
                 mapNest(pass.gradients, function(t) return t * 0.5 end), 1e-10, 'scaled by 0.5')
   end
   compareVariants(make, run, options)
end

function layers.verifyCriterion(make, input, target, options)
   make, input, options = seeded(make), cloned(input), options or {}
   local function run(subject, prepare)
      local given, wanted = prepare(input), prepare(target)
      local output = subject:forward(given, wanted)
      return {output = output, gradInput = cloned(subject:backward(given, wanted))}
   end
   local criterion = make()
   if options.input ~= false then
      local function loss() return criterion:forward(cloned(input), cloned(target)) end
      compareSlopes(input, run(criterion, cloned).gradInput, loss, options,
                    torch.type(criterion) .. ' gradInput')
   end
   compareVariants(make, run, options)
end

return layers
