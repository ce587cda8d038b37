-- Call forms. A form such as '[result:out] x:tensor [scale:real=1] y:tensor' lists an operation's
-- parameters. This turns an operation's forms into Lua that tells them apart, and into text.
local arguments = require 'torch.arguments'
local cuts = require '_host.traces.cuts'
local generate = require '_host.generate'
local kinds = require '_tensor.kinds'
local tensor = require '_tensor'
local torch = require 'torch.namespace'
local typename = require('torch.class').typename
local fail = require('_host.errors').fail
local rawtype = require('_host.userdata').rawtype
local concat, format, ipairs, getmetatable = table.concat, string.format, ipairs, getmetatable

local forms = {}

-- In `test` and `read`, @ is the argument. `absent` is the value of an omitted one.
local TYPES = {
   real = {shown = 'number', test = 'tonumber(@)', read = 'cast(tonumber(@))'},
   number = {shown = 'number', test = 'tonumber(@)', read = 'tonumber(@)'},
   integer = {shown = 'integer', test = 'tonumber(@)', read = 'integer(@, "an argument")'},
   boolean = {shown = 'boolean', test = '(@ == true or @ == false)'},
   tensors = {shown = '{tensors}', test = 'isListOf(@, Own)'},
   generator =
      {shown = 'Generator', test = 'typename(@) == "torch.Generator"', absent = 'torch._gen'},
   sizes = {shown = 'sizes...', test = '(tonumber(@) or isLongStorage(@))'},
}

local function tensorType(text, kind)
   local base, dim = text:match('^(%a+)(%d?)$')
   local isResult = base:sub(1, 3) == 'out'
   local name = isResult and base:sub(4) or base == 'tensor' and '' or base
   local class = name == '' and 'Own' or name
   return {
      shown = (name ~= '' and name or kind and kind.name or '') .. 'Tensor'
         .. (dim ~= '' and '~' .. dim .. 'D' or ''),
      test = 'getmetatable(@) == ' .. class
         .. (dim ~= '' and ' and @._layout.dim == ' .. dim or ''),
      absent = isResult and 'empty(' .. (name == '' and 'kind' or 'kinds.' .. name) .. ')' or nil,
      isResult = isResult, isOperand = base == 'tensor',
   }
end

local function parse(signature, kind)
   local parameters = {}
   for word in signature:gmatch('%S+') do
      local bracket, name, text, default = word:match('^(%[?)([%w_]+):([^=%]]+)=?([^%]]*)%]?$')
      local type = TYPES[text] or text:find('|')
         and {shown = text, test = '(@ == "' .. text:gsub('|', '" or @ == "') .. '")'}
         or tensorType(text, kind)
      if default ~= '' and text:find('|') then default = '"' .. default .. '"' end
      parameters[#parameters + 1] = {
         name = name, type = type, optional = bracket ~= '',
         default = default ~= '' and default or nil,
      }
   end
   return parameters
end

-- As a method, an operation may take `self` as its result, and as its first operand too.
local function asMethod(parameters, style)
   local first = parameters[1]
   if style == 'same' or not (first and first.type.isResult) then return parameters end
   first.optional = false
   if style == 'result' then return parameters end
   for _, parameter in ipairs(parameters) do
      if parameter.type.isOperand then
         parameter.optional, parameter.default = true, 'self'
         break
      end
   end
   return parameters
end

-- The forms that apply, each as its parameters and its kernel.
local function applicable(operation, kind, isMethod)
   local found = {}
   for _, form in ipairs(operation) do
      local fits = not form.only or form.only == (isMethod and 'method' or 'function')
      if fits and kind and form.types then
         fits = false
         for _, each in ipairs(kinds.named(form.types)) do fits = fits or each == kind end
      end
      if fits then
         local parameters = parse(form[1], kind)
         if isMethod then parameters = asMethod(parameters, operation.method or 'same') end
         found[#found + 1] = {parameters = parameters, kernel = form[2], together = form.together}
      end
   end
   return found
end

---An operation's call forms, one to a line of text.
---@param operation Operation
---@param kind? Kind
---@param isMethod? boolean
---@return string[]
function forms.describe(operation, kind, isMethod)
   local lines = {}
   for _, form in ipairs(applicable(operation, kind, isMethod)) do
      local words = {}
      for i, parameter in ipairs(form.parameters) do
         local word = parameter.name .. ': ' .. parameter.type.shown
            .. (parameter.default and ' = ' .. parameter.default or '')
         words[i] = parameter.optional and '[' .. word .. ']' or word
      end
      lines[#lines + 1] = (isMethod and 'Tensor.' or 'torch.') .. operation.name
         .. '(' .. concat(words, ', ') .. ')'
   end
   return lines
end

-- One way to call a form. Bit k of `given` says whether its k-th optional parameter is present.
local function branch(form, index, given, width)
   local tests, values, names, results, count, open = {}, {}, {}, {}, 0, false
   for i, parameter in ipairs(form.parameters) do
      local type, present = parameter.type, true
      if parameter.optional then present, given = given % 2 == 1, (given - given % 2) / 2 end
      if present then
         count = count + 1
         tests[#tests + 1] = type.test:gsub('@', 'a' .. count)
         values[i] = (type.read or '@'):gsub('@', 'a' .. count)
         if type == TYPES.sizes then
            values[i], open = 'sizes(select(' .. count .. ', ...))', true
         end
      else
         values[i] = parameter.default == 'self' and 'v1' or parameter.default or type.absent
            or 'nil'
      end
      names[i] = 'v' .. i
      if type.isResult then results[#results + 1] = names[i] end
   end
   if not open then tests[#tests + 1] = generate.each('a@ == nil', count + 1, width, ' and ') end
   for i, value in ipairs(values) do values[i] = format('local v%d = %s', i, value) end
   local list, returned = concat(names, ', '), #results > 0 and concat(results, ', ') or 'value'
   return format('if %s then %s local value = kernel%d(%s) keep(%s) allowCut() %s end',
                 concat(tests, ' and '), concat(values, ' '), index, list, list,
                 (#results > 0 and '' or 'if value == nil then return end ') .. 'return '
                    .. returned)
end

local function isListOf(list, class)
   if rawtype(list) ~= 'table' or typename(list) or list[1] == nil then return false end
   for i = 1, #list do
      if getmetatable(list[i]) ~= class then return false end
   end
   return true
end

---The function that picks a form and runs its kernel. As in Torch7, the first form that fits
---wins, and within a form the earlier optional parameters are filled first.
---@param operation Operation
---@param kind Kind
---@param isMethod boolean
---@return function
function forms.compile(operation, kind, isMethod)
   local values = {
      kind = kind, kinds = kinds, cast = kind.cast, Own = kind.Tensor, torch = torch,
      empty = tensor.empty, keep = tensor.keep, isListOf = isListOf, typename = typename,
      integer = arguments.integer, sizes = arguments.sizes, isLongStorage = arguments.isLongStorage,
      getmetatable = getmetatable, tonumber = tonumber, select = select,
   }
   for _, each in ipairs(kinds.list) do values[each.name] = each.Tensor end
   function values.refuse(...)
      fail('invalid arguments: %s\nexpected one of:\n  %s', arguments.describeAll(...),
           concat(forms.describe(operation, kind, isMethod), '\n  '))
   end

   local found, width, variadic, branches = applicable(operation, kind, isMethod), 1, false, {}
   for _, form in ipairs(found) do width = math.max(width, #form.parameters + 1) end
   for index, form in ipairs(found) do
      values['kernel' .. index] = form.kernel
      local optional = 0
      for _, parameter in ipairs(form.parameters) do
         if parameter.optional then optional = optional + 1 end
         variadic = variadic or parameter.type == TYPES.sizes
      end
      local group = 2 ^ (form.together or 0)
      for given = 0, 2 ^ optional - 1 do
         if given % group == 0 or given % group == group - 1 then
            branches[#branches + 1] = branch(form, index, given, width)
         end
      end
   end
   -- A trace that starts inside a function that takes `...` cannot return from it.
   values.allowCut = variadic and tensor.keep or cuts.allow
   local names = generate.each('a@', 1, width, ', ')
   local source = format('return function(%s)\n%s\nrefuse(%s) end', variadic and '...' or names,
                         (variadic and 'local ' .. names .. ' = ...\n' or '')
                            .. concat(branches, '\n'),
                         variadic and '...' or names)
   return generate.run(operation.name, source, values, nil, true)
end

return forms
