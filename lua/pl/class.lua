-- Penlight's classes. A class starts as a copy of its base, and is its instances' metatable.
local fail = require('_host.errors').fail
local getmetatable, setmetatable, rawget, rawset = getmetatable, setmetatable, rawget, rawset
local getfenv, pairs, type = getfenv, pairs, type

-- The nearest class, from this one up, with a constructor of its own.
local function constructorOwner(class)
   while class and not rawget(class, '_init') do class = rawget(class, '_base') end
   return class
end

-- While a constructor runs, `self:super(...)` calls the one above it.
local function initialise(class, object, ...)
   local above = constructorOwner(rawget(class, '_base'))
   rawset(object, 'super', above and function(self, ...) initialise(above, self, ...) end)
   local replacement = class._init(object, ...)
   rawset(object, 'super', nil)
   return replacement
end

local function instantiate(class, ...)
   local create, base = rawget(class, '_create'), rawget(class, '_base')
   local object, owner = setmetatable(create and create(...) or {}, class), constructorOwner(class)
   local replacement = owner and initialise(owner, object, ...)
   if replacement and owner == class then object = setmetatable(replacement, class) end
   if base and rawget(base, '_post_init') then base._post_init(object) end
   return object
end

local function isA(object, wanted)
   local class = getmetatable(object)
   if wanted == nil then return class end
   while type(class) == 'table' and class ~= wanted do class = rawget(class, '_base') end
   return class == wanted
end

local function classOf(class, object)
   return type(class) == 'table' and rawget(class, 'is_a') ~= nil and isA(object, class)
end

local function cast(class, object) return setmetatable(object, class) end

local function describe(object)
   return ('%s: %p'):format(rawget(getmetatable(object), '_name') or 'table', object)
end

local function define(base, argument, class)
   if base ~= nil and type(base) ~= 'table' then
      fail('must derive from a table type, got a %s', type(base))
   end
   -- A plain table is the body of the class rather than its base.
   local isBody = base and not getmetatable(base)
   if isBody then class, base = base, base._base end
   class = class or {}
   for name, value in pairs(base or {}) do
      if name ~= '_init' and not (isBody and class[name] ~= nil) then class[name] = value end
   end
   local meta = {__call = instantiate, __index = rawget(class, '_handler')}
   class._base, class._class, class.__index = base, class, class
   class.is_a, class.class_of, class.cast = isA, classOf, cast
   class.__tostring = rawget(class, '__tostring') or describe
   function class.catch(self, handler)
      handler = type(self) == 'function' and self or handler
      class._handler, meta.__index = handler, handler
   end
   setmetatable(class, meta)
   if base and rawget(base, '_class_init') then base._class_init(class, argument) end
   return class
end

-- In its subclasses, `x.name` goes through `get_name` and `set_name`, or reads `_name`.
local properties = define()

function properties._class_init(class)
   function class.__index(object, name)
      if class[name] or type(name) ~= 'string' then return class[name] end
      local getter = rawget(class, 'get_' .. name)
      if getter then return getter(object) end
      return rawget(object, '_' .. name)
   end
   function class.__newindex(object, name, value)
      local setter = type(name) == 'string' and class['set_' .. name]
      if setter then setter(object, value) else rawset(object, name, value) end
   end
end

-- `class(Base)` returns a class; `class.Name(Base)` also names it and sets the caller's global.
return setmetatable({properties = properties}, {
   __call = function(_, ...) return define(...) end,
   __index = function(self, name)
      if name == 'class' then return self end
      local env = getfenv(2)
      return function(...)
         local class = define(...)
         class._name = name
         rawset(env, name, class)
         return class
      end
   end,
})
