-- `? name` and `help(value)`.
local isLibrary = require('_host.errors').isLibrary
local library = require '_host.library'
local names = require '_app.repl.names'
local summary = require('_app.repl.show').summary
local topics = require '_app.repl.help.topics'
local torch = require 'torch'
local concat, find, match = table.concat, string.find, string.match

local help = {}

local WIDTH = 78
local PREFIXES = {'torch.', 'x:', 'nn.', 'm:', 'optim.', 'image.'}
local OVERVIEW = [[
Type Lua. The value of an expression is printed, unless it ends in ;

  ? name, help(x)   call forms and help, as in ? torch.add or ? nn.Linear
  $ command         run a shell command
  who()             list your variables
  _, _RESULTS       the last result, and all of them
  Tab               complete a name, a method, a file or a module
  Up, Ctrl-R        search the history
  Ctrl-O            add a line without running the entry
  Ctrl-C            stop what is running, or drop what you have typed
  Ctrl-D, exit      leave]]

local function wrapped(text)
   local lines = {}
   for word in text:gmatch('%S+') do
      local last = lines[#lines]
      if last and #last + #word < WIDTH then
         lines[#lines] = last .. ' ' .. word
      else
         lines[#lines + 1] = '   ' .. word
      end
   end
   return concat(lines, '\n')
end

local function page(topic)
   return concat(topic.forms, '\n') .. '\n' .. wrapped(topic.text)
end

local function listing(title, value, functionsOnly)
   local found = names.sorted(names.fields(value), function(name, field)
      return not find(name, '^_') and (not functionsOnly or type(field) == 'function')
   end)
   return found[1] and '\n' .. title .. ':\n' .. wrapped(concat(found, ' ')) or ''
end

-- The comment above a definition, without its type annotations.
local function commentAbove(path, lineNumber)
   local file, comment = io.open(path), {}
   if not file then return '' end
   for _ = 1, lineNumber - 1 do
      local text = match(file:read('*l') or '', '^%s*%-%-+(.*)')
      if not text then comment = {} end
      if text and not find(text, '^@') then comment[#comment + 1] = text end
   end
   file:close()
   return concat(comment, ' ')
end

local function functionPage(action, name)
   local info = debug.getinfo(action, 'S')
   -- Our comments are for implementers, and a builtin's wrapper has no telling parameters.
   if info.what == 'C' or isLibrary(info.source) and find(info.source, '/_host/', 1, true) then
      return name .. '(...)\n   A built-in function.'
   end
   local lines = {name .. topics.parameters(action, find(name, ':') and 1)}
   local path = match(info.source, '^@(.*)')
   local isUsers = not isLibrary(info.source)
   local comment = path and isUsers and commentAbove(path, info.linedefined) or ''
   if find(comment, '%S') then lines[2] = wrapped(comment) end
   if isUsers then
      lines[#lines + 1] = ('   Defined at %s:%d'):format(path or info.short_src, info.linedefined)
   end
   return concat(lines, '\n')
end

local function classPage(class, name)
   local topic = topics.find(name)
   local _, parent = names.classOf(getmetatable(class) or nil)
   return (topic and page(topic) or topics.constructor(name))
      .. (parent and '\nParent: ' .. parent or '')
      .. (find(name, '^torch%..*Tensor$') and '' or listing('Methods', class, true))
end

-- The prefix of the keys under which a value's fields are described.
local function prefixOf(owner)
   if rawequal(owner, torch) then return 'torch.' end
   for _, title in ipairs(topics.packages()) do
      if owner ~= nil and rawequal(package.loaded[title], owner) then return title .. '.' end
   end
   local class, name = names.classOf(owner)
   if not class then return nil end
   return find(name, '^torch%..*Tensor$') and 'x:' or find(name, '^torch%..*Storage$') and 's:'
      or names.field(class, 'accGradParameters') and 'm:' or nil
end

local function fieldTopic(owner, field)
   local prefix = prefixOf(owner)
   return prefix and topics.find(prefix .. field)
end

-- Finds a function among those of the packages and their classes.
local function locate(action)
   local owners, home = {}, nil
   for _, title in ipairs(names.sorted(names.fields(package.loaded))) do
      local module = package.loaded[title]
      if type(module) == 'table' and title ~= '_G' then
         table.insert(owners, module == torch and 1 or #owners + 1, {title .. '.', module})
         local fields = names.fields(module)
         for _, name in ipairs(names.sorted(fields)) do
            local class, className = names.classOf(fields[name])
            if class then owners[#owners + 1] = {className .. ':', class} end
         end
      end
   end
   for _, owner in ipairs(owners) do
      local field = names.sorted(names.fields(owner[2]), function(_, value)
         return rawequal(value, action)
      end)[1]
      local topic = field and fieldTopic(owner[2], field)
      if topic then return owner[1] .. field, topic end
      home = home or field and owner[1] .. field
   end
   return home or 'function'
end

local function valuePage(value, name)
   if type(value) == 'function' then
      local home, topic = locate(value)
      return topic and page(topic) or functionPage(value, name or home)
   end
   local class, className = names.classOf(value)
   if not class then
      return summary(value) .. (type(value) == 'table' and listing('Fields', value) or '')
   end
   local isInstance = torch.typename(value) == className
   return (isInstance and summary(value) .. '\n' or '') .. classPage(class, className)
end

local function unknown(name)
   local word, similar = select(2, names.lastWord(name)):lower(), {}
   for _, key in ipairs(word ~= '' and topics.keys() or {}) do
      if find(match(key, '[%w_]*$'):lower(), word, 1, true) then similar[#similar + 1] = key end
   end
   return ('Nothing is called %s.'):format(name)
      .. (similar[1] and ' Similar names:\n' .. wrapped(concat(similar, ' ')) or '')
end

---Help for what a name such as 'torch.add', 'x:narrow' or just 'narrow' stands for.
---@param name string
---@return string
function help.forName(name)
   if name == '' then return OVERVIEW end
   name = name:gsub('%(%)$', '')
   local title, field = match(name, '^([%w_]+)%.?([%w_]*)$')
   local isPackage = title and names.resolve(title) == nil and library.find(title)
   if isPackage and not package.loaded[title] and not find(title, '^_') then
      require(title)
      return ('(%s has been loaded.)\n'):format(title) .. help.forName(name)
   end
   local value, owner = names.resolve(name)
   if isPackage and type(package.loaded[title]) == 'table' then -- one that sets no global
      owner = field ~= '' and package.loaded[title] or nil
      value = owner and names.field(owner, field) or field == '' and package.loaded[title] or nil
   end
   local _, word = names.lastWord(name)
   local topic = value ~= nil and (type(value) == 'function' or not names.classOf(value))
      and fieldTopic(owner, word)
   if topic then return page(topic) end
   if value ~= nil then return valuePage(value, name) end
   topic = topics.find(name)
   for _, prefix in ipairs(word == name and PREFIXES or {}) do
      topic = topic or topics.find(prefix .. name)
   end
   return topic and page(topic) or unknown(name)
end

---Help for a value; a string is taken as a name.
---@param ... any
---@return string
function help.forValue(...)
   if select('#', ...) == 0 then return OVERVIEW end
   if type((...)) == 'string' then return help.forName((...)) end
   return valuePage((...))
end

return help
