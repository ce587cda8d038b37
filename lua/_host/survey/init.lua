-- Finds out which new objects are garbage, without a visit to the old ones.
--
-- The collector is stepped to the end of its marking, and left there until its cycle is due. That
-- is an ordinary state for it, in which it lists each marked object that is written to.
-- `walker.lua` follows those lists. Nothing is freed here.
local ffi = require 'ffi'
local apart = require '_host.apart'
local collector = require '_host.collector'
local compiler = require '_host.compiler'
local internals = require '_host.internals'
local newTable = require 'table.new'
local settings = require '_host.settings'
local python = require('_host.python').module('host.state')
local addressOf, running = internals.address, coroutine.running

local survey = {}

---It needs callbacks too.
survey.isAvailable = require '_host.checked' and compiler.isAllowed

survey.CAPACITY = 4096

---What `judge` has said of each object, from 1. One that a collection has removed is `OLD` too.
survey.verdicts = ffi.new('uint8_t[?]', survey.CAPACITY + 1)
survey.OLD, survey.REACHABLE, survey.GARBAGE = 0, 1, 2

---@return table list whose values are weak, and lie in its array
function survey.newList() return setmetatable(newTable(survey.CAPACITY + 1, 0), {__mode = 'v'}) end

local OBJECTS_IN_A_STEP = 256
local WALKER = settings.root .. '/_host/survey/walker.lua'
local bare

local function start()
   local state, judge, countGray, dueAt = python.run_bare(WALKER)
   local anchor = coroutine.create(start)
   return {state = state, anchor = anchor, thread = addressOf(anchor),
           judge = ffi.cast('int (*)(double, double, int, double, uint8_t *)', judge),
           countGray = ffi.cast('int (*)(double, int)', countGray),
           dueAt = ffi.cast('double (*)(double)', dueAt)}
end

local function countGray() return bare.countGray(bare.thread, OBJECTS_IN_A_STEP) end

local function judge(list, count, finaliser)
   bare = bare or start()
   if not collector.isOpen() then collector.open(countGray, bare.dueAt(bare.thread)) end
   local thread = running() and addressOf(running()) or bare.thread
   local others = bare.judge(thread, addressOf(list), count, addressOf(finaliser), survey.verdicts)
   -- One of them is the collector's pacer.
   if others >= 0 then return others > 1 end
   ffi.fill(survey.verdicts, count + 1, survey.OLD)
end
-- Compiled code would keep its values out of the stack, where the walker looks for them.
jit.off(judge)

---Judges the objects of a list. The collector must be on. Returns whether any new object may have
---a finaliser other than the one given, or nil if it could not judge and calls them all old.
---@type fun(list: table, count: integer, finaliser: function): boolean?
survey.judge = apart(judge)

return survey
