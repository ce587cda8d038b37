-- Questions about what a value is and what can be done with it.
local utils = require 'pl.utils'
local metamethod = require('_host.tables').metamethod
local getmetatable, io, ipairs, next, type = getmetatable, io, ipairs, next, type

local types = {is_type = utils.is_type}

local function has(value, name) return metamethod(value, name) and true end

function types.is_callable(value) return type(value) == 'function' or has(value, '__call') end
function types.is_iterable(value) return type(value) == 'table' or has(value, '__pairs') end
function types.is_writeable(value) return type(value) == 'table' or has(value, '__newindex') end
function types.is_integer(number) return math.ceil(number) == number end

---@return boolean
function types.is_indexable(value)
   return type(value) == 'table' or has(value, '__len') and has(value, '__index')
end

---@return string name of the value's class, or its type
function types.type(value)
   local kind, class = type(value), getmetatable(value)
   if io.type(value) then return 'file' end
   if not class or kind ~= 'table' and kind ~= 'userdata' then return kind end
   return class._name or 'unknown ' .. kind
end

---@param ignoreSpaces? boolean
---@return boolean
function types.is_empty(value, ignoreSpaces)
   if type(value) == 'string' then return not value:find(ignoreSpaces and '%S' or '.') end
   return value == nil or type(value) == 'table' and next(value) == nil
end

---@param trueWords? string[] further words that mean yes
---@param checkObjects? boolean whether a filled table or another object is true
---@return boolean
function types.to_bool(value, trueWords, checkObjects)
   if trueWords then utils.assert_arg(2, trueWords, 'table') end
   local kind = type(value)
   if kind == 'boolean' then return value end
   if kind == 'number' then return value ~= 0 end
   if kind ~= 'string' then return checkObjects and not types.is_empty(value) or false end
   for _, words in ipairs{{'yes', 'y', 'true', 't', '1'}, trueWords} do
      for _, word in ipairs(words) do
         if value:lower() == word:lower() then return true end
      end
   end
   return false
end

return types
