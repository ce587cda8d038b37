-- Element-wise kernels, and the choice of back end for each call.
local backend = require '_kernel.backend'
local generate = require '_kernel.generate'
local layouts = require '_kernel.layout'
local loops = require '_kernel.loops'
local overlap = require '_kernel.overlap'
local variants = require '_kernel.variants'
local numpy = require('_kernel.numpy').module('pointwise')

local CHOOSER = [[
return function(t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
   <<0,$inputs:local l@ = t@._layout >>
   local count, n = l0.count, l0.runLength
   <<1,$inputs:if l@.count ~= count then mismatch(t0, t@) end >>
   <<2,$inputs:if t@._kind ~= kind then mismatch(t1, t@) end >>
   if count == 0 then return end
   <<1,$scalars:s@ = cast(s@) >>
   <<1,$inputs:if l@.runLength ~= n then n = commonLength(n, l@.runLength) end >>
   if count >= backend.numpyFrom and not overlapsItself(l0) <<1,$inputs: and not partly(t0, t@)>> then
      return numpy.map_(text <<0,$inputs:, t@>> <<1,$scalars:, s@>>)
   end
   return loop(n <<0,$inputs:, t@>> <<1,$scalars:, s@>>)
end]]

local function specialise(program, resultKind, kind)
   return generate.run('map', CHOOSER, {
      kind = kind, cast = kind.cast, text = program.text, backend = backend, numpy = numpy,
      loop = loops.map(program, resultKind, kind), mismatch = variants.mismatch,
      commonLength = variants.commonLength, overlapsItself = layouts.overlapsItself,
      partly = overlap.partly,
   }, {inputs = program.inputs, scalars = program.scalars})
end

---Returns `kernel(result, inputs..., scalars...)`, which writes the formula's value for each
---element. The inputs share a type, and the scalars are cast to it; the result may have another.
---All the tensors have the same number of elements, in any shapes and strides, and the result is
---not resized. If it partly overlaps an input or itself, the elements are done in order.
---@param parameters string tensors, then after a semicolon numbers: 'x, g; slope'
---@param text string see `_kernel/formula.lua`
---@return fun(result: Tensor, ...: Tensor|number)
local function map(parameters, text)
   local program = variants.program(parameters, text)
   local byKinds = variants.lazy(function(resultKind)
      return variants.lazy(function(kind) return specialise(program(), resultKind, kind) end)
   end)
   if parameters:find('^%s*;') then
      return function(result, ...) return byKinds[result._kind][result._kind](result, ...) end
   end
   return function(result, first, ...) return byKinds[result._kind][first._kind](result, first, ...) end
end

return map
