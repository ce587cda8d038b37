-- Whether the system lets a process run code that it wrote. SELinux, systemd's
-- MemoryDenyWriteExecute and macOS's hardened runtime may not, and LuaJIT would then panic.
local system = require '_host.system'

local pages = system.allocatePages(1)
local isAllowed = pages ~= nil and system.makeExecutable(pages, 1)
if pages then system.releasePages(pages, 1) end

if not isAllowed then
   jit.off()
   jit.on = function() end -- luacheck: ignore 122
end

return {isAllowed = isAllowed, REFUSAL = 'the system forbids executable memory'}
