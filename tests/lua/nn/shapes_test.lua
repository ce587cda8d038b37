local check = require 'check'
local layers = require 'layers'
local T = torch.Tensor

local M = T{{1, 5, 3}, {4, 2, 6}}
local FLAT, TURNED = {1, 5, 3, 4, 2, 6}, {{1, 4}, {5, 2}, {3, 6}}

-- Each case is a class and its arguments, an input, the output, and options for `layers.verify`.
for _, case in ipairs{
   {{'Identity'}, M, M},
   {{'Copy'}, M, M},
   {{'Copy', 'torch.DoubleTensor', 'torch.DoubleTensor', true}, M, M},
   {{'Contiguous'}, M:t(), TURNED},
   {{'Reshape', 6}, M, FLAT},
   {{'Reshape', 6}, M:view(1, 2, 3), {FLAT}},
   {{'Reshape', 6, false}, M:view(1, 2, 3), FLAT},
   {{'Reshape', -1, 3}, M, {{{1, 5, 3}}, {{4, 2, 6}}}},
   {{'View', -1}, M, FLAT},
   {{'View', 2}, M, {{1, 5}, {3, 4}, {2, 6}}},
   {{'Collapse', 2}, M, FLAT},
   {{'Collapse', 2}, M:view(2, 1, 3), M},
   {{'Squeeze'}, M:view(1, 2, 1, 3), M},
   {{'Squeeze', 1, 2}, M:view(2, 1, 3), M},
   {{'Squeeze'}, T{{7}}, {7}},
   {{'Unsqueeze', 1, 1}, M, {{{1, 5, 3}}, {{4, 2, 6}}}},
   {{'Replicate', 2, 2}, T{1, 2}, {{1, 1}, {2, 2}}},
   {{'Replicate', 2, 1, 1}, T{{1, 2}}, {{{1, 2}, {1, 2}}}},
   {{'Narrow', 2, 2, 2}, M, {{5, 3}, {2, 6}}},
   {{'Narrow', -1, 1, -2}, M, {{1, 5}, {4, 2}}},
   {{'Select', -1, -2}, M, {5, 2}},
   {{'Transpose', {1, 2}}, M, TURNED},
   {{'Padding', 1, 1, 1, 9}, M, {{1, 5, 3, 9}, {4, 2, 6, 9}}},
   {{'Padding', 1, -2, 1, 9, 2}, T{1, 2, 3}, {1, 9, 9, 2, 3}},
   {{'Index', 2}, {M, torch.LongTensor{3, 1, 3}}, {{3, 1, 3}, {6, 4, 6}}},
   {{'MaskedSelect'}, {M, M:gt(3)}, {5, 4, 6}},
   {{'OneHot', 3}, torch.IntTensor{{3}, {1}}, {{{0, 0, 1}}, {{1, 0, 0}}}},
   {{'Constant', 7, 1}, M, {{7}, {7}}},
   {{'Sum'}, T{1, 2}, {3}},
   {{'Sum', 1, 1, false, false}, M, {{9}, {12}}},
   {{'Mean', -1}, M, {3, 4}},
   {{'Max'}, M, {4, 5, 6}},
   {{'Min', 1, 1}, M, {1, 2}},
   {{'Convert'}, M, M},
   {{'Convert', 'hw', 'wh'}, M, TURNED},
   {{'Convert', 'hwb', 'bf'}, M:view(1, 2, 3), TURNED},
   {{'Convert', 'bt', 'b'}, M, {1, 4}},
   {{'ZeroGrad'}, M, M, {input = false}},
   {{'GradientReversal'}, M, M, {input = false}},
} do
   local function make() return nn[case[1][1]](unpack(case[1], 2)) end
   check.case(case[1][1], function()
      check.equal(make():forward(case[2]), case[3])
      layers.verify(make, case[2], case[4])
   end)
end

check.case('View keeps a batch of one when it knows the dimensions of a sample', function()
   check.equal(nn.View(-1):setNumInputDims(2):forward(M:view(1, 2, 3)), {FLAT})
   check.equal(nn.View(6):forward(M:view(1, 2, 3)), FLAT)
end)

check.case('gradients that are altered on purpose', function()
   check.equal(nn.ZeroGrad():backward(M, M), M * 0)
   check.equal(nn.GradientReversal(2):backward(M, M), M * -2)
end)

check.case('Copy and Convert cast', function()
   local output, gradInput = nn.Copy('torch.DoubleTensor', 'torch.FloatTensor')(M, M:float())
   check.equal({output:type(), gradInput:type()}, {'torch.FloatTensor', 'torch.DoubleTensor'})
   check.equal(nn.Convert():forward(M:byte()):type(), 'torch.DoubleTensor')
end)

check.case('Contiguous never writes into an earlier input', function()
   local module, first = nn.Contiguous(), torch.zeros(3, 2)
   module:forward(first)
   check.equal({module:forward(M:t()), first:sum()}, {TURNED, 0})
end)

check.case('OneHot takes a number', function()
   check.equal({nn.OneHot(3)(2)}, {{0, 1, 0}})
end)

check.case('bad input', function()
   check.raises('input view (2x3) and desired view (4) do not match', nn.View(4), M)
   check.raises('nn.Reshape: size mismatch', nn.Reshape(2), M)
   check.raises('one may be -1', nn.View, -1, -1)
   check.raises('nn.View: expected a torch.DoubleTensor as input', nn.View(6), M:float())
   check.raises('offset 3 and length 2 are out of range', nn.Narrow(2, 3, 2), M)
   check.raises('index 4 is out of range', nn.Select(2, 4), M)
   check.raises('dimensions 1 and 3 are out of range', nn.Transpose{1, 3}, M)
   check.raises('nn.OneHot: index 6 is out of range: expected 1 to 5', nn.OneHot(5), M)
   check.raises('nn.Index: index 0 is out of range', nn.Index(1), {M, torch.LongTensor{0}})
   check.raises('nn.Sum: size mismatch: expected gradOutput', nn.Sum(), M, M)
   check.raises('needs a forward pass', nn.Max().backward, nn.Max(), M, M[1])
   check.raises('cannot convert shape bhw', nn.Convert('hw', 'c'), M)
end)

check.case('a subclass of Max finds the buffers that _lazyInit makes', function()
   local scope = {}
   local Best = torch.class('BestTwo', 'nn.Max', scope)
   function Best:updateOutput(input)
      self:_lazyInit()
      return (torch.topk(self._output, self._indices, input, 2, 1, true, true))
   end
   check.equal(scope.BestTwo():forward(torch.Tensor{2, 7, 5}):totable(), {7, 5})
end)

check.done()
