-- What `pcall` and `xpcall` call in place of a layer's method.
--
-- LuaJIT throws away a trace that starts inside a function and returns to one of those, and the
-- rest of that function is then interpreted. A trace can end where a function that takes `...`
-- returns, but that one cannot be compiled if `pcall` calls it. Hence two functions.
local enter = {}

local OWN_PLACE = '^' .. debug.getinfo(1, 'S').short_src:gsub('%p', '%%%0') .. ':%d+: '

local function relay(method, count, layer, a, b, c, ...) -- luacheck: ignore 212
   if count == 1 then return (method(layer, a)) end
   if count == 2 then return (method(layer, a, b)) end
   return (method(layer, a, b, c))
end

---@param method function
---@param count 1|2|3 how many of `a`, `b` and `c` it gets
---@param layer table
---@param a any
---@param b? any
---@param c? any
---@return any
function enter.call(method, count, layer, a, b, c)
   return (relay(method, count, layer, a, b, c))
end

---An error as it would be without this file, which is the caller that `error(message, 2)` blames.
---@param problem any
---@return any
function enter.withoutPlace(problem)
   return type(problem) == 'string' and (problem:gsub(OWN_PLACE, '')) or problem
end

return enter
