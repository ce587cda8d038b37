-- torch.Timer, torch.tic and torch.toc.
local backlog = require '_tensor.backlog'
local system = require '_host.system'
local torch = require 'torch'
local fail = require('_host.errors').fail
local userdata = require '_host.userdata'

local tonumber, type = tonumber, type

-- Work that is still to be done belongs to the time before.
local function now()
   backlog.settle()
   local user, sys = system.processorTimes()
   return {real = system.monotonic(), user = user, sys = sys}
end

local function since(times)
   local current = now()
   return {
      real = current.real - times.real,
      user = current.user - times.user,
      sys = current.sys - times.sys,
   }
end

-- A running timer has an `origin`, the moment at which it would have read zero; a stopped one has
-- its `total`. Each is the present minus the other.
local Timer = torch.class('torch.Timer')
userdata.mark(Timer)

function Timer:__init()
   self.origin = now()
end

---Sets the timer to zero; a stopped one stays stopped.
---@return torch.Timer self
function Timer:reset()
   if self.origin then self.origin = now() else self.total = {real = 0, user = 0, sys = 0} end
   return self
end

---@return torch.Timer self
function Timer:stop()
   if self.origin then self.total, self.origin = since(self.origin), nil end
   return self
end

---@return torch.Timer self
function Timer:resume()
   if self.total then self.origin, self.total = since(self.total), nil end
   return self
end

---The seconds counted so far: on the wall clock, in this process, and in the system for it.
---@return {real: number, user: number, sys: number}
function Timer:time()
   local total = self.total
   return total and {real = total.real, user = total.user, sys = total.sys} or since(self.origin)
end

function Timer:__tostring__()
   return 'torch.Timer [status: ' .. (self.origin and 'running' or 'stopped') .. ']'
end

---@return number seconds since 1970
local function tic()
   backlog.settle()
   return system.calendar()
end
torch.tic = tic

---@param start number from `torch.tic`
---@return number seconds since then
function torch.toc(start)
   local moment = tonumber(start)
   if not moment then fail('torch.toc: expected a number from torch.tic, got %s', type(start)) end
   return tic() - moment
end

return Timer
