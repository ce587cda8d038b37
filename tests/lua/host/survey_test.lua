local check = require 'check'
local collector = require '_host.collector'
local ffi = require 'ffi'
local survey = require '_host.survey'

if not survey.isAvailable then return check.skip('this build of LuaJIT is not surveyed') end

local MOST = 400
local list, verdicts, count = survey.newList(), survey.verdicts, 0

local function familiar() end
local function judge() return survey.judge(list, count, familiar) end

-- Whatever exists now is old.
local function begin()
   collectgarbage()
   count = 0
   judge()
end

local function listed()
   local object = ffi.new('int[1]', count + 1)
   list[count + 1] = object
   count = count + 1
   return object
end

-- A coroutine of its own leaves nothing behind in this one's stack.
local function aside(action) coroutine.wrap(function() action() end)() end

local old, oldWeak = {}, setmetatable({}, {__mode = 'kv'})
local function oldFunction() end
local function suspended(...)
   coroutine.yield()
   return ...
end

local WAYS = {
   ['an old table'] = function(object) old.held = object end,
   ['a key'] = function(object) old[object] = true end,
   ['a chain of new tables'] = function(object)
      for _ = 1, 1000 do object = {next = {object}} end
      old.held = object
   end,
   ['a weak value'] = function(object) oldWeak.held = object end,
   ['a weak key'] = function(object) oldWeak[object] = true end,
   ['a metatable'] = function(object) setmetatable(old, {object}) end,
   ['a closure'] = function(object) old.held = function() return object end end,
   ['an environment'] = function(object) old.held = setfenv(load(''), {object}) end,
   ['a suspended coroutine'] = function(object)
      old.held = coroutine.wrap(suspended)
      old.held(1, 2, object)
   end,
   ['a variable of a dropped coroutine'] = function(object)
      coroutine.wrap(function(held)
         old.held = function() return held end
         coroutine.yield()
      end)(object)
   end,
   ['the finaliser of a dropped userdata'] = function(object)
      getmetatable(newproxy(true)).__gc = function() return object end
   end,
   ['the finaliser of dropped cdata'] = function(object)
      ffi.gc(ffi.new('int[1]'), function() return object end)
   end,
   ['the metatable of all functions'] = function(object)
      debug.setmetatable(oldFunction, {object})
   end,
   ['a buffer'] = function(object)
      old.held = require('string.buffer').new{metatable = {{object}}}
   end,
}

for way, hold in pairs(WAYS) do
   check.case('a new object is reachable through ' .. way, function()
      begin()
      aside(function() hold(listed()) end)
      aside(listed)
      judge()
      debug.setmetatable(oldFunction, nil)
      old, oldWeak.held = {}, nil
      check.equal({verdicts[1], verdicts[2]}, {survey.REACHABLE, survey.GARBAGE})
   end)
end

check.case('objects that compiled code holds are reachable', function()
   begin()
   for _ = 1, MOST do
      local object = listed()
      judge()
      check.equal({verdicts[count], object[0]}, {survey.REACHABLE, count})
   end
end)

check.case('an object that was marked is old, and a collection still frees it', function()
   collectgarbage()
   count = 0
   aside(function() old.held = listed() end)
   judge()
   old.held = nil
   judge()
   check.equal({verdicts[1], collector.isOpen()}, {survey.OLD, true})
   collector.collect()
   check.equal({list[1] == nil, collector.isOpen()}, {true, false})
end)

check.case('an open cycle ends when a whole one would have', function()
   begin()
   local live, most = collectgarbage('count'), 0
   for i = 1, 2e4 do
      old.held = ('x'):rep(4000) .. i
      most = math.max(most, collectgarbage('count'))
   end
   check.near((most - live) / 1024, 15, 0.5)
end)

check.case('it tells of finalisers other than the familiar one', function()
   for _, drop in ipairs{io.tmpfile, function() ffi.gc(ffi.new('int[1]'), function() end) end} do
      begin()
      ffi.gc(ffi.new('int[1]'), familiar)
      io.open(arg[0]):close()
      check.equal(judge(), false)
      drop()
      check.equal(judge(), true)
   end
end)

check.case('too many new objects get no verdict', function()
   begin()
   aside(listed)
   for i = 1, 110000 do old[i] = ffi.new('char') end
   check.equal({judge() == nil, collector.isOpen(), verdicts[1]}, {true, true, survey.OLD})
   old = {}
end)

check.case('in a random graph, the garbage is what a collection frees', function()
   math.randomseed(1)
   local NODES = {
      function(a, b) return {a, x = b} end,
      function(a, b) return setmetatable({[a] = 1}, {b}) end,
      function(a, b) return function() return a, b end end,
      function(a, b)
         local thread = coroutine.create(suspended)
         coroutine.resume(thread, a, b)
         return thread
      end,
   }
   for _ = 1, 20 do
      old = {}
      for i = 1, 30 do old[i] = {} end
      begin()
      local function pick() return old[math.random(30)][math.random(2)] or 0 end
      for _ = 1, MOST do
         aside(function()
            local node = NODES[math.random(#NODES)](listed(), math.random(3) > 1 and pick())
            old[math.random(30)][math.random(2)] = node
         end)
      end
      judge()
      collectgarbage()
      for i = 1, MOST do
         check.equal(verdicts[i], list[i] and survey.REACHABLE or survey.GARBAGE)
      end
   end
end)

check.done()
