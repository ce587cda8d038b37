-- Our equals of the layers in published checkpoints, for when their source is not loaded. An equal
-- runs a saved layer and trains it; it cannot construct a new one.
local class = require 'torch.class'
local torch = require 'torch'
local fail = require('_host.errors').fail
local ipairs, pairs, type = ipairs, pairs, type

local equals = {}

---@class Equal
---@field origin string the project whose class it equals
---@field fields table<string, string> the kinds of the fields that tell it from its namesakes
---@field fits? fun(fields: table): any a further test, once they are there
---@field adapt? fun(fields: table) turns what the original saved into what the equal keeps
---@field parent? string 'nn.Module' by default
---@field methods? table<string, function>

local FAMILIES = {'pictures', 'plain', 'wrappers', 'sequences', 'steps', 'sequencers'}

local KINDS = {
   tensor = torch.isTensor,
   number = function(value) return type(value) == 'number' end,
   table = function(value) return torch.type(value) == 'table' end,
   -- It may be a placeholder, which is then reported under its own name.
   module = function(value) return type(value) == 'table' end,
   children = function(value) return torch.type(value) == 'table' and type(value[1]) == 'table' end,
}

local catalogue, chosen = nil, {}

local function candidates(name)
   if not catalogue then
      require 'nn'
      local all = {}
      for _, family in ipairs(FAMILIES) do
         for key, equal in pairs(require('_app.model.equals.' .. family)) do
            all[key] = all[key] or {}
            table.insert(all[key], equal)
         end
      end
      catalogue = all
   end
   return catalogue[name] or {}
end

local function fits(equal, fields)
   for name, kind in pairs(equal.fields) do
      if not KINDS[kind](fields[name]) then return false end
   end
   return not equal.fits or equal.fits(fields)
end

local function define(name, equal)
   local owner = torch.class(name, equal.parent or 'nn.Module', {})
   for key, method in pairs(equal.methods or {}) do owner[key] = method end
   function owner.__init() fail('to construct a %s, load the source of %s', name, equal.origin) end
   chosen[name] = equal
end

---Makes saved fields an instance of the equal that they fit, if any. A name has one meaning in a
---Lua state, so the first object decides for the rest.
---@param name string
---@param fields table
---@return table? class
function equals.adopt(name, fields)
   for _, equal in ipairs(candidates(name)) do
      if (chosen[name] or equal) == equal and fits(equal, fields) then
         if not chosen[name] then define(name, equal) end
         if equal.adapt then equal.adapt(fields) end
         return class.find(torch.typename(torch.setmetatable(fields, name)))
      end
   end
end

---@param name string
---@return string? origin the project whose class is stood in for, if the class is an equal
function equals.standsIn(name) return chosen[name] and chosen[name].origin end

---@param name string
---@return string? origins the projects whose classes of that name have equals
function equals.origins(name)
   local origins = {}
   for i, equal in ipairs(candidates(name)) do origins[i] = equal.origin end
   return origins[1] and table.concat(origins, ' or ')
end

return equals
