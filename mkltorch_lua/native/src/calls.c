/* The two ways from Lua into an extension, each under a guard. */

HOSTED char mkltorch_library_1;
/* How many states are recording. Their calls go through Lua first, which may refuse them. */
static int recordings;
enum { GROWTH_TO_REPORT = 1 << 20 };

HOSTED void mtth_countRecordings(int change) { THAtomicAdd(&recordings, change); }
HOSTED Thread *mtth_thread(void) { return &thread; }

/* Pushes a function of lua/_app/native/init.lua. */
INTERNAL void pushService(lua_State *L, const char *name)
{
    luaL_checkstack(L, LUA_MINSTACK, name);
    lua_getfield(L, LUA_REGISTRYINDEX, "mkltorch.native");
    if (lua_isnil(L, -1)) luaL_error(L, "this Lua state was not made by mkltorch-lua");
    lua_getfield(L, -1, name);
    lua_remove(L, -2);
}

/* Lua C functions -------------------------------------------------------------------------- */

typedef struct { Guard **innermost, *outer; } Entry;
static void leave(Entry *entry) { *entry->innermost = entry->outer; }

static int guarded(lua_State *L, lua_CFunction function)
{
    if (__atomic_load_n(&recordings, __ATOMIC_RELAXED)) {
        pushService(L, "beforeCall");
        lua_call(L, 0, 0);
    }
    Thread *self = &thread;
    Guard guard;
    guard.L = L, guard.region = NULL;
    /* LuaJIT's errors unwind as C++'s do, so they run this too. */
    Entry entry __attribute__((cleanup(leave))) = {&self->guard, self->guard};
    self->guard = &guard;
    int results = function(L);
    if (self->grown >= GROWTH_TO_REPORT && results >= 0) {
        pushService(L, "afterCall");
        lua_call(L, 0, 0);
    }
    return results;
}

/* The function itself is the last upvalue, so that its own keep their numbers. */
static int callPlain(lua_State *L) { return guarded(L, lua_tocfunction(L, lua_upvalueindex(1))); }

static int callClosure(lua_State *L)
{
    int last = 2;
    while (!lua_isnone(L, lua_upvalueindex(last + 1))) last++;
    return guarded(L, lua_tocfunction(L, lua_upvalueindex(last)));
}

PUBLIC void mtth_pushcclosure(lua_State *L, lua_CFunction function, int upvalues)
{
    lua_pushcfunction(L, function);
    lua_pushcclosure(L, upvalues ? callClosure : callPlain, upvalues + 1);
}

PUBLIC void luaT_setfuncs(lua_State *L, const luaL_Reg *functions, int upvalues)
{
    luaL_checkstack(L, upvalues + 1, "too many upvalues");
    for (const luaL_Reg *each = functions; each && each->name; each++) {
        for (int copied = 0; copied < upvalues; copied++) lua_pushvalue(L, -upvalues);
        mtth_pushcclosure(L, each->func, upvalues);
        lua_setfield(L, -2 - upvalues, each->name);
    }
    lua_pop(L, upvalues);
}

PUBLIC void mtth_openlib(lua_State *L, const char *name, const luaL_Reg *functions, int upvalues)
{
    if (name) {
        luaL_register(L, name, &(luaL_Reg) {NULL, NULL});
        lua_insert(L, -1 - upvalues);
    }
    luaT_setfuncs(L, functions, upvalues);
}

/* Calls its first argument with the rest. An FFI call made so is never compiled. */
INTERNAL int callFirst(lua_State *L)
{
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
}

/* FFI calls --------------------------------------------------------------------------------
   Compiled Lua makes these, so nothing here touches its state. Lua names the target, calls a
   relay as if that were the target, and then looks whether it failed. */

HOSTED int mtth_isInExtension(void *function)
{
    Dl_info place, markPlace;
    void *library = dladdr(function, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library) return 0;
    void *mark = dlsym(library, "mkltorch_extension");
    dlclose(library);
    return mark && dladdr(mark, &markPlace) && markPlace.dli_fbase == place.dli_fbase;
}

HOSTED Thread *mtth_aim(void *target)
{
    thread.target = target;
    return &thread;
}

/* The unwinder asks this what a relay does with an exception. It stops all but LuaJIT's own. */
static __attribute__((used)) _Unwind_Reason_Code relayPersonality(
    int version, _Unwind_Action phase, uint64_t class, struct _Unwind_Exception *exception,
    struct _Unwind_Context *context)
{
    int passes = phase & _UA_FORCE_UNWIND || class >> 16 == 0x4c55414a4954; /* "LUAJIT" */
    if (phase & _UA_SEARCH_PHASE) return passes ? _URC_CONTINUE_UNWIND : _URC_HANDLER_FOUND;
    if (passes) {
        thread.guard = thread.guard->outer;
        return _URC_CONTINUE_UNWIND;
    }
    if (class != OUR_EXCEPTION) {
        strcpy(thread.message, "C++ exception");
        _Unwind_DeleteException(exception);
    }
    _longjmp(thread.guard->landing, 1);
}

/* A relay passes on every register that can hold an argument, and a wide one some of the stack. */
#define LIST6(T, x) T x##0, T x##1, T x##2, T x##3, T x##4, T x##5
#define LIST8(T, x) LIST6(T, x), T x##6, T x##7
#define NARROW(Whole, Floating) LIST6(Whole, i), LIST8(Floating, f)
#define WIDE(Whole, Floating) NARROW(Whole, Floating), LIST8(Whole, a), LIST8(Whole, b), LIST8(Whole, c)

#define RELAY(name, Result, LIST) \
    static Result name(LIST(long, double)) \
    { \
        __asm__(".cfi_personality 0x1b, relayPersonality"); \
        Thread *volatile self = &thread; \
        Guard guard; \
        guard.outer = self->guard, guard.L = NULL, guard.region = NULL; \
        self->guard = &guard; \
        if (_setjmp(guard.landing)) { \
            self->guard = guard.outer, self->failed = 1; \
            return 0; \
        } \
        Result result = ((Result (*)(LIST(long, double))) self->target)(LIST(, )); \
        self->guard = guard.outer; \
        return result == result ? result : (Result) NAN; /* LuaJIT misreads other NaNs */ \
    }

#if defined(__ELF__) && (defined(__x86_64__) || defined(__aarch64__))
RELAY(narrowWhole, long, NARROW) RELAY(narrowFloat, float, NARROW) RELAY(narrowDouble, double, NARROW)
RELAY(wideWhole, long, WIDE) RELAY(wideFloat, float, WIDE) RELAY(wideDouble, double, WIDE)

/* `floatBytes` is the size of a floating result, or else 0. Gives NULL if no relay will do. */
HOSTED void *mtth_relay(int wholes, int floats, int floatBytes)
{
    void *narrow[] = {narrowWhole, narrowFloat, narrowDouble};
    void *wide[] = {wideWhole, wideFloat, wideDouble};
    int stacked = THMax(wholes - 6, 0) + THMax(floats - 8, 0);
    return stacked > 24 ? NULL : (stacked ? wide : narrow)[floatBytes / 4];
}
#else
HOSTED void *mtth_relay(int wholes, int floats, int floatBytes) { return NULL; }
#endif
