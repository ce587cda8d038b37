-- Facebook's additions to torch. Programs require it mostly out of habit.
local torch = require 'torch'

io.stdout:setvbuf('line')

---Loads a module afresh.
---@param name string
---@return any
function torch.reload(name)
   package.loaded[name] = nil
   return require(name)
end

return torch
