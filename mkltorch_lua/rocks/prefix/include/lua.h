/* Lua 5.1's C interface with LuaJIT's additions, for modules that mkltorch-lua loads.
   The Lua 5.1 manual describes it. */
#ifndef lua_h
#define lua_h

#include <stdarg.h>

#include "luaconf.h"

#define LUA_VERSION_NUM 501
#define LUA_VERSION "Lua 5.1"
#define LUA_RELEASE LUA_VERSION ".4"
#define LUA_SIGNATURE "\x1bLua"

typedef struct lua_State lua_State;
typedef LUA_INTEGER lua_Integer;
typedef LUA_NUMBER lua_Number;
typedef int (*lua_CFunction)(lua_State *);

/* States */

typedef void *(*lua_Alloc)(void *context, void *block, size_t old_size, size_t new_size);

LUA_API lua_State *lua_newstate(lua_Alloc, void *context);
LUA_API lua_Alloc lua_getallocf(lua_State *, void **context);
LUA_API void lua_setallocf(lua_State *, lua_Alloc, void *context);
LUA_API lua_CFunction lua_atpanic(lua_State *, lua_CFunction handler);
LUA_API const lua_Number *lua_version(lua_State *);
LUA_API void lua_close(lua_State *);
#define lua_open() luaL_newstate()

/* The stack */

#define LUA_MINSTACK 20
#define LUA_REGISTRYINDEX (-10000)
#define LUA_ENVIRONINDEX (LUA_REGISTRYINDEX - 1)
#define LUA_GLOBALSINDEX (LUA_REGISTRYINDEX - 2)
#define lua_upvalueindex(number) (LUA_GLOBALSINDEX - (number))

LUA_API int lua_checkstack(lua_State *, int slots);
LUA_API int lua_gettop(lua_State *);
LUA_API void lua_settop(lua_State *, int at);
LUA_API void lua_copy(lua_State *, int from, int to);
LUA_API void lua_insert(lua_State *, int at);
LUA_API void lua_pushvalue(lua_State *, int at);
LUA_API void lua_remove(lua_State *, int at);
LUA_API void lua_replace(lua_State *, int at);
#define lua_pop(state, count) lua_settop(state, -1 - (count))
#define lua_getregistry(state) lua_pushvalue(state, LUA_REGISTRYINDEX)

/* Any value */

#define LUA_TNONE (-1)
LUA_API int lua_type(lua_State *, int at);
LUA_API const char *lua_typename(lua_State *, int type);
LUA_API int lua_equal(lua_State *, int left, int right);
LUA_API int lua_lessthan(lua_State *, int left, int right);
LUA_API int lua_rawequal(lua_State *, int left, int right);
LUA_API size_t lua_objlen(lua_State *, int at);
LUA_API const void *lua_topointer(lua_State *, int at);
LUA_API int lua_getmetatable(lua_State *, int at);
LUA_API int lua_setmetatable(lua_State *, int at);
LUA_API void lua_getfenv(lua_State *, int at);
LUA_API int lua_setfenv(lua_State *, int at);
#define lua_isnone(state, at) (LUA_TNONE == lua_type(state, at))

/* nil and booleans */

#define LUA_TNIL 0
#define LUA_TBOOLEAN 1
LUA_API void lua_pushnil(lua_State *);
LUA_API void lua_pushboolean(lua_State *, int truth);
LUA_API int lua_toboolean(lua_State *, int at);
#define lua_isnil(state, at) (LUA_TNIL == lua_type(state, at))
#define lua_isnoneornil(state, at) (LUA_TNIL >= lua_type(state, at))
#define lua_isboolean(state, at) (LUA_TBOOLEAN == lua_type(state, at))

/* Numbers */

#define LUA_TNUMBER 3
LUA_API int lua_isnumber(lua_State *, int at);
LUA_API void lua_pushinteger(lua_State *, lua_Integer);
LUA_API lua_Integer lua_tointeger(lua_State *, int at);
LUA_API lua_Integer lua_tointegerx(lua_State *, int at, int *succeeded);
LUA_API void lua_pushnumber(lua_State *, lua_Number);
LUA_API lua_Number lua_tonumber(lua_State *, int at);
LUA_API lua_Number lua_tonumberx(lua_State *, int at, int *succeeded);

/* Strings */

#define LUA_TSTRING 4
LUA_API int lua_isstring(lua_State *, int at);
LUA_API void lua_pushstring(lua_State *, const char *text);
LUA_API void lua_pushlstring(lua_State *, const char *bytes, size_t length);
LUA_API const char *lua_pushfstring(lua_State *, const char *format, ...);
LUA_API const char *lua_pushvfstring(lua_State *, const char *format, va_list);
LUA_API const char *lua_tolstring(lua_State *, int at, size_t *length);
LUA_API void lua_concat(lua_State *, int count);
#define lua_pushliteral(state, literal) lua_pushlstring(state, "" literal, sizeof(literal) - 1)
#define lua_tostring(state, at) lua_tolstring(state, at, NULL)
#define lua_strlen(state, at) lua_objlen(state, at)

/* Tables */

#define LUA_TTABLE 5
LUA_API void lua_createtable(lua_State *, int items, int fields);
LUA_API int lua_next(lua_State *, int table);
LUA_API void lua_gettable(lua_State *, int table);
LUA_API void lua_settable(lua_State *, int table);
LUA_API void lua_getfield(lua_State *, int table, const char *key);
LUA_API void lua_setfield(lua_State *, int table, const char *key);
LUA_API void lua_rawget(lua_State *, int table);
LUA_API void lua_rawset(lua_State *, int table);
LUA_API void lua_rawgeti(lua_State *, int table, int key);
LUA_API void lua_rawseti(lua_State *, int table, int key);
#define lua_istable(state, at) (LUA_TTABLE == lua_type(state, at))
#define lua_newtable(state) lua_createtable(state, 0, 0)
#define lua_getglobal(state, name) lua_getfield(state, LUA_GLOBALSINDEX, name)
#define lua_setglobal(state, name) lua_setfield(state, LUA_GLOBALSINDEX, name)

/* Userdata */

#define LUA_TLIGHTUSERDATA 2
#define LUA_TUSERDATA 7
LUA_API int lua_isuserdata(lua_State *, int at);
LUA_API void *lua_newuserdata(lua_State *, size_t bytes);
LUA_API void lua_pushlightuserdata(lua_State *, void *);
LUA_API void *lua_touserdata(lua_State *, int at);
#define lua_islightuserdata(state, at) (LUA_TLIGHTUSERDATA == lua_type(state, at))

/* Functions */

typedef const char *(*lua_Reader)(lua_State *, void *context, size_t *length);
typedef int (*lua_Writer)(lua_State *, const void *bytes, size_t length, void *context);
#define lua_Chunkreader lua_Reader
#define lua_Chunkwriter lua_Writer

#define LUA_TFUNCTION 6
LUA_API int lua_iscfunction(lua_State *, int at);
LUA_API void lua_pushcclosure(lua_State *, lua_CFunction, int upvalues);
LUA_API lua_CFunction lua_tocfunction(lua_State *, int at);
LUA_API int lua_load(lua_State *, lua_Reader, void *context, const char *name);
LUA_API int lua_loadx(lua_State *, lua_Reader, void *context, const char *name, const char *mode);
LUA_API int lua_dump(lua_State *, lua_Writer, void *context);
#define lua_isfunction(state, at) (LUA_TFUNCTION == lua_type(state, at))
#define lua_pushcfunction(state, function) lua_pushcclosure(state, function, 0)
#define lua_register(state, name, function) \
    (lua_pushcclosure(state, function, 0), lua_setglobal(state, name))

/* Calls, and how they end */

#define LUA_MULTRET (-1)
#define LUA_OK 0
#define LUA_YIELD 1
#define LUA_ERRRUN 2
#define LUA_ERRSYNTAX 3
#define LUA_ERRMEM 4
#define LUA_ERRERR 5
LUA_API void lua_call(lua_State *, int arguments, int results);
LUA_API int lua_pcall(lua_State *, int arguments, int results, int handler);
LUA_API int lua_cpcall(lua_State *, lua_CFunction, void *context);
LUA_API int lua_error(lua_State *);

/* Coroutines */

#define LUA_TTHREAD 8
LUA_API lua_State *lua_newthread(lua_State *);
LUA_API int lua_pushthread(lua_State *);
LUA_API lua_State *lua_tothread(lua_State *, int at);
LUA_API int lua_isyieldable(lua_State *);
LUA_API int lua_resume(lua_State *, int arguments);
LUA_API int lua_status(lua_State *);
LUA_API int lua_yield(lua_State *, int results);
LUA_API void lua_xmove(lua_State *source, lua_State *destination, int count);
#define lua_isthread(state, at) (LUA_TTHREAD == lua_type(state, at))

/* The collector */

#define LUA_GCSTOP 0
#define LUA_GCRESTART 1
#define LUA_GCCOLLECT 2
#define LUA_GCCOUNT 3
#define LUA_GCCOUNTB 4
#define LUA_GCSTEP 5
#define LUA_GCSETPAUSE 6
#define LUA_GCSETSTEPMUL 7
#define LUA_GCISRUNNING 9
LUA_API int lua_gc(lua_State *, int request, int amount);
#define lua_getgccount(state) lua_gc(state, LUA_GCCOUNT, 0)

/* Debugging */

typedef struct lua_Debug {
    int event;
    const char *name, *namewhat, *what, *source;
    int currentline, nups, linedefined, lastlinedefined;
    char short_src[LUA_IDSIZE];
    int i_ci; /* LuaJIT's own */
} lua_Debug;

LUA_API int lua_getstack(lua_State *, int level, lua_Debug *);
LUA_API int lua_getinfo(lua_State *, const char *fields, lua_Debug *);
LUA_API const char *lua_getlocal(lua_State *, const lua_Debug *, int number);
LUA_API const char *lua_setlocal(lua_State *, const lua_Debug *, int number);
LUA_API const char *lua_getupvalue(lua_State *, int function, int number);
LUA_API const char *lua_setupvalue(lua_State *, int function, int number);
LUA_API void *lua_upvalueid(lua_State *, int function, int number);
LUA_API void lua_upvaluejoin(lua_State *, int function, int number, int other, int other_number);

#define LUA_HOOKCALL 0
#define LUA_MASKCALL 1
#define LUA_HOOKRET 1
#define LUA_MASKRET 2
#define LUA_HOOKLINE 2
#define LUA_MASKLINE 4
#define LUA_HOOKCOUNT 3
#define LUA_MASKCOUNT 8
#define LUA_HOOKTAILRET 4

typedef void (*lua_Hook)(lua_State *, lua_Debug *);

LUA_API int lua_sethook(lua_State *, lua_Hook, int mask, int instructions);
LUA_API lua_Hook lua_gethook(lua_State *);
LUA_API int lua_gethookcount(lua_State *);
LUA_API int lua_gethookmask(lua_State *);

#endif
