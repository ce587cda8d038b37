-- Facebook's debugger.
local own = require '_app.debug'
local torch = require 'torch'
local unsupported = require '_standins._unsupported'

local debugger = {}

own.interpretCallers()

---Opens the prompt in the caller's frame. With nobody at a terminal, and no `th --debug`, says so
---and lets the program go on.
function debugger.enter()
   if own.isOn or torch.isatty(io.stdin) then return own.enter() end
   io.stderr:write('fb.debugger: standard input is not a terminal, so the program goes on\n')
end

return unsupported.add(debugger, 'fb.debugger.', 'add_skip_func delete_breakpoint set_breakpoint')
