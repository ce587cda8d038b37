-- Element-wise operations with a power in them. As in Torch7, the commonest exponents are
-- arithmetic, which is many times quicker than `pow` and may round differently.
local lazy = require '_host.lazy'
local map = require '_ops.map'
local select = select

local SIMPLE = {
   [1] = 'x', [2] = '(x * x)', [3] = '(x * x * x)', [-1] = '(1 / x)', [-2] = '(1 / (x * x))',
   [0.5] = 'sqrt(x)', [-0.5] = '(1 / sqrt(x))',
}

---Like `map`, for a formula of up to four parameters that has one `x ^ name`, for a number's name.
---@param parameters string
---@param text string
---@return fun(result: Tensor, ...: Tensor|number)
local function powers(parameters, text)
   local power, name = text:match('(x %^ (%w+))')
   local _, position = parameters:match('^.-%f[%w]' .. name .. '%f[%W]'):gsub('%w+', '')
   local kernels = lazy(function(term) return map(parameters, (text:gsub('x %^ %w+', term))) end)
   return function(result, a, b, c, d)
      kernels[SIMPLE[select(position, a, b, c, d)] or power](result, a, b, c, d)
   end
end

return powers
