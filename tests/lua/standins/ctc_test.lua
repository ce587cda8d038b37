local check = require 'check'
require 'warp_ctc'

local ctc, Floats = rawget(_G, 'cpu_ctc'), torch.FloatTensor

-- Tries every class in every frame, and adds up the paths that spell the labels.
local function enumerated(scores, labels)
   local chances = torch.exp(scores)
   chances:cdiv(chances:sum(2):expandAs(chances))
   local function from(frame, previous, text)
      if frame > scores:size(1) then return text == table.concat(labels) and 1 or 0 end
      local sum = 0
      for class = 0, scores:size(2) - 1 do
         local added = class ~= 0 and class ~= previous and class or ''
         sum = sum + chances[frame][class + 1] * from(frame + 1, class, text .. added)
      end
      return sum
   end
   return -math.log(from(1, 0, ''))
end

check.case('costs and gradients are those of all the paths', function()
   torch.manualSeed(1)
   local labels, lengths = {{1, 2}, {2, 2}, {}, {1, 2, 1}}, {5, 4, 2, 3}
   local scores, slopes = Floats(20, 3):normal(0, 2), Floats(20, 3):zero()
   local costs = ctc(scores, slopes, labels, lengths)
   check.equal(ctc(scores, Floats(), labels, lengths), costs)
   for sample, length in ipairs(lengths) do
      local own = scores:view(5, 4, 3):select(2, sample):narrow(1, 1, length):double()
      local cost, wanted = enumerated(own, labels[sample]), torch.zeros(5, 3)
      for frame = 1, length do
         for class = 1, 3 do
            local moved = own:clone()
            moved[frame][class] = moved[frame][class] + 1e-7
            wanted[frame][class] = (enumerated(moved, labels[sample]) - cost) / 1e-7
         end
      end
      check.near(costs[sample], cost, 1e-5)
      check.near(slopes:view(5, 4, 3):select(2, sample):double(), wanted, 1e-5)
   end
end)

check.case('a sample too short for its labels costs nothing, and an impossible one all', function()
   local slopes = Floats(2, 2):fill(7)
   check.equal({ctc(Floats(2, 2):zero(), slopes, {{1, 1}}, {2}), slopes:mean()}, {{0}, 7})
   check.equal(ctc(Floats{{0, -math.huge}}, slopes:sub(1, 1), {{1}}, {1}), {math.huge})
   check.equal(slopes[1], {1, 0})
end)

check.case('a long and confident mistake does not underflow', function()
   local scores = Floats{{200, 0}}:repeatTensor(500, 1)
   check.near(ctc(scores, Floats(), {{1}}, {500}), {200 - math.log(500)}, 1e-4)
end)

check.case('bad arguments are named', function()
   local scores, none = Floats(4, 3):zero(), Floats()
   check.raises('must be a matrix', ctc, scores:view(2, 2, 3), none, {{1}}, {1})
   check.raises('the sizes of the activations', ctc, scores, Floats(3, 3), {{1}}, {1})
   check.raises('must be tables', ctc, scores, none, {{1}}, torch.Tensor{1})
   check.raises('there are 2 lengths, but labels for 1', ctc, scores, none, {{1}}, {1, 1})
   check.raises('the labels of sample 1 must be a table', ctc, scores, none, {1}, {1})
   check.raises('have 2 frames of 2 samples', ctc, scores, none, {{1}, {1}}, {1, 3})
   for _, label in ipairs{0, 3} do
      check.raises('the labels are 1 to 2', ctc, scores, none, {{label}}, {4})
   end
end)

check.done()
