-- Joins this state to the compiled library that serves extensions; see docs/extensions.md.
local ffi = require 'ffi'
require 'torch'
local backend = require '_backend.settings'
local class = require 'torch.class'
local memory = require '_tensor.memory'
local mirrors = require '_tensor.mirrors'
local pointers = require 'torch.pointers'
local structs = require '_tensor.structs'
local userdata = require '_host.userdata'
local watch = require '_ops.watch'
local fail = require('_host.errors').fail
local missingSymbol = require('_host.native').missingSymbol
local host = require '_host.settings'
local python = require('_host.python').module 'native.loading'
local C, cast, rawget, rawset, tonumber = ffi.C, ffi.cast, rawget, rawset, tonumber

ffi.cdef [[
typedef struct { int failed, threads; ptrdiff_t grown; char message[2048]; } mt_th_Thread;
mt_th_Thread *mtth_thread(void);
mt_th_Thread *mtth_aim(void *);
void *mtth_relay(int, int, int);
int mtth_isInExtension(void *);
void mtth_countRecordings(int);
void mt_th_setThreads(int) asm("THSetNumThreads");
int mt_th_add(uintptr_t, int) asm("THAtomicAdd");
void mt_th_freeTensor(void *) asm("THByteTensor_free");
void mt_th_freeStorage(void *) asm("THByteStorage_free");
]]

local native = {path = python.library()}

---What the library calls.
local services = {loadstring = loadstring, loadfile = loadfile}
debug.getregistry()['mkltorch.native'] = services

local join = require('_host.require').loadlib(native.path, 'mtth_join')
---`guard(f, ...)` calls `f` so that TH's errors reach this state; `address` is its `lua_State`.
native.guard, pointers.box, structs.finishTensor, structs.finishStorage, native.address =
   join(userdata.marked)

structs.add, structs.freeTensor, structs.freeStorage =
   C.mt_th_add, C.mt_th_freeTensor, C.mt_th_freeStorage

local followsThreads = false

---Loads an extension.
---@param path string
---@return function guard
function native.open(path)
   local problem = python.bind(path)
   local _, missing = missingSymbol(problem or '')
   if missing and (missing:find('^TH') or missing:find('^luaT_')) then
      fail("%s needs %s, a function of Torch7's that mkltorch-lua does not have", path, missing)
   end
   if problem then fail('cannot load %s: %s', path, problem) end
   python.devices(host.cudaOnCpu or 0)
   -- Once more for each, since it may have brought OpenMP with it.
   if followsThreads then C.mt_th_setThreads(backend.threads())
   else backend.followThreads(C.mt_th_setThreads) end
   followsThreads = true
   return native.guard
end

-- Around each call -----------------------------------------------------------------------------

---Set while C code could reach a recorded storage through a struct that it got earlier.
native.isRecording = false

function mirrors.onConceal()
   if not native.isRecording then C.mtth_countRecordings(1) end
   native.isRecording = true
end
if watch.active then mirrors.onConceal() end

---No one can tell which of those a call will use, so it counts as an access to them all.
function native.beforeCall()
   if not native.isRecording then return end
   local anyLeft = false
   for _, storage in ipairs(memory.allConcealed()) do
      if rawget(storage, '_struct') then
         memory.concealedData(storage)
         anyLeft = anyLeft or memory.isConcealed(storage)
      end
   end
   if not anyLeft then C.mtth_countRecordings(-1) end
   native.isRecording = anyLeft
end

---Tells the collector of the memory that C has given to storages.
function native.afterCall()
   local thread = C.mtth_thread()
   local grown = tonumber(thread.grown)
   thread.grown = 0
   memory.pressure(grown)
end

services.beforeCall, services.afterCall = native.beforeCall, native.afterCall

-- Objects --------------------------------------------------------------------------------------

local Generator = class.find('torch.Generator')
local void = ffi.typeof('void *')

local function noStruct(name)
   fail('a %s is not a C struct in mkltorch-lua, so C code cannot use it', name)
end

function services.expose(object)
   local struct = pointers.structOf(object)
   if struct then return struct end
   if getmetatable(object) ~= Generator then noStruct(class.typename(object)) end
   -- The recorder would miss C's draws, and refuses this.
   for _, storage in ipairs(memory.allConcealed()) do memory.concealedData(storage) end
   object._pointer = object._pointer or cast(void, object._state)
   return object._pointer
end

function services.adopt(owner, address)
   return pointers.adopt(owner, cast(void, address)) or noStruct(owner.__typename)
end

function services.defineClass(name, parent, new, destructor, factory, module)
   local defined = debug.getregistry()[name]
   if not defined then
      return rawset(class.define{name = name, parent = parent, new = new, factory = factory,
                                 module = module}, '__gc', destructor)
   end
   -- Torch7 lets C complete a class that Lua began.
   for field, value in pairs{new = new, __gc = destructor, __factory = factory} do
      if rawget(defined, field) then fail('%s has been already assigned a %s', name, field) end
      rawset(defined, field, value)
   end
   return defined
end

-- A state that an extension opens for scripts inherits `--cuda-on-cpu`, as a worker does.
function services.openLibraries()
   local devices = python.devices(0)
   if devices > 0 then require('_app.cuda').enable(devices, true) end
end

function services.compile(...) return require('_app.native.engine').compile(...) end

return native
