-- Layers of dpnn, rnn and torch-rnn that wrap a network, which the file holds whole.
local checks = require 'nn.checks'
local common = require 'nn.common'
local nests = require '_app.model.equals.nests'
local nn = require 'nn'
local torch = require 'torch'
local ipairs = ipairs

local function same(_, t) return t end

-- The methods of a decorator. `ways` has a `function(self, value, input)` for each of input,
-- output, gradOutput and gradInput that changes on its way to or from the inner network.
local function adapting(ways)
   local innerOf = ways.inner or function(self) return self.modules[1] end
   local toInput, toGradOutput = ways.input or same, ways.gradOutput or same
   local toOutput, toGradInput = ways.output or same, ways.gradInput or same
   local methods = {}
   function methods:updateOutput(input)
      self.output = toOutput(self, innerOf(self):updateOutput(toInput(self, input, input)), input)
      return self.output
   end
   function methods:updateGradInput(input, gradOutput)
      local gradient = innerOf(self):updateGradInput(toInput(self, input, input),
                                                     toGradOutput(self, gradOutput, input))
      self.gradInput = gradient and toGradInput(self, gradient, input)
      return self.gradInput
   end
   for _, name in ipairs{'accGradParameters', 'accUpdateGradParameters'} do
      methods[name] = function(self, input, gradOutput, factor)
         local inner = innerOf(self)
         inner[name](inner, toInput(self, input, input), toGradOutput(self, gradOutput, input),
                     factor)
      end
   end
   return methods
end

local function decorator(origin, fields, methods)
   fields.modules = 'children'
   return {origin = origin, parent = 'nn.Decorator', fields = fields, methods = methods}
end

-- Inception also takes one picture. ------------------------------------------------------------

local function batched(self, t, input)
   if checks.dimensions(self, input, 3, 4).dim == 4 then return t end
   return t:contiguous():view(1, t:size(1), t:size(2), t:size(3))
end

local function unbatched(_, t, input) return input:dim() == 4 and t or t[1] end

local inception = adapting{
   input = batched, gradOutput = batched, output = unbatched, gradInput = unbatched,
}

-- MaskZero gives zeros for each sample whose (first) input is all zeros. ------------------------

local function masked(self, nest, input)
   local first = nests.first(input)
   local isBatch = checks.dimensions(self, first, self.nInputDim, self.nInputDim + 1).dim
      > self.nInputDim
   local rows = isBatch and first:size(1) or 1
   local isBlank = torch.abs(first):view(rows, -1):sum(2):eq(0)
   return nests.map(nest, function(t)
      local result = t:clone()
      local flat = result:view(rows, -1)
      flat:maskedFill(isBlank:expandAs(flat), 0)
      return result
   end)
end

local masking = adapting{output = masked, gradOutput = masked}

-- torch-rnn keeps a network in `net`, with views whose sizes follow each batch. -----------------

local function resizing(viewsOf)
   local methods = adapting{inner = function(self) return self.net end}
   local forward = methods.updateOutput
   function methods:updateOutput(input)
      checks.dimensions(self, input, 2, 3)
      local folding, unfolding = viewsOf(self)
      local batch, steps = input:size(1), input:size(2)
      for _, view in ipairs(folding) do view:resetSize(batch * steps, -1) end
      for _, view in ipairs(unfolding) do view:resetSize(batch, steps, -1) end
      return forward(self, input)
   end
   function methods:parameters() return self.net:parameters() end
   for _, name in ipairs{'training', 'evaluate', 'clearState'} do
      methods[name] = function(self)
         self.net[name](self.net)
         return (name == 'clearState' and common.release or nn.Module[name])(self)
      end
   end
   return methods
end

local function aroundNet(fields, methods)
   fields.net = 'module'
   return {origin = 'torch-rnn', fields = fields, methods = methods}
end

local language = resizing(function(self)
   -- The first checkpoints have no batch normalisation.
   return {self.view1, unpack(self.bn_view_in or {})}, {self.view2, unpack(self.bn_view_out or {})}
end)

function language:resetStates()
   for _, layer in ipairs(self.rnns) do layer:resetStates() end
end

function language:encode_string(text)
   local indices = {}
   for token in text:gmatch('.') do
      indices[#indices + 1] = self.token_to_idx[token]
         or checks.fail(self, '%q is not in its vocabulary', token)
   end
   return torch.LongTensor(indices)
end

function language:decode_string(indices)
   checks.dimensions(self, indices, 1, 1, 'indices')
   local tokens = indices:totable()
   for i, index in ipairs(tokens) do tokens[i] = self.idx_to_token[index] end
   return table.concat(tokens)
end

local function pick(scores, options)
   if options.sample == 0 then return select(2, scores:max(1))[1] end
   local chances = (scores / (options.temperature or 1)):double()
   chances:add(-chances:max()):exp()
   return torch.multinomial(chances:div(chances:sum()), 1)[1]
end

---@param options? {length: integer?, start_text: string?, temperature: number?, sample: 0|1?}
---@return string text of `length` tokens, with `start_text` first
function language:sample(options)
   options = options or {}
   local start = options.start_text or ''
   local text = start == '' and {} or self:encode_string(start):totable()
   local unread = text
   self:resetStates()
   while #text < (options.length or 100) do
      local scores = unread[1] and self:forward(torch.LongTensor{unread})[1][#unread]
         or torch.ones(self.vocab_size)
      unread = {pick(scores, options)}
      text[#text + 1] = unread[1]
   end
   self:resetStates()
   return self:decode_string(torch.LongTensor(text))
end

return {
   ['nn.Inception'] = decorator('dpnn', {reduceSize = 'table'}, inception),
   ['nn.FireModule'] = decorator('dpnn', {s1x1 = 'number'}),
   ['nn.Serial'] = decorator('dpnn', {}),
   ['nn.BiSequencer'] = decorator('rnn', {}),
   ['nn.SeqBRNN'] = decorator('rnn', {forwardModule = 'module', backwardModule = 'module'}),
   ['nn.MaskZero'] = decorator('rnn', {nInputDim = 'number'}, masking),
   ['nn.TrimZero'] = decorator('rnn', {nInputDim = 'number'}, masking),
   ['nn.TemporalAdapter'] = aroundNet({view_in = 'module', view_out = 'module'},
      resizing(function(self) return {self.view_in}, {self.view_out} end)),
   ['nn.LanguageModel'] = aroundNet(
      {view1 = 'module', view2 = 'module', rnns = 'table', idx_to_token = 'table'}, language),
}
