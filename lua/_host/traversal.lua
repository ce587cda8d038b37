-- The `next`, `pairs` and `table.foreach` of scripts, which follow `keyorder.lua`. LuaJIT's own
-- order depends on when each string was made, and differs from run to run.
--
-- Nothing tells us that a table has gained a key. So a traversal looks at all the keys at its
-- start, or where 1, 2, 3... ends, and from then on follows the order that it found.
local keyorder = require '_host.keyorder'
local refuse = require('_host.arguments').refuse
local rawtype = require('_host.userdata').rawtype
local after, isObject, getinfo, max = keyorder.after, keyorder.isObject, debug.getinfo, math.max
local next, rawequal, rawget, select, setmetatable = next, rawequal, rawget, select, setmetatable

-- A line that keeps calling `next(t)`, to test or drain a large table, cannot look at every key
-- each time. Past both allowances, in calls and in keys, it gets the first of the keys last seen.
local LARGE, EXACT_CALLS, EXACT_KEYS = 64, 16, 2 ^ 18

---@class Polling
---@field calls table<integer, integer> by line
---@field allowed integer calls
---@field order? KeyOrder
---@field cleared integer the keys up to this position have gone
---@field detour boolean a traversal began at the guess, though other keys come before it

-- By table: the order of the traversals under way, its Polling, and the key last guessed.
local active, pollings = setmetatable({}, {__mode = 'k'}), setmetatable({}, {__mode = 'k'})
local guesses = setmetatable({}, {__mode = 'kv'})

local function objectAfter(source, previous)
   -- The usual case enters no loop, so that it compiles into its caller's.
   local key, value = next(source, previous)
   while not rawequal(key, nil) and not isObject(key) do key, value = next(source, key) end
   return key, value
end

local function endsAt(source, last)
   for key in next, source do
      if rawtype(key) ~= 'number' or key > last or key < 1 or key % 1 ~= 0 then return false end
   end
   return true
end

local function entryAfter(order, source, position)
   local key, value = after(order, source, position)
   if key == nil and order.hasObjects then return objectAfter(source, nil) end
   return key, value
end

local function first(source)
   local value = rawget(source, 1)
   if value ~= nil then return 1, value end
   local key, count = keyorder.least(source)
   if active[source] then active[source] = nil end
   return key, rawget(source, key), count
end

local function begin(source)
   local order = rawget(source, 1) == nil and keyorder.known(source)
   if not order then return first(source) end
   active[source] = order
   return entryAfter(order, source, 0)
end

local function following(source, key)
   local order = active[source]
   if rawtype(key) == 'number' and key >= 1 and key % 1 == 0 then
      if key == 1 and order then order, active[source] = nil, nil end
      local value = rawget(source, key + 1)
      if value ~= nil and key < 2 ^ 53 then return key + 1, value end
      if not order and rawget(source, key) ~= nil and endsAt(source, key) then return nil end
   end
   local position = order and order.positions[key]
   if not position then
      if isObject(key) then return objectAfter(source, key) end
      -- This raises the error for a key that the table never had.
      if not order and rawget(source, key) == nil then next(source, key) end
      -- A key that is neither listed nor in the run is new, so the order is out of date.
      if not (order and rawtype(key) == 'number' and key <= order.run) then
         order = keyorder.of(source)
      end
      active[source], position = order, order.positions[key] or keyorder.search(order, key)
   end
   return entryAfter(order, source, position)
end

-- A traversal that began at a guess must still visit every key once.
local function followingGuess(polling, source, previous)
   local guess, key, value = guesses[source]
   if rawequal(previous, guess) then
      key, value = first(source)
      polling.detour = rawget(source, guess) == nil or not rawequal(key, guess)
   else
      key, value = following(source, previous)
   end
   if guess == nil or not rawequal(key, guess) then return key, value end
   if polling.detour or rawequal(previous, guess) then return following(source, key) end
   guesses[source] = nil
   return key, value
end

local function firstRemaining(polling, source)
   local key, value, position = after(polling.order, source, polling.cleared)
   if key ~= nil then
      polling.cleared = position - 1
   elseif polling.order.hasObjects then
      polling.cleared, key, value = position, objectAfter(source, nil)
   end
   return key, value
end

local function guessFirst(polling, source)
   local key, value
   if polling.order then key, value = firstRemaining(polling, source) end
   if key == nil then
      polling.order, polling.cleared = keyorder.of(source), 0
      key, value = firstRemaining(polling, source)
   end
   if not rawequal(key, guesses[source]) then polling.detour = false end
   guesses[source] = key
   return key, value
end

local function poll(source)
   local polling = pollings[source]
   if polling and rawget(source, 1) == nil then
      local caller = getinfo(3, 'l')
      local line = caller and caller.currentline or 0
      polling.calls[line] = (polling.calls[line] or 0) + 1
      if polling.calls[line] > polling.allowed then return guessFirst(polling, source) end
   end
   local key, value, count = first(source)
   if polling then guesses[source] = nil end
   if count and count > LARGE then
      polling = polling or {calls = {}, cleared = 0, detour = false}
      pollings[source], polling.allowed = polling, max(EXACT_CALLS, EXACT_KEYS / count)
   end
   return key, value
end

local function step(source, previous, isPoll)
   if rawtype(source) ~= 'table' then refuse('next', 1, 'table', source) end
   local polling, key, value = pollings[source]
   if isPoll then
      key, value = poll(source)
   elseif rawequal(previous, nil) then
      if polling then guesses[source] = nil end
      key, value = begin(source)
   elseif polling then
      key, value = followingGuess(polling, source, previous)
   else
      key, value = following(source, previous)
   end
   if not rawequal(key, nil) then return key, value end
   if active[source] then active[source] = nil end
   if polling then pollings[source], guesses[source] = nil, nil end
   return nil
end

-- The tail call drops this frame: compiled code cannot return into a function that takes `...`.
local function orderedNext(source, ...)
   return step(source, (...), select('#', ...) == 0)
end

_G.next = orderedNext
_G.pairs = require('_host.lua52').iteration('pairs', orderedNext, nil)

function _G.table.foreach(source, visit)
   if rawtype(source) ~= 'table' then refuse('foreach', 1, 'table', source) end
   if rawtype(visit) ~= 'function' then refuse('foreach', 2, 'function', visit) end
   for key, value in orderedNext, source do
      local result = visit(key, value)
      if result ~= nil then return result end
   end
end
