-- Named arguments and usage text, as older Torch7 packages declare them.
local fail = require('_host.errors').fail
local length = require('_host.tables').length
local concat, format, ipairs, tostring, type = table.concat, string.format, ipairs, tostring, type
local setmetatable, unpack = setmetatable, unpack

local dok = {colors = require '_host.colours'}
_G.dok = dok

local BANNER = ('+'):rep(69)
local coloured = true

function dok.usecolors() coloured = true end
function dok.dontusecolors() coloured = false end

local function paint(colour, text)
   return coloured and dok.colors[colour] .. text .. dok.colors.none or text
end

local function describe(parameter)
   local form = (parameter.arg and parameter.arg .. ' = ' or '') .. (parameter.type or 'any')
   local default = parameter.default ~= nil
      and format('  [default = %s]', tostring(parameter.default))
      or parameter.defaulta and format('  [default == %s]', parameter.defaulta)
   return format('    %-36s-- %s%s\n', parameter.req and form or '[' .. form .. ']',
      parameter.help or '', parameter.arg and default or '')
end

---@param name string
---@param description? string
---@param example? string
---@param ... table|'' parameters; '' starts another call form
---@return string
function dok.usage(name, description, example, ...)
   local parameters = ... and (...).tabled or {...}
   local named = parameters[1] and parameters[1].arg
   local open, close = name .. (named and '{\n' or '(\n'), named and '}\n' or ')\n'
   local lines = {}
   for i, parameter in ipairs(parameters) do
      lines[i] = parameter == '' and close .. open or describe(parameter)
   end
   return concat{
      BANNER, '\n', paint('Magenta', name), '\n', description and '\n' .. description .. '\n' or '',
      '\n', paint('blue', '> '), 'usage:\n', paint('cyan', open .. concat(lines) .. close),
      example and '\n' .. paint('cyan', example) .. '\n' or '', BANNER,
   }
end

local function usageOf(name, description, parameters)
   local first, second = parameters[1], parameters[2]
   local example = second and format('%s{%s=%s, %s=%s}\n%s(%s, ...)', name, second.arg,
      second.type or 'any', first.arg, first.type or 'any', name, first.type or 'any')
   return dok.usage(name, description, example, unpack(parameters))
end

local function isNamedCall(given)
   local only = #given == 1 and given[1]
   if type(only) ~= 'table' or length(only) ~= 0 then return false end
   local torch = package.loaded.torch
   return not (torch and torch.typename(only))
end

---Matches the arguments of a call, ordered or in one table by name, to parameters.
---@param given table `{...}` of the call
---@param name string
---@param description? string
---@param ... table parameters, with `arg`, `type`, `help`, and `req`, `default` or `defaulta`
---@return table values by name and position, any ... the same values
function dok.unpack(given, name, description, ...)
   local parameters, named, values = {...}, isNamedCall(given) and given[1], {}
   local usage = setmetatable({}, {
      __tostring = function() return usageOf(name, description, parameters) end,
   })
   if given.__printhelp then fail(tostring(usage)) end
   for i, parameter in ipairs(parameters) do
      local value = (named or given)[named and parameter.arg or i]
      if value == nil and parameter.req then
         fail('%s: missing argument: %s\n%s', name, parameter.arg, tostring(usage))
      end
      if value == nil then value = parameter.default end
      if value == nil and parameter.defaulta then value = values[parameter.defaulta] end
      values[i], values[parameter.arg] = value, value
   end
   values.usage = usage
   return values, unpack(values, 1, #parameters)
end

---@param message any
---@param domain? string the function or package at fault
function dok.error(message, domain)
   fail((domain and '<' .. domain .. '> ' or '') .. tostring(message))
end

return dok
