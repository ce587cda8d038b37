-- Everything must treat a NaN with a payload as it treats the plain one. Each sweep runs a
-- computation with both, and compares results and errors.
local check = require 'check'
local ffi = require 'ffi'
require 'image'
require 'nn'
require 'optim'

-- The words of a float and of a double. The tags of nil, a string and a table, and CUDA's NaN.
local PLAIN = {0x7fc00000, 0x7ff80000}
local POISONS = {
   {0xffffffff, 0xffffffff}, {0xffed0000, 0xfffd8000}, {0xffd00000, 0xfffa0000},
   {0x7fffffff, 0x7fffffff}, {0x7f9d0000, 0x7ff38000},
}
local CLASSES = {'torch.FloatTensor', 'torch.DoubleTensor'}

local function each(nest, transform)
   if type(nest) ~= 'table' then return torch.isTensor(nest) and transform(nest) or nest end
   local result = {}
   for key, entry in pairs(nest) do result[key] = each(entry, transform) end
   return result
end

local function isReal(t) return t:type() == CLASSES[1] or t:type() == CLASSES[2] end

local function poison(nest, bits)
   return each(nest, function(t)
      if not isReal(t) or t:nElement() == 0 or not t:isContiguous() then return t end
      local words = ffi.cast('uint32_t *', t:data())
      for i = 0, t:nElement() - 1, 3 do
         if t:elementSize() == 4 then
            words[i] = bits[1]
         else
            words[2 * i], words[2 * i + 1] = 0, bits[2]
         end
      end
      return t
   end)
end

local function converted(nest, class)
   return each(nest, function(t) return isReal(t) and t:type(class):clone() or t:clone() end)
end

-- Large results are compared by where their NaNs are, and by the sum of the rest.
local function digest(t)
   if t:nElement() == 0 then return {} end
   t = t:double():clone():view(-1)
   local isNaN, first = t:ne(t), -t[1]
   return {first, torch.range(1, t:size(1)):dot(isNaN:double()), t:maskedFill(isNaN, 0):sum()}
end

local turn, completed = 0, 0

-- `compute(bits)` returns a nest of tensors and numbers.
local function compare(label, compute)
   local function outcome(bits)
      torch.manualSeed(1)
      math.randomseed(1)
      local ok, result = pcall(compute, bits)
      if ok then completed = completed + 1 end
      -- Some messages hold a serial number.
      return {ok and each(result, digest) or not ok and result:gsub('%d+', '')}
   end
   turn = turn % #POISONS + 1
   check.near(outcome(POISONS[turn]), outcome(PLAIN), 1e-4, label)
end

-- A sweep in which everything raised would compare nothing but messages.
local function sweep(name, least, body)
   check.case(name, function()
      completed = 0
      body()
      check.truthy(completed >= least, 'that ' .. completed .. ' computations are enough')
   end)
end

local function serialised(class, count, tail)
   local bytes = torch.serialize(torch.ones(count):type(class))
   return bytes:sub(1, -#tail - 1) .. tail
end

-- These two come first, while no load is checked.
check.case('a file needs no checked loads', function()
   for _, count in ipairs{3, 40000, 600} do
      for _, sign in ipairs{'\127', '\255'} do
         for i, class in ipairs(CLASSES) do
            local x = torch.deserialize(serialised(class, count, ('\255'):rep(4 * i - 1) .. sign))
            check.equal({x[count], -x[count], torch.neg(x):cumsum()[count], x[1]},
                        {0 / 0, 0 / 0, 0 / 0, 1})
         end
      end
   end
   check.equal(-torch.deserialize(torch.serialize(1):sub(1, -3) .. '\255\127'), 0 / 0)
   check.equal(require('_tensor.payloads').expected, false)
end)

check.case('halves widen to the plain NaN', function()
   for _, count in ipairs{3, 40000, 600} do
      for _, sign in ipairs{'\127', '\255'} do
         local x = torch.deserialize(serialised('torch.HalfTensor', count, '\255' .. sign))
         check.equal({-x[count], -x:float()[count], x:float()[count], -x:double()[count]},
                     {0 / 0, 0 / 0, 0 / 0, 0 / 0})
      end
   end
   check.equal(require('_tensor.payloads').expected, false)
end)

check.case("a script's own loops see NaN, cold and hot", function()
   local function countNaNs(t)
      local data, count = t:data(), 0
      for i = 0, t:nElement() - 1 do
         local value = -data[i]
         if type(value) == 'number' and value ~= value then count = count + 1 end
      end
      return count
   end
   for _, class in ipairs(CLASSES) do
      for _, bits in ipairs(POISONS) do
         check.equal(countNaNs(poison(torch.ones(3000):type(class), bits)), 1000)
      end
   end
end)

check.case('a NaN that a hot loop overwrites is gone', function()
   local t = torch.Tensor(1000)
   local data, total = t:fill(0 / 0):data(), 0
   for i = 0, 999 do
      if data[i] ~= data[i] then data[999 - (999 - i) % 1000] = 1 end
      total = total + data[i]
   end
   check.equal(total, 1000)
end)

check.case('other cdata index as before', function()
   local Point = ffi.metatype('struct { double x; }', {__index = function(_, key) return key end})
   local point, total = Point(2), 0
   for i = 1, 1000 do total = total + point.x + point[i] end
   check.equal(total, 502500)
   check.equal(ffi.new('double[?]', 2, {1 / 0, 5})[1LL], 5)
   check.raises('has no member named', function() return ffi.new('struct { int a; }').b end)
end)

check.case('least squares passes NaN on', function()
   local a, b = torch.Tensor{{1, 0}, {0, 1}, {1, 1}}, torch.Tensor{{1, 1}, {2, 2}, {3, 3}}
   check.equal(torch.gels(b, poison(a:clone(), POISONS[1])), {{0 / 0, 0 / 0}, {0 / 0, 0 / 0}})
   poison(b[1], POISONS[1])
   check.near(torch.gels(b, a), {{0 / 0, 1}, {0 / 0, 2}})
end)

sweep('every operation', 1500, function()
   local function operand(type, side, class, bits, isList)
      local sizes = {tensor1 = {side}, tensor3 = {2, side, side}, tensor4 = {2, 2, side, side},
                     tensor5 = {2, 2, 2, side, side}}
      if type:find('^tensors') then return {operand('tensor', side, class, bits)} end
      if type:find('^tensor') then
         return poison(torch.rand(unpack(sizes[type] or {side, side})):type(class), bits)
      end
      if type == 'Long' then
         return torch.LongTensor(side, isList and 1 or side):fill(1):squeeze()
      end
      if type == 'Byte' then return torch.ByteTensor(side, side):fill(1) end
      return ({real = 2, number = 0.5, integer = 1, sizes = side * side})[type]
   end
   for name, operation in pairs(require('torch.declare').operations) do
      for _, form in ipairs(operation) do
         local required = form[1]:gsub('%[(%w+:%w+)=self%]', '%1'):gsub('%b[]', '')
                                 :gsub('x:out', 'x:tensor')
         for _, class in ipairs(CLASSES) do
            for _, side in ipairs{3, name:find('[23]$') and 12 or 96} do
               compare(name .. ' ' .. form[1], function(bits)
                  local values = {}
                  for type in required:gmatch(':(%w+)') do
                     values[#values + 1] = operand(type, side, class, bits, name:find('^index'))
                  end
                  return {(operation.inTorch == false and values[1] or torch)[name](unpack(values))}
               end)
            end
         end
      end
   end
end)

local function sweepLayer(make, input)
   for _, class in ipairs(CLASSES) do
      for _, victim in ipairs{'input', 'weights', 'gradient'} do
         compare(torch.type(make()) .. ' ' .. victim, function(bits)
            local module, given = make():type(class), converted(input, class)
            module:zeroGradParameters()
            if victim == 'input' then poison(given, bits) end
            if victim == 'weights' then poison({module:parameters()}, bits) end
            local output = converted(module:forward(given), class)
            local gradOutput = converted(output, class)
            if victim == 'gradient' then poison(gradOutput, bits) end
            return {output, module:backward(given, gradOutput), (select(2, module:parameters()))}
         end)
      end
   end
end

local function sweepCriterion(make, input, target)
   for _, class in ipairs(CLASSES) do
      for victim = 1, 2 do
         compare(torch.type(make()), function(bits)
            local criterion, given = make():type(class), converted({input, target}, class)
            poison(given[victim], bits)
            return {-criterion:forward(unpack(given)), criterion:backward(unpack(given))}
         end)
      end
   end
end

local cases = require 'layer_cases'

sweep('every layer and criterion', 2000, function()
   for _, case in ipairs(cases.layers) do sweepLayer(case.make, case.input) end
   for _, case in ipairs(cases.criteria) do sweepCriterion(case.make, case.input, case.target) end
end)

sweep('layers on large inputs', 100, function()
   local input = torch.randn(2, 16, 24, 24)
   for _, layer in ipairs{
      {'SpatialConvolution', 16, 16, 3, 3}, {'SpatialMaxPooling', 2, 2}, {'SpatialSoftMax'},
      {'SpatialAveragePooling', 2, 2}, {'SpatialBatchNormalization', 16}, {'LogSoftMax'},
      {'SpatialCrossMapLRN', 3}, {'SpatialUpSamplingBilinear', 2}, {'Sigmoid'}, {'PReLU', 16},
      {'SpatialAdaptiveMaxPooling', 5, 5}, {'Max', 2},
   } do
      sweepLayer(function() return nn[layer[1]](unpack(layer, 2)) end, input)
   end
end)

sweep('every optim method', 60, function()
   for name in ('adadelta adagrad adam adamax asgd cg lbfgs nag rmsprop rprop sgd'):gmatch('%w+') do
      for _, class in ipairs(CLASSES) do
         for _, size in ipairs{4, 9000} do
            compare(name, function(bits)
               local x, slope = torch.rand(size):type(class), torch.rand(size):type(class)
               local function f() return poison(slope, bits)[1], slope end
               return {optim[name](f, poison(x, bits), {maxIter = 2, momentum = 0.5})}
            end)
         end
      end
   end
end)

sweep('every image function', 200, function()
   local calls = {
      scale = {9, 7}, rotate = {0.3, 'bilinear'}, translate = {1, 1}, crop = {1, 1, 4, 4},
      flip = {2}, polar = {}, logpolar = {}, hflip = {}, vflip = {}, minmax = {},
      toDisplayTensor = {}, compressJPG = {}, compressPNG = {}, drawRect = {1, 1, 4, 4},
      drawText = {'a', 1, 1}, gaussianpyramid = {{0.5}},
      convolve = {torch.ones(3, 3)}, affinetransform = {torch.eye(2) * 0.7, 'bilinear'},
      warp = {torch.rand(2, 8, 8), 'bicubic'},
   }
   for name in pairs(image) do
      if name:find('^%a+2%a+$') then calls[name] = {} end
   end
   local flat = {dilate = true, erode = true, lcn = true, y2jet = true, colorize = true}
   for name in pairs(flat) do calls[name] = {} end
   for name, others in pairs(calls) do
      for _, class in ipairs(CLASSES) do
         for _, side in ipairs{10, 64} do
            compare(name, function(bits)
               local picture = poison(torch.rand(3, side, side):type(class), bits)
               return image[name](flat[name] and picture[1] or picture,
                                  unpack(converted(others, class)))
            end)
         end
      end
   end
end)

check.done()
