-- Hears of each forward call of a module. It patches classes rather than instances, because
-- networks clone their parts as they run.
local torch = require 'torch'
local sortedKeys = require('_host.tables').sortedKeys
local traverse = require('_host.tables').traverse
local error, ipairs, next, pcall, rawget, rawset = error, ipairs, next, pcall, rawget, rawset
local setmetatable, type = setmetatable, type

local intercept = {}

local METHODS = {'forward', 'updateOutput'}
local originals = setmetatable({}, {__mode = 'kv'})

local function isModule(value) return torch.isTypeOf(value, 'nn.Module') end

---Every module that `root` holds, in any field and at any depth, parents first.
---@param root any
---@return table[]
function intercept.modulesIn(root)
   local found = {}
   traverse(root, function(value)
      if type(value) ~= 'table' or rawget(value, '__typename') or value == _G then return false end
      if isModule(value) then found[#found + 1] = value end
      return true
   end)
   return found
end

---The method that a patch stands for; any other function as it is.
---@param method function
---@return function
function intercept.original(method) return originals[method] or method end

---Where a module keeps the one that it calls: its place in `modules`, or the name of a field.
---@param parent table
---@param module table
---@param count integer how many calls the parent has made, with this one
---@return string
function intercept.label(parent, module, count)
   local modules = rawget(parent, 'modules')
   if type(modules) == 'table' then
      if modules[count] == module then return tostring(count) end
      for i, child in ipairs(modules) do
         if child == module then return tostring(i) end
      end
   end
   for _, key in ipairs(sortedKeys(parent)) do
      if rawget(parent, key) == module then return tostring(key) end
   end
   return tostring(count)
end

local function holdersOfMethods(root)
   local holders = intercept.modulesIn(root)
   for name, class in next, debug.getregistry() do
      if type(name) == 'string' and torch.getmetatable(name) == class
         and (name == 'nn.Module' or isModule(class)) then
         holders[#holders + 1] = class
      end
   end
   return holders
end

---Runs `body`, and meanwhile sends each call to `around`, which returns the output. A module's
---calls of its own methods, or of its parent's, are not reported.
---@param root table the network, some of whose modules may have methods of their own
---@param around fun(module: table, input: any, proceed: function, method: string): any
---@param body fun(): any
---@return any
function intercept.during(root, around, body)
   local patches, active = {}, nil
   local function patch(method, name)
      return function(module, input, ...)
         if module == active then return method(module, input, ...) end
         local outer, more, count = active, {...}, select('#', ...)
         active = module
         local output = around(module, input, function(given)
            return method(module, given, unpack(more, 1, count))
         end, name)
         active = outer
         return output
      end
   end
   for _, holder in ipairs(holdersOfMethods(root)) do
      for _, name in ipairs(METHODS) do
         local method = rawget(holder, name)
         if type(method) == 'function' then
            local patched = patch(method, name)
            originals[patched], patches[#patches + 1] = method, {holder, name, method}
            rawset(holder, name, patched)
         end
      end
   end
   local ok, result = pcall(body)
   for _, each in ipairs(patches) do rawset(each[1], each[2], each[3]) end
   if not ok then error(result, 0) end
   return result
end

return intercept
