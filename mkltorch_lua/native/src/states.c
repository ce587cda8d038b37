/* Lua states of the library's own making: those that extensions ask for, and engines.

   An engine is a spare state that runs TH's maths with torch's functions, on the caller's memory.
   The caller's own state cannot: it may be in compiled code, or the caller one of many threads. */

static lua_State *(*openState)(void);
static int (*closeState)(lua_State *);

HOSTED void mtth_setHost(lua_State *(*open)(void), int (*close)(lua_State *))
{
    openState = open, closeState = close;
}

PUBLIC lua_State *mtth_newstate(void)
{
    lua_State *L = openState();
    if (L) lua_settop(L, 0);
    return L;
}

PUBLIC void mtth_close(lua_State *L)
{
    if (!closeState(L)) lua_close(L);
}

/* Our states have their libraries, some with changes that opening them again would undo. */
PUBLIC void mtth_openlibs(lua_State *L)
{
    lua_getfield(L, LUA_REGISTRYINDEX, "mkltorch.native");
    int isOurs = lua_toboolean(L, -1);
    lua_pop(L, 1);
    if (isOurs) pushService(L, "openLibraries"), lua_call(L, 0, 0);
    else luaL_openlibs(L);
}

/* Source goes through the loaders of `th`, or `#` would not work on tensors. */
static int loadWith(lua_State *L, const char *loader, int arguments)
{
    pushService(L, loader);
    lua_insert(L, -1 - arguments);
    int status = lua_pcall(L, arguments, 2, 0);
    if (status) return status;
    int failed = lua_isnil(L, -2);
    lua_remove(L, failed ? -2 : -1);
    return failed ? LUA_ERRSYNTAX : 0;
}

PUBLIC int mtth_loadbuffer(lua_State *L, const char *code, size_t length, const char *name)
{
    lua_pushlstring(L, code, length);
    lua_pushstring(L, name);
    return loadWith(L, "loadstring", 2);
}

PUBLIC int mtth_loadstring(lua_State *L, const char *code)
{
    return mtth_loadbuffer(L, code, strlen(code), code);
}

PUBLIC int mtth_loadfile(lua_State *L, const char *path)
{
    lua_pushstring(L, path);
    int status = loadWith(L, "loadfile", 1);
    return status && path && access(path, R_OK) ? LUA_ERRFILE : status;
}

/* Engines ---------------------------------------------------------------------------------- */

/* lua/_app/native/engine.lua declares the first four fields too. */
typedef struct Engine {
    const Word *arguments;
    double result, grown;
    int threads;
    lua_State *L; /* its stack holds a table of the routines that it has compiled */
    struct Engine *next;
} Engine;

/* Each thread keeps one engine, and leaves it for another when it ends. */
static Engine *spare;
static pthread_mutex_t spareLock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t ownEngine;

static void retire(void *engine)
{
    pthread_mutex_lock(&spareLock);
    ((Engine *) engine)->next = spare, spare = engine;
    pthread_mutex_unlock(&spareLock);
}

static __attribute__((constructor)) void prepareEngines(void) { pthread_key_create(&ownEngine, retire); }

static Engine *hireEngine(void)
{
    pthread_mutex_lock(&spareLock);
    Engine *engine = spare;
    if (engine) spare = engine->next;
    pthread_mutex_unlock(&spareLock);
    if (!engine) {
        lua_State *L = mtth_newstate();
        if (!L) FAIL("cannot start a Lua state for TH's maths");
        engine = THAlloc(sizeof *engine);
        engine->L = L;
        lua_newtable(L);
    }
    pthread_setspecific(ownEngine, engine);
    return engine;
}

static void callEngine(lua_State *L, int arguments, int results)
{
    if (!lua_pcall(L, arguments, results, 0)) return;
    char message[MESSAGE_BYTES];
    snprintf(message, sizeof message, "%s", lua_isstring(L, -1) ? lua_tostring(L, -1) : "interrupted");
    lua_settop(L, 1);
    FAIL("%s", message);
}

/* Runs a routine of maths.py, and gives the number that it returns. */
INTERNAL double compute(int number, Kind kind, const Word *arguments)
{
    extern const Routine ROUTINES[];
    Engine *engine = pthread_getspecific(ownEngine);
    if (!engine) engine = hireEngine();
    lua_State *L = engine->L;
    int key = number * 8 + kind + 1;
    lua_rawgeti(L, 1, key);
    if (lua_isnil(L, -1)) {
        lua_pop(L, 1);
        pushService(L, "compile");
        lua_pushlightuserdata(L, engine);
        lua_pushinteger(L, kind + 1);
        lua_pushstring(L, ROUTINES[number].name);
        lua_pushstring(L, ROUTINES[number].parameters);
        lua_pushstring(L, ROUTINES[number].body);
        callEngine(L, 5, 1);
        lua_pushvalue(L, -1);
        lua_rawseti(L, 1, key);
    }
    engine->arguments = arguments, engine->result = engine->grown = 0;
    engine->threads = inRegion() ? -1 : thread.threads;
    callEngine(L, 0, 0);
    if (engine->grown) THHeapUpdate(engine->grown);
    return engine->result;
}
