local check = require 'check'
local strided = require 'strided'

-- Three draws each from Torch7, after torch.manualSeed(42).
local STREAMS = {
   {'random', {}, {1608637542, 3421126067, 4083286876}},
   {'random', {10}, {3, 8, 7}},
   {'random', {-5, 5}, {1, 2, 4}},
   {'geometric', {0.8}, {3, 8, 14}},
   {'bernoulli', {0.6}, {1, 0, 0}},
   {'uniform', {}, {0.37454011430963874, 0.79654298420064151, 0.95071431156247854}},
   {'uniform', {-2, 3}, {-0.12729942845180631, 1.9827149210032076, 2.7535715578123927}},
   {'normal', {}, {-1.2582124295117618, 1.2655048495322101, 0.60634739694990403}},
   {'normal', {1, 2}, {-1.5164248590235236, 3.5310096990644202, 2.2126947938998081}},
   {'exponential', {2}, {0.23463404136091973, 0.79615026049185811, 1.5050607677311572}},
   {'cauchy', {1, 2}, {0.16818553085654997, 3.6908173386727112, 13.8135406305431}},
   {'logNormal', {}, {0.21949521219604085, 34.158439953344612, 9.1403144984951386}},
}

check.case("single draws and fills follow Torch7's streams", function()
   for _, stream in ipairs(STREAMS) do
      local name, parameters, wanted = unpack(stream)
      torch.manualSeed(42)
      for i = 1, 3 do check.near(torch[name](unpack(parameters)), wanted[i], 1e-14, name) end
      torch.manualSeed(42)
      check.near(torch[name](torch.Tensor(3), unpack(parameters)), wanted, 1e-14, name)
   end
   torch.manualSeed(42)
   check.equal(torch.randperm(8), {7, 4, 1, 8, 3, 2, 5, 6})
   torch.manualSeed(42)
   check.equal(torch.rand(100000)[100000], 0.87472711806185544)
   check.equal(torch.FloatTensor():randn(50001)[50000], 0.89535123109817505)
   check.near(torch.normal(), 0.013901027567074781, 1e-15)
end)

check.case('a fill of any size and stride is a loop of single draws', function()
   local FILLS = {
      {'uniform', -1, 3}, {'normal', 1, 2}, {'logNormal', 0, 1}, {'cauchy', 0, 1},
      {'bernoulli', 0.3}, {'random', 2, 90}, {'geometric', 0.5},
   }
   -- After so many, normal floats come from their formula.
   torch.FloatTensor(2 ^ 18):normal()
   for _, sizes in ipairs{{1}, {2}, {3, 5}, {20, 4, 9}, {131, 131}} do
      for _, type in ipairs{'Byte', 'Long', 'Float', 'Double'} do
         for _, fill in ipairs(FILLS) do
            local x, name = strided.random(type, sizes, 0, 0), fill[1]
            if x[name] then
               torch.normal()
               local twin = torch.Generator()
               torch.setRNGState(twin, torch.getRNGState())
               local wanted = x:clone():apply(function()
                  return torch[name](twin, fill[2], fill[3])
               end)
               check.truthy(x[name](x, fill[2], fill[3]):equal(wanted), name .. type)
               check.truthy(torch.getRNGState():equal(torch.getRNGState(twin)), 'the state')
            end
         end
      end
   end
end)

check.case('normal floats are rounded doubles, even where a sine or cosine is nearly 0', function()
   local uniforms, wanted, step = {0}, {}, 2 ^ -32
   for _, turns in ipairs{0, step, 0.25 - step, 0.25, 0.5, 0.5 + step, 0.75, 1 - step, 0.1} do
      for _, level in ipairs{0, step, 0.3, 1 - step} do
         local radius = math.sqrt(-2 * math.log(1 - level))
         uniforms[#uniforms + 1], uniforms[#uniforms + 2] = turns, level
         wanted[#wanted + 1], wanted[#wanted + 2] =
            radius * math.cos(2 * math.pi * turns), radius * math.sin(2 * math.pi * turns)
      end
   end
   uniforms[#uniforms + 1] = 0
   local got = torch.FloatTensor(#wanted)
   require '_ops.gaussian'(got, torch.Tensor(uniforms):narrow(1, 2, #wanted), 0, 1)
   check.equal(got, torch.FloatTensor(wanted))
end)

check.case('bernoulli takes a probability for each element', function()
   local p, twin = torch.rand(4, 5):t(), torch.Generator()
   torch.setRNGState(twin, torch.getRNGState())
   local wanted = p:clone():apply(function(each) return torch.bernoulli(twin, each) end)
   check.equal(torch.IntTensor(5, 4):bernoulli(p), wanted)
   check.equal(torch.Tensor(2):bernoulli(torch.FloatTensor{0, 1}), {0, 1})
end)

check.case("the state has Torch7's bytes, and survives saving", function()
   local function digest()
      local bytes, total = torch.getRNGState(), 0
      for i = 1, 5044 do total = (total * 31 + bytes[i]) % 1000003 end
      return total
   end
   torch.manualSeed(42)
   check.equal(digest(), 61531)
   torch.randn(701)
   check.equal(digest(), 202411)
   for _, format in ipairs{'binary', 'ascii'} do
      local restored = torch.deserialize(torch.serialize(torch._gen, format), format)
      check.equal(torch.initialSeed(restored), 42)
      check.equal(torch.randn(restored, 700), torch.randn(700))
   end
end)

check.case('seeds replay their streams', function()
   local fresh = torch.Generator()
   local first = torch.rand(fresh, 4)
   torch.manualSeed(torch.initialSeed(fresh))
   check.equal(torch.rand(4), first)
   torch.manualSeed(fresh, torch.seed())
   check.equal(torch.rand(4), torch.rand(fresh, 4))
   torch.manualSeed(-1)
   check.equal({torch.random(), torch.initialSeed()}, {419326371, -1})
   torch.manualSeed(2 ^ 40 + 3)
   check.equal({torch.random(), torch.initialSeed()}, {2365658986, 2 ^ 40 + 3})
end)

check.case('a damaged state is refused', function()
   torch.normal()
   local good = torch.getRNGState()
   for _, bytes in ipairs{{9, 9}, {13, 13}, {17, 17}, {30, 30}, {5033, 5040}, {5041, 5041}} do
      local bad = good:clone()
      bad[{bytes}] = 255
      check.raises('Invalid RNG state', torch.setRNGState, bad)
   end
   local notANumber = good:clone()
   notANumber[{{5033, 5040}}] = 255
   -- Only the interpreter takes these bits for nil.
   jit.off()
   jit.flush()
   check.raises('spare normal', torch.setRNGState, notANumber)
   jit.on()
   check.raises('wrong size', torch.setRNGState, good:narrow(1, 1, 100))
   check.equal(torch.getRNGState(), good)
end)

check.case('bad parameters change nothing', function()
   local x, before = torch.ones(3), torch.getRNGState()
   check.raises('strictly positive', x.normal, x, 0, 0)
   check.raises('>= 0 and <= 1', x.bernoulli, x, 1.5)
   check.raises('>= 0 and <= 1', x.bernoulli, x, torch.Tensor{0, 0, 0 / 0})
   check.raises('inconsistent tensor size', x.bernoulli, x, torch.zeros(2))
   check.raises('> 0 and < 1', x.geometric, x, 1)
   check.raises('upper bound', x.random, x, 3, 2)
   check.raises('strictly positive', x.randperm, x, 0)
   check.raises('invalid arguments', torch.manualSeed, 'soon')
   for _, weights in ipairs{{1, -1, 1}, {0, 0}, {1, 0 / 0}, {1, math.huge}, {{1, 1}, {0, 0}}} do
      check.raises('invalid multinomial distribution', torch.multinomial, torch.Tensor(weights), 1)
   end
   check.raises('without replacement', torch.multinomial, x, 4)
   check.equal(x, {1, 1, 1})
   check.equal(torch.getRNGState(), before)
end)

check.case('multinomial draws as Torch7 does, and never repeats without replacement', function()
   local weights = torch.Tensor{1, 0, 3, 2, 4}
   torch.manualSeed(42)
   check.equal(torch.multinomial(weights, 8, true), {3, 5, 5, 3, 5, 5, 4, 4})
   check.equal(torch.multinomial(weights, 4), {3, 5, 1, 4})
   local rows = torch.multinomial(torch.Tensor{{0, 1, 0}, {0, 0, 2}}, 3)
   check.equal(rows:select(2, 1), {2, 3})
   check.equal(rows:sort(2), {{1, 2, 3}, {1, 2, 3}})
end)

check.case('the alias method draws in proportion to the weights, call after call', function()
   for _, weights in ipairs{torch.Tensor{0.1, 0.2, 0.3, 0.4}, torch.FloatTensor{7, 0, 1, 2}} do
      local state = torch.multinomialAliasSetup(weights)
      for _ = 1, 2 do
         local drawn = torch.multinomialAlias(torch.LongTensor(20000), state)
         for i = 1, 4 do
            check.near(drawn:eq(i):sum() / 20000, weights[i] / weights:sum(), 0.015)
         end
      end
   end
end)

check.case('a state from before April 2014, which is 626 longs', function()
   for _, drawn in ipairs{0, 5, 624} do
      torch.manualSeed(3)
      for _ = 1, drawn do torch.random() end
      local bytes, longs = torch.getRNGState(), torch.LongTensor(626)
      local fields = torch.MemoryFile():binary()
      fields:writeByte(bytes:storage())
      longs:narrow(1, 1, 624):copy(torch.LongTensor(fields:seek(25):readLong(624)))
      longs[625], longs[626] = drawn, drawn == 0 and 1 or 625 - drawn
      local expected = torch.rand(700)
      torch.setRNGState(longs)
      check.equal(torch.rand(700), expected)
   end
end)

check.done()
