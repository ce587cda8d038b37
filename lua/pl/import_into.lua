-- Makes Penlight's modules appear in a table as they are first used.
local utils = require 'pl.utils'
local getmetatable, setmetatable, rawset, require = getmetatable, setmetatable, rawset, require
local type = type

local MODULES = {}
for name in ([[class dir file lapp List Map operator path pretty Set stringx tablex
               text types]]):gmatch('%a+') do
   MODULES[name] = 'pl.' .. name
end

---@param env? table|true `true` asks for a new environment, and a module of what is set in it
---@return table env, table module
return function(env)
   local module = env == true and {} or nil
   env = env ~= true and env or {}
   local previous = getmetatable(env) or {}
   local inherited, hook = previous.__index, nil
   local meta = {__newindex = previous.__newindex}
   function meta.hook(handler) hook = handler end
   function meta.__index(self, name)
      if MODULES[name] then
         rawset(self, name, require(MODULES[name]))
         return self[name]
      end
      local found = hook and hook(self, name)
      if found or not inherited then return found end
      if type(inherited) == 'table' then return inherited[name] end
      return inherited(self, name)
   end
   if module then
      function meta.__newindex(self, name, value) module[name] = rawset(self, name, value)[name] end
   end
   rawset(env, 'utils', utils)
   return setmetatable(env, meta), module or env
end
