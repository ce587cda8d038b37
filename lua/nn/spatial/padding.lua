-- Padding with zeros, a mirror image or the edge. A negative amount crops.
local checks = require 'nn.checks'
local layer = require 'nn.spatial.layer'
local resample = require '_ops.nn.resample'
local resampled = require 'nn.spatial.resampled'
local torch = require 'torch'
local window = require 'nn.spatial.window'
local concat, format, ipairs, select = table.concat, string.format, ipairs, select
local abs, min, max = math.abs, math.min, math.max

-- Each rule gives the element that stands at `place`, which may lie outside 0 .. last.
local function nothing(place, last) return place >= 0 and place <= last and place end
local function mirror(place, last) return last - abs(last - abs(place)) end
local function edge(place, last) return min(max(place, 0), last) end

-- The fields come in pairs, before and after, from the last dimension to the first.
local function axesOf(self, input, fields, rule)
   local rank, before, padded = #fields / 2, {}, {}
   local _, _, sizes = layer.planesOf(self, input, rank)
   for d, size in ipairs(sizes) do
      local pair = 2 * (rank - d)
      local first, second = layer.whole(self, fields[pair + 1]), layer.whole(self, fields[pair + 2])
      if rule == mirror and max(first, second) >= size then
         checks.fail(self, 'cannot reflect %d elements where there are %d, in a %s input',
                     max(first, second), size, input._layout.shape)
      end
      before[d], padded[d] = first, first + size + second
   end
   local axes = {}
   for d, size in ipairs(window.requireRoom(self, input, padded)) do
      axes[d] = resample.axis(sizes[d], size, function(i, take)
         local from = rule(i - before[d], sizes[d] - 1)
         if from then take(from, 1) end
      end)
   end
   return axes
end

local function define(name, fields, labels, rule)
   local class, parent = layer.class(name)
   function class:__init(...)
      parent.__init(self)
      for i, field in ipairs(fields) do
         local amount = select(i, ...) or ...
         self[field] = amount and checks.number(self, amount, field)
      end
   end
   function class:__tostring__()
      local parts = {}
      for i, field in ipairs(fields) do parts[i] = format('%s=%d', labels[i], self[field]) end
      return format('%s(%s)', torch.type(self), concat(parts, ', '))
   end
   local function axes(self, input) return axesOf(self, input, fields, rule) end
   resampled(class, fields, axes, true)
end

local SIDES, INITIALS = {'pad_l', 'pad_r', 'pad_t', 'pad_b'}, {'l', 'r', 't', 'b'}
define('SpatialZeroPadding', SIDES, INITIALS, nothing)
define('SpatialReflectionPadding', SIDES, INITIALS, mirror)
define('SpatialReplicationPadding', SIDES, INITIALS, edge)
define('VolumetricReplicationPadding', {'pleft', 'pright', 'ptop', 'pbottom', 'pfront', 'pback'},
       {'left', 'right', 'top', 'bottom', 'front', 'back'}, edge)
