-- Formulas on numpy, for tensors that are large enough to repay the call.
local generate = require '_host.generate'
local overlap = require '_tensor.overlap'
local settings = require '_backend.settings'
local kernels = require('_backend.numpy').module('pointwise')

local MAP = [[
return {
   name = 'numpy',
   suits = function(t0 <<1,$inputs:, t@>>)
      return t0._layout.count >= settings.numpyFrom and inAnyOrder(t0 <<1,$inputs:, t@>>)
   end,
   run = function(t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
      kernels.map_(text <<0,$inputs:, t@>> <<1,$scalars:, cast(s@)>>)
   end,
}]]

local FOLD = [[
return {
   name = 'numpy',
   suits = function(_, t1) return t1._layout.count >= settings.numpyFrom end,
   run = function(t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
      return kernels.fold(text, reducer, t0 or nil <<1,$inputs:, t@>> <<1,$scalars:, cast(s@)>>)
   end,
}]]

---@return fun(variant: Variant): BackEnd
local function from(template)
   return function(variant)
      local program = variant.program
      return generate.run('numpy formula', template, {
         kernels = kernels, settings = settings, text = program.text, cast = variant.kind.cast,
         reducer = variant.reducer, inAnyOrder = overlap.inAnyOrder[program.inputs],
      }, program)
   end
end

return {map = from(MAP), fold = from(FOLD)}
