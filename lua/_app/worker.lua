-- Makes a worker's state like the one that started it. `bridges/workers.py` calls it.
local workers = require('_host.python').module 'bridges.workers'

require('_app.globals').preload()

local settings = require 'threads.settings'
local serve = require('threads.worker').main

local worker = {}

local function stream(name)
   local write, flush = workers.stream(name)
   return {write = write, flush = flush}
end

---@param index integer
---@param results userdata
---@param jobs userdata
---@param captured string from `threads.settings`
---@param code? string to run in place of jobs
function worker.main(index, results, jobs, captured, code)
   local inherited = settings.apply(captured)
   if inherited.cudaOnCpu then require('_app.cuda').enable(inherited.cudaOnCpu, true) end
   if inherited.embedded then
      require('_app.embed').start(nil, stream('stdout'), stream('stderr'))
   end
   serve(index, results, jobs, code)
end

return worker
