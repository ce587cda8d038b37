-- Every operation gives the same bits interpreted and compiled, for every element type.
local check = require 'check'
local ffi = require 'ffi'
local kinds = require '_tensor.kinds'
local operations = require('torch.declare').operations

local ROUNDS, DRAWS = 6, 2
local EXTREMES = {0, -1, 2.5, -2.5, 127, 200, -200, 40000, 2 ^ 31, -2 ^ 31 - 5, 3e9, 2 ^ 32 + 7,
                  2 ^ 53, 2 ^ 63, -2 ^ 63, 1e19, 1e40, 1 / 0, -1 / 0, 0 / 0}
jit.opt.start('hotloop=2', 'hotexit=2')

local function describe(values)
   local words = {}
   for i, value in ipairs(values) do
      if torch.isTensor(value) and value:nElement() > 0 then
         values[i] = value:contiguous()
         words[i] = ffi.string(values[i]:data(), value:nElement() * value:elementSize())
      else
         words[i] = type(value) == 'number' and ('%a'):format(value) or tostring(value)
      end
   end
   return table.concat(words, '|')
end

-- Numbers are written into the loop, as in a script, so that LuaJIT folds them.
local function loopFor(arguments)
   local words = {}
   for i, value in ipairs(arguments) do
      local isFinite = type(value) == 'number' and value - value == 0
      words[i] = (isFinite and '%.17g' or 'given[%d]'):format(isFinite and value or i)
   end
   return loadstring(([[
      local call, inputs, rounds = ...
      local results = {}
      for round = 1, rounds do
         local given = inputs[round]
         local a, b, c = call(%s)
         results[round] = {a, b, c}
      end
      return results]]):format(table.concat(words, ', ')))
end

-- What several calls give, each on its own copy of the arguments; nil if they are refused.
local function outcome(call, arguments, compiled)
   jit.off()
   local inputs = {}
   for round = 1, ROUNDS do
      inputs[round] = {}
      for i, value in ipairs(arguments) do
         inputs[round][i] = torch.isTensor(value) and value:clone() or value
      end
   end
   torch.manualSeed(1)
   local loop = loopFor(arguments)
   if compiled then jit.on() end
   local ok, results = pcall(loop, call, inputs, ROUNDS)
   jit.off()
   jit.flush()
   if not ok then return nil end
   for round = 1, ROUNDS do results[round] = describe(results[round]) end
   return table.concat(results)
end

-- Notes a difference in `wrong`, and returns whether the call was accepted.
local function compare(wrong, label, call, arguments)
   local cold = outcome(call, arguments, false)
   if cold and cold ~= outcome(call, arguments, true) then wrong[#wrong + 1] = label end
   return cold ~= nil
end

local function extreme() return EXTREMES[math.random(#EXTREMES)] end

local function sample(name, sizes, positive)
   local x = torch.DoubleTensor(torch.LongStorage(sizes))
   x:apply(function() return positive and math.random() or (math.random() - 0.3) * 100 end)
   if positive and #sizes == 2 and sizes[1] == sizes[2] then
      x = x * x:t() + torch.eye(sizes[1])
   end
   return x:type('torch.' .. name .. 'Tensor')
end

-- Arguments for a call form, such as '[result:out] x:tensor value:real', less the optional ones.
local function argumentsFor(signature, kind, recipe)
   local list = {}
   for word in signature:gmatch('%S+') do
      local name, text = word:match('^([%w_]+):(.*)')
      local base, dim = (text or ''):match('^(%a+)(%d?)$')
      local sizes = dim and dim ~= '' and {unpack({3, 3, 3, 3}, 1, tonumber(dim))} or recipe.sizes
      if name == 'tau' then sizes = {3} end
      if base == 'tensor' or base == 'out' then
         list[#list + 1] = sample(kind.name, sizes, recipe.positive)
      elseif base == 'tensors' then
         list[#list + 1] = {sample(kind.name, sizes), sample(kind.name, sizes)}
      elseif kinds[base] then
         list[#list + 1] = sample(base, sizes):fill(1)
      elseif text then
         list[#list + 1] = text:match('^(%w+)|') or base == 'boolean' or recipe.number
      end
   end
   return list
end

-- The first that an operation accepts is used.
local RECIPES = {
   {sizes = {3, 3}, number = 2}, {sizes = {3}, number = 1},
   {sizes = {3, 3}, number = 1, positive = true}, {sizes = {3, 3}, number = 0.5},
   {sizes = {3}, number = 3},
}

check.case('operations', function()
   local wrong, missed = {}, {}
   for name, operation in pairs(operations) do
      for _, kind in ipairs(kinds.named(operation.types or 'all')) do
         local label, call, accepted = kind.name .. ' ' .. name, kind.Tensor.torch[name], false
         for _, form in ipairs(operation) do
            for _, recipe in ipairs(RECIPES) do
               local arguments = argumentsFor(form[1], kind, recipe)
               local ran = call and compare(wrong, label, call, arguments)
               if not ran and kind.Tensor[name] then
                  ran = compare(wrong, label, kind.Tensor[name], arguments)
                  table.insert(arguments, 1, sample(kind.name, recipe.sizes))
                  ran = ran or compare(wrong, label, kind.Tensor[name], arguments)
               end
               accepted = accepted or ran
               if ran then break end
            end
         end
         -- With one element, a kernel's loop is compiled into its caller's.
         for _, form in ipairs(call and operation or {}) do
            compare(wrong, label, call, argumentsFor(form[1], kind, {sizes = {1}, number = 2}))
         end
         if not accepted then missed[#missed + 1] = label end
      end
   end
   check.equal(table.concat(wrong, ', '), '', 'what differs')
   check.equal(table.concat(missed, ', '), '', 'what never ran')
end)

check.case('element-wise operations and reductions on extreme values', function()
   local wrong, extremes = {}, torch.DoubleTensor(EXTREMES)
   local function shuffled() return extremes:index(1, torch.randperm(#EXTREMES):long()) end
   for _, kind in ipairs(kinds.named('all')) do
      for name in ([[abs add bitand bitor bitxor cdiv ceil cfmod clshift cmax cmin cmul cpow
         cremainder crshift csub cumprod cumsum div dot eq floor fmod frac ge lshift lt max min mul
         neg pow prod remainder round rshift sign sort sqrt sum trunc]]):gmatch('%S+') do
         local call, label = kind.Tensor[name], kind.name .. ' ' .. name
         local x, y = shuffled():type(kind.tensorName), shuffled():type(kind.tensorName)
         if call and not compare(wrong, label, call, {x, y}) then
            compare(wrong, label, call, {x})
         end
         for _ = 1, call and DRAWS or 0 do compare(wrong, label, call, {x, extreme()}) end
      end
   end
   check.equal(table.concat(wrong, ', '), '', 'what differs')
end)

check.case('conversions and stores, in and out of range', function()
   local wrong, extremes = {}, torch.DoubleTensor(EXTREMES)
   for _, to in ipairs(kinds.list) do
      local Tensor = torch[to.name .. 'Tensor']
      for _, from in ipairs(kinds.list) do
         check.truthy(compare(wrong, from.name .. ' to ' .. to.name, Tensor(1).copy,
                              {Tensor(#EXTREMES), extremes:type(from.tensorName)}))
      end
      check.truthy(compare(wrong, to.name .. ' store', function(x)
         for i, value in ipairs(EXTREMES) do x[i] = value end
         return x, Tensor(EXTREMES)
      end, {Tensor(#EXTREMES)}))
   end
   check.equal(table.concat(wrong, ', '), '', 'what differs')
end)

check.case('the shifts of scripts', function()
   local wrong = {}
   for _, name in ipairs{'lshift', 'rshift', 'arshift', 'rol', 'ror'} do
      for _, count in ipairs{'2LL', '35ULL', '-1LL', '2'} do
         local call = loadstring(('local x, y = ... for _ = 1, 9 do y = bit.%s(x, %s) end return y')
            :format(name, count))
         for _, value in ipairs{-1234567LL, 17ULL, 17} do
            check.truthy(compare(wrong, name .. ' by ' .. count, call, {value}))
         end
      end
   end
   check.equal(table.concat(wrong, ', '), '', 'what differs')
   check.equal(tostring(bit.lshift(17LL, 34LL)), '292057776128LL')
end)

check.done()
