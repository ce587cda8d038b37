-- The progress bar, character for character as Torch7 draws it.
local sys = require 'sys'
local arguments = require '_host.arguments'
local settings = require '_host.settings'
local display = require('_host.python').module 'bridges.display'
local system = require('_host.python').module 'bridges.system'
local floor, max, min, rep = math.floor, math.max, math.min, string.rep

local progress = {}

local UNITS = {{'D', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}}
local NARROWEST, WIDEST, TEXT_WIDTH = 40, 120, 34
-- The time of a step is averaged over this many calls.
local WINDOW = 100

---A duration in its two largest units, such as `1h5m`.
---@param seconds number
---@return string
function progress.formatTime(seconds)
   local parts = {}
   for _, unit in ipairs(UNITS) do
      local count = floor(seconds / unit[2])
      seconds = seconds - count * unit[2]
      if count > 0 then parts[#parts + 1] = count .. unit[1] end
   end
   if seconds * 1000 >= 1 or not parts[1] then
      parts[#parts + 1] = max(0, floor(seconds * 1000)) .. 'ms'
   end
   return parts[1] .. (parts[2] or '')
end

local length, bar, lastFilled, inNotebook

local function timing(current, goal, filled)
   local now = sys.clock()
   local oldest = bar.samples[1] or {time = now, index = current}
   local step = current == oldest.index and 0 or (now - oldest.time) / (current - oldest.index)
   table.insert(bar.samples, {time = now, index = current})
   if #bar.samples > WINDOW then table.remove(bar.samples, 1) end
   local remaining = max(0, (goal - current) * step)
   local total = filled < length and ' ETA: ' .. progress.formatTime(remaining)
      or ' Tot: ' .. progress.formatTime(now - bar.started)
   return total .. ' | Step: ' .. progress.formatTime(max(0, step))
end

local function drawing(current, goal, filled)
   local done = filled < 1 and '' or (rep('=', min(filled - 1, length)) .. '>'):sub(1, length)
   local text, blank = timing(current, goal, filled), TEXT_WIDTH - 4
   -- A notebook's backspace deletes, where a terminal's only moves.
   if inNotebook then
      return (' [%s] %s/%s %-34s'):format(done .. rep('.', length - #done), current, goal, text)
   end
   return ' [' .. done .. rep('.', length - #done) .. '] ' .. rep(' ', blank) .. rep('\b', blank)
      .. text .. rep('\b', floor(5 + #text + length / 2)) .. ' ' .. current .. '/' .. goal .. ' '
end

---Draws the bar at step `current` of `goal`. A finished bar stays until a new one starts lower.
---@param current number
---@param goal number
function progress.draw(current, goal)
   current, goal = arguments.number('progress', 1, current), arguments.number('progress', 2, goal)
   if not length then inNotebook = settings.embedded and display.in_notebook() end
   length = length or max(NARROWEST, min(system.columns(), WIDEST)) - TEXT_WIDTH
   local filled = goal == 0 and length or floor(current * length / goal)
   if not bar and (not lastFilled or filled < lastFilled) then
      bar = {started = sys.clock(), samples = {}}
   else
      io.write('\r')
   end
   if not bar then return end
   io.write(drawing(current, goal, filled), filled == length and '\n\r' or '\r')
   io.flush()
   lastFilled = filled
   if filled == length then bar = nil end
end

return progress
