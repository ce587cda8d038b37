-- What `map` and `fold` share: an operation for each element type, made on first use.
local formula = require '_tensor.formula'
local generate = require '_host.generate'
local operations = require '_ops'
local allowCut = require('_host.traces.cuts').allowAfterFormula
local mismatch = require('_tensor').mismatch
local ipairs, require = ipairs, require

local formulas = {}

---In order of preference. Each has `map(variant)` and `fold(variant)`, which give a BackEnd, or
---nothing if no call of that variant could suit it.
local BACK_ENDS = {'_backend.simd.formula', '_backend.numpy.formula', '_backend.loop.formula'}

---@class Variant a formula for one pair of element types
---@field program Program
---@field resultKind Kind
---@field kind Kind of the inputs
---@field reducer? string

---@class Source a formula as it was written, and by kind the kernels that have been used
---@field parameters string
---@field text string
---@field reducer string|false
---@field program Program|false

---A metatable for Sources, which builds their entries. There are hundreds, most never run, and each
---collection visits them, so none has a closure of its own.
---@param build fun(source: Source, kind: Kind): any
---@return table
function formulas.builder(build)
   return {__index = function(source, kind)
      source.program = source.program or formula.compile(source.parameters, source.text)
      source[kind] = build(source, kind)
      return source[kind]
   end}
end

local DISPATCH = [[
return function(byKinds)
   return function(t0 <<1,$count:, a@>>) return (byKinds$keys(t0 <<1,$count:, a@>>)) end
end]]
local dispatchers = {}

---A function that hands a result and its `parameters` to an entry of a new Source. It names each
---one, since a compiled trace cannot start inside a function that takes `...`.
---@param builder table
---@param keys string picks the entry, from the result `t0` and the first argument `a1`
---@param parameters string
---@param text string
---@param reducer? string
---@return function
function formulas.dispatcher(builder, keys, parameters, text, reducer)
   local _, count = parameters:gsub('[%w_]+', '')
   local name = keys .. count
   dispatchers[name] = dispatchers[name]
      or generate.run('dispatch', DISPATCH, {_ = false}, {keys = keys, count = count})
   return dispatchers[name](setmetatable(
      {parameters = parameters, text = text, reducer = reducer or false, program = false}, builder))
end

---Defines the operation for a variant, and returns it behind the checks of its arguments.
---@param name 'map'|'fold'
---@param source string[] the arguments that `map` or `fold` was given
---@param variant Variant
---@param checks string a template that sees `values`, `kind`, `mismatch`, `operation`, `allowCut`
---@param values table<string, any>
---@return function
function formulas.define(name, source, variant, checks, values)
   local backEnds, program = {}, variant.program
   for _, module in ipairs(BACK_ENDS) do
      backEnds[#backEnds + 1] = require(module)[name](variant)
   end
   local parameters = 't0:write' .. generate.each(', t@', 1, program.inputs)
      .. generate.each(', s@', 1, program.scalars)
   values.kind, values.mismatch, values.allowCut = variant.kind, mismatch, allowCut
   values.operation = operations.define(name, parameters, backEnds, source)
   return generate.run(name, checks, values, program)
end

return formulas
