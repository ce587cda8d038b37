-- torch.Timer, torch.tic and torch.toc.
local ffi = require 'ffi'
local torch = require 'torch'
local fail = require('_host.errors').fail
local userdata = require '_host.userdata'

local C, tonumber, type = ffi.C, tonumber, type

ffi.cdef [[
struct mt_timer_instant { long seconds, nanoseconds; };
struct mt_timer_usage { struct { long seconds; int microseconds; } user, sys; long counters[14]; };
int mt_timer_clock(int, struct mt_timer_instant *) asm("clock_gettime");
int mt_timer_usage(int, struct mt_timer_usage *) asm("getrusage");
]]

local CALENDAR, MONOTONIC, THIS_PROCESS = 0, ffi.os == 'OSX' and 6 or 1, 0
local instant, usage = ffi.new('struct mt_timer_instant'), ffi.new('struct mt_timer_usage')

local function readClock(clock)
   C.mt_timer_clock(clock, instant)
   return tonumber(instant.seconds) + tonumber(instant.nanoseconds) / 1e9
end

local function seconds(interval)
   return tonumber(interval.seconds) + interval.microseconds / 1e6
end

local function now()
   C.mt_timer_usage(THIS_PROCESS, usage)
   return {real = readClock(MONOTONIC), user = seconds(usage.user), sys = seconds(usage.sys)}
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
function torch.tic()
   return readClock(CALENDAR)
end

---@param start number from `torch.tic`
---@return number seconds since then
function torch.toc(start)
   local moment = tonumber(start)
   if not moment then fail('torch.toc: expected a number from torch.tic, got %s', type(start)) end
   return readClock(CALENDAR) - moment
end

return Timer
