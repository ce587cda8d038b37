-- Saved Lua functions: the bytecode that goes into a .t7 file, and the bytecode that comes out.
local calls = require '_host.bytecode.calls'
local decode = require '_host.bytecode.decode'
local encode = require '_host.bytecode.encode'
local length = require '_host.bytecode.length'
local refusal = require '_host.bytecode.refusal'
local verify = require '_host.bytecode.verify'
local fail = require('_host.errors').fail

local ipairs, pcall, loadstring, type = ipairs, pcall, loadstring, type
local dumpFunction, setmetatable = string.dump, setmetatable

local bytecode = {}
local placeholders = setmetatable({}, {__mode = 'k'})

-- Each job of `threads` and each clone of a network converts the same few functions again.
local REMEMBERED_BYTES = 2 ^ 20

local function remembering(convert)
   local known, bytes = {}, 0
   return function(dump)
      if not known[dump] then
         local converted = convert(dump)
         if bytes > REMEMBERED_BYTES then known, bytes = {}, 0 end
         known[dump], bytes = converted, bytes + #dump
      end
      return known[dump]
   end
end

local toTorch7 = remembering(function(dump)
   local chunk = decode(dump)
   for _, prototype in ipairs(chunk.prototypes) do length.toInstruction(prototype) end
   return encode(chunk)
end)

local toOurs = remembering(function(dump)
   local chunk = decode(dump)
   if chunk.usesBitOperators and not loadstring('return ~0') then
      refusal.foreign('it uses bit operators, which need lupa 2.9')
   end
   for _, prototype in ipairs(chunk.prototypes) do
      verify.prototype(prototype, chunk.linkSlots)
      if chunk.linkSlots == 0 then calls.widen(prototype) end
      length.toPower(prototype)
   end
   return encode(chunk)
end)

local function fromTorch7(dump)
   local fn, problem = loadstring(toOurs(dump), '=(saved function)')
   return fn or refusal.damaged('%s', problem)
end

---The bytecode of a Lua function, in the form that Torch7 (LuaJIT 2.1 with GC64) runs.
---@param fn function
---@return string dump
function bytecode.export(fn)
   local original = bytecode.original(fn)
   if original then return original end
   -- Mode 'd' sorts the keys of table constants, so that saved bytes are the same on every run.
   local isLua, dump = pcall(dumpFunction, fn, 'd')
   if not isLua then fail('cannot save %s: only functions written in Lua have bytecode', fn) end
   local result, reason = refusal.catch(toTorch7, dump)
   return result or fail('cannot save %s: %s', fn, reason)
end

---Checks, translates and loads a dump from any LuaJIT 2, without running it. Upvalues start nil.
---@param dump string
---@return function? fn
---@return string? reason
---@return ('damaged'|'foreign')? kind 'foreign' when the dump may be sound but cannot run here
function bytecode.import(dump)
   if type(dump) ~= 'string' then return nil, 'the bytecode is not a string', 'damaged' end
   return refusal.catch(fromTorch7, dump)
end

---A function that stands for foreign bytecode: it raises when called and can be saved again.
---@param dump string
---@param reason string
---@param upvalues any kept by reference, for `bytecode.original`
---@return function
function bytecode.placeholder(dump, reason, upvalues)
   -- The function owns the record: upvalues that lead back to it would pin a strong entry forever.
   local record = {dump = dump, reason = reason, upvalues = upvalues}
   local function placeholder()
      fail('cannot call this saved function: %s. Replace it with one defined from source',
         record.reason)
   end
   placeholders[placeholder] = setmetatable({record}, {__mode = 'v'})
   return placeholder
end

---What a placeholder stands for; nil for any other function.
---@param fn function
---@return string? dump
---@return any upvalues
function bytecode.original(fn)
   local entry = placeholders[fn]
   if not entry then return nil end
   return entry[1].dump, entry[1].upvalues
end

return bytecode
