-- Reductions of a formula, and the choice of back end for each call.
local backend = require '_kernel.backend'
local copy = require '_kernel.copy'
local generate = require '_kernel.generate'
local kinds = require '_kernel.kinds'
local layouts = require '_kernel.layout'
local loops = require '_kernel.loops'
local memory = require '_kernel.memory'
local tensor = require '_kernel.tensor'
local variants = require '_kernel.variants'
local numpy = require('_kernel.numpy').module('pointwise')
local fail = require('_host.errors').fail
local Double, prepend, POINT = kinds.Double, layouts.prepend, layouts.POINT

local REDUCERS = {
   sum = {identity = 0, combine = function(a, b) return a + b end},
   prod = {identity = 1, combine = function(a, b) return a * b end},
   max = {identity = -math.huge, combine = function(a, b) return (b > a or b ~= b) and b or a end},
   min = {identity = math.huge, combine = function(a, b) return (b < a or b ~= b) and b or a end},
}

local function ungrouped(result, input)
   fail('cannot reduce a tensor of size %s to size %s', input._layout.shape, result._layout.shape)
end

-- Each group's total, seen once for every element of the group.
local function expandedTotals(groups, groupSize)
   return prepend(groups, 1, prepend(groupSize, 0, POINT))
end

local SCRATCH_TOTALS = 4096
local scratch

-- Runs a plan of the vector back end, whose other arguments are in place.
local function runNative(native, plan, addresses, rule, result)
   scratch = scratch or memory.storage(Double, SCRATCH_TOTALS)
   if not plan.privateTotals then
      local layout = result._layout.packed
      local totals = layout.count <= SCRATCH_TOTALS and tensor.wrap(Double, scratch, 0, layout)
         or tensor.blank(Double, layout)
      addresses[0] = tensor.address(copy.fill(totals, rule.identity))
      native.run(plan, addresses)
      copy.into(result, totals)
      return
   end
   local totals, spacing = scratch._data, native.TOTAL_SPACING
   addresses[0], totals[0] = scratch._address, rule.identity
   for piece = 1, plan.pieces - 1 do totals[piece * spacing] = rule.identity end
   native.run(plan, addresses)
   local total = Double.load(totals, 0)
   for piece = 1, plan.pieces - 1 do
      total = rule.combine(total, Double.load(totals, piece * spacing))
   end
   if result then tensor.pointer(result)[0] = total end
   return total
end

local CHOOSER = [[
return function(t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
   <<1,$inputs:local l@ = t@._layout >>
   local count, groups = l1.count, t0 and t0._layout.count or 1
   <<2,$inputs:if l@.count ~= count or t@._kind ~= kind then mismatch(t1, t@) end >>
   local n = count / groups
   if t0 and not (n >= 1 and n % 1 == 0) then ungrouped(t0, t1) end
   if count == 0 then return rule.identity end
   local plan = plans and plans[expandedTotals(groups, n)]<<1,$inputs:[l@]>>
   if plan then
      <<1,$inputs:addresses[@] = address(t@) >>
      <<1,$scalars:scalars[@ * $spacing] = s@ >>
      local total = runNative(native, plan, addresses, rule, t0)
      keep(plan <<1,$inputs:, t@>>)
      return total
   end
   <<1,$scalars:s@ = cast(s@) >>
   if count >= backend.numpyFrom then
      return numpy.fold(text, reducer, t0 or nil <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
   end
   <<1,$inputs:if l@.runLength ~= n then n = commonLength(n, l@.runLength) end >>
   return loop(n, t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
end]]

local function specialise(program, reducer, kind)
   local native = require '_kernel.native'
   local addresses, scalars = native.arguments(program, kind)
   return generate.run('fold', CHOOSER, {
      kind = kind, cast = kind.cast, text = program.text, reducer = reducer, backend = backend,
      numpy = numpy, loop = loops.fold(program, reducer, kind), rule = REDUCERS[reducer],
      mismatch = variants.mismatch, commonLength = variants.commonLength, ungrouped = ungrouped,
      plans = native.plans(program, Double, kind, reducer) or false, native = native,
      addresses = addresses, scalars = scalars, runNative = runNative,
      expandedTotals = expandedTotals, address = tensor.address, keep = tensor.keep,
   }, {inputs = program.inputs, scalars = program.scalars, spacing = 8 / kind.bytes})
end

---Returns `kernel(result, inputs..., scalars...)`. The inputs' elements, in row-major order, are
---cut into as many equal groups as `result` has elements, and each group's formula values are
---reduced into one of them. With `false` for the result, it returns the reduction of them all.
---Totals are kept in double, or in 64 bits for integers, and NaN propagates. The result may have
---any type and strides; it is not resized, and must not overlap an input.
---@param parameters string as for `map`
---@param text string
---@param reducer 'sum'|'prod'|'max'|'min'
---@return fun(result: Tensor|false, ...: Tensor|number): number?
local function fold(parameters, text, reducer)
   local program = variants.program(parameters, text)
   local byKind = variants.lazy(function(kind) return specialise(program(), reducer, kind) end)
   return function(result, first, ...) return byKind[first._kind](result, first, ...) end
end

return fold
