-- Cleaning up after errors. Requiring it leaves `pcall` as it is.
local unsupported = require '_standins._unsupported'

local handling = {}

---Calls `f(...)`. If that fails, `handler` sees the error and may return another to raise.
function handling.on_error(f, handler, ...)
   local results = table.pack(pcall(f, ...))
   if not results[1] then error(handler(results[2]) or results[2], 0) end
   return unpack(results, 2, results.n)
end

---As `on_error`, but the handler also runs after success.
function handling.finally(f, handler, ...)
   local results = table.pack(handling.on_error(f, handler, ...))
   handler()
   return unpack(results, 1, results.n)
end

return unsupported.add(handling, 'fb.util.error.', 'create format safe_tostring throw unwrap wrap')
