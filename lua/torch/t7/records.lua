-- Inert stand-ins for what a file holds. They have no methods, and the writer saves each as the
-- thing it stands for.
local getmetatable, setmetatable = getmetatable, setmetatable

---@class ObjectRecord
---@field class string
---@field version number
---@field fields table
---@field header? any what the class writes before its fields

---@class FunctionRecord
---@field dump string bytecode, unchecked
---@field upvalues {name: string, value: any, cell: table?}[] equal cells mean a shared variable

---@class StorageRecord a storage whose contents were skipped
---@field class string as the file names it
---@field kind Kind
---@field size integer
---@field position integer the byte offset of its first element

---@class TensorRecord a tensor over a skipped storage
---@field class string as the file names it
---@field kind Kind
---@field layout Layout
---@field offset integer from 0
---@field storage? StorageRecord

local records = {}

local METATABLES, SORTS = {}, {}
for _, sort in ipairs{'object', 'function', 'storage', 'tensor'} do
   METATABLES[sort] = {}
   SORTS[METATABLES[sort]] = sort
end

---@param sort 'object'|'function'|'storage'|'tensor'
---@param contents table
---@return table record
function records.new(sort, contents)
   return setmetatable(contents, METATABLES[sort])
end

---@param value any
---@return ('object'|'function'|'storage'|'tensor')? sort nil unless `value` is a record
function records.sortOf(value)
   return SORTS[getmetatable(value)]
end

return records
