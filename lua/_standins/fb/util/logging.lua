-- Lines in glog's manner, on standard error. A fatal one is an error.
local errors = require '_host.errors'

local logging = {INFO = 0, WARNING = 1, ERROR = 2, FATAL = 3}

function logging.log(severity, ...)
   local parts = table.pack(...)
   for i = 1, parts.n do parts[i] = tostring(parts[i]) end
   local text = table.concat(parts)
   if severity >= logging.FATAL then errors.fail(text) end
   io.stderr:write(('IWE'):sub(severity + 1, severity + 1), os.date('%m%d %H:%M:%S '),
                   errors.place():match('[^/]*$'), '] ', text, '\n')
end

function logging.logf(severity, format, ...) logging.log(severity, format:format(...)) end

for name, severity in pairs{info = 0, warn = 1, warning = 1, error = 2, fatal = 3} do
   logging[name] = function(...) logging.log(severity, ...) end
   logging[name .. 'f'] = function(...) logging.logf(severity, ...) end
end

return logging
