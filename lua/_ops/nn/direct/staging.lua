-- Copies what a box of positions reads into STAGING, so that each tap finds the whole box in one
-- run. A plane there is [vertical lines][horizontal lines][rows][images][columns], zeros included.
-- Where taps share a horizontal line, its halo makes positions that are computed and then dropped.
local axes = require '_ops.nn.direct.axes'
local rows = require '_backend.simd.direct.rows'
local areas = require('_backend.simd.stages').areas
local ceil, ipairs = math.ceil, ipairs
local setmetatable = setmetatable

---@class Staging for all boxes of one size
---@field pitch integer from one image's row to the next's
---@field length integer the positions of a run
---@field plane integer the elements of a plane
local Staging = {}
Staging.__index = Staging

-- Copying a vector, in multiplications of vectors.
local COPY_COST = 8

local function cost(lines, size, each)
   return (size + lines.halo) * (each + COPY_COST * #lines.starts)
end

local function cheaper(axis, size, each)
   local shifted, copied = axis.shifted, axis.copied
   return cost(shifted, size, each) < cost(copied, size, each) and shifted or copied
end

---@param schedule Schedule
---@param down DirectAxis
---@param across DirectAxis
---@param box Box
---@param sourcePlanes integer in an image
---@param work? number the multiplications of each staged position; without it none is dropped
---@return Staging
function Staging.new(schedule, down, across, box, sourcePlanes, work)
   local vertical = cheaper(down, box.rows, 0)
   local horizontal =
      work and cheaper(across, box.columns, work / #vertical.starts) or across.copied
   local pitch, lanes = box.columns + horizontal.halo, schedule.lanes
   -- An odd number of vectors keeps lines out of each other's cache sets.
   local vectors = ceil((box.rows + vertical.halo) * box.images * pitch / lanes)
   local line = (vectors + 1 - vectors % 2) * lanes
   return setmetatable({
      schedule = schedule, down = down, across = across, sourcePlanes = sourcePlanes,
      vertical = vertical, horizontal = horizontal, pitch = pitch, row = box.images * pitch,
      line = line,
      length = box.rows * box.images * pitch - horizontal.halo,
      plane = #vertical.starts * #horizontal.starts * line, steps = {}, clears = {}, moves = {},
   }, Staging)
end

---Where a tap's run starts within a plane.
---@param y Tap
---@param x Tap
---@return integer
function Staging:place(y, x)
   local vertical, horizontal = self.vertical, self.horizontal
   return (vertical.line[y.offset] * #horizontal.starts + horizontal.line[x.offset]) * self.line
      + vertical.shift[y.offset] * self.row + horizontal.shift[x.offset]
end

function Staging:step(images, height, width, planes)
   local down, across = self.down, self.across
   local key = (planes * (down.source + 1) + height) * (across.source + 1) + width
   if self.steps[key] then return self.steps[key] end
   local area, rowStep = down.source * across.source, down.step * across.source
   local from = {area, self.sourcePlanes * area, area = areas.SOURCE, down = rowStep, across = area}
   local to = {self.plane, self.pitch, area = areas.STAGING, down = self.row}
   if width == self.row and width * across.step == rowStep then
      width, height = width * height, 1
   end
   self.steps[key] = self.schedule:step{
      kernel = rows.gather(self.schedule.kind, across.step, width), counts = {width, height},
      loops = {planes, images}, from, to,
   }
   return self.steps[key]
end

-- The copies that fill a box's lines, and whether they leave gaps.
function Staging:movesOf(box, planes)
   local moves, line = {}, 0
   for _, top in ipairs(self.vertical.starts) do
      local length = box.rows + self.vertical.halo
      local above, height, y = axes.inside(self.down, top, box.top, length)
      for _, left in ipairs(self.horizontal.starts) do
         local before, width, x = axes.inside(self.across, left, box.left, self.pitch)
         moves.haveGaps = moves.haveGaps or height < length or width < self.pitch
         if height > 0 and width > 0 then
            moves[#moves + 1] = {
               step = self:step(box.images, height, width, planes),
               from = y * self.across.source + x,
               to = line * self.line + above * self.row + before,
            }
         end
         line = line + 1
      end
   end
   return moves
end

---Stages some planes of the source.
---@param box Box
---@param first integer the first plane
---@param planes integer
---@param isClean boolean the job has staged as many planes for this box before
function Staging:fill(box, first, planes, isClean)
   local schedule, area = self.schedule, self.down.source * self.across.source
   local key = (box.top * self.across.count + box.left) * (self.sourcePlanes + 1) + planes
   local moves = self.moves[key] or self:movesOf(box, planes)
   self.moves[key] = moves
   -- The last run is read in whole vectors.
   schedule:reserve(areas.STAGING, planes * self.plane + schedule.lanes)
   if moves.haveGaps and not isClean then
      self.clears[planes] =
         self.clears[planes] or schedule:clearing(areas.STAGING, planes * self.plane)
      schedule:call(self.clears[planes])
   end
   local start = (box.image * self.sourcePlanes + first) * area
   for i = 1, #moves do schedule:call(moves[i].step, start + moves[i].from, moves[i].to) end
end

return Staging
