-- Call forms and help by name, for the prompt and for the reference page.
local describe = require('torch.forms').describe
local kinds = require '_tensor.kinds'
local names = require '_app.repl.names'
local operations = require('torch.declare').operations
local torch = require 'torch'
local concat, gsub, match = table.concat, string.gsub, string.match

---@class Topic
---@field forms string[]
---@field text string

local topics = {}

-- Keys are such as 'torch.add', 'x:add', 's:fill', 'nn.Linear' and 'm:forward'.
---@type table<string, Topic>
local byKey = {}

local function add(forms, text)
   local topic = {forms = forms, text = text}
   for _, form in ipairs(forms) do byKey[gsub(match(form, '^[%w_.:]+'), '^x%.', 'x:')] = topic end
end

local function addWritten(source)
   for forms, text in gsub(source, '\n +', ' '):gmatch('([^\n]-) %-%- ([^\n]+)') do
      local list = {}
      for form in forms:gmatch(' ?([^|]*[^| ]) ?|?') do list[#list + 1] = form end
      add(list, text)
   end
end

local function addDeclared(operation)
   local forms = operation.inTorch ~= false and describe(operation) or {}
   for _, form in ipairs(operation.method ~= false and describe(operation, nil, true) or {}) do
      -- The receiver is the first argument, so it cannot be an optional result.
      local name, rest = match(form, '^Tensor%.([%w_]+)%((.*)$')
      while match(rest, '^%b[], ') and match(rest, '^%[%w+: %a*Tensor%]') do
         rest = match(rest, '^%b[], (.*)')
      end
      local receiver, others = match(rest, '^(%w+): %a*Tensor[~%dD]*,? ?(.*)')
      if receiver then
         others = gsub(others, '= self%]', '= ' .. receiver .. ']')
         forms[#forms + 1] = receiver .. ':' .. name .. '(' .. others
      end
   end
   local topic = {forms = forms, text = operation.help}
   if operation.inTorch ~= false then byKey['torch.' .. operation.name] = topic end
   if operation.method ~= false then byKey['x:' .. operation.name] = topic end
end

for _, operation in pairs(operations) do addDeclared(operation) end
addWritten(require '_app.repl.help.torch')
addWritten(require '_app.repl.help.nn')
addWritten(require '_app.repl.help.optim')
addWritten(require '_app.repl.help.image')
addWritten(require '_app.repl.help.packages')
for _, kind in ipairs(kinds.list) do
   for _, family in ipairs{'Tensor', 'Storage'} do
      local general = byKey['torch.' .. family]
      local name = 'torch.' .. kind.name .. family
      local forms = {}
      for i, form in ipairs(general.forms) do forms[i] = gsub(form, '^[%a.]+', name) end
      byKey[name] = {forms = forms, text = general.text, isVariant = true}
   end
end

---The parameter list of a Lua function, in brackets.
---@param action function
---@param skipped? integer how many leading parameters to leave out
---@return string
function topics.parameters(action, skipped)
   local info, found = debug.getinfo(action, 'u'), {}
   for i = (skipped or 0) + 1, info.nparams do found[#found + 1] = debug.getlocal(action, i) end
   if info.isvararg then found[#found + 1] = '...' end
   return '(' .. concat(found, ', ') .. ')'
end

---How a class is constructed.
---@param name string
---@return string
function topics.constructor(name)
   local init = names.field(torch.getmetatable(name), '__init')
   return name .. (type(init) == 'function' and topics.parameters(init, 1) or '()')
end

---@param key string
---@return Topic?
function topics.find(key)
   local topic = byKey[key]
   if topic and topic.forms[1] == key and match(key, '^nn%.') then
      require 'nn'
      return {forms = {topics.constructor(key)}, text = topic.text}
   end
   return topic
end

local packages, isListed = {}, {}
for _, key in ipairs(names.sorted(byKey)) do
   local title = match(key, '^(%w+)%.')
   if title and not isListed[title] then packages[#packages + 1], isListed[title] = title, true end
end

---@return string[] names of the packages that have topics
function topics.packages() return packages end

---@return string[] keys sorted
function topics.keys()
   return names.sorted(byKey)
end

return topics
