-- Named arguments with defaults, and the usage text that goes with them.
local colors = require 'sys.colors'
local parameters = require '_host.parameters'
local table2string = require('xlua.text').table2string
local fail = require('_host.errors').fail
local concat, RULE = table.concat, parameters.RULE

local arguments = {}

local dialect = {length = rawlen}

function dialect.paint(colour, text) return colors[colour] .. text .. colors.none end

function dialect.show(default)
   return type(default) == 'table' and table2string(default) or tostring(default)
end

function dialect.refuse(name, problem, usage)
   print(usage)
   fail('%s: %s', name, problem)
end

---@type fun(name: string, description?: string, example?: string, ...: Parameter|''): string
function arguments.usage(...) return parameters.usage(dialect, ...) end

---@type fun(given: table, name: string, description?: string, ...: Parameter): table, ...
function arguments.unpack(given, name, description, ...)
   local list = {...}
   local usage = parameters.lazyUsage(dialect, name, description, list)
   if next(given) == nil then dialect.refuse(name, 'expected arguments, got none', usage) end
   return parameters.match(dialect, given, name, list, usage)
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
