-- Formulas with a power in them. As in Torch7, the commonest exponents are arithmetic, which is
-- many times quicker than `pow` and may round differently.
local fold = require '_ops.fold'
local lazy = require '_host.lazy'
local map = require '_ops.map'
local select = select

-- Replacements for POWER, whose first capture is the base.
local POWER = '(%w+) %^ (%w+)'
local SIMPLE = {
   [1] = '%1', [2] = '(%1 * %1)', [3] = '(%1 * %1 * %1)', [-1] = '(1 / %1)',
   [-2] = '(1 / (%1 * %1))', [0.5] = 'sqrt(%1)', [-0.5] = '(1 / sqrt(%1))',
}

---Like `map` or, given a reducer, `fold` into a tensor. The formula has up to seven parameters, and
---one `base ^ exponent` of two names, of which the second is a number's.
---@param parameters string
---@param text string
---@param reducer? string
---@return fun(result: Tensor, ...: Tensor|number)
local function powers(parameters, text, reducer)
   local _, exponent = text:match(POWER)
   local _, position = parameters:match('^.-%f[%w]' .. exponent .. '%f[%W]'):gsub('%w+', '')
   local kernels = lazy(function(term)
      return (reducer and fold or map)(parameters, (text:gsub(POWER, term)), reducer)
   end)
   return function(result, a, b, c, d, e, f, g)
      kernels[SIMPLE[select(position, a, b, c, d, e, f, g)] or '%0'](result, a, b, c, d, e, f, g)
   end
end

return powers
