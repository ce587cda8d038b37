local check = require 'check'
local containers = require('_host.python').module 'bridges.containers'

check.case('a Python object that comes back is itself, whenever the collector runs', function()
   local items, wrong = select(2, containers.create('tds.Vec')), 0
   for i = 1, 50 do containers.put(items, i, containers.Box('plain', i)) end
   for turn = 1, 30000 do
      local i = turn * turn % 47 + 1
      if select(2, containers.unbox(containers.item(items, i))) ~= i then wrong = wrong + 1 end
      containers.Box('plain', ('x'):rep(turn % 900))
   end
   check.equal(wrong, 0)
end)

check.case('nothing runs between the clearing of a weak value and its finaliser', function()
   local pause, multiplier = collectgarbage('setpause', 0), collectgarbage('setstepmul', 100)
   local weak, finalised = setmetatable({}, {__mode = 'v'}), 0
   local function watch()
      weak[1] = newproxy(true)
      getmetatable(weak[1]).__gc = function() finalised = finalised + 1 end
   end
   for cycle = 1, 3 do
      watch()
      repeat collectgarbage('step') until not weak[1]
      check.equal(finalised, cycle)
   end
   check.equal({pause, multiplier}, {200, 200})
   check.equal({collectgarbage('setpause', 200), collectgarbage('setstepmul', 200)}, {0, 100})
end)

check.case('a small heap may gather some megabytes of garbage, and no more', function()
   collectgarbage()
   local live, most, kept = collectgarbage('count'), 0, {}
   for i = 1, 2e4 do
      kept[1] = ('x'):rep(4000) .. i
      most = math.max(most, collectgarbage('count'))
   end
   check.near((most - live) / 1024, 15, 0.2)
   check.truthy(kept[1])
end)

check.case('steps come to an end, and other options are as in Lua', function()
   repeat until collectgarbage('step')
   check.equal({collectgarbage('step', 2 ^ 24), collectgarbage()}, {true, 0})
   check.raises('invalid option', collectgarbage, 'sweep')
end)

check.done()
