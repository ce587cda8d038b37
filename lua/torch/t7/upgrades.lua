-- What to load in place of a class that does not exist here, by the name that the file gives it.
-- An upgrade receives the object as a record whose fields are loaded. It returns that record,
-- with another `class` and whatever else must change, or any other value. Every reference to the
-- object then yields the result.

---@type table<string, fun(record: ObjectRecord, reader: Reader): any>
local upgrades = {}

return upgrades
