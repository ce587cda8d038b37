-- Runs the cells of `%%lua`, whose values go to Python and whose locals end with them.
local chunks = require '_host.chunks'
local session = require '_app.repl.session'
local syntax = require '_app.repl.syntax'
local stdout = io.stdout

local magic = {}

local function shown(...)
   if select('#', ...) == 1 and rawequal(..., stdout) then return end
   return ...
end

---@param text string
---@param name string
---@return any ... what the cell returns, or the expression that it ends in
function magic.run(text, name)
   session.prepare()
   local entry = syntax.parse(text, '=' .. name)
   if entry.kind == 'help' then
      io.write(require('_app.repl.help').forName(entry.argument), '\n')
      return
   end
   if entry.kind ~= 'lua' then entry = syntax.parseLua(text, '=' .. name) end
   if entry.problem then error(entry.problem, 0) end
   local chunk = assert(chunks.load(' ' .. entry.code, '=' .. name, 't'))
   setfenv(chunk, _G)
   -- A `;` hides an expression, but not what a `return` gives.
   if not entry.silent or entry.code == text then return shown(chunk()) end
   chunk()
end

return magic
