-- Facebook's debugger.
local torch = require 'torch'
local unsupported = require '_standins._unsupported'

local debugger = {}

---Opens the prompt. With nobody at a terminal, says so and lets the program go on.
function debugger.enter()
   if torch.isatty(io.stdin) then return require('trepl')() end
   io.stderr:write('fb.debugger: standard input is not a terminal, so the program goes on\n')
end

return unsupported.add(debugger, 'fb.debugger.', 'add_skip_func delete_breakpoint set_breakpoint')
