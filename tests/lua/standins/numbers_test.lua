-- The seeded figures are those of the original randomkit on Torch7.
local check = require 'check'
local cephes, randomkit = require 'cephes', require 'randomkit'

check.case('seeded draws, and the words that they use up', function()
   for _, row in ipairs{
      {name = 'gauss',
       gives = {1.6905257038, -43.00436692, 1.1438134775}, next = 3173200600},
      {name = 'ulong',
       gives = {1.4076395189e+18, 6.4103038894e+21, 2.8448123618e+18}, next = 2367899292},
      {3, name = 'poisson',
       gives = {2, 2047, 5}, next = 4114170943},
      {50, name = 'poisson',
       gives = {49, 34907, 53}, next = 2335132471},
      {2, 3, name = 'gamma',
       gives = {3.4038240152, 4125.436091, 14.382919213}, next = 2379342096},
      {3, 2, name = 'noncentral_chisquare',
       gives = {1.3547373236, 3558.6947252, 0.93134324383}, next = 76953187},
      {3, 0, name = 'noncentral_chisquare',
       gives = {0.26154026612, 2172.4978279, 0.67820387465}, next = 76953187},
      {-3, 9, name = 'randint',
       gives = {1, 2208, -2}, next = 967071442},
      {2, 5, name = 'uniform',
       gives = {2.2289248681, 2444.5098105, 2.4626527637}, next = 2367899292},
      {10, 20, 5, name = 'hypergeometric',
       gives = {3, 1137, 2}, next = 3212474703},
      {100, 200, 50, name = 'hypergeometric',
       gives = {20, 11730, 18}, next = 625155314},
   } do
      local draw = randomkit[row.name]
      torch.manualSeed(7)
      check.near({draw(unpack(row)), draw(torch.Tensor(701), unpack(row)):sum(), draw(unpack(row))},
                 row.gives, 1e-9, row.name)
      check.equal(torch.random(), row.next, row.name)
   end
end)

check.case('the saved state holds the spare normal number', function()
   randomkit.gauss()
   local saved = torch.deserialize(torch.serialize(torch.getRNGState()))
   local following = {randomkit.gauss(), randomkit.gauss()}
   torch.setRNGState(saved)
   check.equal({randomkit.gauss(), randomkit.gauss()}, following)
end)

check.case('tensors as parameters and results', function()
   local bounds = torch.FloatTensor{{1, 2}, {3, 4}}:t()
   local drawn = randomkit.randint(bounds, bounds)
   check.equal({drawn:type(), drawn}, {'torch.IntTensor', {1, 3, 2, 4}})
   local wide = torch.zeros(2, 3)
   cephes.pow(wide:narrow(2, 2, 2), bounds, 2)
   check.equal(wide, {{0, 1, 9}, {0, 4, 16}})
   check.raises('has 2 elements, expected 1 or 3', randomkit.gamma, torch.ones(3), torch.ones(2))
   check.raises('need 2 arguments', randomkit.gamma, 1)
   check.raises('invalid type nil', cephes.beta, 1, nil)
   check.raises('randomkit.gamma: shape < 0', randomkit.gamma, -1, 1)
end)

check.case("special functions keep cephes's conventions", function()
   check.near(cephes.digamma(torch.Tensor{1, 2}), {-0.5772156649, 0.4227843351})
   check.near(cephes.ffi.chdtr(2, 2), 1 - math.exp(-1))
   check.near(cephes.lgam(5), math.log(24))
   check.near(cephes.polygamma(1, 1), math.pi ^ 2 / 6)
   check.near(cephes.fdtrc(3, 7, cephes.fdtri(3, 7, 0.1)), 0.1)
   check.near(cephes.igamc(2, cephes.igami(2, 0.3)), 0.3)
   check.near({cephes.ellpe(1), cephes.ellpk(1)}, {math.pi / 2, math.pi / 2})
   check.near(cephes.mvgam(2, 2), math.pi / 2)
   check.equal(cephes.fac(3.9), 6)
   local sine, cosine = require('ffi').new('double[1]'), require('ffi').new('double[1]')
   cephes.sici(1, sine, cosine)
   check.near({sine[0], cosine[0]}, {0.9460830704, 0.3374039229})
end)

check.case('error levels, and what is not supported', function()
   check.truthy(cephes.isnan(cephes.ndtri(2)))
   cephes.setErrorLevel('error')
   check.raises("Cephes error 'ndtri", cephes.ndtri, 2)
   check.raises('cephes.polrt is not supported', cephes.polrt)
end)

check.done()
