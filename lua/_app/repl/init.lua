-- The prompt: on a terminal through `mkltorch_lua/repl`, and otherwise line by line.
local system = require '_host.system'
local session = require '_app.repl.session'
local syntax = require '_app.repl.syntax'
local stdin = io.stdin

local repl = {}

-- Groups lines into entries, reading no further than it must.
local function entriesOf(nextLine)
   return function()
      local text = nextLine()
      while text and not session.isFinished(text) do
         local line = nextLine()
         if not line then break end
         text = text .. '\n' .. line
      end
      return text
   end
end

local function linesOf(text)
   return (text:gsub('([^\n])$', '%1\n')):gmatch('(.-)\n')
end

local function runLines(nextLine)
   session.prepare()
   local succeeded = true
   for text in entriesOf(nextLine) do
      local outcome, problem = session.run(text)
      if outcome == 'exit' then break end
      if problem then
         session.complain(problem)
         session.recover()
         succeeded = false
      end
   end
   return succeeded
end

---Takes entries from standard input until `exit` or its end.
function repl.open()
   local command = package.loaded['_app.command']
   if command and system.isTerminal(0) then
      session.prepare()
      io.stdout:flush()
      command.interact()
   else
      runLines(function() return stdin:read('*l') end)
   end
end

---Whether text that is no script is meant for the prompt: the first thing in it that is not Lua
---is a valid entry, such as a bare expression, rather than a mistake.
---@param text string
---@return boolean
function repl.isSession(text)
   local seen = {}
   for entry in entriesOf(linesOf(text)) do
      seen[#seen + 1] = entry
      if not load(entry) and not load(table.concat(seen, '\n')) then
         return not syntax.parse(entry).problem
      end
   end
   return false
end

---Runs the entries of a text.
---@param text string
---@return boolean succeeded whether all of them did
function repl.replay(text)
   return runLines(linesOf(text))
end

return repl
