-- Runs in a bare Lua state of its own, inside signal handlers: says where the program's state is,
-- and ends the process by SIGINT. It must not call `malloc`, whose lock the program may hold.
--
-- In C or compiled code the stack can be read at once. The interpreter keeps its base in a
-- register, so there a hook does the reading, and an alarm steps in if the hook is not reached.
local ffi = require 'ffi'
local plan, declarations = ...
jit.off()

ffi.cdef(declarations)
plan = ffi.cast('mt_whereabouts *', plan)

local own = tonumber(plan.own)
local SIGINT, SIGSEGV, SIGALRM, COUNT_EVENT, STDERR = 2, 11, 14, 8, 2
local PATIENCE_MICROSECONDS, ALARMS = 20000, 5
local MOST_LEVELS, MOST_LINES, PLACE_BYTES = 1000, 30, 1024
local internals

local function die()
   plan.signal(SIGINT, nil)
   plan.raise(SIGINT)
   plan.sigrelse(SIGINT)
end

local function isUsers(source)
   local library = ffi.string(plan.library)
   return source ~= '=[C]' and source:sub(1, #library) ~= library
      and not source:find('^=%[generated%] ') and not source:find('^=%[operation%] ')
end

local function activityOf(frame)
   if ffi.string(frame.what) == 'main' then return 'in main chunk' end
   if frame.name ~= nil then return ("in function '%s'"):format(ffi.string(frame.name)) end
   return ('in function <%s:%d>'):format(ffi.string(frame.short_src), frame.linedefined)
end

-- The user's frames, under the name by which the innermost called into the library.
local function describe(activity)
   local frame, lines, called, first = ffi.new 'mt_whereabouts_frame', {}, nil, nil
   for level = 0, MOST_LEVELS do
      if plan.getstack(activity.thread, level, frame) == 0 then break end
      -- Compiled code leaves the interpreter's position stale, so that must not be followed.
      local isCompiled = level == 0 and activity.base
      plan.getinfo(activity.thread, isCompiled and 'Sn' or 'Sln', frame)
      local source, line, note = ffi.string(frame.source), frame.currentline, ''
      if isCompiled then
         line = activity.defined == frame.linedefined and activity.line or 0
         note = ', in the compiled code that starts there'
      end
      if #lines >= MOST_LINES then
         lines[#lines + 1] = '...'
         break
      elseif isUsers(source) then
         local file = source:match('^@(.*)') or ffi.string(frame.short_src)
         local place = line > 0 and file .. ':' .. line or file
         lines[#lines + 1] = called and not first and '[library]: ' .. called or nil
         lines[#lines + 1], first = place .. ': ' .. activityOf(frame) .. note, first or place
      else
         called = frame.name ~= nil and activityOf(frame)
      end
   end
   -- The profiler and finalisers run in coroutines that hold nothing of the user's.
   if not first and activity.thread ~= activity.main then
      return describe{thread = activity.main, main = activity.main}
   end
   if not first then return '\nth: interrupted\n', '?' end
   return ('\nth: interrupted at %s\nstack traceback:\n\t%s\n'):format(first,
      table.concat(lines, '\n\t')), first
end

local function report(activity)
   plan.ualarm(0, 0)
   plan.sethook(plan.program, nil, 0, 0)
   local base = activity.base and internals.rebase(activity.thread, activity.base)
   local text, place = describe(activity)
   if base then internals.rebase(activity.thread, base) end
   plan.write(STDERR, text, #text)
   if plan.place == nil then return die() end
   -- The profiler's thread sees this, prints its report and ends the process.
   ffi.copy(plan.place, place:sub(1, PLACE_BYTES - 1))
end

local function look()
   internals = internals or loadstring(ffi.string(plan.internals))()
   return internals.activity(own, tonumber(plan.program))
end

local function surely(action)
   return function(argument)
      if not pcall(action, argument) then die() end
   end
end

-- A state cannot be entered while it runs, so a second one serves the signals that may come then.
if plan.onInterrupt ~= nil then
   local alarms = 0
   plan.onFault = die
   plan.onAlarm = surely(function()
      local activity = look()
      alarms = alarms + 1
      if activity.isSettled or alarms == ALARMS then return report(activity) end
      plan.ualarm(PATIENCE_MICROSECONDS, 0)
   end)
   return
end

local hook = ffi.cast('void (*)(uintptr_t, void *)', surely(function(thread)
   report{thread = thread, main = look().main}
end))

plan.onInterrupt = surely(function()
   plan.signal(SIGINT, nil)
   plan.signal(SIGSEGV, plan.onFault)
   plan.signal(SIGALRM, plan.onAlarm)
   local activity = look()
   if activity.isSettled then return report(activity) end
   plan.sethook(plan.program, hook, COUNT_EVENT, 1)
   plan.ualarm(PATIENCE_MICROSECONDS, 0)
end)
