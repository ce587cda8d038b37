-- GPU programs ask for one thread to leave the other cores to their data loaders. That never held
-- the device back, so here it must not hold back the cores that stand in for it.
local backend = require '_backend.settings'
local torch = require 'torch'

local setThreads, asked = torch.setnumthreads, backend.threads()

function torch.getnumthreads() return asked end

function torch.setnumthreads(count)
   setThreads(count)
   asked = backend.threads()
   backend.setThreads(math.max(asked, backend.defaultThreads()))
end

torch.setnumthreads(asked)
