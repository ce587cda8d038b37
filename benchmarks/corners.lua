-- Plain Torch7 code, so the same file times this project and Torch7 itself. These are the corners
-- where our design is at its weakest.
-- Usage: th corners.lua [PATTERN]
-- Prints one line a workload: name, best seconds, checksum.
require 'image'
require 'nn'
torch.setdefaulttensortype('torch.FloatTensor')

local time = paths.dofile 'timing.lua'
local scratchFile = os.tmpname()

-- `setup` returns a function of a count that never repeats, which is called `calls` times.
local function corner(name, calls, setup)
   if not name:find(arg[1] or '') then return end
   torch.manualSeed(1)
   local call, count = setup(), 0
   time(name, function()
      local result
      for i = count + 1, count + calls do result = call(i) end
      count = count + calls
      return result
   end)
end

-- Lua --------------------------------------------------------------------------------------------

local function summing(source)
   return function()
      local sum = 0
      for _, value in pairs(source) do sum = sum + value end
      return sum
   end
end

local function vocabulary(size)
   local words = {}
   for i = 1, size do words['w' .. i] = i end
   return words
end

corner('pairs_record', 5000, function() return summing(vocabulary(5)) end)
corner('pairs_list', 5000, function() return summing{1, 2, 3, 4, 5} end)
corner('pairs_vocabulary', 1, function() return summing(vocabulary(20000)) end)
corner('pairs_new_vocabulary', 1, function()
   return function() return summing(vocabulary(20000))() end
end)

corner('table_sort', 1, function()
   return function()
      local list = {}
      for i = 1, 5000 do list[i] = {i * 7919 % 5003} end
      table.sort(list, function(a, b) return a[1] < b[1] end)
      return list[1][1]
   end
end)

corner('loadstring', 200, function()
   return function(i) return loadstring('return #{1, 2, x = ' .. i .. '}')() end
end)

corner('paths', 200, function()
   return function()
      local path = paths.concat(paths.dirname(scratchFile), paths.basename(scratchFile))
      return paths.filep(path) and not paths.dirp(path) and 1 or 0
   end
end)

-- Files ------------------------------------------------------------------------------------------

corner('load_ascii', 1, function()
   torch.save(scratchFile, torch.rand(100, 100), 'ascii')
   return function() return torch.load(scratchFile, 'ascii') end
end)

corner('serialize_batch', 10, function()
   local batch = torch.rand(64, 3, 64, 64)
   return function() return torch.deserializeFromStorage(torch.serializeToStorage(batch))[1] end
end)

for _, format in ipairs{'JPG', 'PNG', 'PPM'} do
   for _, side in ipairs{32, 256} do
      local name, calls = format:lower() .. '_' .. side, side == 32 and 10 or 1
      local function saving()
         local picture = image.scale(torch.rand(3, side / 8, side / 8), side, side)
         return function()
            image['save' .. format](scratchFile, picture)
            return 0
         end
      end
      corner('save_' .. name, calls, saving)
      corner('load_' .. name, calls, function()
         saving()()
         return function() return image['load' .. format](scratchFile):mean() end
      end)
   end
end

-- Packages, where Torch7 has the rock ------------------------------------------------------------

local function ofPackage(rock, name, calls, setup)
   local isThere, module = pcall(require, rock)
   if isThere then corner(name, calls, function() return setup(module) end) end
end

local function captions()
   local list = {}
   for i = 1, 5000 do
      list[i] = {path = 'train/' .. i .. '.jpg', box = {i / 7, 12.5}, words = {'a', 'w' .. i}}
   end
   return list
end

ofPackage('cjson', 'json_decode', 1, function(cjson)
   local text = cjson.encode(captions())
   return function() return #cjson.decode(text) end
end)

ofPackage('cjson', 'json_encode', 1, function(cjson)
   local list = captions()
   return function() return #cjson.encode(list) end
end)

ofPackage('lua-utf8', 'utf8_sub', 1000, function(utf8)
   local line = ('naïve café, 日本語 and more '):rep(5)
   return function(i) return utf8.len(utf8.sub(line, i % 100, i % 100 + 20)) end
end)

ofPackage('lfs', 'lfs_attributes', 200, function(lfs)
   return function() return lfs.attributes(scratchFile, 'nlink') end
end)

ofPackage('threads', 'batch_from_a_thread', 10, function(threads)
   threads.Threads.serialization 'threads.sharedserialize'
   local pool, count = threads.Threads(1, function() require 'torch' end), 0
   local function take(batch) count = batch:nElement() end
   return function()
      pool:addjob(function() return torch.FloatTensor(32, 3, 64, 64):zero() end, take)
      pool:synchronize()
      return count
   end
end)

ofPackage('threads', 'job_with_a_long_function', 100, function(threads)
   local pool, total = threads.Threads(1), 0
   local steps = ('n = n + #{n, math.max(n, 1)} '):rep(200)
   local job = loadstring('local n = 0 ' .. steps .. 'return n')
   local function take(n) total = n end
   return function()
      pool:addjob(job, take)
      pool:synchronize()
      return total
   end
end)

-- Tensors ----------------------------------------------------------------------------------------

corner('new_views', 1000, function()
   local x = torch.zeros(4, 1000000)
   return function(i)
      local length = i % 1000000 + 1
      return x:narrow(2, 1, length):narrow(1, 1, 2):narrow(2, length, 1):add(1):nElement()
   end
end)

corner('collection_beside_a_data_set', 1, function()
   local sentences = {}
   for i = 1, 250000 do sentences[i] = torch.IntTensor(10 + i % 20) end
   return function()
      collectgarbage()
      collectgarbage('count') -- so that it cannot be put off
      return #sentences
   end
end)

-- Several inputs in turn, or the processor would learn the branches of a sort by heart.
local function ranking(name, length, arrange, call)
   corner(name .. '_' .. length, 20, function()
      local inputs = torch.rand(20, math.ceil(8000 / length), length)
      if arrange then inputs = arrange(inputs) end
      return function(i) return (call(inputs[i % 20 + 1])) end
   end)
end

local function sortedWithTies(x) return (x:mul(x:size(3) / 3):floor():sort(3)) end

for _, length in ipairs{2, 9, 1000} do
   for _, name in ipairs{'sort', 'median'} do
      ranking(name, length, false, torch[name])
      ranking(name .. '_sorted', length, torch.sort, torch[name])
      ranking(name .. '_sorted_ties', length, sortedWithTies, torch[name])
   end
   ranking('mode', length, false, torch.mode)
end

for _, case in ipairs{
   {'div', function(x, r) return r:div(x, 3) end},
   {'remainder', function(x, r) return r:remainder(x, 7) end},
   {'shift', function(x, r) return r:lshift(x, 2) end},
   {'dot', function(x) return x:dot(x) end},
   {'equal', function(x, r) return x:equal(r) and 1 or 0 end},
   {'cumsum', function(x, r) return r:view(-1, 50):cumsum(x:view(-1, 50), 2) end},
   {'outer', function(x, r) return r:view(-1, 100):addr(x:sub(1, 1000), x:sub(1, 100)) end},
   {'mv', function(x) return x:view(-1, 100) * x:sub(1, 100) end},
} do
   corner('int_' .. case[1], 20, function()
      local x = torch.IntTensor(100000):random(100)
      local result = x:clone()
      return function() return case[2](x, result) end
   end)
end

-- rnn's `maskZero` does this at every step.
corner('masked_rows', 20, function()
   local x = torch.FloatTensor(128, 512):uniform()
   local mask = torch.ByteTensor(128, 1):bernoulli(0.3):expandAs(x)
   return function()
      x:maskedFill(mask, 0)
      return x
   end
end)

corner('expanded_bytes', 20, function()
   local column, result = torch.ByteTensor(128, 1):random(9), torch.ByteTensor(128, 512)
   return function() return result:copy(column:expandAs(result)) end
end)

local function onMatrix(name, rows, columns, call)
   corner(name, 50, function()
      local x, result = torch.rand(rows, columns), torch.Tensor()
      local index = torch.LongTensor(rows):random(rows)
      return function() return call(x, result, index) or result end
   end)
end

onMatrix('dot', 100, 1000, function(x) return x:dot(x) end)
onMatrix('gesv', 100, 100, function(x) return (torch.gesv(x, x + torch.eye(100) * 50)) end)
onMatrix('cross', 100, 3, function(x, r) return r:cross(x, x, 2) end)
onMatrix('index_add', 1000, 10, function(x, r, i) r:resizeAs(x):zero():indexAdd(1, i, x) end)
onMatrix('index_rows', 128, 3072, function(x, r, i) r:index(x, 1, i) end)
onMatrix('index_columns', 2000, 2, function(x, r) r:index(x, 2, torch.LongTensor{2, 1}) end)
onMatrix('nonzero', 200, 64, function(x) return x:gt(0.5):nonzero() end)
onMatrix('sin_of_nan', 100, 100, function(x, r) return r:sin(x:fill(0 / 0)):nElement() end)

corner('normal_doubles', 1, function()
   local x = torch.DoubleTensor(1000000)
   return function() return x:normal():std() end
end)

corner('gather_steps', 5, function()
   local x, result = torch.rand(20, 32, 128), torch.Tensor(20, 32, 128)
   local reversed = torch.range(20, 1, -1):long():view(20, 1, 1):expand(20, 32, 128):contiguous()
   return function() return result:gather(x, 1, reversed) end
end)

corner('gather_rows', 20, function()
   local x, result = torch.rand(1000, 70), torch.Tensor(1000, 70)
   local index = torch.LongTensor(1000, 70):random(70)
   return function() return result:gather(x, 2, index) end
end)

corner('max_over_time', 100, function()
   local x = torch.rand(300, 3, 2)
   return function() return (x:max(2)) end
end)

corner('random_state', 100, function()
   return function()
      torch.setRNGState(torch.getRNGState())
      return torch.uniform()
   end
end)

corner('cat_tiny', 20, function()
   local pieces = torch.rand(800):split(4)
   return function() return torch.cat(pieces, 1) end
end)

corner('cat_sentences', 20, function()
   local sentences = {}
   for i = 1, 5000 do sentences[i] = torch.rand(1 + i * 7 % 23, 8) end
   return function(i)
      local batch = {}
      for j = 1, 64 do batch[j] = sentences[i * (131 + j * j) % 5000 + 1] end
      return torch.cat(batch, 1)
   end
end)

-- Layers -----------------------------------------------------------------------------------------

local function layer(name, make, ...)
   local sizes = torch.LongStorage{...}
   corner(name, 5, function()
      local module, x = make(), torch.rand(sizes) - 0.5
      local gradient = module:forward(x):clone()
      return function()
         module:forward(x)
         return module:backward(x, gradient)
      end
   end)
end

layer('rrelu', nn.RReLU, 8, 16, 32, 32)
layer('zero_padding', function() return nn.SpatialZeroPadding(1) end, 8, 128, 7, 7)
layer('transposed_1x1', function() return nn.SpatialFullConvolution(16, 16, 1, 1, 2, 2) end,
      4, 16, 16, 16)
layer('convolution_map', function() return nn.SpatialConvolutionMap(nn.tables.full(4, 4), 3, 3) end,
      4, 8, 8)

corner('clone_network', 10, function()
   local net = nn.Sequential():add(nn.Linear(500, 500)):add(nn.ReLU()):add(nn.Linear(500, 500))
   return function() return net:clone():get(1).weight[1] end
end)

corner('many_clones', 1, function()
   local cell, clones, x = nn.Sequential(), {}, torch.rand(8)
   for _ = 1, 10 do cell:add(nn.Linear(8, 8)):add(nn.Tanh()) end
   for step = 1, 500 do clones[step] = cell:clone() end
   return function()
      for _, clone in ipairs(clones) do clone:forward(x) end
      for _, clone in ipairs(clones) do clone:backward(x, x) end
      return clones[1].gradInput
   end
end)

corner('sparse_linear', 5, function()
   local linear, batch, gradient = nn.SparseLinear(3000, 700), {}, torch.randn(32, 700)
   for i = 1, 32 do
      batch[i] = torch.cat(torch.randperm(3000):narrow(1, 1, 160):sort(), torch.rand(160), 2)
   end
   return function()
      linear:zeroGradParameters()
      linear:forward(batch)
      linear:backward(batch, gradient)
      linear:updateParameters(1e-4)
      return linear.output
   end
end)

corner('multi_label_backward', 100, function()
   local criterion = nn.MultiLabelSoftMarginCriterion()
   local x, labels = torch.rand(64, 100), torch.rand(64, 100):round()
   criterion:forward(x, labels)
   return function() return criterion:backward(x, labels) end
end)

corner('multi_label_margin', 100, function()
   local criterion, x = nn.MultiLabelMarginCriterion(), torch.rand(64, 100)
   local labels = torch.LongTensor(64, 100):zero()
   labels:narrow(2, 1, 3):copy(torch.LongTensor{{7, 2, 90}}:expand(64, 3))
   return function() return criterion:forward(x, labels) end
end)

corner('pixel_labels', 20, function()
   local criterion = nn.SpatialClassNLLCriterion(torch.rand(20))
   local x, labels = torch.rand(4, 20, 64, 128), torch.LongTensor(4, 64, 128):random(20)
   return function()
      criterion:forward(x, labels)
      return criterion:backward(x, labels)
   end
end)

corner('new_picture_sizes', 50, function()
   local net, picture = nn.Sequential(), torch.rand(3, 70, 70)
   net:add(nn.SpatialConvolution(3, 8, 3, 3)):add(nn.SpatialMaxPooling(2, 2))
   return function(i)
      local x = picture:sub(1, 3, 1, 20 + i % 50, 1, 20 + math.floor(i / 50) % 50):clone()
      return net:backward(x, net:forward(x))
   end
end)

corner('rotate_bilinear', 1, function()
   local picture = torch.rand(3, 256, 256)
   return function() return image.rotate(picture, 0.2, 'bilinear') end
end)

os.remove(scratchFile)
