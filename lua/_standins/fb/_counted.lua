local function length(self) return self._count end

local function following(self, index)
   if index < self._count then return index + 1, self[index + 1] end
end

local function iterate(self) return following, self, 0 end

---The metatable for a list whose length is its `_count`, with `#`, `ipairs` and `pairs`.
---@return table
return function() return {__len = length, __ipairs = iterate, __pairs = iterate} end
