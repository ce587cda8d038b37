local setmetatable = setmetatable

---A table that fills itself from `build(key)`.
---@param build fun(key: any): any
---@return table
return function(build)
   return setmetatable({}, {__index = function(built, key)
      local value = build(key)
      built[key] = value
      return value
   end})
end
