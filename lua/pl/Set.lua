-- Penlight's set class. Any key can be a member, so its functions are called as `Set.name(set)`.
local Map = require 'pl.Map'
local class = require 'pl.class'
local tablex = require 'pl.tablex'
local utils = require 'pl.utils'
local getmetatable, next, pairs = getmetatable, next, pairs

local Set = class(Map, nil, utils.stdmt.Set)
Set.__index = nil
Set.values, Set.union, Set.intersection = tablex.keys, tablex.union, tablex.intersection

local function isSet(value) return getmetatable(value) == Set or getmetatable(value) == Map end
local function asSet(value) return isSet(value) and value or {[value] = true} end

function Set:_init(source)
   tablex.update(self, tablex.makeset(isSet(source) and tablex.keys(source) or source or {}))
end

function Set:issubset(other)
   for member in pairs(self) do
      if not other[member] then return false end
   end
   return true
end

function Set:map(action, ...) return Set(tablex.keys(self):map(action, ...)) end
function Set:difference(other) return tablex.difference(self, other) end
function Set:symmetric_difference(other) return tablex.difference(self, other, true) end
function Set:isempty() return next(self) == nil end
function Set:isdisjoint(other) return Set.isempty(Set.intersection(self, other)) end
function Set:__add(other) return Set.union(self, asSet(other)) end
function Set:__sub(other) return Set.difference(self, asSet(other)) end
function Set:__eq(other) return Set.issubset(self, other) and Set.issubset(other, self) end
function Set:__tostring() return '[' .. tablex.keys(self):join(',') .. ']' end
Set.__mul, Set.__pow = Set.intersection, Set.symmetric_difference
Set.__lt, Set.__len = Set.issubset, tablex.size

return Set
