-- The Lua half of `mkltorch_lua/host/interrupts.py`: unwinds a running call, past any `pcall`.
local ffi = require 'ffi'
local traces = require '_host.traces'
local isLibrary = require('_host.errors').isLibrary
local python = require '_host.python'
local error, pcall, getinfo = error, pcall, debug.getinfo
local gethook, sethook = debug.gethook, debug.sethook
local attach, flush = jit.attach, jit.flush

local interrupt = {}

local MESSAGE, EVERY_LINE = 'interrupted', ('l'):byte()
local poll, request, modeField
local flushed, scriptHook, scriptEvents, scriptCount = false, nil, '', 0
-- Library code on its way out would spend its time of grace on asking Python at every instruction.
local UNASKED_INSTRUCTIONS, unasked = 100, 0

-- A module that is stopped half-way may have defined classes, and so can never be loaded again.
local function isLoadingLibrary()
   for level = 4, math.huge do
      local frame = getinfo(level, 'S')
      if not frame then return false end
      if frame.what == 'main' and isLibrary(frame.source) then return true end
   end
end

local hook

local function rest() sethook(hook, scriptEvents, scriptCount) end

local function attend(inLibrary)
   if inLibrary and unasked > 0 then
      unasked = unasked - 1
      return
   end
   local ok, stopping, now = pcall(poll, inLibrary)
   if not ok then return request(stopping) end
   if not stopping then return rest() end
   -- The hook must see every instruction from here on, and compiled code would hide them.
   if not flushed then flushed = pcall(flush) end
   unasked = UNASKED_INSTRUCTIONS
   if now and not (inLibrary and isLoadingLibrary()) then error(MESSAGE, 0) end
end

-- A state has one hook, so a script's is called from ours, in a tail call that keeps its levels.
function hook(event, line)
   local _, events, count = gethook()
   if events == '' and count == 1 then attend(isLibrary(getinfo(2, 'S').source)) end
   if events == scriptEvents and count == scriptCount then return scriptHook(event, line) end
end

local function unwind(reason)
   request(reason)
   sethook(hook, '', 1)
   error(MESSAGE, 0)
end

-- In the profiler's line mode the compiler tests a flag on every line. Once is enough for a loop,
-- so the mode lasts for the first instruction of each root trace.
local function testOncePerTrace(mode)
   local recorded = 0
   traces.listen(function(event, _, _, _, parent)
      if event == 'start' then mode[0], recorded = parent and 0 or EVERY_LINE, 0 end
   end)
   attach(function()
      recorded = recorded + 1
      if recorded == 2 then mode[0] = 0 end
   end, 'record')
   flush()
end

local function reset()
   flushed, unasked = false, 0
   rest()
end

---Whether each compiled loop has to test the flag.
---@return boolean
function interrupt.isInstalled() return modeField ~= nil end

---Takes the compiler's events back from the profiler.
function interrupt.resume()
   if modeField then testOncePerTrace(modeField) end
end

---@param pollStop fun(inLibrary: boolean): boolean, boolean
---@param requestStop fun(reason: userdata)
---@param profileMode? number the address of the compiler's profiling mode
---@return function reset to call when the unwinding is over
function interrupt.install(pollStop, requestStop, profileMode)
   poll, request, python.unwind = pollStop, requestStop, unwind
   modeField = profileMode and ffi.cast('uint8_t *', profileMode)
   interrupt.resume()
   function _G.debug.sethook(...)
      sethook(...)
      scriptHook, scriptEvents, scriptCount = gethook()
      rest()
   end
   function _G.debug.gethook() return scriptHook, scriptEvents, scriptCount end
   rest()
   return reset
end

return interrupt
