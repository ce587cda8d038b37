-- LuaSocket came with Torch7's installer, so programs use its clock without listing it.
local sys = require 'sys'
local fail = require('_host.errors').fail

local socket = {gettime = sys.clock}

---@param seconds number
function socket.sleep(seconds)
   sys.sleep(math.max(seconds, 0))
end

for name in ('bind connect connect4 connect6 newtry protect select sink skip source tcp tcp4 tcp6 '
      .. 'try udp udp4 udp6'):gmatch('%S+') do
   socket[name] = function()
      fail('socket.%s needs the whole of LuaSocket. Run `th-rocks install luasocket`', name)
   end
end

_G.socket = socket

return socket
