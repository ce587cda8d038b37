-- Reads the private structures of a 64-bit LuaJIT 2.1, for what its API does not tell.
-- It needs only the FFI, since `whereabouts` also runs it in a bare state.
local ffi = require 'ffi'
local cast, format, tonumber = ffi.cast, string.format, tonumber

local internals = {}

-- Offsets in lua_State, GCfuncL, GCproto and GCtrace.
local GLOBALS, BASE, C_FRAME, BYTECODE = 16, 32, 80, 32
local FIRST_LINE, LINE_COUNT, LINES, PROTOTYPE_BYTES = 72, 76, 80, 104
local TYPE, PROTOTYPE, START, NUMBER, ROOT, TRACE_TYPE = 9, 64, 72, 104, 108, 9
local GLOBALS_BYTES, C_FRAME_BYTES, MOST_TRACES = 512, 256, 65535
-- Where the list of traces may be. Before that lies the latest trace, which can look like it.
local FIRST_LIST, LAST_LIST = 1024, 2048

local function reader(name)
   local pointer = ffi.typeof(name .. ' *')
   return function(address) return (tonumber(cast(pointer, address)[0])) end
end
local byte, short, int, word = reader 'uint8_t', reader 'uint16_t', reader 'int32_t',
   reader 'uint64_t'

---@param object thread|function|table
---@return number
function internals.address(object) return (tonumber(format('%p', object))) end

---The position of the instruction that a hook has stopped before.
---@param thread thread
---@param action function the one on top of its stack
---@param count integer of that function's instructions
---@return integer?
function internals.position(thread, action, count)
   local frame = word(internals.address(thread) + C_FRAME)
   local code = word(internals.address(action) + BYTECODE)
   frame = frame - frame % 8
   for offset = 0, frame > 0 and C_FRAME_BYTES or -1, 8 do
      local position = (word(frame + offset) - code) / 4 - 1
      if position >= 0 and position < count then return position end
   end
end

-- Two fields of the global state are found by watching this one point at its threads.
local function probe(own)
   local globals, main, current = word(own + GLOBALS), nil, nil
   for offset = 8, GLOBALS_BYTES, 8 do
      local running = int(globals + offset - 8)
      if word(globals + offset) == own and running < 0 and running >= -2 then main = offset end
   end
   coroutine.wrap(function()
      local thread = internals.address(coroutine.running())
      for offset = 0, GLOBALS_BYTES, 8 do
         if word(globals + offset) == thread then current = offset end
      end
   end)()
   return main - 8, current
end

-- The compiler keeps its list of traces just before two counts, of those used and those allowed.
local function findTrace(globals, number)
   for at = globals + FIRST_LIST, globals + LAST_LIST, 8 do
      local list, used, allowed = word(at), int(at + 8), int(at + 12)
      if list > MOST_TRACES and list < 2 ^ 47 and list % 8 == 0 and used > 0 and used <= allowed
         and number < allowed and allowed <= MOST_TRACES then
         local trace = word(list + 8 * number)
         if trace ~= 0 and byte(trace + TYPE) == TRACE_TYPE and short(trace + NUMBER) == number then
            return short(trace + ROOT) == 0 and trace or word(list + 8 * short(trace + ROOT))
         end
      end
   end
end

local function startOf(trace)
   local prototype = word(trace + PROTOTYPE)
   local position = (word(trace + START) - prototype - PROTOTYPE_BYTES) / 4
   local first, count = int(prototype + FIRST_LINE), int(prototype + LINE_COUNT)
   local lines = word(prototype + LINES)
   if position < 1 or lines == 0 then return first, first end
   local at = position - 1
   return first, first + (count < 2 ^ 8 and byte(lines + at)
      or count < 2 ^ 16 and short(lines + 2 * at) or int(lines + 4 * at))
end

---@class Activity
---@field thread number the coroutine that is running
---@field main number the state's first one
---@field isSettled boolean in C or compiled code, so that the stack's base is known
---@field base? number of the stack, in compiled code
---@field defined? integer the first line of the function in which that code starts
---@field line? integer and the line at which it does

---What another state is doing, while a signal holds it still.
---@param own number the main thread of this state, which must be the one running
---@param other number any thread of that one
---@return Activity
function internals.activity(own, other)
   local IN_C = -2
   local runningAt, currentAt = probe(own)
   local globals = word(other + GLOBALS)
   local running, base = int(globals + runningAt), word(globals + currentAt + 8)
   local activity = {thread = word(globals + currentAt), base = base ~= 0 and base or nil}
   activity.main = word(globals + runningAt + 8)
   activity.isSettled = running == IN_C or running > 0
   local trace = running > 0 and findTrace(globals, running)
   if trace then activity.defined, activity.line = startOf(trace) end
   return activity
end

---Sets the base of a thread's stack, which compiled code leaves stale.
---@param thread number
---@param base number
---@return number previous
function internals.rebase(thread, base)
   local previous = word(thread + BASE)
   cast('uint64_t *', thread + BASE)[0] = base
   return previous
end

return internals
