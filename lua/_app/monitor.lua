-- `th -g` and `th -gg`: catches mistyped and forgotten `local`s as the program runs.
local errors = require '_host.errors'
local penlight = require('_app.globals').penlight
local getinfo, format, globals = debug.getinfo, string.format, _G

local monitor = {}

local WORDING = {
   newindex = 'created global variable: %s @ %s:%d',
   index = 'attempt to read undeclared variable: %s @ %s:%d',
}

---@param reaction? boolean|fun(name: any, event: 'index'|'newindex') true raises an error, a
---function is called, and the default prints a warning
function monitor.start(reaction)
   local known = {}
   for name in pairs(globals) do known[name] = true end

   local function report(name, event)
      local frame = getinfo(3, 'Sl')
      if known[name] or not frame or errors.isLibrary(frame.source) then return end
      if type(reaction) == 'function' then return reaction(name, event) end
      local message = format(WORDING[event], tostring(name), frame.short_src, frame.currentline)
      if reaction then errors.fail(message) end
      print(message)
   end

   setmetatable(globals, {
      __newindex = function(_, name, value)
         report(name, 'newindex')
         known[name] = true
         rawset(globals, name, value)
      end,
      __index = function(_, name)
         local module = penlight(name)
         if module == nil then report(name, 'index') end
         return module
      end,
   })
end

return monitor
