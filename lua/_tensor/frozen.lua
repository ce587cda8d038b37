-- Weights that the user has promised not to change. Only of these may a back end keep a
-- rearranged copy between calls: a write through `data()` leaves no trace.
local setmetatable = setmetatable

local frozen = {}

-- storage -> offset -> what was made of the weight there. A weight that moves is thereby thawed.
local shelves = setmetatable({}, {__mode = 'k'})

---Also forgets whatever was made of the weight before.
---@param weight Tensor
function frozen.freeze(weight)
   local byOffset = shelves[weight._storage] or {}
   shelves[weight._storage], byOffset[weight._offset] = byOffset, {}
end

---@param weight Tensor
function frozen.thaw(weight)
   local byOffset = shelves[weight._storage]
   if byOffset then byOffset[weight._offset] = nil end
end

---Where to keep copies of a weight, under string keys that name the back end and all that the
---copy depends on. A copy must own its memory and not refer to the weight's.
---@param weight Tensor
---@return table<string, any>? shelf nil unless the weight is frozen
function frozen.shelf(weight)
   local byOffset = shelves[weight._storage]
   return byOffset and byOffset[weight._offset]
end

return frozen
