local check = require 'check'
local sdl = require 'sdl2'
local Threads = require 'threads'

check.case('a program for the threads of 2014 starts SDL and tells its threads apart', function()
   check.equal(sdl.init(0), 0)
   local pool, ids = Threads(1), {}
   for i = 1, 2 do
      pool:addjob(function() return require('sdl2').threadID() end, function(id) ids[i] = id end)
   end
   pool:terminate()
   check.truthy(ids[1] == ids[2] and ids[1] ~= sdl.threadID())
end)

check.case('the rest of SDL raises', function()
   check.raises('sdl2.init of a subsystem is not supported', sdl.init, sdl.INIT_VIDEO)
   check.raises('sdl2.createWindow is not supported', sdl.createWindow)
end)

check.done()
