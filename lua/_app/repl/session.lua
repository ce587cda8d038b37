-- Runs entries, wherever they come from.
local scope = require '_app.repl.scope'
local show = require '_app.repl.show'
local syntax = require '_app.repl.syntax'
local traceback = require '_host.traceback'
local execute, getenv, pack, stdout = os.execute, os.getenv, table.pack, io.stdout

local session = {}
local entryCount = 0

---Gets each entry first, and gives an outcome if it was a command. The debugger sets it.
---@type (fun(text: string): 'exit'|'done'|nil)?
session.command = nil

local actions = {}

function actions.help(entry)
   io.write(require('_app.repl.help').forName(entry.argument), '\n')
end

function actions.shell(entry)
   -- A child process could not change our folder.
   local folder = (entry.argument .. ' '):match('^cd%s+([^;&|]-)%s*$')
   if folder then
      folder = folder == '' and '~' or folder:match([[^['"](.*)['"]$]]) or folder
      local home = getenv('HOME') or '~'
      local ok, problem = require('lfs').chdir((folder:gsub('^~', function() return home end)))
      return not ok and problem or nil
   end
   stdout:flush()
   local ok, how, status = execute(entry.argument)
   if not ok then return ('[%s %s]'):format(how == 'exit' and 'exit status' or how, status) end
end

local function remember(value)
   if value == nil or rawequal(value, stdout) then return end
   scope.set('_', value)
   local results = rawget(_G, '_RESULTS')
   if type(results) == 'table' and not rawequal(value, results) then
      results[#results + 1] = value
   end
end

function actions.lua(entry, name, front)
   local chunk, problem = scope.compile(entry.code, name)
   if not chunk then return problem end
   if problem then session.complain(problem) end
   local values = pack(chunk())
   remember(values[1])
   if not entry.silent then (front.results or show.results)(values) end
end

function actions.invalid(entry)
   return 'syntax error: ' .. entry.problem
end
actions.unfinished = actions.invalid

---Writes a message to standard error, after everything printed so far.
---@param message string
function session.complain(message)
   stdout:flush()
   io.stderr:write(message, '\n')
end

-- A traceback that only points at the entry adds nothing to the message.
local function trimmed(report)
   local message, stack = report:match('^(.*)\nstack traceback:(.*)$')
   if not stack then return report end
   local _, places = stack:gsub(':%d+: in ', '')
   return places <= 1 and message or report
end

---Makes the globals that the prompt offers, unless a program has taken the names.
function session.prepare()
   local function help(...) io.write(require('_app.repl.help').forValue(...), '\n') end
   for name, value in next, {help = help, who = show.who, _RESULTS = {}} do
      if rawget(_G, name) == nil then rawset(_G, name, value) end
   end
end

---@param text string
---@return boolean
function session.isFinished(text)
   return syntax.parse(text).kind ~= 'unfinished'
end

---@class Front what a notebook does in its own way
---@field name? string the chunk's name
---@field results? fun(values: {n: integer}) shows them
---@field report? fun(problem: any): string the message handler

---Runs one entry and prints its results.
---@param text string
---@param front? Front
---@return 'blank'|'exit'|'done'|'ran' outcome 'ran' for Lua code, whose time is of interest
---@return string? problem
function session.run(text, front)
   local obeyed = session.command and session.command(text)
   if obeyed then
      stdout:flush()
      return obeyed
   end
   front = front or {}
   local name = front.name or ('=[entry %d]'):format(entryCount + 1)
   local entry = syntax.parse(text, name)
   -- A variable of the user's wins over the command of the same name.
   if entry.kind == 'exit' and scope.get(entry.argument) ~= nil then
      entry = syntax.parseLua(text, name)
   end
   if not actions[entry.kind] then return entry.kind end
   entryCount = entryCount + 1
   local ok, problem = xpcall(actions[entry.kind], front.report or traceback.report, entry, name,
                              front)
   require('_host.deferred').run()
   stdout:flush()
   if not ok then problem = trimmed(traceback.describe(problem)) end
   if problem and entry.kind ~= 'shell' then problem = require '_app.repl.hints'(text, problem) end
   return entry.kind == 'lua' and 'ran' or 'done', problem
end

---Tidies up after an entry that failed or was interrupted.
function session.recover()
   stdout:flush()
   require('_host.require').forgetFailures()
end

return session
