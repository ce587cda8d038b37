-- Torch7's classes. A class is the metatable of its instances, and its own metatable is its parent.
-- What scripts call, such as `nn.Linear`, is a separate constructor table that forwards to it.
local torch = require 'torch.namespace'
local fail = require('_host.errors').fail
local lazy = require '_host.lazy'
local rawtype = require('_host.userdata').rawtype
local rawmetatable, getmetatable, setmetatable = debug.getmetatable, getmetatable, setmetatable
local rawget, rawset, rawequal, select, pairs, type = rawget, rawset, rawequal, select, pairs, type
local globals = _G

local class = {}

local byName, nameOf = {}, {}
local registry = debug.getregistry()

-- Scripts look in Lua's registry to recognise a class, and remove a name to define it again.
local function register(name, metatable)
   byName[name], nameOf[metatable] = metatable, name
   registry[name], registry[metatable] = metatable, name
end

---@param value any
---@return string? name nil unless `value` is an instance of a class
local function typename(value)
   return nameOf[rawmetatable(value)]
end
class.typename = typename
require('_host.userdata').typename = typename

---@param name string
---@return table? class
function class.find(name)
   return byName[name]
end

-- Operators ----------------------------------------------------------------------------------

local function operator(name, description)
   local field = '__' .. name .. '__'
   return function(a, b)
      local owner = rawmetatable(a)
      local handler = (nameOf[owner] and owner or rawmetatable(b))[field]
      if handler then return handler(a, b) end
      fail('%s has no %s operator', typename(a) or typename(b), description)
   end
end

local METAMETHODS = {}
for name, description in pairs{
   add = 'addition', sub = 'subtraction', mul = 'multiplication', div = 'division', mod = 'modulo',
   pow = 'power', concat = 'concat', lt = 'less-than', le = 'less-equal', unm = 'negation',
} do
   METAMETHODS['__' .. name] = operator(name, description)
end

class.METAMETHODS = METAMETHODS

function METAMETHODS.__len(self)
   local handler = rawmetatable(self).__len__
   if not handler then fail('%s has no length operator', typename(self)) end
   return handler(self, self) -- as Lua 5.2 does, and handlers that check their arguments expect
end

local function lastOf(...)
   return (select(select('#', ...), nil, ...)), (select(-1, nil, ...))
end

local function hookedIndex(self, key)
   local owner = rawmetatable(self)
   local hook = not nameOf[self] and owner.__index__
   if hook then
      local value, handled = lastOf(hook(self, key))
      if handled then return value end
   end
   return owner[key]
end

-- A class is its own `__index`, for speed. Torch7's was a function, which scripts wrap and call.
local function isIndexCall(callee, ...)
   return nameOf[callee] and select('#', ...) == 2 and typename((...))
end

function METAMETHODS.__call(self, ...)
   if isIndexCall(self, ...) then return hookedIndex(...) end
   local handler = rawmetatable(self).__call__
   if not handler then fail('%s has no call operator', typename(self)) end
   return handler(self, ...)
end

function METAMETHODS.__tostring(self)
   local handler = rawmetatable(self).__tostring__
   if handler then return handler(self) end
   return typename(self)
end

-- Hooks --------------------------------------------------------------------------------------
-- `__index__`, `__newindex__` and `__eq__` would slow every look-up and comparison, so their
-- metamethods are switched on only for the classes that define or inherit them.

local assign

local function hookedAssign(self, key, value)
   if nameOf[self] or not rawmetatable(self).__newindex__(self, key, value) then
      assign(self, key, value)
   end
end

local function hookedEqual(a, b)
   return rawmetatable(a).__eq__(a, b)
end

local HOOKS = {
   __index__ = {'__index', hookedIndex},
   __newindex__ = {'__newindex', hookedAssign},
   __eq__ = {'__eq', hookedEqual},
}

local function switchOnHooks(target)
   for field, hook in pairs(HOOKS) do
      local present = rawget(target, hook[1])
      local isDefault = present == nil or present == assign or present == rawequal
         or rawequal(present, target)
      if target[field] and isDefault then rawset(target, hook[1], hook[2]) end
   end
end

function assign(self, key, value)
   rawset(self, key, value)
   if HOOKS[key] and nameOf[self] then
      for each in pairs(nameOf) do switchOnHooks(each) end
   end
end

-- The metatable of a class that has no parent. Scripts that walk up the parents stop at it.
local NO_PARENT = {__newindex = assign, __metatable = false}

function NO_PARENT.__call(self, ...)
   if isIndexCall(self, ...) then return hookedIndex(...) end
   fail('attempt to call the class table of %s, which is not its constructor', nameOf[self])
end

-- Definition ---------------------------------------------------------------------------------

local function constructorOf(target, name, new, shownMetatable)
   return setmetatable({}, {
      __index = target, __newindex = target, __metatable = shownMetatable,
      __call = function(_, ...)
         if not new then fail('%s has no constructor', name) end
         return new(...)
      end,
   })
end

local function packageOf(name)
   local scope = globals
   for word in name:gmatch('([^.]*)%.') do
      scope = scope == globals and word == 'torch' and torch or scope[word]
      if rawtype(scope) ~= 'table' then
         fail("cannot create the class %s: there is no table named '%s' to hold it", name, word)
      end
   end
   return scope
end

local mayYield, isNamesake, mayRedefine = {}, {}, false

---Lets a program define its own class of this name, once, in place of ours.
---@param name string
function class.yield(name) mayYield[name] = true end

---From now on, any class outside `torch` may be defined again, as an edited notebook cell does.
function class.allowRedefinition() mayRedefine = true end

local function isFree(name)
   return not registry[name] or mayYield[name]
      or mayRedefine and byName[name] and not name:find('^torch%.')
end

---@param metatable table a class
---@return boolean whether it took its name from an earlier class, such as one of ours
function class.isNamesake(metatable) return isNamesake[metatable] == true end

---@class ClassDefinition
---@field name string
---@field parent? string
---@field new? function
---@field factory? function makes an empty instance, for the reader to fill
---@field module? table where the constructor goes; by default the name's dotted path says
---@field table? table an existing table to use as the class

---@param definition ClassDefinition
---@return table class
function class.define(definition)
   local name = definition.name
   local parent = byName[definition.parent]
   if definition.parent and not parent then
      fail('cannot create the class %s: its parent %s does not exist', name, definition.parent)
   end
   local module = definition.module or packageOf(name)
   if not isFree(name) then
      fail(parent and 'class %s has been already assigned a parent class'
                  or '%s has been already assigned a factory', name)
   end

   local new = definition.table or {}
   isNamesake[new], mayYield[name] = byName[name] ~= nil, nil
   for field, metamethod in pairs(METAMETHODS) do new[field] = new[field] or metamethod end
   new.__index = new.__index or new
   -- `assign` slows each new field of an instance, so a class gets it only with a subclass, whose
   -- own fields it watches. Scripts find it on a class without a parent too.
   local watcher = parent or new
   rawset(watcher, '__newindex', rawget(watcher, '__newindex') or assign)
   new.__typename, new.__version = name, 1
   new.new, new.__factory = definition.new, definition.factory
   -- Tensors are recognised by `getmetatable`, so their constructor must show a stand-in.
   local shown = definition.table and setmetatable({}, {__index = new, __newindex = new}) or new
   new.__constructor = constructorOf(new, name, definition.new, shown)
   register(name, new)
   switchOnHooks(setmetatable(new, parent or NO_PARENT))
   module[name:match('[^.]*$')] = new.__constructor
   return new
end

---@param name string such as 'nn.Linear'
---@param parentName? string
---@param module? table
---@return table class
---@return table? parent
function torch.class(name, parentName, module)
   if rawtype(parentName) == 'table' and module == nil then parentName, module = nil, parentName end
   if rawtype(name) ~= 'string' or rawtype(parentName or '') ~= 'string'
      or rawtype(module or {}) ~= 'table' then
      fail('torch.class expects a class name, then optionally a parent name and a module table')
   end
   local new
   local function factory() return (setmetatable({}, new)) end
   local function construct(...)
      local self = setmetatable({}, new)
      if new.__init then new.__init(self, ...) end
      return self
   end
   new = class.define{name = name, parent = parentName, new = construct, factory = factory,
                      module = module}
   -- Class libraries wrap the default.
   rawset(new, '__eq', rawget(new, '__eq') or rawequal)
   return new, byName[parentName]
end

---@param name string
---@param parentName? string
---@param constructor? function
---@param _? function a destructor, which Lua 5.1 never calls on a table
---@param factory? function
---@param module? table
---@return table class
function torch.newmetatable(name, parentName, constructor, _, factory, module)
   return class.define{name = name, parent = parentName, new = constructor, factory = factory,
                       module = module}
end

---Registers a metatable made elsewhere, so that its instances have a name and can be saved.
---@param name string
---@param metatable table
---@param ctype? any not supported
function torch.metatype(name, metatable, ctype)
   if ctype then fail('torch.metatype: naming an FFI type is not supported') end
   register(name, metatable)
end

-- Queries ------------------------------------------------------------------------------------

---@param name string of a class, or of a metatable that C code made with `luaL_newmetatable`
---@return table?
function torch.getmetatable(name)
   local found = byName[name] or rawtype(name) == 'string' and registry[name]
   return rawtype(found) == 'table' and found or nil
end

---@param value any
---@return string? name no value at all unless `value` is an instance of a class
function torch.typename(value)
   local name = nameOf[rawmetatable(value)]
   if name then return name end
end

---@param value any
---@return string name of its class, or else of its Lua type
function torch.type(value)
   return nameOf[rawmetatable(value)] or type(value)
end

---@param object table
---@param name string
---@return table object
function torch.setmetatable(object, name)
   if type(object) ~= 'table' then
      fail('torch.setmetatable expects a table, got %s', torch.type(object))
   end
   return setmetatable(object, byName[name] or fail('unknown typename %s', name))
end

---@param name string
---@return function?
function torch.factory(name)
   return byName[name] and rawget(byName[name], '__factory')
end

---@param name string
---@return table?
function torch.getconstructortable(name)
   return byName[name] and rawget(byName[name], '__constructor')
end

---@param object any
---@return number?
function torch.version(object)
   local owner = rawmetatable(object)
   return owner and rawget(owner, '__version')
end

-- Plain text must be the whole name; a pattern may match a part. Matching cannot be compiled.
local fits = lazy(function(wanted)
   return lazy(function(name) return name == wanted or (name:match(wanted) or wanted) ~= wanted end)
end)

---@param object any
---@param wanted string|table a class name, a pattern for one, or a constructor
---@return boolean
function torch.isTypeOf(object, wanted)
   if rawtype(wanted) ~= 'string' then
      wanted = (getmetatable(wanted) or {}).__typename
         or fail('torch.isTypeOf expects a class name, a pattern or a constructor')
   end
   local owner = getmetatable(object)
   while rawtype(owner) == 'table' do
      local name = owner.__typename
      if name and fits[wanted][name] then return true end
      owner = getmetatable(owner)
   end
   return false
end

return class
