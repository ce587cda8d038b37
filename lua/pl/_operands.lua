-- The argument checks and result classes that the parts of pl.tablex share.
local fail = require('_host.errors').fail
local tables = require '_host.tables'
local types = require 'pl.types'
local getmetatable, setmetatable, require, type = getmetatable, setmetatable, require, type

local operands = {}

local function checker(ability)
   local able = types['is_' .. ability]
   return function(position, value)
      if able(value) then return value end
      fail('argument %d is not %s: got a %s', position, ability, type(value))
   end
end

operands.iterable, operands.writeable = checker 'iterable', checker 'writeable'
operands.indexable = checker 'indexable'

---@param position integer
---@param list any
---@return integer length of an argument that must be a list
function operands.length(position, list)
   return tables.length(operands.indexable(position, list))
end

---Gives a result the metatable of its source or, failing that, a Penlight class.
---@param result table
---@param class? 'List'|'Map'|'Set'
---@param source? any
---@return table
function operands.classify(result, class, source)
   local meta = type(source) == 'table' and getmetatable(source)
   return setmetatable(result, meta or class and require('pl.' .. class) or nil)
end

return operands
