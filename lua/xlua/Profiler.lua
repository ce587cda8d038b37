-- Named stopwatches for real and processor time.
local sys = require 'sys'
local fail = require('_host.errors').fail

local Stopwatches = {}

local function find(profiler, name)
   return profiler.events[name] or fail("Profiler: '%s' has not been started", name)
end

---Starts, or restarts, a stopwatch.
---@param name string
---@param mode? 'fps' also report laps per second
function Stopwatches:start(name, mode)
   local event = self.events[name]
   if not event then
      event = {name = name}
      self.events[name], self.list[#self.list + 1] = event, event
   end
   event.fps = event.fps or mode == 'fps' or nil
   event.cpu, event.real = os.clock(), sys.clock()
   if self.verbose then
      io.write('<', name, '>')
      io.flush()
   end
end

-- `cpu(name, divider)` and `real(name, divider)` record and return the time since the start.
for kind, clock in pairs{cpu = os.clock, real = sys.clock} do
   Stopwatches[kind] = function(self, name, divider)
      local event = find(self, name)
      event[kind .. 'd'] = (clock() - event[kind]) / (divider or 1)
      return event[kind .. 'd']
   end
end

---@param name string
---@param divider? number
---@return number real, number cpu
function Stopwatches:lap(name, divider)
   local real, cpu = self:real(name, divider), self:cpu(name, divider)
   if self.verbose then
      io.write('\r')
      self:print(name)
   end
   return real, cpu
end

---@param name string
---@param color string
function Stopwatches:setColor(name, color)
   find(self, name).color = color
end

---@param name string
---@return string
function Stopwatches:format(name)
   local event = find(self, name)
   return ('$ real | cpu: %f | %f <%s>'):format(event.reald or -1, event.cpud or -1, name)
end

---@return string
function Stopwatches:formatAll()
   local lines = {'$ profiler report:'}
   for i, event in ipairs(self.list) do
      local real = event.reald or -1
      lines[i + 1] = ('$ real %f | cpu %f <%s>'):format(real, event.cpud or -1, event.name)
         .. (event.fps and (' = %f fps'):format(1 / real) or '')
   end
   return table.concat(lines, '\n')
end

---@param name string
function Stopwatches:print(name)
   if not self.off then print(self:format(name)) end
end

function Stopwatches:printAll()
   if not self.off then print(self:formatAll()) end
end

function Stopwatches:displayAll()
   fail('Profiler:displayAll draws in a Qt window, which is not available; use printAll')
end

---@param mode? 'on'|'off' `off` silences the reports
---@param verbose? boolean report each start and lap
---@return table
local function Profiler(mode, verbose)
   local profiler = {events = {}, list = {}, off = mode == 'off', verbose = verbose or false}
   return setmetatable(profiler, {__index = Stopwatches})
end

return {Profiler = Profiler}
