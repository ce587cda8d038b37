-- Everything that a worker inherits from the state that starts it.
local torch = require 'torch'
local backend = require '_backend.settings'
local workers = require('_host.python').module 'bridges.workers'

local settings = {}

---@param count integer how many workers will share the cores
---@return string
function settings.capture(count)
   local cuda = package.loaded['_app.cuda']
   return torch.serialize{
      path = package.path,
      cpath = package.cpath,
      threads = math.max(1, math.floor(backend.threads() / count)),
      cudaOnCpu = cuda and cuda.enabled,
      embedded = package.loaded['_app.embed'] ~= nil,
   }
end

local function stream(name)
   local write, flush = workers.stream(name)
   return {write = write, flush = flush}
end

---@param captured string
function settings.apply(captured)
   local inherited = torch.deserialize(captured)
   package.path, package.cpath = inherited.path, inherited.cpath
   backend.setThreads(inherited.threads)
   if inherited.cudaOnCpu then require('_app.cuda').enable() end
   if inherited.embedded then
      require('_app.embed').start(nil, stream('stdout'), stream('stderr'))
   end
end

return settings
