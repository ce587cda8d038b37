-- Describes a set of rules, and the arguments that failed to match, in Markdown.
local entries = require('_host.tables').entries
local env = require 'argcheck.env'
local isOptional = require('argcheck.match').isOptional
local concat, format, max = table.concat, string.format, math.max
local ipairs, select, tostring, type = ipairs, select, tostring, type

local usage = {}
local SHOWN_KEYS = 20

local function pad(text, width) return text .. (' '):rep(width - #text) end

local function defaultNote(rule)
   if rule.defaulta then return format(' [defaulta=%s]', rule.defaulta) end
   if rule.defaultf then return ' [has default]' end
   local kind = type(rule.default)
   if kind == 'string' or kind == 'number' or kind == 'boolean' then
      return format(' [default=%s]', tostring(rule.default))
   end
   return kind == 'nil' and '' or ' [has default value]'
end

local function prototype(rules)
   local text = ''
   for i, rule in ipairs(rules) do
      local item = (i > 1 and ', ' or '') .. rule.name
      text = text .. (isOptional(rule) and '[' .. item .. ']' or item)
   end
   return text
end

local function listing(rules)
   local nameWidth, formWidth, lines = 0, 0, {}
   for _, rule in ipairs(rules) do nameWidth = max(nameWidth, #rule.name) end
   for i, rule in ipairs(rules) do
      lines[i] = format(isOptional(rule) and '[%s%s]' or ' %s%s', pad(rule.name, nameWidth),
         rule.type and ' = ' .. rule.type or '')
      formWidth = max(formWidth, #lines[i])
   end
   for i, rule in ipairs(rules) do
      lines[i] = format('  %s  -- %s%s%s\n', pad(lines[i], formWidth), rule.help or '',
         rule.doc or '', defaultNote(rule))
   end
   local layout = rules.nonamed and '(\n%s)' or rules.noordered and '{\n%s}' or '({\n%s})'
   return '```\n' .. format(layout, concat(lines)) .. '\n```'
end

---The rules' own text, with @ARGP and @ARGT filled in, or else a list of the arguments.
---@param rules table
---@return string
function usage.ofRules(rules)
   local text = rules.help or rules.doc or '\n*Arguments:*\n@ARGT'
   return (text:gsub('@ARG([PT])', {P = prototype(rules), T = listing(rules)}))
end

local function describeFields(fields)
   local parts = {}
   for key, value in entries(fields) do
      if #parts == SHOWN_KEYS then return concat(parts, ', ') .. ', ...' end
      parts[#parts + 1] = type(key) == 'string' and format('**%s=%s**', key, env.type(value))
         or format('**[%s]**=?', env.type(key))
   end
   return concat(parts, ', ')
end

---@param overloads table[] the sets of rules that were tried
---@param ... any the arguments
---@return string
function usage.ofFailure(overloads, ...)
   local forms, got, count = {}, {}, select('#', ...)
   for i, rules in ipairs(overloads) do forms[i] = usage.ofRules(rules) end
   for i = 1, count do
      local value = select(i, ...)
      got[i] = format('**%s**', env.type(value))
      if i == count and count <= 2 and env.type(value) == 'table' then
         got[i] = format('%s={ %s }', got[i], describeFields(value))
      end
   end
   return format('%s\n*Got:* %s\n', concat(forms, '\n\nor\n\n'), concat(got, ', '))
end

return usage
