-- Saves small networks of the real layers, with what real Torch7 computes for them.
--    th record.lua PROJECT && gzip -9nf PROJECT.t7
-- with that project's layers on LUA_PATH. Projects reuse class names, so each has its own run.
require 'nn'
require 'nngraph'
torch.manualSeed(1)

local function sequence(...)
   local network = nn.Sequential()
   for _, layer in ipairs{...} do network:add(layer) end
   return network
end

local function map(nest, f)
   if torch.isTensor(nest) then return f(nest) end
   local result = {}
   for i, entry in ipairs(nest) do result[i] = map(entry, f) end
   return result
end

local function clone(nest) return map(nest, function(t) return t:clone() end) end
local function indices(top, ...) return torch.Tensor(...):random(top) end
local function pictures() return torch.randn(2, 3, 5, 6) end
local function list() return {torch.randn(2, 3), torch.randn(2, 3), torch.randn(2, 3)} end
local function with(layer, fields)
   for key, value in pairs(fields) do layer[key] = value end
   return layer
end

local function padded()
   local x = torch.randn(4, 2, 3)
   x[1][1], x[3][2] = 0, 0
   return x
end

local projects = {}

projects['fast-neural-style'] = function()
   for _, name in ipairs{'InstanceNormalization', 'ShaveImage', 'TotalVariation'} do
      require('fast_neural_style.' .. name)
   end
   return {
      instance = {nn.InstanceNormalization(3, 1e-2), pictures()},
      shave = {nn.ShaveImage(1), pictures()},
      variation = {nn.TotalVariation(0.3), pictures()},
   }
end

function projects.CycleGAN()
   require 'util.InstanceNormalization'
   return {
      instance = {nn.InstanceNormalization(3), pictures()},
      plain = {nn.InstanceNormalization(3, 1e-3, 0.1, false), pictures()},
   }
end

function projects.texture_nets()
   package.loaded.loadcaffe = true
   require 'InstanceNormalization'
   require 'src.utils'
   return {
      instance = {nn.InstanceNormalization(3), pictures()},
      variation = {nn.TVLoss(0.3), pictures()},
      dummy = {nn.DummyGradOutput(), pictures()},
      generated = {nn.GenNoise(2), pictures()},
      -- Their backward passes are not the derivatives of their forward passes.
      circular = {nn.SpatialCircularPadding(1, 2, 2, 1), pictures(), forwardOnly = true},
      filled = {nn.NoiseFill(1), pictures(), forwardOnly = true},
   }
end

projects['char-rnn'] = function()
   require 'util.OneHot'
   local network = require('model.GRU').gru(5, 3, 1, 0)
   return {gru = {network, {indices(5, 2), torch.randn(2, 3)}, takesIndices = true}}
end

projects['torch-rnn'] = function()
   package.loaded['lua-utf8'], package.loaded.cjson = {}, {}
   require 'LanguageModel'
   require 'TemporalAdapter'
   local function language(kind, batchnorm)
      return nn.LanguageModel{
         idx_to_token = {'a', 'b', 'c', 'd'}, model_type = kind, wordvec_size = 3, rnn_size = 2,
         num_layers = 2, dropout = 0, batchnorm = batchnorm,
      }
   end
   local function state() return torch.randn(2, 4) end
   local x = torch.randn(2, 5, 3)
   return {
      lstm = {nn.LSTM(3, 4), x},
      lstmFromH = {nn.LSTM(3, 4), {state(), x}},
      lstmFromBoth = {nn.LSTM(3, 4), {state(), state(), x}},
      vanilla = {nn.VanillaRNN(3, 4), {state(), x}},
      language = {language('lstm', 0), indices(4, 2, 3), takesIndices = true, writes = true},
      normalised = {language('rnn', 1), indices(4, 2, 3), takesIndices = true},
      adapter = {nn.TemporalAdapter(nn.Tanh()), x},
   }
end

function projects.dpnn()
   require 'dpnn'
   local inception = nn.Inception{
      inputSize = 3, outputSize = {2}, reduceSize = {2, 1, 1}, kernelSize = {3},
      kernelStride = {1}, batchNorm = true, pool = nn.SpatialLPPooling(3, 2, 3, 3, 1, 1),
   }
   return {
      inception = {inception, pictures()},
      fire = {nn.FireModule(3, 1, 2, 1), pictures()},
      serial = {nn.Serial(sequence(nn.Linear(3, 2), nn.Tanh())), torch.randn(2, 3)},
      clip = {nn.Clip(-0.5, 0.3), pictures()},
      argMax = {nn.ArgMax(1, 1), torch.randn(3, 4), forwardOnly = true},
      total = {nn.TotalDropout(0.2), torch.randn(3)},
      reverse = {nn.ReverseTable(), list()},
      oneHot = {nn.OneHot(4), indices(4, 2, 3), forwardOnly = true},
   }
end

function projects.rnn()
   require 'rnn'
   local x, words = torch.randn(3, 2, 3), indices(4, 3, 2):add(-1)
   local cell = sequence(nn.JoinTable(2), nn.Linear(5, 2), nn.Tanh())
   local function over(...) return nn.Sequencer(select('#', ...) > 1 and sequence(...) or ...) end
   return {
      lstm = {over(nn.LSTM(3, 2)), list()},
      stacked = {over(nn.FastLSTM(3, 2), nn.Tanh(), nn.GRU(2, 2), nn.Linear(2, 2)), x},
      remembering = {over(nn.GRU(3, 2)):remember(), x},
      masked = {over(nn.FastLSTM(3, 2):maskZero(1)), padded()},
      trimmed = {over(nn.GRU(3, 2):trimZero(1)), padded()},
      maskedOutput = {over(nn.MaskZero(sequence(nn.Linear(3, 2), nn.Tanh()), 1)), padded()},
      step = {nn.FastLSTM(3, 2), x[1]},
      recurrence = {over(nn.Recurrence(cell, 2, 1)), list()},
      recurrent = {over(nn.Recurrent(2, nn.Linear(3, 2), nn.Linear(2, 2), nn.Tanh())), list()},
      repeater = {nn.Repeater(nn.Recurrence(cell:clone(), 2, 1), 3), x[1]},
      both = {nn.BiSequencer(nn.Recurrence(cell:clone(), 2, 1)), list()},
      bothLM = {nn.BiSequencerLM(nn.Recurrence(cell:clone(), 2, 1)), list()},
      seqLstm = {with(nn.SeqLSTM(3, 2), {maskzero = true}), padded()},
      seqFirst = {with(nn.SeqLSTM(3, 2), {batchfirst = true, _remember = 'both'}), x},
      projected = {nn.SeqLSTMP(3, 4, 2), x},
      seqGru = {with(nn.SeqGRU(3, 2), {maskzero = true}), padded()},
      seqGruFromH = {nn.SeqGRU(3, 2), {torch.randn(2, 2), x}},
      seqBoth = {nn.SeqBRNN(3, 2, true), x},
      lookup = {nn.LookupTableMaskZero(3, 2), words, takesIndices = true, masksFirstRow = true},
   }
end

local function flattened(nest, found)
   map(nest, function(t) found[#found + 1] = t:clone() end)
   return found
end

local function record(case)
   local network, input = case[1], case[2]
   for _, parameter in ipairs(network:parameters() or {}) do parameter:uniform(-1, 1) end
   -- Checkpoints are saved after use, with their buffers and remembered states.
   network:training()
   network:forward(clone(input))
   local saved = torch.serialize(network)
   local result = {network = torch.deserialize(saved), input = input, outputs = {}}

   network = torch.deserialize(saved)
   network:evaluate()
   torch.manualSeed(2)
   for i = 1, 2 do result.outputs[i] = clone(network:forward(clone(input))) end
   if case.writes then
      torch.manualSeed(3)
      result.text = network:sample{length = 30, start_text = 'ab', temperature = 0.7}
   end
   if case.forwardOnly then return result end

   network = torch.deserialize(saved)
   network:training()
   network:zeroGradParameters()
   torch.manualSeed(2)
   result.trained = clone(network:forward(input))
   result.gradOutput = map(result.trained, function(t) return torch.randn(t:size()) end)
   local gradInput = network:backward(input, clone(result.gradOutput))
   result.gradInput = not case.takesIndices and clone(gradInput) or nil
   result.gradients = flattened(select(2, network:parameters()) or {}, {})
   -- The original zeroes that row before each use, so its gradient has no effect.
   if case.masksFirstRow then result.gradients[1][1] = 0 end
   return result
end

local project, results = arg[1], {}
local cases, names = projects[project](), {}
for name in pairs(cases) do names[#names + 1] = name end
table.sort(names)
for _, name in ipairs(names) do results[name] = record(cases[name]) end
torch.save(project .. '.t7', results)
