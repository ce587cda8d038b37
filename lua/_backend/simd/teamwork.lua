-- Finds out whether threads help a program's brief calls. Where cores share no cache, moving the
-- operands between them can cost more than the work, and slows the code between the calls too.
-- So now and then the program is timed both ways, from each call to the next.
local apart = require '_host.apart'
local now = require('_host.system').monotonic
local floor, frexp, min, next = math.floor, math.frexp, math.min, next

local teamwork = {}

-- In seconds. A longer gap between two calls holds something else, such as a collection.
local SETTLING, WINDOW, LONGEST_GAP = 0.002, 0.008, 0.001
local LEAST_PERIOD, MOST_PERIOD = 0.1, 1.6
local LEAST_CALLS, MARGIN = 64, 0.97

local isAlone, period, callsLeft = false, LEAST_PERIOD, 16 * LEAST_CALLS
local earlier, window, lastSize, lastTime

-- Calls are compared with those of a like size, since the two windows may see different mixtures.
local function newWindow(time)
   local from = time + SETTLING
   return {from = from, to = from + WINDOW, calls = 0, counts = {}, seconds = {}}
end

local function note(size, seconds)
   window.calls = window.calls + 1
   window.counts[size] = (window.counts[size] or 0) + 1
   window.seconds[size] = (window.seconds[size] or 0) + seconds
end

local function isLaterQuicker()
   local before, after, compared = 0, 0, 0
   for size, count in next, earlier.counts do
      local shared = min(count, window.counts[size] or 0)
      if shared > 0 then
         before = before + shared * earlier.seconds[size] / count
         after = after + shared * window.seconds[size] / window.counts[size]
         compared = compared + shared
      end
   end
   return 2 * compared >= LEAST_CALLS and after < MARGIN * before
end

local function endWindow(time)
   if not earlier and window.calls >= LEAST_CALLS then
      earlier, window, isAlone = window, newWindow(time), not isAlone
      return
   end
   if earlier and isLaterQuicker() then
      period = LEAST_PERIOD
   else
      -- Calls that are far apart gain little from staying alone, and are never compared.
      isAlone, period = earlier ~= nil and not isAlone, min(2 * period, MOST_PERIOD)
   end
   callsLeft = ((earlier or window).calls + 1) * period / WINDOW
   earlier, window = nil, nil
end

local measure = apart(function(work)
   local time, fraction, exponent = now(), frexp(work)
   window = window or newWindow(time)
   if lastTime and lastTime > window.from and time - lastTime < LONGEST_GAP then
      note(lastSize, time - lastTime)
   end
   lastSize, lastTime = 4 * exponent + floor(8 * fraction), time
   if time > window.to then endWindow(time) end
end)

---Whether a brief call should stay on the calling thread.
---@param work number see Plan
---@return boolean
function teamwork.staysAlone(work)
   callsLeft = callsLeft - 1
   if callsLeft <= 0 then measure(work) end
   return isAlone
end

return teamwork
