-- Reports an error with the user's part of the stack.
local isLibrary = require('_host.errors').isLibrary
local getinfo, metatableOf, getenv = debug.getinfo, debug.getmetatable, os.getenv
local concat, find, format, sub = table.concat, string.find, string.format, string.sub
local floor, ipairs, pcall, rawget = math.floor, ipairs, pcall, rawget
local tostring, type, wrap, yield = tostring, type, coroutine.wrap, coroutine.yield

local traceback = {}

-- How many levels to look at, at each end of a deep stack.
local TOP, BOTTOM = 30, 15

---An error value of any type as text.
---@param value any
---@return string
function traceback.describe(value)
   if type(value) == 'string' or type(value) == 'number' then return tostring(value) end
   local metatable = metatableOf(value)
   local ok, text
   if metatable and rawget(metatable, '__tostring') then
      ok, text = pcall(tostring, value)
   elseif type(value) == 'table' then
      ok, text = pcall(require('_host.print').render, value)
   end
   if ok and type(text) == 'string' then return (text:gsub('\n$', '')) end
   return format('(error object is a %s value)', type(value))
end

local function place(frame)
   local file = sub(frame.source, 1, 1) == '@' and sub(frame.source, 2) or frame.short_src
   return frame.currentline > 0 and format('%s:%d', file, frame.currentline) or file
end

local function activity(frame)
   if frame.what == 'main' then return 'in main chunk' end
   if frame.name then return format("in function '%s'", frame.name) end
   if frame.what == 'C' then return 'in ?' end
   return format('in function <%s:%d>', frame.short_src, frame.linedefined)
end

---A frame as a traceback shows it.
---@param frame table from `debug.getinfo`, with 'Sln'
---@return string
function traceback.line(frame)
   return place(frame) .. ': ' .. activity(frame)
end

-- The frames from `first` down; false stands for those left out of a deep stack.
local function frames(first, frameAt)
   local last, beyond = first, first + 1
   while frameAt(beyond) do last, beyond = beyond, beyond * 2 end
   while beyond - last > 1 do
      local middle = floor((last + beyond) / 2)
      if frameAt(middle) then last = middle else beyond = middle end
   end
   local found, level = {}, first
   while level <= last do
      if level == first + TOP and last - level > BOTTOM then
         found[#found + 1], level = false, last - BOTTOM
      end
      found[#found + 1], level = frameAt(level), level + 1
   end
   return found
end

local function isUsers(frame)
   return frame and frame.what ~= 'C' and not isLibrary(frame.source)
end

-- The quickest methods do not check `self`, so `t.size(1)` fails somewhere inside the library.
local function blameCaller(message, stack)
   local top = stack[1]
   local inside = top and isLibrary(top.source)
      and format('%s:%d: ', top.short_src, top.currentline)
   if not inside or sub(message, 1, #inside) ~= inside then return message end
   for i, frame in ipairs(stack) do
      if isUsers(frame) then
         local called = stack[i - 1]
         local hint = called and called.namewhat == 'field' and "; a method is called with ':'"
            or ''
         return format("%s: '%s' cannot take these arguments%s (%s)", place(frame),
                       called and called.name or '?', hint, message)
      end
   end
   return message
end

local function compose(value)
   local full, lines = getenv('MKLTORCH_TRACEBACK') == 'full', {}
   local stack = frames(2, yield)
   for i, frame in ipairs(stack) do
      if not frame then
         lines[#lines + 1] = '...'
      elseif full or isUsers(frame) then
         lines[#lines + 1] = traceback.line(frame)
      elseif frame.name and isUsers(stack[i + 1]) and not find(frame.name, '^__pow') then
         lines[#lines + 1] = (frame.what == 'C' and '[C]: ' or '[library]: ') .. activity(frame)
      end
   end
   local message = traceback.describe(value)
   if find(message, '^[^\n]-: attempt to ') then message = blameCaller(message, stack) end
   if not lines[1] then return message end
   return message .. '\nstack traceback:\n\t' .. concat(lines, '\n\t')
end

---A message handler for `xpcall`. Of each run of library frames it keeps only the name by which
---the user called in, unless MKLTORCH_TRACEBACK is `full`.
---@param value any
---@return string
function traceback.report(value)
   -- After an overflow this stack has almost no room, so a coroutine does the work and yields
   -- the levels that it wants to see.
   local resume = wrap(compose)
   local answer = resume(value)
   while type(answer) == 'number' do answer = resume(getinfo(answer, 'Sln')) end
   return answer
end

return traceback
