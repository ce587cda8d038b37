-- Named arguments with defaults, and their usage text, as `dok` and `xlua` declare them.
local userdata = require '_host.userdata'
local concat, format, ipairs, type = table.concat, string.format, ipairs, type
local setmetatable, unpack = setmetatable, unpack

local parameters = {RULE = ('+'):rep(69)}

---@class Parameter
---@field arg? string its name
---@field type? string
---@field help? string
---@field req? boolean
---@field default? any
---@field defaulta? string the parameter whose value is the default

---What the two packages do differently.
---@class Dialect
---@field paint fun(colour: string, text: string): string
---@field show fun(default: any): string
---@field length fun(value: table): integer
---@field refuse fun(name: string, problem: string, usage: table)

local function line(dialect, parameter)
   local form = (parameter.arg and parameter.arg .. ' = ' or '') .. (parameter.type or 'any')
   local note = parameter.default ~= nil
      and format('  [default = %s]', dialect.show(parameter.default))
      or parameter.defaulta and format('  [default == %s]', parameter.defaulta)
   return format('    %-36s-- %s%s\n', parameter.req and form or '[' .. form .. ']',
      parameter.help or '', parameter.arg and note or '')
end

---@param dialect Dialect
---@param name string
---@param description? string
---@param example? string
---@param ... Parameter|'' an empty string starts another call form
---@return string
function parameters.usage(dialect, name, description, example, ...)
   local list, paint, lines = ... and (...).tabled or {...}, dialect.paint, {}
   local named = list[1] and list[1].arg
   local open, close = name .. (named and '{\n' or '(\n'), named and '}\n' or ')\n'
   for i, parameter in ipairs(list) do
      lines[i] = parameter == '' and close .. open or line(dialect, parameter)
   end
   return concat{
      parameters.RULE, '\n', paint('Magenta', name), '\n',
      description and '\n' .. description .. '\n' or '',
      '\n', paint('blue', '> '), 'usage:\n', paint('cyan', open .. concat(lines) .. close),
      example and '\n' .. paint('cyan', example) .. '\n' or '', parameters.RULE,
   }
end

---An object that prints as the usage text, which is not written until then.
---@param dialect Dialect
---@param name string
---@param description? string
---@param list Parameter[]
---@return table
function parameters.lazyUsage(dialect, name, description, list)
   return setmetatable({}, {__tostring = function()
      local first, second = list[1], list[2]
      local example = second and format('%s{%s=%s, %s=%s}\n%s(%s, ...)', name, second.arg,
         second.type or 'any', first.arg, first.type or 'any', name, first.type or 'any')
      return parameters.usage(dialect, name, description, example, {tabled = list})
   end})
end

local function areNamed(dialect, given)
   local only = #given == 1 and given[1]
   return type(only) == 'table' and dialect.length(only) == 0 and not userdata.typename(only)
end

---Matches the arguments of a call, in order or as one table of names, to their parameters.
---@param dialect Dialect
---@param given table `{...}` of the call
---@param name string
---@param list Parameter[]
---@param usage table
---@return table values by name and position, and `usage`
---@return any ... the values in order
function parameters.match(dialect, given, name, list, usage)
   local named, values = areNamed(dialect, given) and given[1], {}
   for i, parameter in ipairs(list) do
      local value = (named or given)[named and parameter.arg or i]
      if value == nil and parameter.req then
         dialect.refuse(name, 'missing argument: ' .. tostring(parameter.arg), usage)
      end
      if value == nil then value = parameter.default end
      if value == nil then value = values[parameter.defaulta] end
      values[i], values[parameter.arg] = value, value
   end
   values.usage = usage
   return values, unpack(values, 1, #list)
end

return parameters
