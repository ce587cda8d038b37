-- Named arguments with defaults, and the usage text that goes with them.
local colors = require 'sys.colors'
local table2string = require('xlua.text').table2string
local fail = require('_host.errors').fail
local concat = table.concat

local arguments = {}

local RULE = ('+'):rep(69)

local function describe(parameter)
   local form = (parameter.arg and parameter.arg .. ' = ' or '') .. (parameter.type or 'any')
   local default, note = parameter.default, ''
   if parameter.arg and default ~= nil then
      local shown = type(default) == 'table' and table2string(default) or tostring(default)
      note = ('  [default = %s]'):format(shown)
   elseif parameter.defaulta then
      note = ('  [default == %s]'):format(parameter.defaulta)
   end
   return ('    %-36s-- %s%s\n')
      :format(parameter.req and form or '[' .. form .. ']', parameter.help or '', note)
end

local function callForms(name, parameters)
   local brackets = parameters[1] and parameters[1].arg and {'{\n', '}\n'} or {'(\n', ')\n'}
   local lines = {}
   for i, parameter in ipairs(parameters) do
      lines[i] = parameter == '' and brackets[2] .. name .. brackets[1] or describe(parameter)
   end
   return name .. brackets[1] .. concat(lines) .. brackets[2]
end

---The usage text of a function. An empty string among the parameters starts another call form.
---@param name string
---@param description? string
---@param example? string
---@param ... {arg: string?, type: string, help: string, req: boolean?, default: any}|''
---@return string
function arguments.usage(name, description, example, ...)
   local parameters = ... and (...).tabled or {...}
   return concat{
      RULE, '\n', colors.Magenta, name, colors.none, '\n',
      description and '\n' .. description .. '\n' or '',
      '\n', colors.blue, '> ', colors.none, 'usage:\n',
      colors.cyan, callForms(name, parameters), colors.none,
      example and '\n' .. colors.cyan .. example .. colors.none .. '\n' or '', RULE,
   }
end

local function lazyUsage(name, description, parameters)
   return setmetatable({}, {__tostring = function()
      local a, b = parameters[1], parameters[2]
      local example = b and ('%s{%s=%s, %s=%s}\n%s(%s, ...)')
         :format(name, b.arg, b.type, a.arg, a.type, name, a.type)
      return arguments.usage(name, description, example, {tabled = parameters})
   end})
end

local function areNamed(given)
   local only = #given == 1 and given[1]
   return type(only) == 'table' and #only == 0 and not require('torch').typename(only)
end

---Matches the arguments of a call, in order or as one table of names, with their descriptions.
---@param given any[]
---@param name string
---@param description? string
---@param ... {arg: string, req: boolean?, default: any, defaulta: string?}
---@return table values by name and position, and `usage`
---@return any ... the values in order
function arguments.unpack(given, name, description, ...)
   local parameters, values = {...}, {}
   local usage = lazyUsage(name, description, parameters)
   local function refuse(problem)
      print(usage)
      fail('%s: %s', name, problem)
   end
   if next(given) == nil then refuse('expected arguments, got none') end
   local named = areNamed(given) and given[1]
   for position, parameter in ipairs(parameters) do
      local value = (named or given)[named and parameter.arg or position]
      if value == nil and parameter.req then refuse('missing argument: ' .. parameter.arg) end
      if value == nil then value = parameter.default end
      if value == nil then value = values[parameter.defaulta] end
      values[parameter.arg], values[position] = value, value
   end
   values.usage = usage
   return values, unpack(values, 1, #parameters)
end

---Like `unpack`, but stores the values in the fields of an object.
---@param object table
---@param ... any
function arguments.unpack_class(object, ...)
   for key, value in pairs((arguments.unpack(...))) do
      if type(key) == 'string' then object[key] = value end
   end
end

---Makes a package print as its name and description.
---@param module table
---@param name string
---@param description? string
---@return string
function arguments.usage_module(module, name, description)
   local banner = concat{colors.magenta, RULE, '\nPACKAGE:\n', name, '\n',
      description and '\nDESC:\n' .. description .. '\n' or '', RULE, '+', colors.none}
   local metatable = getmetatable(module) or {}
   function metatable.__tostring() return banner end
   setmetatable(module, metatable)
   return banner
end

return arguments
