-- One time step of each recurrent layer that keeps its weights in one matrix.
--
-- `advance` gets the input's share of the gates, leaves their activations there, and writes the
-- state `after`. `retreat` writes the gradient of the gates before activation, and turns `grads`
-- from the gradient of `after` into that of `before`. A state is {h} or {h, c}.
local torch = require 'torch'

local function split(gates, count)
   return unpack(gates:chunk(count, 2))
end

local function sigmoidSlope(y) return torch.addcmul(y, -1, y, y) end
local function tanhSlope(y) return torch.cmul(y, y):neg():add(1) end

local tanh = {gates = 1, states = 1}

function tanh.advance(step)
   step.after[1]:copy(step.gates:addmm(step.before[1], step.weight):tanh())
end

function tanh.retreat(step, grads, gradGates)
   gradGates:cmul(grads[1], tanhSlope(step.gates))
   grads[1]:mm(gradGates, step.weight:t())
end

-- Its gates are input, forget, output and candidate. `projection`, if any, multiplies the output.
local lstm = {gates = 4, states = 2}

function lstm.advance(step)
   local gates = step.gates:addmm(step.before[1], step.weight)
   local input, forget, output, candidate = split(gates, 4)
   gates:narrow(2, 1, 3 * input:size(2)):sigmoid()
   local h, c = step.after[1], step.after[2]
   c:cmul(forget, step.before[2]):addcmul(input, candidate:tanh())
   if step.projection then
      h:mm(torch.tanh(c):cmul(output), step.projection)
   else
      h:tanh(c):cmul(output)
   end
end

function lstm.retreat(step, grads, gradGates)
   local input, forget, output, candidate = split(step.gates, 4)
   local gradInput, gradForget, gradOutput, gradCandidate = split(gradGates, 4)
   local squashed, gradH, gradC = torch.tanh(step.after[2]), grads[1], grads[2]
   if step.projection then
      step.gradProjection:addmm(torch.cmul(squashed, output):t(), gradH)
      gradH = gradH * step.projection:t()
   end
   gradC:addcmul(gradH, tanhSlope(squashed):cmul(output))
   gradOutput:cmul(gradH, squashed):cmul(sigmoidSlope(output))
   gradInput:cmul(gradC, candidate):cmul(sigmoidSlope(input))
   gradForget:cmul(gradC, step.before[2]):cmul(sigmoidSlope(forget))
   gradCandidate:cmul(gradC, input):cmul(tanhSlope(candidate))
   gradC:cmul(forget)
   grads[1]:mm(gradGates, step.weight:t())
end

-- Its gates are reset, update and candidate. The reset comes before the product, unlike PyTorch's.
local gru = {gates = 3, states = 1}

local function gatesAndCandidate(t)
   local size = t:size(2) / 3
   return t:narrow(2, 1, 2 * size), t:narrow(2, 2 * size + 1, size)
end

function gru.advance(step)
   local h, reset, update, candidate = step.before[1], split(step.gates, 3)
   local toGates, toCandidate = gatesAndCandidate(step.weight)
   gatesAndCandidate(step.gates):addmm(h, toGates):sigmoid()
   candidate:addmm(torch.cmul(reset, h), toCandidate):tanh()
   step.after[1]:addcmul(candidate, update, h - candidate)
end

function gru.retreat(step, grads, gradGates)
   local h, reset, update, candidate = step.before[1], split(step.gates, 3)
   local toGates, toCandidate = gatesAndCandidate(step.weight)
   local gradH, gradReset, gradUpdate, gradCandidate = grads[1], split(gradGates, 3)
   gradCandidate:addcmul(gradH, -1, gradH, update):cmul(tanhSlope(candidate))
   gradUpdate:cmul(gradH, h - candidate):cmul(sigmoidSlope(update))
   local gradProduct = gradCandidate * toCandidate:t()
   gradReset:cmul(gradProduct, h):cmul(sigmoidSlope(reset))
   gradH:cmul(update):addcmul(gradProduct, reset):addmm(gatesAndCandidate(gradGates), toGates:t())
end

-- The arguments have a row for each sample at each step.
function gru.accumulate(gradWeight, scale, h, gates, gradGates)
   local toGates, toCandidate = gatesAndCandidate(gradWeight)
   local ofGates, ofCandidate = gatesAndCandidate(gradGates)
   toGates:addmm(scale, h:t(), ofGates)
   toCandidate:addmm(scale, torch.cmul(h, (split(gates, 3))):t(), ofCandidate)
end

return {tanh = tanh, lstm = lstm, gru = gru}
