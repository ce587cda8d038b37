local check = require 'check'
local gpu = require 'gpu'
local inert = require 'torch.t7.inert'
local load = require 'torch.t7.load'

local function converted(bytes, upgrade)
   return load.fromString(bytes, {policy = inert{upgrade = upgrade}})
end

local cases = gpu.cases()

for name, case in pairs(cases) do
   check.case(name .. ' equals its CPU network, loaded and converted', function()
      local bytes, input, target = gpu.serialize(case[1]), case[3], case[4]
      local forTorch7 = torch.serialize(converted(bytes, true))
      for _, word in ipairs{'Cuda', 'cudnn', 'DataParallel', 'Half'} do
         check.equal(forTorch7:find(word, 1, true), nil, word)
      end
      local wanted = {gpu.run(case[2], input, target)}
      check.near({gpu.run(torch.deserialize(bytes), input, target)}, wanted, 1e-5)
      check.near({gpu.run(torch.deserialize(forTorch7), input, target)}, wanted, 1e-5)
   end)
end

local function loaded(name) return torch.deserialize(gpu.serialize(cases[name][1])) end

check.case('groups are split only for Torch7, over the same parameters', function()
   local bytes = gpu.serialize(cases.grouped[1])
   check.equal(loaded('grouped').groups, 2)
   check.equal(converted(bytes, 'data').class, 'nn.SpatialConvolution')
   local split = torch.deserialize(torch.serialize(converted(bytes, true)))
   check.equal(#split:findModules('nn.SpatialConvolution'), 2)
   check.equal(type(split:get(2).gradInput), 'table', "Torch7's JoinTable needs a table")
   check.equal(split:getParameters():nElement(), 6 * 2 * 9 + 6)
end)

check.case('a half network becomes float and keeps its sharing', function()
   local network = loaded('half')
   check.equal(network:type(), 'torch.FloatTensor')
   check.truthy(network:get(1).weight:isSetTo(network:get(3).weight))
end)

check.case('index buffers get the types that the CPU needs', function()
   local network = loaded('floatIndices')
   check.equal({network:get(1)._input:type(), network:get(1)._count:type(),
                network:get(3)._indices:type()},
               {'torch.LongTensor', 'torch.IntTensor', 'torch.LongTensor'})
end)

check.case('type names outside networks are left alone', function()
   local bytes = gpu.serialize{torch.FloatTensor(1), {dtype = 'torch.FloatTensor'}}
   local saved = torch.deserialize(bytes)
   check.equal(saved[2].dtype, 'torch.CudaTensor')
end)

check.case('a layer without an equal is refused by name, but its data can be read', function()
   local name = 'SpatialDivisiveNormalization'
   local bytes = gpu.serialize(gpu.cudnn(name, {weight = torch.FloatTensor{1, 2}}))
   check.raises('<cudnn.' .. name .. '>', torch.deserialize, bytes)
   check.raises('has no equal in nn', converted, bytes, true)
   check.equal(converted(bytes, 'data').fields.weight, {1, 2})
end)

check.case("a program's own class in cudnn is unknown, like any other", function()
   local bytes = gpu.serialize(gpu.cudnn('Unheard', {weight = torch.FloatTensor{1, 2}}))
   check.raises('unknown Torch class <cudnn.Unheard>', torch.deserialize, bytes)
   local record = converted(bytes, true)
   check.equal({record.class, record.fields.weight}, {'cudnn.Unheard', {1, 2}})
end)

check.case('what Torch7 would compute wrongly is not converted', function()
   local pool = gpu.cudnn('VolumetricAveragePooling', {ceil_mode = true})
   check.raises('rounds up', converted, gpu.serialize(pool), true)
   local uneven = gpu.cudnn('SpatialConvolution',
                            {groups = 2, nInputPlane = 2, weight = torch.FloatTensor(3, 1, 1, 1)})
   check.raises('cannot be cut into 2 groups', converted, gpu.serialize(uneven), true)
end)

check.case('damage gives an error or a value, under both policies', function()
   local bytes = gpu.serialize{cases.grouped[1], cases.half[1], cases.parallel3[1],
                               cases.oldNormalisation[1], cases.volumetricCrossEntropy[1]}
   for _ = 1, 150 do
      local place = torch.random(#bytes)
      local damaged = bytes:sub(1, place - 1) .. string.char(torch.random(255))
         .. bytes:sub(place + 1)
      for _, read in ipairs{torch.deserialize, function(data) return converted(data, true) end} do
         local ok, problem = pcall(read, damaged)
         check.truthy(ok or problem:find('cannot load'), problem)
      end
   end
end)

check.done()
