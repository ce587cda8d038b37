-- The table of operations, and the one chooser of their back ends.
--
-- An operation takes tensors and plain data. It writes only the tensors that it declares, resizes
-- none, and returns a Lua value only if it writes none.
local generate = require '_host.generate'
local watch = require '_ops.watch'
local concat, type, require = table.concat, type, require

local operations = {}

---@class BackEnd
---@field name string such as 'mkl', 'simd' or 'loop'
---@field suits? fun(...: any): any given the operation's arguments. The last back end has none.
---@field run fun(...: any): any given the same, and then what `suits` returned
---@field mayDecline? boolean `run` returns false to leave the call to the next back end

---@alias Access 'write'|'update'|'draw' sets every element; reads it too; is a random generator

---@class Operation
---@field name string starts with its module under `_ops`, as 'blas.gemm' does
---@field parameters string[]
---@field access table<integer, Access> by position; any other tensor is only read
---@field backEnds BackEnd[] in order of preference
---@field formula? string[] for 'map' and 'fold', the arguments that make this one
---@field call function the door

---Those of the modules loaded so far. 'map' and 'fold' stand for their latest formula.
---@type table<string, Operation>
operations.all = {}

-- Each operation has code of its own, so that the compiler sees which back end it calls.
-- No parameter has an underscore, so none is mistaken for a name here.
local DOOR = [[
return function($parameters)
   if _watch.active then return _watch.call(_operation, $parameters) end
   local _plan, _result
   $attempts
   _result = _last($parameters)
   return _result
end]]
local ATTEMPT = '_plan = _suits@(%s) if _plan then _result = _run@(%s, _plan) %s end\n'
local LINES_BEFORE_ATTEMPTS, GENERATED = 3, require('_host.errors').chunkName('')
local ACCEPT, ACCEPT_UNLESS_DECLINED = 'return _result', 'if _result ~= false then return end'

local function door(operation)
   local backEnds, parameters = operation.backEnds, concat(operation.parameters, ', ')
   local values, attempts = {_watch = watch, _operation = operation}, {}
   for i = 1, #backEnds - 1 do
      local ending = backEnds[i].mayDecline and ACCEPT_UNLESS_DECLINED or ACCEPT
      values['_suits' .. i], values['_run' .. i] = backEnds[i].suits, backEnds[i].run
      attempts[i] = ATTEMPT:gsub('@', i):format(parameters, parameters, ending)
   end
   values._last = backEnds[#backEnds].run
   return generate.run(operation.name, DOOR, values,
                       {parameters = parameters, attempts = concat(attempts)})
end

---Whether a chunk name is that of an operation's door.
---@param source string
---@return boolean
function operations.isDoor(source)
   return source:sub(1, #GENERATED) == GENERATED
      and operations.all[source:sub(#GENERATED + 1)] ~= nil
end

---The back end that a line of an operation's door calls, which is how the profiler knows it.
---@param operation Operation
---@param line integer
---@return BackEnd?
function operations.backEndAt(operation, line)
   return operation.backEnds[math.min(line - LINES_BEFORE_ATTEMPTS, #operation.backEnds)]
end

---Enters an operation in the table, and returns the function that runs it.
---@param name string
---@param parameters string such as 'c:update, beta, alpha, a, b'
---@param backEnds BackEnd[]|function a function stands for a plain loop, the only back end
---@param formula? string[]
---@return function
function operations.define(name, parameters, backEnds, formula)
   if type(backEnds) == 'function' then backEnds = {{name = 'loop', run = backEnds}} end
   local names, access = {}, {}
   for parameter, use in parameters:gmatch('(%w+):?(%a*)') do
      names[#names + 1] = parameter
      if use ~= '' then access[#names] = use end
   end
   local operation =
      {name = name, parameters = names, access = access, backEnds = backEnds, formula = formula}
   operation.call, operations.all[name] = door(operation), operation
   return operation.call
end

local formulas = {}

---The function that runs an operation, whose module need not be loaded yet.
---@param name string
---@param formula? string[]
---@return function
function operations.find(name, formula)
   if formula then
      local key = name .. '\0' .. concat(formula, '\0')
      formulas[key] = formulas[key] or require('_ops.' .. name)(formula[1], formula[2], formula[3])
      return formulas[key]
   end
   if not operations.all[name] then require('_ops.' .. name:match('^(.*)%.')) end
   return operations.all[name].call
end

if require('_host.switch')('MKLTORCH_VERBOSE', false) then watch.add(require '_ops.verbose') end

return operations
