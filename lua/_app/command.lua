-- The Lua half of the `th` command; `mkltorch_lua/th/cli.py` drives it.
local ffi = require 'ffi'
local backlog = require '_tensor.backlog'
local exit = require '_host.exit'
local globals = require '_app.globals'
local traceback = require '_host.traceback'
local whereabouts = require '_host.whereabouts'
local stdout, stderr = io.stdout, io.stderr

ffi.cdef[[
int mt_host_ferror(void *) asm("ferror");
int mt_host_setvbuf(void *, char *, int, size_t) asm("setvbuf");
void *mt_host_malloc(size_t) asm("malloc");
]]

local FULLY_BUFFERED, INPUT_BYTES = 0, 4096

local command, steps = {}, {}
local debugger

local function complain(message)
   stdout:flush()
   stderr:write('th: ', message, '\n')
end

steps.preload = globals.preload

function steps.cuda(devices)
   require('_app.cuda').enable(tonumber(devices))
end

function steps.debug()
   debugger = require '_app.debug'
   debugger.start()
end

function steps.nan()
   require('_app.debug.nan').start()
end

function steps.profile(graph)
   backlog.isAllowed = false -- an operation's time would go to whichever waits for it
   require('_app.profile').start(graph ~= '' and graph or nil)
end

function steps.library(name)
   local ok, problem = xpcall(require, traceback.report, name)
   if not ok then complain(('could not load %s, skipping\n%s'):format(name, problem)) end
end

function steps.monitor(mode)
   require('_app.monitor').start(mode == 'strict')
end

function steps.statement(code)
   local chunk, problem = load(code, '=(command line)')
   if not chunk then error(problem, 0) end
   chunk()
end

function steps.script(path)
   dofile(path ~= '-' and path or nil)
end

-- Standard input that is not a terminal holds a script, or else entries for the prompt.
function steps.piped()
   local text, problem = require('_host.chunks').read()
   if not text then error(problem, 0) end
   local script, mistake = load(text, '=stdin')
   if not script then
      if not require('_app.repl').isSession(text) then error(mistake, 0) end
      return require('_app.repl').replay(text) or command.finish(1)
   end
   -- A lone call is both, and whoever pipes one in wants its value.
   local call = not text:find('\n%s*%S')
      and load('return (function(...) return ... end)(' .. text .. '\n)', '=stdin')
   local values = table.pack((call or script)())
   if call and values.n > 0 then require('_app.repl.show').results(values) end
end

function steps.events()
   exit.eventLoop()
end

function steps.prompt()
   require('_app.repl').open()
end

-- The arguments are labels and values in turn.
function steps.info(...)
   local function show(label, value) io.write(('%-14s%s\n'):format(label .. ' ', value)) end
   for i = 1, select('#', ...), 2 do show(select(i, ...)) end
   show('LuaJIT', jit.version:match('%S+$'))
   for _, row in ipairs(require('_backend.settings').describe()) do show(row[1], row[2]) end
end

---Takes one step, and reports its error.
---@param step string a name in `steps`
---@param ... string
---@return boolean succeeded
function command.attempt(step, ...)
   local ok, report = xpcall(steps[step], (debugger or traceback).report, ...)
   if ok then return true end
   complain(globals.advise(traceback.describe(report)))
   if debugger then debugger.examine() end
   return false
end

---Takes one step, and ends the program if it fails.
function command.run(...)
   if not command.attempt(...) then command.finish(1) end
end

-- Given PYTHONUNBUFFERED, as in many containers, Python has C read its input a byte at a time.
-- glibc would keep that one byte as the buffer, so this gives it another, for good.
local function bufferInput()
   ffi.C.mt_host_setvbuf(io.stdin, ffi.C.mt_host_malloc(INPUT_BYTES), FULLY_BUFFERED, INPUT_BYTES)
end

---Sets `arg` and loads what every script can count on.
---@param leave fun(status: integer) ends the process
---@param interact fun() runs the prompt on the terminal
---@param script string
---@param ... string
function command.start(leave, interact, script, ...)
   if (os.getenv('PYTHONUNBUFFERED') or '') ~= '' then bufferInput() end
   whereabouts.install()
   function command.interact()
      interact()
      whereabouts.install() -- the prompt leaves Ctrl-C to the kernel
   end
   function exit.leave(status)
      exit.cleanUp()
      backlog.settle()
      if status == 0 and ffi.C.mt_host_ferror(stdout) ~= 0 then
         complain('could not write to standard output')
         status = 1
      end
      leave(bit.band(status, 255))
   end
   backlog.isAllowed = require('_host.switch')('MKLTORCH_BACKLOG', true)
   _G.arg = {[-1] = 'th', [0] = script, ...}
   command.run('preload')
end

---Ends the program as if its last line had been reached.
---@param status integer
function command.finish(status)
   if status == 0 and exit.eventLoop and not command.attempt('events') then status = 1 end
   exit.finalize()
   exit.leave(status)
end

return command
