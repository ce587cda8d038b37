-- Tensors, storages and files are Lua tables here, because LuaJIT compiles those best.
-- Torch7 programs expect userdata, so `type` reports that for the classes marked below.
local rawtype, getmetatable = type, getmetatable

local marked = {}
local userdata = {rawtype = rawtype, marked = marked}

---Makes the instances of a class pass for userdata.
---@param class table
function userdata.mark(class)
   marked[class] = true
end

---The name of a value's class; `torch.class` sets it.
---@type fun(value: any): string?
userdata.typename = function() end

---The `type` that scripts see.
---@param value any
---@return string
function userdata.type(value)
   local name = rawtype(value)
   if name == 'table' and marked[getmetatable(value)] then return 'userdata' end
   return name
end

return userdata
