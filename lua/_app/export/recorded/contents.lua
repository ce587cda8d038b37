-- The tensors and modules that a layer holds, each under the shortest path of fields to it.
local kindOf = require('_tensor').kindOf
local tables = require '_host.tables'
local torch = require 'torch'
local concat, ipairs, rawget, tostring, type = table.concat, ipairs, rawget, tostring, type

local contents = {}

---@class Contents
---@field tensors {path: string, value: Tensor, holder: table, key: any}[] the nearest first
---@field modules {path: string, value: table}[] without the layer itself
---@field at table<string, Tensor|table> both, by path

---@param layer table
---@return Contents
function contents.of(layer)
   local found = {tensors = {}, modules = {}, at = {[''] = layer}}
   local queue, seen = {{value = layer}}, {[layer] = true, [_G] = true}
   for _, parent in ipairs(queue) do
      for _, key in ipairs(tables.sortedKeys(parent.value)) do
         local value = rawget(parent.value, key)
         local isNew = type(value) == 'table' and not (seen[value] or rawget(value, '__typename'))
         if (isNew or kindOf(value)) and (type(key) == 'string' or type(key) == 'number') then
            local path = (parent.path and parent.path .. '.' or '') .. key
            local entry = {path = path, value = value, holder = parent.value, key = key}
            local list = kindOf(value) and found.tensors
               or torch.isTypeOf(value, 'nn.Module') and found.modules
            if list then list[#list + 1], found.at[path] = entry, value end
            if isNew then seen[value], queue[#queue + 1] = true, entry end
         end
      end
   end
   return found
end

local RESULTS = {output = true, gradInput = true}

---Text that changes if anyone changes a module's settings, or replaces one of its tensors.
---@param modules table[] a module, and those inside it
---@return string
function contents.fingerprint(modules)
   local parts = {}
   for _, module in ipairs(modules) do
      for _, key in ipairs(tables.sortedKeys(module)) do
         local value = rawget(module, key)
         if torch.isStorage(value) then
            value = value:size() <= 64 and concat(value:totable(), ' ')
         elseif kindOf(value) then
            value = not RESULTS[key] and ('%p %d'):format(value._storage, value._offset)
         elseif type(value) == 'table' or type(value) == 'cdata' then
            value = not RESULTS[key] and ('%p'):format(value)
         end
         parts[#parts + 1] = tostring(value)
      end
   end
   return concat(parts, '\n')
end

return contents
