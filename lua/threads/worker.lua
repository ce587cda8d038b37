-- The life of a worker's state. `_app/worker.lua` starts it.
local ffi = require 'ffi'
local exit = require '_host.exit'
local traceback = require '_host.traceback'
local waiting = require('_host.python').module 'bridges.waiting'
local links = require 'threads.links'
local parcels = require 'threads.parcels'

local worker = {}

-- `os.exit` unwinds as an error, which is not the job's to report.
local leave, leaving = exit.leave, false
function exit.leave(status)
   leaving = true
   leave(status)
end

local function serveOne(index, results, id, serialization, parcel)
   if not id then return false end
   local changes
   local function reply(...)
      changes = links.takeChanges()
      return parcels.pack(serialization, ...)
   end
   local ok, answer = xpcall(function()
      links.update()
      return reply(parcels.call(serialization, parcel))
   end, traceback.report)
   if leaving then return false end
   if not ok then require('_host.require').forgetFailures() end
   waiting.put(results, 0, id, index, ok and 'done' or 'error', answer,
               changes or links.takeChanges())
   return true
end

local function runCode(code)
   assert(load(code, '=(thread)'))()
end

---@param index integer
---@param results userdata
---@param jobs userdata
---@param code? string to run in place of jobs
function worker.main(index, results, jobs, code)
   -- MKL's threads outlive a state, so closing one must not unload the libraries that it opened.
   debug.getmetatable(ffi.C).__gc = nil
   links.inWorker = true
   if code then
      local ok, report = xpcall(runCode, traceback.report, code)
      links.publish()
      if not (ok or leaving) then waiting.put(results, 0, 0, index, 'error', report) end
   else
      _G.__threadid = index
      repeat until not serveOne(index, results, waiting.take(jobs, index))
   end
   exit.finalize()
   exit.cleanUp()
end

return worker
