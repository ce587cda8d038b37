-- LuaJIT's profiler module, on the one behind `th --profile`. Every mode gives that report.
local profile = require '_app.profile'

return {
   start = function(_, output) profile.start(nil, output or os.getenv('LUAJIT_PROFILEFILE')) end,
   stop = profile.stop,
}
