-- The Lua half of the `itorch` kernel; `mkltorch_lua/notebook/kernel.py` drives it.
local Plot = require 'itorch.Plot'
local class = require 'torch.class'
local input = require '_app.notebook.input'
local itorch = require 'itorch'
local names = require '_app.repl.names'
local session = require '_app.repl.session'
local show = require '_app.repl.show'
local stdio = require 'torch.file.stdio'
local syntax = require '_app.repl.syntax'
local traceback = require '_host.traceback'
local builtIn = require('_host.library').builtIn
local globals, io = _G, io

local notebook = {complete = require '_app.repl.complete', indentation = syntax.indentation}
local lastReport

---@param ask fun(): string? gets a line from the user
---@param afterCommand fun(how: string?, code: integer?) is told how each shell command ended
---@param pretend fun(devices: integer?) turns on `--cuda-on-cpu`
function notebook.start(ask, afterCommand, pretend)
   input.install(ask)
   class.allowRedefinition()
   local execute = os.execute
   function globals.os.execute(...)
      local outcome = table.pack(execute(...))
      afterCommand(outcome[2], outcome[3])
      return unpack(outcome, 1, outcome.n)
   end
   itorch.cudaOnCpu = pretend
   globals.arg[0] = 'itorch'
   builtIn.arg, builtIn.image, builtIn.itorch = true, true, true
   session.prepare()
end

-- What the prompt would print for these values.
local function printed(values)
   local pieces, write = {}, io.write
   function globals.io.write(...)
      for _, piece in ipairs{...} do pieces[#pieces + 1] = piece end
   end
   local ok, problem = pcall(show.results, values)
   globals.io.write = write
   if not ok then error(problem, 0) end
   return (table.concat(pieces):gsub('\t?\n$', ''))
end

local function report(problem)
   local text = traceback.report(problem)
   -- An interrupt is raised again at each level on its way out.
   lastReport = lastReport or text
   return text
end

---Runs a cell as an entry at the prompt.
---@param text string
---@param name string
---@return string outcome as of `session.run`
---@return string? problem
---@return string? result the text of the value that it ends in
function notebook.run(text, name)
   local result
   local function results(values)
      local isPlot = values.n == 1 and names.field(values[1], 'draw') == Plot.draw
      if not isPlot then result = printed(values) end
   end
   lastReport = nil
   input.forget()
   local outcome, problem = session.run(text, {name = '=' .. name, results = results,
                                               report = report})
   if problem then session.recover() end
   return outcome, problem, result
end

---Tidies up after a cell, however it ended.
---@return string? report of its error or interruption, with the stack
function notebook.conclude()
   stdio.flushAll()
   return lastReport
end

---@param text string
---@return string kind of entry
function notebook.kind(text) return syntax.parse(text).kind end

---Help for the name with which the text ends, or else for the call that is open there.
---@param text string
---@return string?
function notebook.inspect(text)
   local callees = {}
   for _, token in ipairs(syntax.scan(text)) do
      if token.text == '(' or token.text == '{' then
         callees[#callees + 1] = text:sub(1, token.first - 1)
      elseif token.text == ')' or token.text == '}' then
         callees[#callees] = nil
      end
   end
   callees[#callees + 1] = text
   for i = #callees, 1, -1 do
      local name = callees[i]:reverse():match('^%s*([%w_][%w_.:%[%]]*)')
      name = name and name:reverse():match('^[%a_].*')
      local page = name and require('_app.repl.help').forName(name)
      if page and not page:find('^Nothing is called') then return page end
   end
end

return notebook
