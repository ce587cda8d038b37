-- Networks that do what the settings of a layer ask for where Torch7's nn would ignore them.
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local pairs, ipairs, tostring, type, error = pairs, ipairs, tostring, type, error

local portable = {}

-- The dimension of a sample that each axis runs along, and the rank of a sample.
local UNPADDED = {
   ['nn.TemporalConvolution'] = {rank = 2, {'W', 1}},
   ['nn.VolumetricAveragePooling'] = {rank = 4, {'T', 2}, {'H', 3}, {'W', 4}},
}

---Moves the padding of a layer that takes none in Torch7 into layers of its own.
---@param equal Equal
---@param fields table
---@param parts Parts
---@return table? network nil if the layer needs no help
function portable.padded(equal, fields, parts)
   local axes, modules = UNPADDED[equal.class], {}
   if not axes or fields.count_include_pad == false or fields.ceil_mode then return nil end
   for _, axis in ipairs(axes) do
      local field = 'pad' .. axis[1]
      local count = fields[field] or 0
      if count ~= 0 then
         modules[#modules + 1] = parts.padding(axis[2], -count, axes.rank)
         modules[#modules + 1] = parts.padding(axis[2], count, axes.rank)
      end
      fields[field] = nil
   end
   if not modules[1] then return nil end
   modules[#modules + 1] = parts.module(equal.class, fields)
   return parts.sequence(modules)
end

---@param equal Equal
---@param fields table after `padded`
---@return boolean possible false if Torch7 would compute something else
function portable.possible(equal, fields)
   return equal.class ~= 'nn.VolumetricAveragePooling' or not fields.ceil_mode
      and (fields.padT or 0) == 0 and (fields.padH or 0) == 0 and (fields.padW or 0) == 0
end

---@param equal Equal
---@param fields table of a layer that no network replaces
---@return string? caveat for which inputs Torch7 will compute something else than cudnn
function portable.caveat(equal, fields)
   if equal.trait == 'overImages' then
      return 'given images, Torch7 will normalise over their planes, and not over all of each'
   end
   for axis in (equal.trait and equal.axes or ''):gmatch('.') do
      local function number(prefix) return tonumber(fields[prefix .. axis]) or 0 end
      if number('pad') % 1 ~= 0 then return 'Torch7 will ignore the fraction in its padding' end
      if fields.ceil_mode and number('pad') + number('d') > number('k') then
         return 'Torch7 may drop a last window that starts beyond the input'
      end
   end
   return nil
end

local function share(t, group, groups)
   local layout = t._layout
   local rows = layout.length / groups
   if rows % 1 ~= 0 or rows < 1 then
      error(('a %s parameter cannot be cut into %s groups'):format(layout.shape, groups), 0)
   end
   return tensor.view(t, layouts.narrowed(layout, 1, rows), (group - 1) * rows * layout.pitch)
end

local PARAMETERS = {'weight', 'bias', 'gradWeight', 'gradBias'}

local function convolutionOf(group, equal, fields, parts)
   local own, groups = {}, fields.groups
   for key, value in pairs(fields) do own[key] = value end
   for _, name in ipairs(PARAMETERS) do
      local t = own[name]
      own[name] = tensor.kindOf(t) and t._layout.count > 0 and share(t, group, groups) or t
   end
   own.groups, own.finput, own.fgradInput = nil, nil, nil
   own.nInputPlane, own.nOutputPlane = fields.nInputPlane / groups, fields.nOutputPlane / groups
   return parts.module(equal.class, own)
end

---A grouped convolution as one plain convolution for each group, over views of its parameters.
---@param equal Equal
---@param fields table
---@param parts Parts
---@return table? network nil unless there are several groups
function portable.ungrouped(equal, fields, parts)
   local groups, weight = fields.groups or 1, fields.weight
   if groups == 1 or not equal.axes or not tensor.kindOf(weight) then return nil end
   if type(groups) ~= 'number' or groups % 1 ~= 0 or groups < 1
      or groups > weight._layout.length or groups > weight._storage._size then
      error(('a %s weight cannot have %s groups'):format(weight._layout.shape, tostring(groups)), 0)
   end
   local rank, planes, branches = #equal.axes + 1, fields.nInputPlane / groups, {}
   for group = 1, groups do
      -- Counted from the end, the dimension of the planes is the same with and without a batch.
      local slice = {dimension = -rank, index = (group - 1) * planes + 1, length = planes}
      branches[group] = parts.sequence{
         parts.module('nn.Narrow', slice), convolutionOf(group, equal, fields, parts),
      }
   end
   return parts.sequence{parts.fork(branches), parts.join(1, rank)}
end

-- cudnn records the size of its last input as a batch of images.
local function imageRank(fields)
   local output, sizes = fields.output, fields.iSize
   if tensor.kindOf(output) and output._layout.count > 0 then
      local rank = output._layout.dim
      return rank >= 3 and output:size(rank) * output:size(rank - 1) > 1 and rank
   end
   return kinds.ofStorageClass[getmetatable(sizes)] and sizes._size == 4
      and sizes[3] * sizes[4] > 1 and 4
end

---cudnn's SoftMax and LogSoftMax normalise over all of an image, and nn's over its planes.
---@param equal Equal
---@param fields table before `adapt`
---@param parts Parts
---@return table? network nil unless the layer last ran on images
function portable.overImages(equal, fields, parts)
   local rank = (equal.class == 'nn.SoftMax' or equal.class == 'nn.LogSoftMax')
      and imageRank(fields)
   if not rank then return nil end
   local layer = parts.module(equal.class)
   if rank == 3 then return parts.overRows(layer, 1) end
   local overColumns = parts.sequence{parts.swaps{{1, 2}}, layer, parts.swaps{{1, 2}}}
   return parts.sequence{parts.swaps{{1, 4}}, parts.overRows(overColumns), parts.swaps{{1, 4}}}
end

return portable
