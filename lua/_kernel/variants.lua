-- What `map` and `fold` share: a kernel that compiles itself for each element type on first use.
local formula = require '_kernel.formula'
local fail = require('_host.errors').fail
local setmetatable = setmetatable

local variants = {}

---A table that fills itself from `build(key)`.
---@param build fun(key: any): any
---@return table
function variants.lazy(build)
   return setmetatable({}, {__index = function(built, key)
      local value = build(key)
      built[key] = value
      return value
   end})
end

---A function that compiles the formula on its first call, since most kernels never run.
---@param parameters string
---@param text string
---@return fun(): Program
function variants.program(parameters, text)
   local program
   return function()
      program = program or formula.compile(parameters, text)
      return program
   end
end

---Raises the error for two operands that differ in type or in number of elements.
---@param a Tensor
---@param b Tensor
function variants.mismatch(a, b)
   if a._layout.count == b._layout.count then
      fail('expected a %s, got a %s', a._kind.tensorName, b._kind.tensorName)
   end
   fail('inconsistent tensor size: %s has %.14g elements and %s has %.14g',
        a._layout.shape, a._layout.count, b._layout.shape, b._layout.count)
end

---The greatest common divisor: the longest rows into which two runs can both be cut.
---@param a integer
---@param b integer
---@return integer
function variants.commonLength(a, b)
   if a % b == 0 then return b end
   if b % a == 0 then return a end
   while b > 0 do a, b = b, a % b end
   return a
end

return variants
