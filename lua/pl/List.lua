-- Penlight's list class, after Python's. Methods that change a list return it.
local class = require 'pl.class'
local fail = require('_host.errors').fail
local length = require('_host.tables').length
local tablex = require 'pl.tablex'
local utils = require 'pl.utils'
local assertArg, callable = utils.assert_arg, utils.function_arg
local concat, insert, remove, sort = table.concat, table.insert, table.remove, table.sort
local getmetatable, setmetatable, rawequal = getmetatable, setmetatable, rawequal
local io, type = io, type

local List = class(nil, nil, utils.stdmt.List)
List.new, List.push, List.concat, List.len = List, insert, concat, length
List.index, List.slice, List.chop = tablex.find, tablex.sub, tablex.removevalues

local function like(model, elements) return setmetatable(elements, getmetatable(model)) end

---@param source string|table|function|file*
---@return fun(): any iterator over characters, elements, results or lines
function List.iterate(source)
   if type(source) == 'function' then return source end
   if type(source) == 'string' then return source:gmatch('.') end
   if io.type(source) == 'file' then return source:lines() end
   if type(source) ~= 'table' then fail('cannot make a List from a %s', type(source)) end
   local position, count = 0, length(source)
   return function()
      position = position + 1
      if position <= count then return source[position] end
      return nil
   end
end
List.iter = List.iterate

-- A plain table with elements becomes the list itself; anything else is copied.
function List._create(source)
   return type(source) == 'table' and not getmetatable(source) and #source > 0 and source
end

function List:_init(source)
   if not source or rawequal(self, source) then return end
   for value in List.iterate(source) do self[#self + 1] = value end
end

---`range(last)` or `range(first, last[, step])`
---@return table
function List.range(first, last, step)
   if not last then first, last = 1, first end
   assertArg(1, first, 'number')
   assertArg(2, last, 'number')
   -- Rounding must not lose the last element of a fractional range.
   local slack = type(step) == 'number' and step % 1 ~= 0 and (step > 0 and 1e-10 or -1e-10) or 0
   return tablex.range(first, last + slack, step)
end

function List.split(text, separator) return setmetatable(utils.split(text, separator), List) end

function List:append(value)
   self[#self + 1] = value
   return self
end

function List:extend(values)
   assertArg(1, values, 'table')
   return tablex.move(self, values, #self + 1)
end

function List:insert(position, value)
   assertArg(1, position, 'number')
   insert(self, position, value)
   return self
end

function List:pop(position)
   assertArg(1, position or #self, 'number')
   return remove(self, position or #self)
end
List.get = List.pop

function List:remove(position)
   assertArg(1, position, 'number')
   remove(self, position)
   return self
end

function List:remove_value(value)
   local position = tablex.find(self, value)
   return position and self:remove(position) or self
end

function List:splice(position, values)
   assertArg(1, position, 'number')
   return tablex.insertvalues(self, position, List(List.iterate(values)))
end

function List:slice_assign(first, last, values)
   first, last = tablex._normalize_slice(self, first, last)
   return self:chop(first, last):splice(first, values)
end

function List:sort(before)
   sort(self, before and callable(1, before))
   return self
end

function List:reverse()
   local count = #self
   for i = 1, count / 2 do self[i], self[count + 1 - i] = self[count + 1 - i], self[i] end
   return self
end

function List:minmax()
   local least, greatest = math.huge, -math.huge
   for i = 1, #self do
      if self[i] < least then least = self[i] end
      if self[i] > greatest then greatest = self[i] end
   end
   return least, greatest
end

function List:transform(action, ...)
   tablex.transform(action, self, ...)
   return self
end

function List:foreach(action, ...)
   action = callable(1, action)
   for i = 1, #self do action(self[i], ...) end
end

local function method(object, name)
   return object[name] or fail('%s does not have method %s', type(object), name)
end

function List:foreachm(name, ...)
   self:foreach(function(object, ...) method(object, name)(object, ...) end, ...)
end

function List:mapm(name, ...)
   for i = 1, #self do method(self[i], name) end
   return tablex.map_named_method(name, self, ...)
end

---A handler for `catch` that turns an unknown method into a map over the elements.
---@param library? table where to find the function; otherwise it is each element's method
---@return function
function List.default_map_with(library)
   return function(_, name)
      local action = library and method(library, name)
      return function(list, ...)
         return action and list:map(action, ...) or list:mapm(name, ...)
      end
   end
end
List.default_map = List.default_map_with

---@return table<any, table> lists of the elements, by what `classify` gives for each
function List:partition(classify, ...)
   local groups = {}
   classify = callable(1, classify)
   for i = 1, #self do
      local key = classify(self[i], ...)
      if key == nil then key = '<nil>' end
      groups[key] = (groups[key] or List()):append(self[i])
   end
   return setmetatable(groups, utils.stdmt.MultiMap)
end

function List:join(separator)
   assertArg(1, separator or '', 'string')
   return concat(utils.array_tostring(self), separator)
end

function List:clone() return like(self, tablex.move({}, self)) end
function List:put(value) return self:insert(1, value) end
function List:clear() return self:chop(1, #self) end
function List:contains(value) return tablex.find(self, value) ~= nil end
function List:count(value) return #tablex.filter(self, '==', value) end
function List:sorted(before) return List():extend(self):sort(before) end
function List:filter(accept, argument) return tablex.filter(self, accept, argument) end
function List:map(action, ...) return tablex.imap(action, self, ...) end
function List:map2(action, other, ...) return like(self, tablex.imap2(action, self, other, ...)) end
function List:reduce(combine) return tablex.reduce(combine, self) end
function List:__concat(other) return List.extend(List.clone(self), other) end
function List:__eq(other) return tablex.compare(self, other, '==') end
function List:__tostring() return '{' .. self:join(',') .. '}' end

return List
