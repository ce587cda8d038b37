-- Work that is shared among threads, and kept from them when other processes have the cores.
local check = require 'check'
local sys = require 'sys'
local bytes = require '_tensor.bytes'
local crowding = require('_backend.simd.crowding').ofTeam

local function secondsPerTick() return 1e-3 end

local function waitForTheRest()
   while crowding:isResting() do sys.sleep(0.01) end
end

check.case('long stretches are copied and zeroed to the byte', function()
   for _, length in ipairs{2 ^ 18, 2 ^ 18 + 1, 2 ^ 24 + 4097} do
      local source = torch.ByteTensor(length):random(255)
      local padded = torch.ByteTensor(length + 2):fill(9)
      local inner = padded:narrow(1, 2, length):copy(source)
      check.truthy(inner:equal(source))
      inner:zero()
      check.equal({padded[1], padded[length + 2], padded:sum()}, {9, 9, 18})
   end
end)

check.case('a long stretch may be moved over itself', function()
   local t = torch.range(1, 2 ^ 21)
   bytes.copy(t:data() + 1, t:data(), 8 * (2 ^ 21 - 1))
   check.truthy(t:sub(2, -1):equal(torch.range(1, 2 ^ 21 - 1)))
end)

check.case('threads rest when they have lost more than they saved', function()
   waitForTheRest()
   crowding:note(2 ^ 60, 2 ^ 59, secondsPerTick)
   crowding:note(1, 2 ^ 58, secondsPerTick)
   check.equal(crowding:isResting(), false)
   crowding:note(1, 2 ^ 60, secondsPerTick)
   check.equal(crowding:isResting(), true)
end)

check.case('results are the same bits during a rest', function()
   local a, b = torch.randn(300, 200), torch.randn(200, 400)
   local function results() return {(a * b):tanh(), (a * b):sum()} end
   crowding:note(1, 2 ^ 70, secondsPerTick)
   local resting = results()
   waitForTheRest()
   check.equal(results(), resting)
end)

-- The share of brief calls that stay alone, on a clock that moves by `cost(isAlone, work)`.
local function shareAlone(cost, workOf)
   local system, name, time = require '_host.system', '_backend.simd.teamwork', 0
   local monotonic, loaded = system.monotonic, package.loaded[name]
   system.monotonic, package.loaded[name] = function() return time end, nil
   local teamwork = require(name)
   system.monotonic, package.loaded[name] = monotonic, loaded
   local CALLS, alone = 2e5, 0
   for call = 1, CALLS do
      local work = workOf and workOf(call) or 2 ^ 21
      local isAlone = teamwork.staysAlone(work)
      time, alone = time + cost(isAlone, work), alone + (isAlone and 1 or 0)
   end
   return alone / CALLS
end

check.case('brief calls go the way that is quicker', function()
   check.near(shareAlone(function(isAlone) return isAlone and 2e-5 or 4e-5 end), 1, 0.03)
   check.near(shareAlone(function(isAlone) return isAlone and 4e-5 or 2e-5 end), 0, 0.03)
end)

check.case('a phase of larger calls is not taken for a loss', function()
   local function cost(isAlone, work) return work * (isAlone and 1.3e-11 or 1e-11) end
   check.near(shareAlone(cost, function(call) return call % 1500 < 500 and 2 ^ 23 or 2 ^ 20 end),
              0, 0.03)
end)

check.case('calls that are far apart keep their threads', function()
   check.equal(shareAlone(function(isAlone) return isAlone and 0.002 or 0.003 end), 0)
end)

check.done()
