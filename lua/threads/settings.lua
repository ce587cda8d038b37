-- Everything that a worker inherits from the state that starts it.
local torch = require 'torch'
local backend = require '_backend.settings'
local host = require '_host.settings'

local settings = {}

---@param count integer how many workers will share the cores
---@return string
function settings.capture(count)
   return torch.serialize{
      path = package.path,
      cpath = package.cpath,
      threads = math.max(1, math.floor(backend.threads() / count)),
      cudaOnCpu = host.cudaOnCpu,
      embedded = host.embedded,
   }
end

---@param captured string
---@return {cudaOnCpu: integer?, embedded: boolean?} inherited what is left for `_app.worker`
function settings.apply(captured)
   local inherited = torch.deserialize(captured)
   package.path, package.cpath = inherited.path, inherited.cpath
   backend.setThreads(inherited.threads)
   return inherited
end

return settings
