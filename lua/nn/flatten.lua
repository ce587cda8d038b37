-- Gathers parameters into one storage. The order is Torch7's: storages as they are first met, and
-- within each the order of memory, so shared and tied tensors stay so. Unused parts are dropped.
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local describe = require('nn.checks').describe
local fail = require('_host.errors').fail
local sum = require('_ops.fold')('x', 'x', 'sum')
local ipairs, max, sort = ipairs, math.max, table.sort

local flatten = {}

-- Lists, for each storage, the tensors that use it.
local function byStorage(parameters)
   local groups, groupOf = {}, {}
   for i = 1, #parameters do
      local parameter = parameters[i]
      if not tensor.kindOf(parameter) or parameter._kind ~= parameters[1]._kind then
         fail('getParameters: parameters must be tensors of one type, but the first is %s and '
              .. 'number %d is %s', describe(parameters[1]), i, describe(parameter))
      end
      local storage = tensor.check(parameter)
      if parameter._layout.count > 0 then
         if not groupOf[storage] then
            groupOf[storage] = {}
            groups[#groups + 1] = groupOf[storage]
         end
         groupOf[storage][#groupOf[storage] + 1] = parameter
      end
   end
   return groups
end

-- A stretch lists tensors whose ranges overlap, and spans `first` up to `beyond` in their storage.
local function addStretches(stretches, group)
   sort(group, function(a, b) return a._offset < b._offset end)
   local stretch
   for _, member in ipairs(group) do
      if not stretch or member._offset >= stretch.beyond then
         stretch = {first = member._offset, beyond = member._offset}
         stretches[#stretches + 1] = stretch
      end
      stretch[#stretch + 1] = member
      stretch.beyond = max(stretch.beyond, member._offset + member._layout.reach)
   end
end

local function hasHoles(stretch)
   local dense = true
   for _, member in ipairs(stretch) do
      local layout = member._layout
      dense = dense and layout.count == layout.reach and not layouts.overlapsItself(layout)
   end
   if dense then return false end
   local used = tensor.new(kinds.Byte, layouts.of(stretch.beyond - stretch.first))
   for _, member in ipairs(stretch) do
      copy.fill(tensor.view(used, member._layout, member._offset - stretch.first), 1)
   end
   return sum(false, used) < used._layout.count
end

---@class FlatPlan
---@field count integer the length of the flat tensor
---@field offsets table<Tensor, integer> where each parameter will begin in it

---Decides where everything goes, and changes nothing.
---@param parameters? Tensor[]
---@return FlatPlan
function flatten.plan(parameters)
   local plan = {count = 0, offsets = {}, stretches = {}}
   for _, group in ipairs(byStorage(parameters or {})) do addStretches(plan.stretches, group) end
   plan.kind = parameters and parameters[1] and parameters[1]._kind or kinds.default
   for _, stretch in ipairs(plan.stretches) do
      if hasHoles(stretch) then
         fail('getParameters: Cannot gather tensors that are not compact: %s has gaps between its '
              .. 'elements; clone it first', describe(stretch[1]))
      end
      for _, member in ipairs(stretch) do
         plan.offsets[member] = plan.count + member._offset - stretch.first
      end
      plan.count = plan.count + stretch.beyond - stretch.first
   end
   return plan
end

---Moves the parameters as planned.
---@param plan FlatPlan
---@return Tensor flat
function flatten.apply(plan)
   local flat = tensor.blank(plan.kind, layouts.new{plan.count})
   for _, stretch in ipairs(plan.stretches) do
      local span, leader = layouts.of(stretch.beyond - stretch.first), stretch[1]
      copy.into(tensor.view(flat, span, plan.offsets[leader]), tensor.view(leader, span))
      for _, member in ipairs(stretch) do
         tensor.set(member, tensor.view(flat, member._layout, plan.offsets[member]))
      end
   end
   return flat
end

return flatten
