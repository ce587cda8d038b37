-- `jit.profile`. Torch7's tensors were C, so its samples fell on the user's lines; so do these.
local sampling = require '_host.sampling'

local builtin = {stop = sampling.stop}
local activity

---@param mode? string only its interval, as in 'i10', matters: samples always have their line
---@param callback fun(thread: thread, samples: integer, activity: string)
function builtin.start(mode, callback)
   if type(callback) ~= 'function' then
      error(("bad argument #2 to 'start' (function expected, got %s)"):format(type(callback)), 2)
   end
   sampling.start(math.max(tonumber((mode or ''):match('i(%d+)')) or 10, 1), function(...)
      activity = select(3, ...)
      callback(...)
      activity = nil
   end, require('_ops').isDoor)
end

local function render(frame, format)
   local file = frame.source:match('^@(.*)') or frame.short_src
   if not format:find('p') then file = file:match('[^/\\]*$') end
   local defined = file .. ':' .. frame.linedefined
   local fields = {p = '', l = file .. ':' .. frame.currentline, f = frame.name or defined,
                   F = frame.name and file .. ':' .. frame.name or defined}
   return (format:gsub('[plfF]', fields))
end

---As LuaJIT's `dumpstack([thread,] format, depth)`, of the user's frames only.
---@return string
function builtin.dumpstack(thread, format, depth)
   if type(thread) ~= 'thread' then thread, format, depth = coroutine.running(), thread, format end
   local frames = {}
   for _, frame in ipairs(sampling.frames(thread, activity)) do
      if frame.isUsers and #frames < math.abs(depth) then
         table.insert(frames, depth < 0 and 1 or #frames + 1, frame)
      end
   end
   local last, pieces = format:match('^[^Z]*'), {}
   for i, frame in ipairs(frames) do
      pieces[i] = render(frame, i == #frames and last or (format:gsub('Z', '')))
   end
   return table.concat(pieces)
end

return builtin
