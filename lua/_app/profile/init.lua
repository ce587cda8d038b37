-- The profiler: turns each sample into a stack of the user's lines, layers and operations.
-- `bridges/profiler` keeps time and the totals, so that it can report while a kernel still runs.
local layers = require '_app.debug.layers'
local operations = require '_ops'
local sampling = require '_host.sampling'
local torch = require 'torch'
local profiler = require('_host.python').module 'bridges.profiler'
local concat, getlocal, getupvalue = table.concat, debug.getlocal, debug.getupvalue

local profile = {}

-- Where Python can send the signal, it keeps real time instead, so that waiting counts.
local OWN_MILLISECONDS = 10
-- A layer with fewer weights and outputs than this spends its time on calls, in any precision.
local LARGE = 2 ^ 14
local isRunning = false

local function weak() return setmetatable({}, {__mode = 'k'}) end
local titles, networks, namesByShape = weak(), weak(), {}

local function operationAt(frame)
   if not operations.isDoor(frame.source) then return end
   for i = 1, math.huge do
      local name, operation = getupvalue(frame.func, i)
      if not name then return end
      if name == '_operation' then
         local formula = operation.formula and operation.formula[2]:gsub('%s+', ' ')
         local backEnd = operations.backEndAt(operation, frame.currentline)
         local title = operation.name .. (formula and ' ' .. formula:match('^ ?(.-) ?$') or '')
         return concat({'operation', title, backEnd and backEnd.name or '?'}, '\1')
      end
   end
end

local function fileOf(frame) return frame.source:match('^@(.*)') or frame.short_src end

-- Clones, such as the steps of a recurrent network, count as one: the first seen names them all.
local function networkName(running, caller)
   local root = running.layer
   if not networks[root] then
      local parts = {}
      for _, layer in ipairs(require('nn.common').descendants(root)) do
         -- A plain table's title would be its address, which differs among clones.
         if torch.typename(layer) then parts[#parts + 1] = layers.title{layer = layer} end
      end
      local shape = concat(parts, '\n')
      namesByShape[shape] = namesByShape[shape] or parts[1]
         .. (caller and (', run at %s:%d'):format(fileOf(caller), caller.currentline) or '')
      networks[root] = namesByShape[shape]
   end
   return networks[root]
end

local function layerEntry(running, title)
   local weight, output = rawget(running.layer, 'weight'), rawget(running.layer, 'output')
   local isLarge = torch.isTensor(weight) and torch.isTensor(output)
      and weight:nElement() + output:nElement() >= LARGE
   return concat({'layer', title, running.pass, isLarge and torch.type(weight) or ''}, '\1')
end

local function titleOf(running)
   local layer = running.layer
   titles[layer] = titles[layer] or layers.title{layer = layer}
   return running.index and ('(%d) %s'):format(running.index, titles[layer]) or titles[layer]
end

local function sample(thread, activity)
   local frames = sampling.frames(thread, activity)
   local chain = layers.running(frames, function(level, position)
      return (select(2, getlocal(thread, level, position)))
   end)
   local stack, nextLayer, caller = {}, 1, nil
   for i = #frames, 1, -1 do
      local frame = frames[i]
      while chain[nextLayer] and chain[nextLayer].level > frame.level - 1 do
         local running = chain[nextLayer]
         stack[#stack + 1] =
            layerEntry(running, nextLayer == 1 and networkName(running, caller) or titleOf(running))
         nextLayer = nextLayer + 1
      end
      if frame.isUsers then
         local name = frame.what == 'main' and 'main chunk' or frame.name or 'function'
         stack[#stack + 1], caller = concat({'line', name, fileOf(frame), frame.currentline}, '\1'),
            frame
      else
         stack[#stack + 1] = operationAt(frame)
      end
   end
   if activity == 'G' then stack[#stack + 1] = 'collector\1garbage collection' end
   profiler.record(concat(stack, '\0'))
end

---Ends the profile, if one is running, and writes its report.
function profile.stop()
   if not isRunning then return end
   isRunning = false
   profiler.pause()
   sampling.stop()
   io.stdout:flush()
   local whereabouts = package.loaded['_host.whereabouts']
   if whereabouts then whereabouts.leaveEndingTo(nil) end
   profiler.finish()
end

---Profiles until `stop` or the end of the program.
---@param graph? string the file for the flame graph
---@param report? string the file for the report, in place of standard error
function profile.start(graph, report)
   profile.stop()
   sampling.stop()
   local place, sendsSignals = profiler.prepare(graph, report)
   -- An error in this callback would end the process. The sample's time goes to the next one.
   sampling.start(not sendsSignals and OWN_MILLISECONDS or nil, function(thread, _, activity)
      pcall(sample, thread, activity)
   end, operations.isDoor)
   local whereabouts = package.loaded['_host.whereabouts']
   if whereabouts then whereabouts.leaveEndingTo(place) end
   isRunning = true
   require('_host.exit').register(profile.stop)
   profiler.start()
end

return profile
