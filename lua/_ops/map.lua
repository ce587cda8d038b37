-- Element-wise operations.
local formulas = require '_ops.formulas'
local lazy = require '_host.lazy'

local CHECKS = [[
return function(t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
   local count = t0._layout.count
   <<1,$inputs:if t@._layout.count ~= count then mismatch(t0, t@) end >>
   <<2,$inputs:if t@._kind ~= kind then mismatch(t1, t@) end >>
   if count > 0 then operation(t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>) end
   allowCut()
end]]

local builder = formulas.builder(function(source, resultKind)
   return lazy(function(kind)
      local variant = {program = source.program, resultKind = resultKind, kind = kind}
      return formulas.define('map', {source.parameters, source.text}, variant, CHECKS, {})
   end)
end)

---Returns `kernel(result, inputs..., scalars...)`, which writes the formula's value for each
---element. The inputs share a type, and the scalars are cast to it; the result may have another.
---All the tensors have the same number of elements, in any shapes and strides, and the result is
---not resized. If it partly overlaps an input or itself, the elements are done in order.
---@param parameters string tensors, then after a semicolon numbers: 'x, g; slope'
---@param text string see `_tensor/formula.lua`
---@return fun(result: Tensor, ...: Tensor|number)
local function map(parameters, text)
   local keys = parameters:find('^%s*;') and '[t0._kind][t0._kind]' or '[t0._kind][a1._kind]'
   return formulas.dispatcher(builder, keys, parameters, text)
end

return map
