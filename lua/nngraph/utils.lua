-- Telling nodes, lists and other objects apart. Programs require this module by name.
local torch = require 'torch'
local fail = require('_host.errors').fail
local format, maxn, type = string.format, table.maxn, type

local utils = {tableMaxN = maxn}

---@param value any
---@return boolean
function utils.istable(value) return torch.type(value) == 'table' end

---@param value any
---@return string|false|nil name of the class, if the value is a table that has one
function utils.istorchclass(value) return type(value) == 'table' and torch.typename(value) end

---@param value any
---@return boolean
function utils.isNode(value) return torch.type(value) == 'nngraph.Node' end

---@param value any what was found instead of a node
---@param listName string
---@param index integer
---@return string
function utils.expectingNodeErrorMessage(value, listName, index)
   local problem = 'should be an nngraph.Node but is of type ' .. torch.type(value)
   if value == nil then
      problem = 'is nil (typo / bad index?)'
   elseif torch.isTypeOf(value, 'nn.Module') then
      problem = format('is an nn.Module, specifically a %s, but the only valid thing to pass is an '
                       .. 'instance of nngraph.Node. Call it to make one.', torch.type(value))
   end
   return format('%s[%d] %s', listName, index, problem)
end

---@param list any must be a list of nodes, with no gaps
---@param name string
---@return table list
function utils.nodeList(list, name)
   if not utils.istable(list) then
      fail('expected a list of nodes as %s, got %s', name, torch.type(list))
   end
   for i = 1, maxn(list) do
      if not utils.isNode(list[i]) then
         fail('%s', utils.expectingNodeErrorMessage(list[i], name, i))
      end
   end
   return list
end

return utils
