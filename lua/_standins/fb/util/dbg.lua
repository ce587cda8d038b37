-- Printing that `DBG=name=level,name` switches on.
local dbg = {dbgSettings = {}}

for name, level in (os.getenv('DBG') or ''):gmatch('([^,=]+)=?([^,]*)') do
   dbg.dbgSettings[name] = tonumber(level) or math.huge
end

---@param name string
---@return fun(level: number, ...: any)
function dbg.new(name)
   return function(level, ...)
      if level <= (dbg.dbgSettings[name] or -math.huge) then print(...) end
   end
end

return dbg
