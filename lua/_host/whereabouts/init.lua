-- Makes Ctrl-C say where the program was before it ends the process. Until then it costs nothing:
-- the program's state has no hook, and its compiled loops test nothing. See `handler.lua`.
local ffi = require 'ffi'
local addressOf = require('_host.internals').address
local settings = require '_host.settings'
local system = require '_host.system'
local C = ffi.C

local whereabouts = {}

local DECLARATIONS = [[
typedef struct {
   int event; const char *name, *namewhat, *what, *source;
   int currentline, nups, linedefined, lastlinedefined; char short_src[60]; int level;
} mt_whereabouts_frame;
typedef void (*mt_whereabouts_handler)(int);
typedef struct {
   uintptr_t own, program; const char *library, *internals; char *place;
   int (*getstack)(uintptr_t, int, void *), (*getinfo)(uintptr_t, const char *, void *);
   int (*sethook)(uintptr_t, void *, int, int);
   void *(*signal)(int, void *);
   int (*raise)(int), (*ualarm)(int, int), (*sigrelse)(int);
   intptr_t (*write)(int, const char *, size_t);
   mt_whereabouts_handler onInterrupt, onAlarm, onFault;
} mt_whereabouts;
]]
ffi.cdef(DECLARATIONS .. [[
uintptr_t mt_whereabouts_new(void) asm("luaL_newstate");
void mt_whereabouts_open(uintptr_t) asm("luaL_openlibs");
int mt_whereabouts_load(uintptr_t, const char *) asm("luaL_loadfile");
void mt_whereabouts_number(uintptr_t, double) asm("lua_pushnumber");
void mt_whereabouts_string(uintptr_t, const char *) asm("lua_pushstring");
int mt_whereabouts_call(uintptr_t, int, int, int) asm("lua_pcall");
void mt_whereabouts_getstack(void) asm("lua_getstack");
void mt_whereabouts_getinfo(void) asm("lua_getinfo");
void mt_whereabouts_sethook(void) asm("lua_sethook");
void mt_whereabouts_signal(void) asm("signal");
void mt_whereabouts_raise(void) asm("raise");
void mt_whereabouts_ualarm(void) asm("ualarm");
void mt_whereabouts_sigrelse(void) asm("sigrelse");
void mt_whereabouts_write(void) asm("write");
]])

local SIGINT, FOLDER = 2, settings.root .. '/_host/'
-- What the plan points to stays here.
local plan, kept = nil, {library = '@' .. settings.root .. '/', thread = coroutine.create(print)}

local function prepare()
   local lua = ffi.load(settings.interpreter)
   local file = assert(io.open(FOLDER .. 'internals.lua'))
   kept.lua, kept.internals = lua, file:read('*a')
   file:close()
   plan = ffi.new('mt_whereabouts', {library = kept.library, internals = kept.internals,
                                     program = addressOf(kept.thread)})
   for names, library in pairs{['getstack getinfo sethook'] = lua,
                               ['signal raise ualarm sigrelse write'] = C} do
      for name in names:gmatch('%S+') do
         plan[name] = ffi.cast('void *', library['mt_whereabouts_' .. name])
      end
   end
   for _ = 1, 2 do
      local state = lua.mt_whereabouts_new()
      plan.own = state
      lua.mt_whereabouts_open(state)
      assert(lua.mt_whereabouts_load(state, FOLDER .. 'whereabouts/handler.lua') == 0)
      lua.mt_whereabouts_number(state, tonumber(ffi.cast('uintptr_t', ffi.cast('void *', plan))))
      lua.mt_whereabouts_string(state, DECLARATIONS)
      assert(lua.mt_whereabouts_call(state, 2, 0, 0) == 0)
   end
end

---Takes over Ctrl-C, unless it is ignored or handled already. Windows runs handlers on another
---thread, while the program goes on, so there Ctrl-C only ends the process.
function whereabouts.install()
   if not system.interruptsInPlace or not ffi.abi('gc64') then return end
   if not plan then prepare() end
   local previous = plan.signal(SIGINT, plan.onInterrupt)
   if previous ~= nil then plan.signal(SIGINT, previous) end
end

---Has Ctrl-C write 'file:line' to a buffer of 1,024 bytes, whose owner must then end the process.
---@param address number? nil to end it at once again
function whereabouts.leaveEndingTo(address)
   if plan then plan.place = ffi.cast('char *', address or 0) end
end

return whereabouts
