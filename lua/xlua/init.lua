-- Odds and ends that Torch7 programs use. `th` always loads this file; the parts load on demand.
local sys = require 'sys'
local fail = require('_host.errors').fail

local xlua = {}

local function defer(part, name, original)
   local target
   xlua[name] = function(...)
      target = target or require('xlua.' .. part)[original or name]
      return target(...)
   end
end

for part, names in pairs{
   arguments = 'unpack unpack_class usage usage_module', session = 'clear clearall log who',
   text = 'print table2string', progress = 'formatTime',
   OptionParser = 'OptionParser', Profiler = 'Profiler',
} do
   for name in names:gmatch('%S+') do defer(part, name) end
end
defer('progress', 'progress', 'draw')

---Raises an error, in red on a terminal.
---@param message any
---@param domain? string
---@param usage? string
function xlua.error(message, domain, usage)
   message = (domain and '<' .. domain .. '> ' or '') .. tostring(message)
   if require('_host.output').hasColours() then
      message = sys.COLORS.Red .. message .. sys.COLORS.none
   end
   fail(usage and message .. '\n' .. tostring(usage) or message)
end

---@param try function
---@param catch fun(problem: any)
function xlua.trycatch(try, catch)
   local ok, problem = pcall(try)
   if not ok then catch(problem) end
end

---Whether a module can be found, and its file or else the search path.
---@param name string
---@return boolean, string
function xlua.installed(name)
   local everywhere = package.path .. ';' .. package.cpath
   local file = require('_host.require').locate(name)
   return file ~= nil, file or everywhere
end

---Like `require`, but a failure is a warning and gives false.
---@param name string
---@return any
function xlua.require(name)
   local ok, result = pcall(require, name)
   if ok then return result end
   print(result)
   print(('warning: <%s> could not be loaded (is it installed?)'):format(name))
   return false
end

local BOOLEANS = {['true'] = true, True = true, ['false'] = false, False = false}

local function converted(name, text, default)
   if type(default) == 'number' then
      return tonumber(text) or fail("xlua.envparams: %s must be a number, got '%s'", name, text)
   end
   if type(default) == 'boolean' and BOOLEANS[text] ~= nil then return BOOLEANS[text] end
   return text
end

---A copy of the defaults in which environment variables of the same names take precedence.
---@param defaults table<string, any>
---@return table<string, any>
function xlua.envparams(defaults)
   local values = {}
   for name, default in pairs(defaults) do
      local text = os.getenv(name)
      if text then values[name] = converted(name, text, default) else values[name] = default end
   end
   return values
end

---A list without `count` items from `first` on, and those items. The list is not changed.
function _G.table.splice(list, first, count)
   local kept, cut = {}, {}
   first = first or 1
   for index, item in ipairs(list) do
      table.insert(index >= first and index < first + (count or 1) and cut or kept, item)
   end
   return kept, cut
end

---A list with one item for each `key(item)`: the last, or `merge(later, earlier)`. Numbers come
---in ascending order, as they did from Torch7's tables; other keys as they first appear.
function _G.table.prune(list, key, merge)
   local identities, items, areNumbers = {}, {}, true
   for _, item in ipairs(list) do
      local identity = item
      if key then identity = key(item) end
      local earlier = items[identity]
      if earlier == nil then identities[#identities + 1] = identity end
      if earlier ~= nil and merge then item = merge(item, earlier) end
      items[identity], areNumbers = item, areNumbers and type(identity) == 'number'
   end
   if areNumbers then table.sort(identities) end
   local unique = {}
   for i, identity in ipairs(identities) do unique[i] = items[identity] end
   return unique
end

---The value of a dotted name, such as 'nn.Linear'.
function _G.string.tosymbol(name)
   local chunk, problem = load('return ' .. name)
   if not chunk then fail(problem) end
   return chunk() or fail('symbol "%s" does not exist', name)
end

_G.string.split = sys.split
_G.xlua, _G.xprint, _G.xerror, _G.xrequire = xlua, xlua.print, xlua.error, xlua.require
return xlua
