-- Checks a criterion's target, and lists it as the labels that `classes.lua` takes.
local copy = require '_ops.copy'
local define = require('_ops').define
local fold = require '_ops.fold'
local loop = require '_backend.loop'
local map = require '_ops.map'
local scratch = require '_tensor.scratch'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local pointer, keep, floor, type = tensor.pointer, tensor.keep, math.floor, type

local NAN = 0 / 0

local function label(value, position, count, spare, owner)
   if value == spare then return 0 end
   if not (value >= 1 and value < count + 1) then
      fail('%s: target out of range: target %d is %s, but the classes are 1 to %d',
           owner, position, value, count)
   end
   return floor(value)
end

local labelAll = loop.typed([[
function(to, values, load, length, count, spare, owner)
   for i = 0, length - 1 do
      local value = load(values, i)
      if value >= 1 and value < count + 1 and value ~= spare then
         to[i] = value
      else
         to[i] = label(value, i + 1, count, spare, owner)
      end
   end
end]], {label = label})

local function labelEach(labels, target, count, spare, owner)
   local to = pointer(labels)
   if type(target) == 'number' then
      to[0] = label(target, 1, count, spare, owner)
      return
   end
   local kind = target._kind
   labelAll[kind](to, pointer(target), kind.load, labels._layout.count, count, spare or NAN, owner)
   keep(labels, target)
end

local SPARED = 'where(eq(x, spare), %d, x)'
local least = fold('x; spare', SPARED:format(1), 'min')
local greatest = fold('x; spare', SPARED:format(1), 'max')
local withoutSpares, spared = map('x; spare', SPARED:format(0)), scratch()
local MANY_LABELS = 512

local function canHold(kind, spare) return spare and kind.cast(spare) == spare end

local function areManyAndValid(labels, target, count, spare)
   if labels._layout.count < MANY_LABELS or target._layout.count ~= labels._layout.count
      or not (simd.hasIntegers() and (target._kind.floating or target._kind.integer)) then
      return false
   end
   spare = canHold(target._kind, spare) and spare or 1
   return least(false, target, spare) >= 1 and greatest(false, target, spare) < count + 1
end

local function labelByFormula(labels, target, _, spare)
   if canHold(target._kind, spare) then
      local given = target
      target = spared(given._kind, given._layout.packed)
      withoutSpares(target, given, spare)
   end
   copy.into(labels, target)
end

---Fills `labels` from the start of a target of any type, dropping fractions. Each must be one of
---`count` classes, or `spare`, which becomes 0. `owner` heads the error.
---@param labels Tensor
---@param target Tensor|number
---@param count integer
---@param spare number?
---@param owner string
local list = define('nn.labels.list', 'labels:write, target, count, spare, owner', {
   {name = 'formula', suits = areManyAndValid, run = labelByFormula},
   {name = 'loop', run = labelEach},
})

return {list = list}
