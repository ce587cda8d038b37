-- Penlight's blocks of text: indenting, wrapping, templates and the `%` operator on strings.
local List = require 'pl.List'
local class = require 'pl.class'
local fail = require('_host.errors').fail
local stringx = require 'pl.stringx'
local types = require 'pl.types'
local utils = require 'pl.utils'
local assertString = utils.assert_string
local getmetatable, tostring = getmetatable, tostring

local text = {}

local function mapLines(block, change)
   assertString(1, block)
   return List(utils.split(block, '\n')):map(change):join('\n') .. '\n'
end

---@param block string
---@param count integer
---@param fill? string a space by default
---@return string
function text.indent(block, count, fill)
   utils.assert_arg(2, count, 'number')
   return mapLines(block, utils.bind1('..', (fill or ' '):rep(count)))
end

---@param block string
---@return string block without the indentation of its first line
function text.dedent(block)
   local width
   return mapLines(block, function(line)
      local blanks = #line:match('^%s*')
      width = width or blanks
      return line:sub(math.min(width, blanks) + 1)
   end)
end

---Breaks a paragraph where a word ends, after each `width` characters.
---@param paragraph string
---@param width? integer 70 by default
---@return string[]
function text.wrap(paragraph, width)
   assertString(1, paragraph)
   local flowing, lines, start = paragraph:gsub('\n', ' '), List(), 1
   while flowing:find('%S', start) do
      local stop = flowing:find('%W', start + math.max(width or 70, 0) + 1) or #flowing
      lines:append(stringx.strip(flowing:sub(start, stop)))
      start = stop + 1
   end
   return lines
end

function text.fill(paragraph, width) return text.wrap(paragraph, width):join('\n') .. '\n' end

-- Replaces each $name and ${name}. `change(value, margin)` gets the indentation of its line.
local function substitute(template, values, keepUnknown, change)
   return (template:gsub('([ \t]*)([^\n]*)', function(margin, line)
      return margin .. line:gsub('%$({?)([%w_]+)(}?)', function(open, name, close)
         if open ~= '' and close == '' then return nil end
         local value
         if types.is_callable(values) then value = values(name) else value = values[name] end
         if value == nil and keepUnknown then return nil end
         if value == nil then fail('not present in table %s', name) end
         return tostring(change and change(value, margin) or value) .. (open == '' and close or '')
      end)
   end))
end

local Template = class()
text.Template, Template.new = Template, Template

function Template:_init(template)
   assertString(1, template)
   self.tmpl = template
end

function Template:substitute(values) return substitute(self.tmpl, values, false) end
function Template:safe_substitute(values) return substitute(self.tmpl, values, true) end

---As `substitute`, keeping the indentation of values that span lines or are templates.
---@param values table
---@return string
function Template:indent_substitute(values)
   local result = substitute(self.tmpl, values, false, function(value, margin)
      if getmetatable(value) == Template then value = value:indent_substitute(values) end
      return tostring(value):gsub('\n$', ''):gsub('\n', '\n' .. margin)
   end)
   return result:find('\n$') and result or result .. '\n'
end

---Makes `'%d items' % 3`, `'%s=%s' % {a, b}` and `'$name' % {name = a}` work.
function text.format_operator() getmetatable('').__mod = require '_host.interpolate' end

return text
