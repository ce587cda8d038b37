-- The fields that describe a sliding window (kW, dH, padT, dilationW, ...): setting them,
-- reading them as a geometry, and printing them.
local checks = require 'nn.checks'
local geometry = require '_tensor.geometry'
local layer = require 'nn.spatial.layer'
local concat, format, ipairs, select, unpack = table.concat, string.format, ipairs, select, unpack

---@class Axes the suffixes of the fields in memory order, the slowest first
---@field written string[] in the order of constructor arguments and printed forms

local window = {}

---@type Axes
window.TEMPORAL = {'W', written = {'W'}}
---@type Axes
window.SPATIAL = {'H', 'W', written = {'W', 'H'}}
---@type Axes
window.VOLUMETRIC = {'T', 'H', 'W', written = {'T', 'W', 'H'}}

---The names of a window's fields, followed by others.
---@param axes Axes
---@param ... string
---@return string[]
function window.fields(axes, ...)
   local names = {...}
   for _, prefix in ipairs{'k', 'd', 'pad', 'dilation'} do
      for _, axis in ipairs(axes) do names[#names + 1] = prefix .. axis end
   end
   return names
end

---Sets a field for each axis from consecutive arguments, and returns the remaining ones.
---@param self table
---@param axes Axes
---@param prefix string
---@param default? number|false|'kernel'|'previous' false lets a field stay unset until the first
---pass, and 'previous' repeats the axis before, starting from 0
---@param ... any
---@return any ...
function window.set(self, axes, prefix, default, ...)
   local previous = 0
   for i, axis in ipairs(axes.written) do
      local fallback = default == 'previous' and previous or default
      if default == 'kernel' then fallback = self['k' .. axis] end
      local value = select(i, ...) or fallback
      previous = (value or default == nil) and checks.real(self, value, prefix .. axis) or nil
      self[prefix .. axis] = previous
   end
   return select(#axes + 1, ...)
end

---Gives a class its parent's constructor, followed by a dilation for each axis.
---@param axes Axes
---@param inherited integer how many arguments the parent takes
---@param class table
---@param parent table
---@return table class
function window.addDilation(axes, inherited, class, parent)
   function class:__init(...)
      local arguments = {...}
      parent.__init(self, unpack(arguments, 1, inherited))
      window.set(self, axes, 'dilation', 1, unpack(arguments, inherited + 1, inherited + #axes))
   end
   return class
end

---One field of each axis, in memory order.
---@param self table
---@param axes Axes
---@param prefix string
---@param least? integer
---@param default? integer
---@return integer[]
function window.list(self, axes, prefix, least, default)
   local values = {}
   for d, axis in ipairs(axes) do values[d] = layer.whole(self, prefix .. axis, least, default) end
   return values
end

---The module's window, as the start of a geometry.
---@param self table
---@param axes Axes
---@param mayCrop? boolean allow negative padding
---@return table
function window.read(self, axes, mayCrop)
   return {
      kernel = window.list(self, axes, 'k', 1), stride = window.list(self, axes, 'd', 1),
      pad = window.list(self, axes, 'pad', not mayCrop and 0 or nil, 0),
      dilation = window.list(self, axes, 'dilation', 1, 1),
   }
end

---Raises an error unless every size is at least 1.
---@param self table
---@param input Tensor
---@param sizes integer[] of an output plane
---@return integer[] sizes
function window.requireRoom(self, input, sizes)
   for _, size in ipairs(sizes) do
      if size < 1 then
         checks.fail(self, 'input of size %s is too small: the output planes would be %s',
                     input._layout.shape, concat(sizes, 'x'))
      end
   end
   return sizes
end

---Completes a geometry that lacks only its output sizes.
---@param self table
---@param input Tensor
---@param g table
---@param roundUp? boolean
---@return Geometry
function window.slide(self, input, g, roundUp)
   g.output = window.requireRoom(self, input, geometry.windowCounts(g, g.input, roundUp))
   return geometry.new(g)
end

---Whether any axis has a value other than `usual`.
---@param self table
---@param axes Axes
---@param prefix string
---@param usual number
---@return boolean
function window.differs(self, axes, prefix, usual)
   for _, axis in ipairs(axes) do
      if (self[prefix .. axis] or usual) ~= usual then return true end
   end
   return false
end

---One field of each axis as the printed form shows them, such as '3x3' or '1,1'.
---@param self table
---@param axes Axes
---@param prefix string
---@return string
function window.show(self, axes, prefix)
   local parts, isSize = {}, prefix == 'k' or prefix == 'i'
   for i, axis in ipairs(axes.written) do
      parts[i] = format((isSize or prefix == 'd') and '%d' or '%s', self[prefix .. axis] or 0)
   end
   return concat(parts, isSize and 'x' or ',')
end

---The same after a comma, or nothing if they are all zero.
---@param self table
---@param axes Axes
---@param prefix string
---@return string
function window.showNonZero(self, axes, prefix)
   return window.differs(self, axes, prefix, 0) and ', ' .. window.show(self, axes, prefix) or ''
end

return window
