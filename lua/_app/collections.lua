-- Puts off a script's `collectgarbage()` while it has little to free and nothing could tell.
--
-- Torch7's collector long knew nothing of tensors' memory, so programs call it for each batch or
-- picture. Each call visits the whole heap, which can take longer than the work between them.
local blocks = require '_tensor.blocks'
local collector = require '_host.collector'
local deferred = require '_host.deferred'
local finalisers = require '_host.finalisers'
local system = require '_host.system'
local text = require('_host.arguments').string
local young = require '_tensor.young'
local collectgarbage, find, now = collectgarbage, string.find, system.monotonic
local min, max = math.min, math.max

-- Every call is served until they have taken this long, plus this share of the run.
local FREE_SECONDS, FREE_SHARE = 0.02, 0.02
-- They wait for the lesser of this much garbage and the heap's size or, while they take this
-- share or surveys free the temporaries, for the greater.
local COSTLY_SHARE, GARBAGE = 0.1, 32 * 2 ^ 20

local started, spent = now(), 0
local isOwed, allowance, owedAbove = false, 0, 0

local function heapBytes() return 1024 * collectgarbage('count') end
local function usedBytes() return heapBytes() + blocks.liveBytes() end
local function hasSpent(share) return spent > FREE_SECONDS + share * (now() - started) end

local function collect()
   local before = now()
   isOwed = false
   blocks.collect()
   finalisers.noteCollection()
   spent = spent + now() - before
   allowance = ((hasSpent(COSTLY_SHARE) or young.isActive()) and max or min)(heapBytes(), GARBAGE)
   owedAbove = usedBytes() + allowance
end

local function settle()
   if isOwed then collect() end
end

local function mayWait()
   if not hasSpent(FREE_SHARE) or not collectgarbage('isrunning') or finalisers.mayShow() then
      return false
   end
   if usedBytes() >= owedAbove then blocks.reap() end
   return usedBytes() < owedAbove
end

-- What the script dropped may be old and large, so it must go before much more is allocated.
local function postpone()
   isOwed, owedAbove = true, min(owedAbove, usedBytes() + allowance)
   blocks.collectWithin(2 * allowance)
   collector.collectWithin(2 * allowance)
   deferred.set(settle, settle)
end

local obey = _G.collectgarbage

function _G.collectgarbage(option, amount)
   if option ~= nil and option ~= 'collect' then
      settle()
      return obey(option, amount)
   end
   if mayWait() then postpone() else collect() end
   return 0
end

local open = io.open
local watchFile = system.holdsOpenFiles and finalisers.watchFile or finalisers.watchPlainFile

function _G.io.open(path, mode)
   path, mode = text('open', 1, path), mode ~= nil and text('open', 2, mode) or nil
   -- That is where a script reads how much memory it uses.
   if find(path, '^/proc/') then settle() end
   local file, problem, code = open(path, mode)
   if not file then return nil, problem, code end
   watchFile(file)
   return file
end

-- The files of these cannot be watched, and dropped ones must not pile up.
for _, name in ipairs{'lines', 'input', 'tmpfile'} do
   local builtin = io[name]
   _G.io[name] = function(...)
      settle()
      return builtin(...)
   end
end
