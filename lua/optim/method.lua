-- What the methods share: their options, the call to the objective, and the tensors of their state.
local generate = require '_host.generate'
local tensor = require '_tensor'
local describe = require('torch.arguments').describe
local fail = require('_host.errors').fail
local pairs, type, tonumber, concat, kindOf = pairs, type, tonumber, table.concat, tensor.kindOf

---@alias Objective fun(x: Tensor): number, Tensor the value at `x` and the gradient
---@alias Method fun(objective: Objective, x: Tensor, config?: table, state?: table): Tensor, table

local method = {}

---The default of a number that the caller must give.
method.REQUIRED = {}

---Makes a function that returns the options in a table, with the defaults filled in. An option
---whose default is a number must be a number; one whose default is false can be anything.
---It is generated, so that a step on a small model compiles to straight code.
---@param name string
---@param defaults table<string, number|table|false>
---@return fun(config: table): table
function method.options(name, defaults)
   local function number(value, key, default)
      if not value and default ~= method.REQUIRED then return default end
      return tonumber(value)
         or fail('optim.%s: the option %s must be a number, got %s', name, key, describe(value))
   end
   local fields = {}
   for key, default in pairs(defaults) do
      local pattern = default and '@ = number(config.@, "@", defaults.@)' or '@ = config.@ or nil'
      fields[#fields + 1] = pattern:gsub('@', key)
   end
   local source = 'return function(config) return {' .. concat(fields, ', ') .. '} end'
   return generate.run('options', source, {number = number, defaults = defaults})
end

---Makes the public form of a method, in which the state is the config unless it is given.
---@param name string
---@param defaults table see `method.options`
---@param run fun(objective: Objective, x: Tensor, options: table, state: table): ...
---@return Method
function method.define(name, defaults, run)
   local read
   return function(objective, x, config, state)
      config, read = config or {}, read or method.options(name, defaults)
      state = state or config
      if type(objective) ~= 'function' and type(objective) ~= 'table'
         or not (kindOf(x) and x._kind.floating)
         or type(config) ~= 'table' or type(state) ~= 'table' then
         fail('optim.%s: expected a function, a float or double tensor, and tables for the config '
              .. 'and the state; got %s, %s, %s and %s', name, describe(objective), describe(x),
              describe(config), describe(state))
      end
      return run(objective, x, read(config), state)
   end
end

local function checkLike(value, x, role)
   if kindOf(value) ~= x._kind or value._layout.count ~= x._layout.count then
      fail('optim: %s must match the parameters, %s, but is %s', role, describe(x), describe(value))
   end
   return value
end

---Calls the objective and checks its gradient. The decay is added to that tensor, as in Torch7.
---@param objective Objective
---@param x Tensor
---@param weightDecay? number
---@return any value
---@return Tensor gradient
function method.evaluate(objective, x, weightDecay)
   local value, gradient = objective(x)
   checkLike(gradient, x, 'the gradient that the function returns')
   if weightDecay and weightDecay ~= 0 then gradient:add(weightDecay, x) end
   return value, gradient
end

---A tensor of the state with a number for each parameter, made on first use.
---@param state table
---@param key string
---@param like Tensor
---@param initial? number 0 by default
---@return Tensor
function method.buffer(state, key, like, initial)
   if not state[key] then state[key] = like.new():resizeAs(like):fill(initial or 0) end
   return checkLike(state[key], like, 'state.' .. key)
end

---An option that holds a number for each parameter, in their type.
---@param option any
---@param name string
---@param x Tensor
---@return Tensor
function method.perParameter(option, name, x)
   return checkLike(kindOf(option) and option:typeAs(x) or option, x, name)
end

return method
