local check = require 'check'
local strided = require 'strided'

-- One plane, from the definition: each weight adds a shifted copy of x to the full convolution.
local function reference(x, kernel, isConvolution, mode)
   local sizes, valid, weights = {}, {}, strided.elements(kernel)
   for d = 1, x:dim() do
      sizes[d], valid[d] = x:size(d) + kernel:size(d) - 1, {kernel:size(d), x:size(d)}
   end
   local full = torch.zeros(unpack(sizes))
   for tap = 0, #weights - 1 do
      local window, rest = full, tap
      for d = x:dim(), 1, -1 do
         window = window:narrow(d, rest % kernel:size(d) + 1, x:size(d))
         rest = math.floor(rest / kernel:size(d))
      end
      window:add(weights[isConvolution and tap + 1 or #weights - tap], x:double())
   end
   return mode == 'F' and full or full[valid]
end

local SHAPES = {
   {{1, 1}, {1, 1}}, {{4, 5}, {4, 2}}, {{40, 31}, {3, 4}}, {{70, 6}, {9, 6}},
   {{3, 4, 5}, {2, 1, 3}}, {{9, 12, 14}, {2, 3, 2}},
}

check.case('every form matches the definition', function()
   for _, type in ipairs{'Int', 'Float', 'Double'} do
      for _, shape in ipairs(SHAPES) do
         local x = strided.random(type, {2, unpack(shape[1])}, -3, 3)
         local k = strided.random(type, {3, 2, unpack(shape[2])}, -3, 3)
         for _, case in ipairs{{'conv', 'V'}, {'conv', 'F'}, {'xcorr', 'V'}, {'xcorr', 'F'}} do
            local operation, mode = torch[case[1] .. #shape[1]], case[2]
            local function plane(o, i) return reference(x[i], k[o][i], case[1] == 'conv', mode) end
            check.equal(operation(x[1], k[1][1], mode), plane(1, 1))
            check.equal(operation(x, k[2], mode), {plane(2, 1), plane(2, 2)})
            check.equal(operation(x, k, mode)[3], plane(3, 1) + plane(3, 2))
         end
      end
   end
end)

check.case('inputs that span several blocks', function()
   local x, k = torch.Tensor(1, 300, 260):random(9), torch.Tensor(2, 1, 2, 5):random(9)
   local wanted = reference(x[1], k[2][1], true, 'V')
   check.truthy(torch.conv2(x[1], k[2][1]):equal(wanted))
   check.truthy(torch.conv2(x, k)[2]:equal(wanted))
end)

check.case('volumes with long rows', function()
   local x, k = torch.Tensor(2, 4, 5, 100):random(9), torch.Tensor(1, 2, 2, 3, 2):random(9)
   for _, mode in ipairs{'V', 'F'} do
      check.equal(torch.conv3(x, k, mode)[1],
                  reference(x[1], k[1][1], true, mode) + reference(x[2], k[1][2], true, mode))
   end
end)

check.case('a full result allows a kernel larger than x, or an infinite one', function()
   local x, k = torch.Tensor(2, 2):random(9), torch.Tensor(40, 40):random(9)
   check.equal(torch.conv2(x, k, 'F'), reference(k, x, true, 'F'))
   x[1][1] = math.huge
   check.equal(torch.conv2(k, x, 'F'), reference(k, x, true, 'F'))
end)

check.case('the result may be a view or an operand', function()
   local x, k = torch.Tensor(6, 6):random(9), torch.Tensor(3, 3):random(9)
   local wanted = reference(x, k, true, 'V')
   check.equal(torch.conv2(torch.Tensor(4, 4):t(), x, k), wanted)
   check.equal(torch.conv2(x, x, k), wanted)
end)

check.case('sizes that do not fit change nothing', function()
   local result = torch.ones(2)
   check.raises('smaller than kernel', torch.conv2, result, torch.ones(2, 5), torch.ones(3, 3))
   check.raises('input planes', torch.xcorr2, result, torch.ones(2, 5, 5), torch.ones(3, 2, 2))
   check.raises('input planes', torch.conv2, result, torch.ones(2, 5, 5), torch.ones(2, 1, 2, 2))
   check.raises('invalid arguments', torch.conv3, result, torch.ones(5, 5), torch.ones(2, 2))
   check.equal(result, {1, 1})
end)

check.done()
