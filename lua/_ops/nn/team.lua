-- The threads that run a convolution's schedule, and their working memory.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local layouts = require '_tensor.layout'
local scratch = require '_tensor.scratch'
local stages = require '_backend.simd.stages'
local tensor = require '_tensor'
local Double = require('_tensor.kinds').Double
local ceil, floor, min, max, setmetatable = math.ceil, math.floor, math.min, math.max, setmetatable

local team = {}

local STAGING, PRODUCTS, COMMON = stages.areas.STAGING, stages.areas.PRODUCTS, stages.areas.COMMON
-- A thread is worth waking for GRAIN multiplications, times the size of an element.
local LINE, GRAIN = 64, 2 ^ 23
local workspace, numbers = scratch(), scratch()

---How many threads a number of multiplications is worth.
---@param work number
---@param kind Kind
---@return integer
function team.sizeFor(work, kind)
   return max(1, min(floor(work * kind.bytes / GRAIN), backend.threads()))
end

---A tensor's elements followed by zeros, valid until the next call.
---@param kind Kind
---@param count integer in all
---@param t? Tensor
---@return Tensor
function team.padded(kind, count, t)
   local given = t and t._layout.count or 0
   if given == count then return t end
   local result = numbers(kind, layouts.of(count))
   ffi.fill(tensor.pointer(result), count * kind.bytes)
   if t then ffi.copy(tensor.pointer(result), tensor.pointer(t), given * kind.bytes) end
   tensor.keep(t)
   return result
end

---@class Team
local Team = {}
Team.__index = Team

local function bytesOf(schedule, area)
   return ceil((schedule.room[area] or 0) * schedule.kind.bytes / LINE) * LINE
end

---@param schedule Schedule
---@param threads integer at most
---@param ... Tensor the first four areas
---@return Team team valid until the next call
function team.new(schedule, threads, ...)
   threads = min(threads, schedule.width)
   local each = stages.FRAME_BYTES
   for area = STAGING, PRODUCTS do each = each + bytesOf(schedule, area) end
   -- Whole pages, so that changing sizes make few layouts.
   local pages = ceil((threads * each + bytesOf(schedule, COMMON)) / 4096)
   local memory = workspace(Double, layouts.of(pages * 512))
   local frames = ffi.cast(stages.framePointer, tensor.pointer(memory))
   local common = ffi.cast('char *', frames + threads)
   local free = common + bytesOf(schedule, COMMON)
   for thread = 0, threads - 1 do
      local frame = frames[thread]
      ffi.fill(frame.sum, ffi.sizeof(frame.sum))
      frame.areas[COMMON] = common
      for area = STAGING, PRODUCTS do
         frame.areas[area], free = free, free + bytesOf(schedule, area)
      end
   end
   local new = setmetatable({schedule = schedule, frames = frames, threads = threads,
                             memory = memory, ...}, Team)
   for area = 0, STAGING - 1 do new:share(area, new[area + 1]) end
   return new
end

---Points an area at a tensor, which the caller keeps alive.
---@param area integer
---@param t Tensor
function Team:share(area, t)
   for thread = 0, self.threads - 1 do self.frames[thread].areas[area] = tensor.pointer(t) end
end

---@param first? integer of the stages; by default all are run
---@param last? integer
function Team:run(first, last)
   for i = first or 1, last or #self.schedule do
      stages.run(self.schedule[i], self.frames, self.threads)
   end
   tensor.keep(self)
end

---Whether all that the kernels have watched was finite.
---@return boolean
function Team:sawOnlyFinite()
   local total, pointer = 0, self.schedule.kind.pointer
   for thread = 0, self.threads - 1 do
      -- A sum may be a NaN with a payload, which is only safe to load through a pointer.
      local sum = ffi.cast(pointer, self.frames[thread].sum)
      for lane = 0, self.schedule.lanes - 1 do total = total + sum[lane] end
   end
   tensor.keep(self.memory)
   return total - total == 0
end

return team
