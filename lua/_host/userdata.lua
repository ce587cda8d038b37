-- Tensors, storages and files are Lua tables here, because LuaJIT compiles those best.
-- Torch7 programs expect userdata, so `type` reports that for the classes marked below.
local rawtype, getmetatable = type, getmetatable

local marked = {}
local userdata = {rawtype = rawtype, marked = marked}

---Makes the instances of a class pass for userdata.
---@param class table
function userdata.mark(class)
   marked[class] = 'userdata'
end

local Opaque

---Makes them pass for FFI objects, of which a script may then ask the C type.
---@param class table
function userdata.markAsCdata(class)
   marked[class] = 'cdata'
   if Opaque then return end
   local ffi = require 'ffi'
   local typeof = ffi.typeof
   Opaque = typeof('struct {}')
   function ffi.typeof(value, ...)
      return (typeof(marked[getmetatable(value)] == 'cdata' and Opaque or value, ...))
   end
end

---The name of a value's class; `torch.class` sets it.
---@type fun(value: any): string?
userdata.typename = function() end

---The `type` that scripts see.
---@param value any
---@return string
function userdata.type(value)
   local name = rawtype(value)
   return name == 'table' and marked[getmetatable(value)] or name
end

return userdata
