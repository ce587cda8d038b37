-- Connectionist temporal classification, through the globals `cpu_ctc` and `gpu_ctc`.
--
-- A path visits a sample's labels in order, and may rest on a blank before, between and after
-- them. Those places are its states. Probabilities are logarithms, in double.
local map = require '_ops.map'
local softmax = require '_ops.softmax'
local torch = require 'torch'
local describe = require('torch.arguments').describe
local fail = require('_host.errors').fail
local Doubles, Longs = torch.DoubleTensor, torch.LongTensor

-- Unlike minus infinity, this can be subtracted from itself.
local NEVER, BLANK = -1e30, 0

local advance = map('stay, step, leap, toll, emitted', [[
   local far = leap + toll
   local top = max(stay, max(step, far))
   return emitted + top + log(exp(stay - top) + exp(step - top) + exp(far - top))]])
local shareOf = map('before, after, emitted; total', '-exp(before + after - emitted - total)')

-- For each frame and state, the probability of the paths that lead up to and through it.
local function arrivals(emitted, states)
   local frames, count = emitted:size(1), #states
   local tolls = Doubles(count):fill(NEVER)
   for s = 4, count, 2 do
      if states[s] ~= states[s - 2] then tolls[s] = 0 end
   end
   local sums = Doubles(frames + 1, count + 2):fill(NEVER)
   local leap, step, stay = sums:narrow(2, 1, count), sums:narrow(2, 2, count),
      sums:narrow(2, 3, count)
   stay[1][1] = 0
   for t = 1, frames do advance(stay[t + 1], stay[t], step[t], leap[t], tolls, emitted[t]) end
   return stay:narrow(1, 2, frames)
end

local function turned(matrix)
   return matrix:index(1, Longs():range(matrix:size(1), 1, -1))
      :index(2, Longs():range(matrix:size(2), 1, -1))
end

-- The states' classes from 1, with a last blank, and the fewest frames that a path needs.
local function statesOf(labels, sample, classCount)
   if type(labels) ~= 'table' then
      fail('ctc: the labels of sample %d must be a table, got %s', sample, describe(labels))
   end
   local states, shortest = {BLANK + 1}, #labels
   for i = 1, #labels do
      local label = tonumber(labels[i])
      if not (label and label >= 1 and label < classCount) then
         fail('ctc: label %d of sample %d is %s, but the labels are 1 to %d, and %d is the blank',
              i, sample, describe(labels[i]), classCount - 1, BLANK)
      end
      states[2 * i], states[2 * i + 1] = math.floor(label) + 1, BLANK + 1
      if states[2 * i] == states[2 * i - 2] then shortest = shortest + 1 end
   end
   return states, shortest
end

local function costOf(scores, slopes, states)
   local logs = Doubles(scores:size()):copy(scores)
   softmax.logForward(logs, logs, 2)
   local classes, count = Longs(states), #states
   local emitted = logs:index(2, classes):clamp(NEVER, 0)
   local before = arrivals(emitted, states)
   local last = before[scores:size(1)]
   local onBlank, onLabel = last[count], count > 1 and last[count - 1] or NEVER
   local total = math.max(onBlank, onLabel) + math.log(1 + math.exp(-math.abs(onBlank - onLabel)))
   local isImpossible = total < NEVER / 2
   if slopes then
      logs:exp()
      if not isImpossible then
         local reversed = {}
         for s = 1, count do reversed[s] = states[count + 1 - s] end
         shareOf(emitted, before, turned(arrivals(turned(emitted), reversed)), emitted, total)
         logs:indexAdd(2, classes, emitted)
      end
      slopes:copy(logs)
   end
   return isImpossible and math.huge or -total
end

local function check(scores, slopes, labels, lengths)
   if not (torch.isTensor(scores) and scores:dim() == 2) then
      fail('ctc: the activations must be a matrix with a row for each frame of each sample, got %s',
           describe(scores))
   elseif not torch.isTensor(slopes) or slopes:dim() > 0 and not slopes:isSameSizeAs(scores) then
      fail('ctc: the gradients must be an empty tensor, or one of the sizes of the activations; '
           .. 'got %s', describe(slopes))
   elseif type(labels) ~= 'table' or type(lengths) ~= 'table' then
      fail('ctc: the labels and the lengths must be tables, got %s and %s', describe(labels),
           describe(lengths))
   elseif #labels ~= #lengths then
      fail('ctc: there are %d lengths, but labels for %d samples', #lengths, #labels)
   end
   local longest = math.floor(scores:size(1) / #lengths)
   for sample = 1, #lengths do
      local length = tonumber(lengths[sample])
      if not (length and length >= 0 and length < longest + 1) then
         fail('ctc: sample %d has length %s, but the activations have %d frames of %d samples',
              sample, describe(lengths[sample]), longest, #lengths)
      end
   end
end

---@param scores Tensor before their softmax; a row for each sample of the first frame, and so on
---@param slopes Tensor receives their gradient, unless it is empty
---@param labels integer[][]
---@param lengths integer[] each sample's frames
---@return number[] costs 0, with no gradient written, for a sample too short for its labels
local function ctc(scores, slopes, labels, lengths)
   check(scores, slopes, labels, lengths)
   local samples = #lengths
   local costs = torch.FloatTensor(samples):zero()
   for sample = 1, samples do
      local states, shortest = statesOf(labels[sample], sample, scores:size(2))
      local frames = math.floor(lengths[sample])
      local function own(rows)
         return rows:narrow(1, 1, frames * samples):unfold(1, samples, samples):select(3, sample)
      end
      if frames >= math.max(shortest, 1) then
         costs[sample] = costOf(own(scores), slopes:dim() > 0 and own(slopes), states)
      end
   end
   return costs:totable()
end

_G.cpu_ctc, _G.gpu_ctc = ctc, ctc

return true
