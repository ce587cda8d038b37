-- The FFI's way into extensions, and into TH itself through `ffi.C`.
--
-- Such a function may raise an error, which cannot unwind through compiled Lua. So scripts get a
-- Lua function in its place, which calls it through a relay (see `native/src/calls.c`).
local ffi = require 'ffi'
local torch = require 'torch'
local generate = require '_host.generate'
local pointers = require 'torch.pointers'
local structs = require '_tensor.structs'
local fail = require('_host.errors').fail
local C, cast, band, bor, rshift = ffi.C, ffi.cast, bit.band, bit.bor, bit.rshift
local pcall, tonumber = pcall, tonumber

local namespaces = {}

-- Signatures ---------------------------------------------------------------------------------

-- The parts of a type's `info`, from LuaJIT's lj_ctype.h.
local NUMBER, POINTER, VOID, ENUM, FUNCTION, TYPEDEF, ATTRIBUTE = 0, 2, 4, 5, 6, 7, 8
local IS_FLOATING, IS_VARIADIC = 0x04000000, 0x00800000

local function sortOf(described) return rshift(described.info, 28) end

local function typeOf(value) return ffi.typeinfo(tonumber(ffi.typeof(value))) end

local function isFunction(value)
   return type(value) == 'cdata' and sortOf(typeOf(value)) == FUNCTION
end

local function childOf(described)
   local child = ffi.typeinfo(band(described.info, 0xffff))
   return (sortOf(child) == TYPEDEF or sortOf(child) == ATTRIBUTE) and childOf(child) or child
end

-- 0 for what an integer register holds, or else the size of a float or a double; nil for the rest.
local function floatBytes(described)
   local sort = sortOf(described)
   if sort == POINTER or sort == VOID or sort == ENUM then return 0 end
   if sort ~= NUMBER or described.size > 8 then return nil end
   return band(described.info, IS_FLOATING) ~= 0 and described.size or 0
end

local function relayFor(signature)
   local result, wholes, floats = floatBytes(childOf(signature)), 0, 0
   if not result or band(signature.info, IS_VARIADIC) ~= 0 then return nil end
   local link = signature
   while link.sib do
      link = ffi.typeinfo(link.sib)
      if sortOf(link) ~= ATTRIBUTE then
         local size = floatBytes(childOf(link))
         if not size then return nil end
         if size > 0 then floats = floats + 1 else wholes = wholes + 1 end
      end
   end
   local relay = C.mtth_relay(wholes, floats, result)
   return relay ~= nil and relay or nil
end

local RELAYED = [[
return function(...)
   if native.isRecording then native.beforeCall() end
   local thread = aim(target)
   $call
   if thread.failed ~= 0 then raise(thread) end
   if thread.grown > 1e6 then native.afterCall() end
   $result
end]]

local function raise(thread)
   thread.failed = 0
   fail(ffi.string(thread.message))
end

local function guarded(name, target)
   local native = require '_app.native'
   -- These cannot fail, and scripts pass them on as pointers.
   if not isFunction(target) or name:find('^TH.*_free$')
      or name:find('^TH.*_retain$') or name:find('^THAtomic') or name == 'THFree' then
      return target
   end
   local signature = typeOf(target)
   local relay = relayFor(signature)
   if not relay then return function(...) return native.guard(target, ...) end end
   local isVoid = sortOf(childOf(signature)) == VOID
   return generate.run(name, RELAYED, {
      native = native, aim = C.mtth_aim, target = cast('void *', target), raise = raise,
      relay = cast(ffi.typeof('$ *', ffi.typeof(target)), relay),
   }, {call = (isVoid and '' or 'local value = ') .. 'relay(...)',
       result = isVoid and '' or 'return value'})
end

-- What needs no compiler -------------------------------------------------------------------------

local PLAIN = {
   Tensor_retain = function(t) structs.retainTensor(t) end,
   Storage_retain = function(storage) structs.retainStorage(storage) end,
   Tensor_free = function(t) structs.freeTensor(t) end,
   Storage_free = function(storage) structs.freeStorage(storage) end,
   Storage_setFlag = function(struct, flag) struct.flag = bor(struct.flag, flag) end,
   Storage_clearFlag = function(struct, flag) struct.flag = band(struct.flag, bit.bnot(flag)) end,
}
PLAIN.Tensor_setFlag, PLAIN.Tensor_clearFlag = PLAIN.Storage_setFlag, PLAIN.Storage_clearFlag

local function plain(name)
   local Struct, ending = name:match('^(TH%u%l+%u%l+)_'), name:match('^TH%u%l+(%u.*)')
   local body = not package.loaded['_app.native'] and PLAIN[ending]
   if not body then return nil end
   structs.expectThreads()
   Struct = ffi.typeof(Struct .. ' *')
   return function(struct, flag) body(cast(Struct, struct), flag) end
end

-- Look-ups -----------------------------------------------------------------------------------

local shared = debug.getmetatable(C)
local unguarded = shared.__index
local found = setmetatable({}, {__mode = 'k'})

local function isOfTorch7(name) return name:find('^TH%u') or name:find('^_TH') end

local function find(library, name)
   if type(name) ~= 'string' then return nil end
   if isOfTorch7(name) then
      local own = plain(name)
      if own then return own end
      require '_app.native'
      local ok, value = pcall(unguarded, library, name)
      if not ok and (value:find('undefined symbol') or value:find('Symbol not found')) then
         fail("%s is a function of Torch7's that mkltorch-lua does not have", name)
      end
      return ok and guarded(name, value)
   end
   local ok, value = pcall(unguarded, library, name)
   return ok and package.loaded['_app.native'] and isFunction(value)
      and unguarded(C, 'mtth_isInExtension')(cast('void *', value)) ~= 0 and guarded(name, value)
end

function shared.__index(library, name)
   local known = found[library]
   if not known then
      known = {}
      found[library] = known
   end
   local value = known[name]
   if value == nil then
      value = find(library, name)
      -- Variables are read afresh.
      value = type(value) == 'function' and value
      if value or pcall(unguarded, library, name) then known[name] = value end
   end
   return value or (unguarded(library, name))
end
jit.flush()

local identity, isPointing = torch.pointer, false

---A script that declares TH's functions may pass them what `torch.pointer` gives.
function namespaces.pointToStructs()
   if isPointing then return end
   isPointing = true
   pointers.followStorages()
   function torch.pointer(value)
      local struct = pointers.structOf(value)
      return struct and structs.address(struct) or identity(value)
   end
end

return namespaces
