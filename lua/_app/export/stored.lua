-- Loads a network so that no function in its file can run. Each becomes a stand-in that raises an
-- error, unless its bytecode shows it to be one that we have our own equal of.
local bytecode = require '_host.bytecode'
local decode = require '_host.bytecode.decode'
local intercept = require '_app.export.intercept'
local known = require '_app.export.known'
local live = require 'torch.t7.live'
local refusal = require '_host.bytecode.refusal'
local tables = require '_host.tables'
local torch = require 'torch'
local concat, error, ipairs, rawget, type = table.concat, error, ipairs, rawget, type

local stored = {}

local TRAINING = {'updateGradInput', 'accGradParameters', 'backward', 'training'}

-- The operations and constants of a function, which are the same in every LuaJIT.
local function fingerprint(dump)
   local chunk = refusal.catch(decode, dump)
   if not chunk or chunk.prototypes[2] then return nil end
   local prototype, words = chunk.prototypes[1], {}
   for i, instruction in ipairs(prototype.code) do
      words[i] = instruction.op == 'KPRI' and 'KPRI' .. instruction.d or instruction.op
   end
   return concat(words, ' ') .. ' ' .. prototype.constants
end

local function fingerprints(sources)
   local found = {}
   for _, source in ipairs(sources) do
      found[fingerprint(string.dump(loadstring('return function' .. source .. ' end')()))] = true
   end
   return found
end

local EMPTY = fingerprints{'()', '() return nil'}
-- What nn.Copy stores when both of its types are the same, today and before 2016.
local RELAYS = {
   updateOutput = fingerprints{
      '(self, x) self.output:set(x) return x', '(self, x) self.output = x return x',
   },
   updateGradInput = fingerprints{
      '(self, _, g) self.gradInput:set(g) return g', '(self, _, g) self.gradInput = g return g',
   },
}

---Whether a method is the `function() end` with which programs freeze a layer.
---@param method function
---@return boolean
function stored.isEmpty(method)
   return known.isForeign(method) and debug.getinfo(method, 'S').what ~= 'C'
      and EMPTY[fingerprint(string.dump(method))] or false
end

local called

---Raises the error for a stored function, and keeps it for `stored.check`.
---@param what string
function stored.refuse(what)
   called = what .. ' is a function stored in the file, and t7 runs none. Define it in a class '
      .. 'with --setup, or use Model.export if you trust the file'
   error(called, 0)
end

---Raises the error again if a stand-in was called, since a `pcall` may have hidden it.
function stored.check()
   if called then error(called, 0) end
end

-- Stand-ins have no upvalues, and are not the library's, so that `clone` can copy them.
local function compiled(source) return loadstring('return ' .. source, '=(stored function)')() end

local function standIn(what)
   return compiled(("function() require('_app.export.stored').refuse(%q) end"):format(what))
end

local function recogniseCopy(module, printOf)
   for name, relays in tables.entries(RELAYS) do
      if not relays[printOf[rawget(module, name)]] then return end
   end
   module.updateOutput, module.updateGradInput, module.passesThrough = nil, nil, true
end

local function nameStandIns(module, printOf)
   for _, key in ipairs(tables.sortedKeys(module)) do
      if printOf[rawget(module, key)] ~= nil then
         module[key] = EMPTY[printOf[module[key]]] and key ~= 'updateOutput'
            and compiled('function() end')
            or standIn(('the %s of an %s'):format(key, torch.type(module)))
      end
   end
end

---@param read fun(policy: Policy): any loads something with the policy
---@return any
function stored.disarm(read)
   local printOf, policy = {}, setmetatable({}, {__index = live})
   function policy.closure(_, record)
      local fn = standIn('a value that the network calls')
      printOf[fn] = bytecode.import(record.dump) and fingerprint(record.dump) or false
      return fn
   end
   local value = read(policy)
   for _, module in ipairs(intercept.modulesIn(value)) do
      if torch.type(module) == 'nn.Copy' then recogniseCopy(module, printOf) end
      nameStandIns(module, printOf)
   end
   return value
end

---Refuses a network that would train differently without its stored functions.
---@param network table
function stored.checkBackward(network)
   for _, module in ipairs(intercept.modulesIn(network)) do
      for _, name in ipairs(TRAINING) do
         local method = rawget(module, name)
         if type(method) == 'function' and debug.getinfo(method, 'S').source == '=(stored function)'
         then
            method()
         end
      end
   end
end

return stored
