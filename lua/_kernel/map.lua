-- Element-wise kernels, and the choice of back end for each call.
local backend = require '_kernel.backend'
local generate = require '_kernel.generate'
local layouts = require '_kernel.layout'
local loops = require '_kernel.loops'
local overlap = require '_kernel.overlap'
local tensor = require '_kernel.tensor'
local variants = require '_kernel.variants'
local numpy = require('_kernel.numpy').module('pointwise')

local CHOOSER = [[
return function(t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
   <<0,$inputs:local l@ = t@._layout >>
   local count = l0.count
   <<1,$inputs:if l@.count ~= count then mismatch(t0, t@) end >>
   <<2,$inputs:if t@._kind ~= kind then mismatch(t1, t@) end >>
   if count == 0 then return end
   local plan = plans and plans<<0,$inputs:[l@]>>
   local isFast = (plan or count >= backend.numpyFrom) and not overlapsItself(l0)
      <<1,$inputs: and (t@ == t0 or not partly(t0, t@))>>
   if isFast and plan then
      <<0,$inputs:addresses[@] = address(t@) >>
      <<1,$scalars:scalars[@ * $spacing] = s@ >>
      run(plan, addresses)
      keep(plan <<0,$inputs:, t@>>)
      return
   end
   <<1,$scalars:s@ = cast(s@) >>
   if isFast then return numpy.map_(text <<0,$inputs:, t@>> <<1,$scalars:, s@>>) end
   local n = l0.runLength
   <<1,$inputs:if l@.runLength ~= n then n = commonLength(n, l@.runLength) end >>
   return loop(n <<0,$inputs:, t@>> <<1,$scalars:, s@>>)
end]]

local function specialise(program, resultKind, kind)
   local native = require '_kernel.native'
   local addresses, scalars = native.arguments(program, kind)
   return generate.run('map', CHOOSER, {
      kind = kind, cast = kind.cast, text = program.text, backend = backend, numpy = numpy,
      loop = loops.map(program, resultKind, kind), mismatch = variants.mismatch,
      commonLength = variants.commonLength, overlapsItself = layouts.overlapsItself,
      partly = overlap.partly, address = tensor.address, keep = tensor.keep, run = native.run,
      plans = native.plans(program, resultKind, kind) or false,
      addresses = addresses, scalars = scalars,
   }, {inputs = program.inputs, scalars = program.scalars, spacing = 8 / kind.bytes})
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
   return function(result, first, ...)
      return byKinds[result._kind][first._kind](result, first, ...)
   end
end

return map
