-- Reductions of a formula, and the choice of back end for each call.
local backend = require '_kernel.backend'
local generate = require '_kernel.generate'
local loops = require '_kernel.loops'
local variants = require '_kernel.variants'
local numpy = require('_kernel.numpy').module('pointwise')
local fail = require('_host.errors').fail

local OF_NOTHING = {sum = 0, prod = 1, max = -math.huge, min = math.huge}

local function ungrouped(result, input)
   fail('cannot reduce a tensor of size %s to size %s', input._layout.shape, result._layout.shape)
end

local CHOOSER = [[
return function(t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
   <<1,$inputs:local l@ = t@._layout >>
   local count = l1.count
   <<2,$inputs:if l@.count ~= count or t@._kind ~= kind then mismatch(t1, t@) end >>
   local n = t0 and count / t0._layout.count or count
   if t0 and not (n >= 1 and n % 1 == 0) then ungrouped(t0, t1) end
   if count == 0 then return ofNothing end
   <<1,$scalars:s@ = cast(s@) >>
   <<1,$inputs:if l@.runLength ~= n then n = commonLength(n, l@.runLength) end >>
   if count >= backend.numpyFrom then
      return numpy.fold(text, reducer, t0 or nil <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
   end
   return loop(n, t0 <<1,$inputs:, t@>> <<1,$scalars:, s@>>)
end]]

local function specialise(program, reducer, kind)
   return generate.run('fold', CHOOSER, {
      kind = kind, cast = kind.cast, text = program.text, reducer = reducer, backend = backend,
      numpy = numpy, loop = loops.fold(program, reducer, kind), ofNothing = OF_NOTHING[reducer],
      mismatch = variants.mismatch, commonLength = variants.commonLength, ungrouped = ungrouped,
   }, {inputs = program.inputs, scalars = program.scalars})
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
