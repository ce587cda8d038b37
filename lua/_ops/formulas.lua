-- What `map` and `fold` share: an operation for each element type, made on first use.
local formula = require '_tensor.formula'
local generate = require '_host.generate'
local operations = require '_ops'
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

---A function that compiles the formula on its first call, since most kernels never run.
---@param parameters string
---@param text string
---@return fun(): Program
function formulas.program(parameters, text)
   local program
   return function()
      program = program or formula.compile(parameters, text)
      return program
   end
end

local DISPATCH = [[
return function(byKinds)
   return function(t0 <<1,$count:, a@>>) return (byKinds$keys(t0 <<1,$count:, a@>>)) end
end]]
local dispatchers = {}

---A function that hands a result and its `parameters` to an entry of `byKinds`. It names each one,
---since a compiled trace cannot start inside a function that takes `...`.
---@param byKinds table
---@param keys string picks the entry, from the result `t0` and the first argument `a1`
---@param parameters string
---@return function
function formulas.dispatcher(byKinds, keys, parameters)
   local _, count = parameters:gsub('[%w_]+', '')
   local name = keys .. count
   dispatchers[name] = dispatchers[name]
      or generate.run('dispatch', DISPATCH, {_ = false}, {keys = keys, count = count})
   return dispatchers[name](byKinds)
end

---Defines the operation for a variant, and returns it behind the checks of its arguments.
---@param name 'map'|'fold'
---@param source string[] the arguments that `map` or `fold` was given
---@param variant Variant
---@param checks string a template that sees `values`, `kind`, `mismatch` and `operation`
---@param values table<string, any>
---@return function
function formulas.define(name, source, variant, checks, values)
   local backEnds, program = {}, variant.program
   for _, module in ipairs(BACK_ENDS) do
      backEnds[#backEnds + 1] = require(module)[name](variant)
   end
   local parameters = 't0:write' .. generate.each(', t@', 1, program.inputs)
      .. generate.each(', s@', 1, program.scalars)
   values.kind, values.mismatch = variant.kind, mismatch
   values.operation = operations.define(name, parameters, backEnds, source)
   return generate.run(name, checks, values, program)
end

return formulas
