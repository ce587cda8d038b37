-- Trains a recurrent character model, built with nngraph, on made-up sentences, and samples it.
-- Run it with: th examples/characters.lua
require 'nngraph'
require 'optim'
torch.manualSeed(1)
torch.setdefaulttensortype('torch.FloatTensor')

local HIDDEN, STEPS, BATCH = 48, 16, 24
local SLOTS = {
   {'the '}, {'red ', 'old ', 'quiet '}, {'fox ', 'owl ', 'heron '},
   {'sleeps', 'hunts', 'sings'}, {'. '},
}

local words = {}
for _ = 1, 400 do
   for _, slot in ipairs(SLOTS) do words[#words + 1] = slot[torch.random(#slot)] end
end
local text = table.concat(words)

local letters, codeOf, codes = {}, {}, torch.LongTensor(#text)
for i = 1, #text do
   local letter = text:sub(i, i)
   if not codeOf[letter] then letters[#letters + 1], codeOf[letter] = letter, #letters + 1 end
   codes[i] = codeOf[letter]
end

-- One step: from a letter and a state to the next letter's log-probabilities and the next state.
local letter, state = -nn.Identity(), -nn.Identity()
local drives = {letter - nn.LookupTable(#letters, HIDDEN), state - nn.Linear(HIDDEN, HIDDEN)}
local nextState = drives - nn.CAddTable() - nn.Tanh()
local prediction = nextState - nn.Linear(HIDDEN, #letters) - nn.LogSoftMax()
local cell = nn.gModule({letter, state}, {prediction, nextState})

local parameters, gradients = cell:getParameters()
local unrolled, criterion = {}, nn.ClassNLLCriterion()
for t = 1, STEPS do unrolled[t] = cell:clone('weight', 'bias', 'gradWeight', 'gradBias') end

local function lossAndGradients()
   local starts = torch.LongTensor(BATCH):random(#text - STEPS)
   local batch = codes:unfold(1, STEPS + 1, 1):index(1, starts):t():contiguous()
   local states, loss = {[0] = torch.zeros(BATCH, HIDDEN)}, 0
   for t = 1, STEPS do states[t] = unrolled[t]:forward{batch[t], states[t - 1]}[2] end

   gradients:zero()
   local stateGradient = torch.zeros(BATCH, HIDDEN)
   for t = STEPS, 1, -1 do
      local output = unrolled[t].output[1]
      loss = loss + criterion:forward(output, batch[t + 1]) / STEPS
      local outputGradients = {criterion:backward(output, batch[t + 1]), stateGradient}
      stateGradient = unrolled[t]:backward({batch[t], states[t - 1]}, outputGradients)[2]
   end
   return loss, gradients:clamp(-5, 5)
end

local adam = {learningRate = 0.01}
for step = 1, 200 do
   local _, losses = optim.adam(lossAndGradients, parameters, adam)
   if step % 50 == 0 then print(('step %d: loss %.3f'):format(step, losses[1])) end
end

local current, memory, sample = torch.LongTensor{codeOf['.']}, torch.zeros(1, HIDDEN), {}
for i = 1, 80 do
   local output = cell:forward{current, memory}
   current, memory = torch.multinomial(torch.exp(output[1] * 2), 1):view(1), output[2]:clone()
   sample[i] = letters[current[1]]
end
print('sample:' .. table.concat(sample))
