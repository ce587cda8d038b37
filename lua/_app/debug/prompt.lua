-- The prompt within a stack: entries see one frame's variables, and commands move between frames.
local names = require '_app.repl.names'
local scope = require '_app.repl.scope'
local session = require '_app.repl.session'
local stack = require '_app.debug.stack'
local summary = require('_app.repl.show').summary
local traceback = require '_host.traceback'

local prompt = {}

local GUIDE = 'Entries see the variables of this frame. Commands: up, down, frame N, where, list, '
   .. 'locals, continue'
local LISTED = 5

local function writeSource(frame, reach)
   local path = frame.source:match('^@(.*)')
   local text = path and require('_host.chunks').read(path)
   if not text or text:find('^\27') then return end
   local number = 0
   for line in text:gsub('^\239\187\191', ''):gsub('\r\n?', '\n'):gmatch('([^\n]*)\n?') do
      number = number + 1
      if math.abs(number - frame.currentline) <= reach then
         io.write(('%s%5d  %s\n'):format(number == frame.currentline and '>' or ' ', number, line))
      end
   end
end

local function heading(frames, index)
   return ('#%d %s'):format(index, traceback.line(frames[index]))
end

local commands = {}

function commands.frame(view, index)
   index = index or view.index
   if not view.frames[index] then
      return io.write(('There is no frame %d: they go from 1 to %d.\n'):format(index, #view.frames))
   end
   view.index = index
   scope.use(stack.cells(view.frames[index]))
   io.write(heading(view.frames, index), '\n')
   writeSource(view.frames[index], 0)
end

function commands.up(view, count) commands.frame(view, view.index + (count or 1)) end
function commands.down(view, count) commands.frame(view, view.index - (count or 1)) end
function commands.list(view, reach) writeSource(view.frames[view.index], reach or LISTED) end

function commands.where(view)
   for index in ipairs(view.frames) do
      io.write(index == view.index and '> ' or '  ', heading(view.frames, index), '\n')
   end
end

function commands.locals(view)
   local frame, isLocal, width = view.frames[view.index], {}, 0
   local cells = stack.cells(frame)
   for _, variable in ipairs(frame.locals) do isLocal[variable.name] = true end
   for name in next, cells do width = math.max(width, #name) end
   for _, name in ipairs(names.sorted(cells)) do
      io.write(name, (' '):rep(width + 2 - #name), summary(cells[name]()),
               isLocal[name] and '\n' or '  (upvalue)\n')
   end
   if width == 0 then io.write('This frame has no variables.\n') end
end

function commands.continue() return 'exit' end

commands.bt, commands.backtrace, commands.c = commands.where, commands.where, commands.continue

-- A variable wins over the bare command of the same name; `up 1` is never Lua.
local function obey(view, text)
   local word, number = text:match('^%s*(%a+)%s*$')
   if not word then word, number = text:match('^%s*(%a+)%s+(%d+)%s*$') end
   if not commands[word] or not number and scope.get(word) ~= nil then return nil end
   return commands[word](view, tonumber(number)) == 'exit' and 'exit' or 'done'
end

---Takes entries until the user leaves.
---@param frames Frame[] at least one
function prompt.open(frames)
   local view = {frames = frames, index = 1}
   local outerCells, outerCommands = scope.use({}), session.command
   session.command = function(text) return obey(view, text) end
   commands.frame(view)
   io.write(GUIDE, '\n')
   local ok, problem = pcall(require('_app.repl').open)
   scope.use(outerCells)
   session.command = outerCommands
   if not ok then error(problem, 0) end
end

return prompt
