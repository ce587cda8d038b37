-- Penlight's dictionary class, which some results of pl.tablex belong to.
local List = require 'pl.List'
local class = require 'pl.class'
local entries = require('_host.tables').entries
local tablex = require 'pl.tablex'
local classes = require('pl.utils').stdmt
local getmetatable, setmetatable, rawget, require = getmetatable, setmetatable, rawget, require

local Map = class(nil, nil, classes.Map)
Map.keys, Map.values, Map.len, Map.update = tablex.keys, tablex.values, tablex.size, tablex.update
Map.get = rawget

-- A plain table becomes the map itself; a map or a set is copied.
function Map:_init(source)
   local kind = getmetatable(source)
   if kind ~= Map and kind ~= classes.Set then return source end
   tablex.update(self, source)
end

function Map:setdefault(key, value)
   if rawget(self, key) == nil then self[key] = value end
   return self[key]
end

function Map:set(key, value) self[key] = value end
function Map:iter() return entries(self) end
function Map:items() return tablex.keys(self):map(function(key) return List{key, self[key]} end) end
function Map:getvalues(keys) return setmetatable(tablex.index_by(self, keys), List) end
function Map:__eq(other) return tablex.deepcompare(self, other, true) end
function Map:__tostring() return require('pl.pretty').write(self, '') end

return Map
