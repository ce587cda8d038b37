-- Samples of the running state, from LuaJIT's profiler, made cheap and given their true lines.
--
-- The profiler's signal raises a flag, and the sample is taken where that is next tested. Its own
-- line mode tests on every line, ours too, which slows small operations by up to a half. So the
-- mode is on only for the instructions at which the user's line, call or operation ends.
local ffi = require 'ffi'
local internals = require '_host.internals'
local interrupt = require '_host.interrupt'
local native = require 'jit.profile.native'
local traces = require '_host.traces'
local util = require 'jit.util'
local isLibrary = require('_host.errors').isLibrary
local hooks = require('_host.python').module 'host.hooks'
local profiler = require('_host.python').module 'bridges.profiler'
local attach, funcbc, funcinfo, getinfo = jit.attach, util.funcbc, util.funcinfo, debug.getinfo

local sampling = {}

local EVERY_LINE, MOST_LEVELS = ('l'):byte(), 200
-- At this interval, LuaJIT's own timer is as good as off.
local NEVER = 1000000

local function opcode(action, position) return bit.band(funcbc(action, position), 0xff) end
local RETURNS = {[opcode(function() end, 1)] = true, [opcode(function(x) return x end, 1)] = true}

-- A test that fails goes back to the one before, or only as far as the last store.
local STORES = {}
for _, store in ipairs{function(t, k) t[k] = k end, function(t) t.k = t end,
                       function(t) t[1] = t end} do
   STORES[opcode(store, 1)] = true
end

local onRecord, stopSignals
local hasProfiler = false

local function placeTests(mode, isOperation)
   local roles = setmetatable({}, {__mode = 'k'})
   local lines, isStart, usersDepth, isOn = nil, false, nil, true
   local function roleOf(action)
      local source = funcinfo(action).source
      roles[action] = source and (not isLibrary(source) and 'user'
         or isOperation(source) and 'operation') or 'other'
      return roles[action]
   end
   local function needsTest(action, position, depth)
      local role = roles[action] or roleOf(action)
      if role ~= 'user' then
         return isStart and interrupt.isInstalled()
            or position > 0 and (role == 'operation' or depth - 1 == usersDepth)
            and RETURNS[opcode(action, position)]
      end
      usersDepth = depth
      local line, before = funcinfo(action, position).currentline, lines[action]
      lines[action] = position > 0 and line or nil
      local code = opcode(action, position)
      return isStart or position > 0 and (before ~= line or RETURNS[code] or STORES[code])
   end
   traces.listen(function(event, _, _, _, parent)
      if event == 'start' then lines, isStart, usersDepth = {}, not parent, nil end
   end)
   function onRecord(_, action, position, depth)
      if needsTest(action, position, depth) then
         -- The field before the mode holds the last test's line, which would suppress this one.
         mode[0], mode[-1], isOn = EVERY_LINE, -1, true
      elseif isOn then
         mode[0], isOn = 0, false
      end
      isStart = false
   end
   attach(onRecord, 'record')
end

---@param milliseconds? integer between signals, unless the caller sends them
---@param callback fun(thread: thread, samples: integer, activity: string) as for `jit.profile`
---@param isOperation fun(source: string): any whether a chunk's functions also end with a test
function sampling.start(milliseconds, callback, isOperation)
   sampling.stop()
   local mode = hooks.profile_mode(internals.address(coroutine.create(print)))
   hooks.lend_profiler(true)
   hasProfiler = true
   -- LuaJIT's own signals may reach a kernel's thread, whose handler would race with this one.
   stopSignals = milliseconds and profiler.signal_this_thread(milliseconds / 1000)
   native.start('li' .. (not stopSignals and milliseconds or NEVER), callback)
   if mode then placeTests(ffi.cast('int32_t *', mode), isOperation) end
end

function sampling.stop()
   if stopSignals then stopSignals() end
   stopSignals = nil
   native.stop()
   if hasProfiler then hooks.lend_profiler(false) end
   hasProfiler = false
   if not onRecord then return end
   traces.listen()
   attach(onRecord)
   onRecord = nil
   interrupt.resume()
end

-- After a call of C, the interpreter may already be on the next line.
local function trueLine(thread, frame, activity)
   local action = frame.func
   local position = (activity == 'C' or activity == 'G') and onRecord
      and internals.position(thread, action, funcinfo(action).bytecodes)
   if not position or position < 2 then return frame.currentline end
   return funcinfo(action, position - 1).currentline
end

---The stack of a sample, innermost first, with each frame's `level` and whether it `isUsers`.
---@param thread thread
---@param activity? string as the callback was given it
---@return table[] frames from `debug.getinfo`
function sampling.frames(thread, activity)
   local frames = {}
   for level = 0, MOST_LEVELS do
      local frame = getinfo(thread, level, 'Slfn')
      if not frame then break end
      frame.level, frame.isUsers = level, frame.what ~= 'C' and not isLibrary(frame.source)
      frames[level + 1] = frame
   end
   local top = frames[1]
   if activity and top and top.isUsers then top.currentline = trueLine(thread, top, activity) end
   return frames
end

return sampling
