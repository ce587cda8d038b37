-- How any stage gives up on a dump, told apart from a fault in the stage itself.
local error, pcall, format = error, pcall, string.format
local getmetatable, setmetatable = getmetatable, setmetatable

local refusal = {}
local Refusal = {}

local function raiser(kind)
   return function(reason, ...)
      error(setmetatable({kind = kind, reason = format(reason, ...)}, Refusal))
   end
end

---Refuses a dump that no compiler wrote.
---@type fun(reason: string, ...: any)
refusal.damaged = raiser('damaged')

---Refuses a dump that may be sound but cannot run here.
---@type fun(reason: string, ...: any)
refusal.foreign = raiser('foreign')

---Returns what `stage(dump)` returns, or nil with the reason and the kind of its refusal.
---@param stage fun(dump: string): any
---@param dump string
---@return any result
---@return string? reason
---@return string? kind
function refusal.catch(stage, dump)
   local ok, result = pcall(stage, dump)
   if ok then return result end
   if getmetatable(result) ~= Refusal then error(result, 0) end
   return nil, result.reason, result.kind
end

return refusal
