-- The parts of Lua 5.2's library that Torch7's LuaJIT has and lupa's lacks.
--
-- No function here ends in a tail call to a builtin: LuaJIT cannot compile such a function on
-- its own, blacklists it, and then gives up on every loop that calls it.
local refuse = require('_host.arguments').refuse
local rawtype = require('_host.userdata').rawtype
local metatableOf, setMetatableOf = debug.getmetatable, debug.setmetatable
local running, status, module = coroutine.running, coroutine.status, module
local getfenv, setfenv = getfenv, setfenv
local getmetatable, next, rawget, select, type = getmetatable, next, rawget, select, type

local lua52 = {}

---Makes `pairs` or `ipairs`.
---@param name string
---@param step function the iterator for a table without the metamethod
---@param start any
---@return function
function lua52.iteration(name, step, start)
   local metamethod = '__' .. name
   return function(value)
      local hasMetatable = getmetatable(value) ~= nil
      if not hasMetatable and rawtype(value) == 'table' then return step, value, start end
      local custom = hasMetatable and rawget(metatableOf(value), metamethod)
      if custom then
         local customStep, state, customStart = custom(value)
         return customStep, state, customStart
      end
      if type(value) ~= 'table' then refuse(name, 1, 'table', value) end
      return step, value, start
   end
end

_G.pairs = lua52.iteration('pairs', next, nil)
_G.ipairs = lua52.iteration('ipairs', ipairs{}, 0)

function _G.rawlen(value)
   if type(value) ~= 'table' and rawtype(value) ~= 'string' then
      refuse('rawlen', 1, 'table', value)
   end
   return #value
end

function _G.table.pack(...)
   return {n = select('#', ...), ...}
end

-- The main thread cannot be had from Lua, so a coroutine that never runs stands for it.
local main = coroutine.create(function() end)
coroutine.resume(main)

function _G.coroutine.running()
   local thread = running()
   return thread or main, not thread
end

function _G.coroutine.status(thread)
   if thread == main then return running() and 'normal' or 'running' end
   if rawtype(thread) ~= 'thread' then refuse('status', 1, 'coroutine', thread) end
   return (status(thread))
end

function _G.debug.setmetatable(value, ...)
   setMetatableOf(value, ...)
   return value
end

-- The builtin returns nothing, but makes the module the environment of its caller.
function _G.module(...)
   local function enter(...) module(...) end
   enter(...)
   setfenv(2, getfenv(enter))
   return (getfenv(enter))
end

_G.table.unpack = unpack
_G.string.gfind = string.gmatch
_G.package.searchers = package.loaders
_G.debug.getuservalue, _G.debug.setuservalue = debug.getfenv, debug.setfenv

return lua52
