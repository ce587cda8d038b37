-- `threads.Threads`: a pool of workers.
local arguments = require 'torch.arguments'
local crews = require 'threads.crews'
local links = require 'threads.links'
local parcels = require 'threads.parcels'
local traceback = require '_host.traceback'
local whole = require '_host.whole'
local fail = require('_host.errors').fail
local waiting = require('_host.python').module 'bridges.waiting'
local describe = arguments.describe

local Threads = {}
Threads.__index = Threads

-- The seconds that the end of a program waits for each unfinished job.
local LAST_PATIENCE = 2
local serialization = 'threads.serialize'

---Gets or sets the module that serializes the jobs of the pools made from now on.
---@param name? string
---@return string?
function Threads.serialization(name)
   if name == nil then return serialization end
   if type(name) ~= 'string' then
      fail('threads: the serialization must be the name of a module, got %s', describe(name))
   end
   serialization = name
end

local function checkRunning(self)
   if not self._running then fail('thread system is not running') end
end

local function laneFor(self, index)
   checkRunning(self)
   if not self._specific then return 0 end
   if not whole.is(index, 1, self.N) then
      fail('threads: thread index expected, from 1 to %d, got %s', self.N, describe(index))
   end
   return index
end

local function raise(self, thread, stage, report)
   self.errors = true
   fail('[thread %d %s] %s', thread, stage, report)
end

local function finishJob(self, patience)
   local id, thread, outcome, reply, changes = waiting.take(self._crew.results, 0, patience)
   if not id then return false end
   if outcome == 'exit' or outcome == 'crash' then
      self._running = false
      crews.stop(self._crew)
      if outcome == 'exit' then os.exit(reply) end
      raise(self, thread, 'stopped', reply)
   end
   local ending = self._endings[id]
   self._endings[id], self._pending = nil, self._pending - 1
   crews.setBusy(self._crew, self._pending > 0)
   links.update(changes)
   if outcome == 'error' then raise(self, thread, 'callback', reply) end
   if ending then
      local ok, report = xpcall(function()
         ending(parcels.unpack(self._serialization, reply))
      end, traceback.report)
      if not ok then raise(self, thread, 'endcallback', report) end
   end
   return true
end

local function drain(self)
   while self._running and self._pending > 0 and not self.errors do
      if not finishJob(self, LAST_PATIENCE) then
         error(('the program ended with %d unfinished jobs; call synchronize to wait for them')
            :format(self._pending), 0)
      end
   end
end

local function submit(self, lane, job, ending, ...)
   if type(job) ~= 'function' then
      fail('threads: function callback expected, got %s', describe(job))
   elseif ending ~= nil and type(ending) ~= 'function' then
      fail('threads: function (or nil) endcallback expected, got %s', describe(ending))
   end
   self.errors = false
   -- End callbacks may change what the job refers to, so they come before it is packed.
   while not waiting.has_room(self._crew.jobs, lane) do self:dojob() end
   checkRunning(self)
   local parcel, id = parcels.pack(self._serialization, job, ...), self._lastId + 1
   waiting.put(self._crew.jobs, lane, id, self._serialization, parcel)
   self._lastId, self._endings[id], self._pending = id, ending, self._pending + 1
   crews.setBusy(self._crew, true)
end

local function initialize(self, ...)
   local results = {}
   for step = 1, math.max(1, select('#', ...)) do
      local job = select(step, ...) or function() end
      for index = 1, self.N do
         submit(self, index, job, function(...) results[index] = {...} end, index)
      end
      self:synchronize()
   end
   return results
end

---@param count integer
---@param ... fun(index: integer) run by every worker, in turn
---@return table pool
---@return table[] results of the last function, by worker
function Threads.new(count, ...)
   if not whole.is(count, 1) then
      fail('threads: the number of threads must be a whole number from 1, got %s', describe(count))
   end
   require(serialization)
   local self = setmetatable({
      N = count, errors = false, _crew = crews.start(count), _serialization = serialization,
      _running = true, _specific = false, _endings = {}, _pending = 0, _lastId = 0,
   }, Threads)
   function self._crew.drain() drain(self) end
   local ok, results = pcall(initialize, self, ...)
   if ok then return self, results end
   crews.stop(self._crew)
   error(results, 0)
end

---Queues `job, [endcallback], ...`, which in specific mode follow the index of a worker.
function Threads:addjob(...)
   submit(self, laneFor(self, (...)), select(self._specific and 2 or 1, ...))
end

---Waits for one job to finish, and runs its end callback.
function Threads:dojob()
   if not self:hasjob() then fail('threads: dojob would wait for ever, as there is no job') end
   self.errors = false
   finishJob(self)
end

---@param index? integer the worker, in specific mode
---@return boolean
function Threads:acceptsjob(index)
   return waiting.has_room(self._crew.jobs, laneFor(self, index))
end

---@return boolean
function Threads:hasjob()
   checkRunning(self)
   return self._pending > 0
end

---Errors are raised as they arrive, so none is ever waiting.
---@return false
function Threads.haserror() return false end

---@return boolean
function Threads:isrunning() return self._running end

---Gets or sets whether jobs name their worker. Setting it finishes all jobs first.
---@param flag? boolean
---@return boolean?
function Threads:specific(flag)
   checkRunning(self)
   if flag == nil then return self._specific end
   if type(flag) ~= 'boolean' then fail('threads: boolean expected, got %s', describe(flag)) end
   self:synchronize()
   self._specific = flag
end

function Threads:synchronize()
   self.errors = false
   while self._running and self._pending > 0 do self:dojob() end
end

---Finishes the jobs and ends the workers. Straight after an error it drops the jobs.
function Threads:terminate()
   if not self._running then return end
   local ok, problem = true, nil
   if not self.errors then ok, problem = pcall(self.synchronize, self) end
   self._running = false
   if self._pending == 0 then crews.join(self._crew) else crews.stop(self._crew) end
   if not ok then error(problem, 0) end
end

return setmetatable({}, {
   __index = Threads, __newindex = Threads, __call = function(_, ...) return Threads.new(...) end,
})
