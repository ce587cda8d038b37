-- Formulas on numpy, for tensors that are large enough to repay the call.
local generate = require '_host.generate'
local numpy = require '_backend.numpy'
local overlap = require '_tensor.overlap'
local settings = require '_backend.settings'
local kernels = numpy.module('pointwise')

-- Loops on integers are unrolled and do not branch, so it takes more elements to beat them, unless
-- much of their time would go on starting rows.
local INTEGER_MARGIN, SHORT_ROW, LONG_ROW = 16, 32, 128

local function hasCheapRows(layout)
   local length = layout.runLength
   return layout.gap == layout.gap and (length <= SHORT_ROW or length >= LONG_ROW)
end

local MAP = [[
return {
   name = 'numpy',
   suits = function(t0 <<1,$inputs:, t@>>)
      local count = t0._layout.count
      return count >= settings.numpyFrom and (count >= margin * settings.numpyFrom
            <<0,$inputs:or not hasCheapRows(t@._layout) >>)
         and inAnyOrder(t0 <<1,$inputs:, t@>>) and (margin == 1 or repaysImport(count))
   end,
   run = function(t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
      kernels.map_(text <<0,$inputs:, t@>> <<1,$scalars:, cast(s@)>>)
   end,
}]]

local FOLD = [[
return {
   name = 'numpy',
   suits = function(_ <<1,$inputs:, t@>>)
      local count = t1._layout.count
      return count >= settings.numpyFrom and (count >= margin * settings.numpyFrom
            <<1,$inputs:or not hasCheapRows(t@._layout) >>)
         and (margin == 1 or repaysImport(count))
   end,
   run = function(t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
      return kernels.fold(text, reducer, t0 or nil <<1,$inputs:, t@>> <<1,$scalars:, cast(s@)>>)
   end,
}]]

---@return fun(variant: Variant): BackEnd?
local function from(template)
   return function(variant)
      local program = variant.program
      -- numpy rounds a quotient down, and making it truncate takes a second division.
      if program.divides and variant.kind.integer then return nil end
      return generate.run('numpy formula', template, {
         kernels = kernels, settings = settings, text = program.text, cast = variant.kind.cast,
         margin = (variant.kind.integer or variant.resultKind.integer and #program.steps == 1)
            and INTEGER_MARGIN or 1,
         hasCheapRows = hasCheapRows, repaysImport = numpy.repaysImport,
         reducer = variant.reducer, inAnyOrder = overlap.inAnyOrder[program.inputs],
      }, program)
   end
end

return {map = from(MAP), fold = from(FOLD)}
