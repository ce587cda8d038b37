-- Reductions of a formula.
local copy = require '_ops.copy'
local formulas = require '_ops.formulas'
local kinds = require '_tensor.kinds'
local reducers = require('_tensor.formula').reducers
local fail = require('_host.errors').fail

local function ungrouped(result, input)
   fail('cannot reduce a tensor of size %s to size %s', input._layout.shape, result._layout.shape)
end

local CHECKS = [[
return function(t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
   local count = t1._layout.count
   <<2,$inputs:if t@._layout.count ~= count or t@._kind ~= kind then mismatch(t1, t@) end >>
   if t0 then
      local n = count / t0._layout.count
      if not (n >= 1 and n % 1 == 0) then ungrouped(t0, t1) end
   end
   if count == 0 then return identity end
   local total = operation(t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
   allowCut()
   return total
end]]

local builder = formulas.builder(function(source, kind)
   local reducer = source.reducer
   -- A back end that keeps its totals in memory sets and converts them with `copy`.
   local variant = {
      program = source.program, resultKind = kind.integer and kinds.Long or kinds.Double,
      kind = kind, reducer = reducer, copy = copy,
   }
   return formulas.define('fold', {source.parameters, source.text, reducer}, variant, CHECKS,
                          {ungrouped = ungrouped, identity = reducers[reducer].identity})
end)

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
   return formulas.dispatcher(builder, '[a1._kind]', parameters, text, reducer)
end

return fold
