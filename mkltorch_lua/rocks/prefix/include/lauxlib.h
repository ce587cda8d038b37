/* Lua 5.1's auxiliary library. */
#ifndef lauxlib_h
#define lauxlib_h

#include <stdio.h>

#include "lua.h"

/* Registering a module */

typedef struct luaL_Reg { const char *name; lua_CFunction func; } luaL_Reg;

LUALIB_API void luaL_register(lua_State *, const char *module, const luaL_Reg *);
LUALIB_API void luaL_openlib(lua_State *, const char *module, const luaL_Reg *, int upvalues);
LUALIB_API const char *luaL_findtable(lua_State *, int table, const char *path, int fields);

/* Arguments */

LUALIB_API void luaL_checkany(lua_State *, int position);
LUALIB_API void luaL_checktype(lua_State *, int position, int type);
LUALIB_API int luaL_checkoption(lua_State *, int position, const char *fallback,
                                const char *const choices[]);
LUALIB_API lua_Number luaL_checknumber(lua_State *, int position);
LUALIB_API lua_Number luaL_optnumber(lua_State *, int position, lua_Number fallback);
LUALIB_API lua_Integer luaL_checkinteger(lua_State *, int position);
LUALIB_API lua_Integer luaL_optinteger(lua_State *, int position, lua_Integer fallback);
LUALIB_API const char *luaL_checklstring(lua_State *, int position, size_t *length);
LUALIB_API const char *luaL_optlstring(lua_State *, int position, const char *fallback,
                                       size_t *length);
#define luaL_checkint(state, at) ((int) luaL_checkinteger(state, at))
#define luaL_optint(state, at, fallback) ((int) luaL_optinteger(state, at, fallback))
#define luaL_checklong(state, at) ((long) luaL_checkinteger(state, at))
#define luaL_optlong(state, at, fallback) ((long) luaL_optinteger(state, at, fallback))
#define luaL_checkstring(state, at) luaL_checklstring(state, at, NULL)
#define luaL_optstring(state, at, fallback) luaL_optlstring(state, at, fallback, NULL)
#define luaL_opt(state, check, at, fallback) \
    (lua_isnoneornil(state, at) ? (fallback) : check(state, at))
#define luaL_typename(state, at) lua_typename(state, lua_type(state, at))

/* Errors */

LUALIB_API int luaL_error(lua_State *, const char *format, ...);
LUALIB_API int luaL_argerror(lua_State *, int position, const char *problem);
LUALIB_API int luaL_typerror(lua_State *, int position, const char *expected);
LUALIB_API void luaL_checkstack(lua_State *, int slots, const char *purpose);
LUALIB_API void luaL_where(lua_State *, int level);
#define luaL_argcheck(state, holds, at, problem) \
    ((void) ((holds) ? 0 : luaL_argerror(state, at, problem)))

/* Metatables */

LUALIB_API int luaL_newmetatable(lua_State *, const char *type);
LUALIB_API void *luaL_checkudata(lua_State *, int position, const char *type);
LUALIB_API int luaL_getmetafield(lua_State *, int at, const char *key);
LUALIB_API int luaL_callmeta(lua_State *, int at, const char *key);
#define luaL_getmetatable(state, type) lua_getfield(state, LUA_REGISTRYINDEX, type)

/* References */

#define LUA_REFNIL (-1)
#define LUA_NOREF (-2)
LUALIB_API int luaL_ref(lua_State *, int table);
LUALIB_API void luaL_unref(lua_State *, int table, int reference);

/* Running code */

#define LUA_ERRFILE 6
LUALIB_API lua_State *luaL_newstate(void);
LUALIB_API int luaL_loadbuffer(lua_State *, const char *code, size_t length, const char *name);
LUALIB_API int luaL_loadfile(lua_State *, const char *path);
LUALIB_API int luaL_loadstring(lua_State *, const char *code);
#define luaL_dofile(state, path) \
    (luaL_loadfile(state, path) || lua_pcall(state, 0, LUA_MULTRET, 0))
#define luaL_dostring(state, code) \
    (luaL_loadstring(state, code) || lua_pcall(state, 0, LUA_MULTRET, 0))

/* Building strings */

typedef struct luaL_Buffer {
    char *p; /* the next free byte */
    int lvl; /* how many pieces are on the stack */
    lua_State *L;
    char buffer[LUAL_BUFFERSIZE];
} luaL_Buffer;

LUALIB_API void luaL_buffinit(lua_State *, luaL_Buffer *);
LUALIB_API char *luaL_prepbuffer(luaL_Buffer *);
LUALIB_API void luaL_addlstring(luaL_Buffer *, const char *bytes, size_t length);
LUALIB_API void luaL_addstring(luaL_Buffer *, const char *text);
LUALIB_API void luaL_addvalue(luaL_Buffer *);
LUALIB_API void luaL_pushresult(luaL_Buffer *);
LUALIB_API const char *luaL_gsub(lua_State *, const char *text, const char *from, const char *to);
#define luaL_addsize(into, count) ((into)->p += (count))
#define luaL_addchar(into, byte) \
    ((into)->p == (into)->buffer + LUAL_BUFFERSIZE ? (void) luaL_prepbuffer(into) : (void) 0, \
     *(into)->p++ = (char) (byte))

/* Lua 5.0's names, which Torch7's rocks still use */

#define luaL_reg luaL_Reg
#define luaL_putchar(into, byte) luaL_addchar(into, byte)
#define luaL_getn(state, at) ((int) lua_objlen(state, at))
#define luaL_setn(state, at, count) ((void) 0)

/* What LuaJIT has of Lua 5.2. Older modules define some of it themselves, as static functions;
   th-rocks compiles those again with MKLTORCH_PLAIN_LUA. */

#ifndef MKLTORCH_PLAIN_LUA
LUALIB_API void luaL_setfuncs(lua_State *, const luaL_Reg *, int upvalues);
LUALIB_API void luaL_pushmodule(lua_State *, const char *module, int fields);
LUALIB_API void luaL_setmetatable(lua_State *, const char *type);
LUALIB_API void *luaL_testudata(lua_State *, int position, const char *type);
LUALIB_API int luaL_loadbufferx(lua_State *, const char *code, size_t length, const char *name,
                                const char *mode);
LUALIB_API int luaL_loadfilex(lua_State *, const char *path, const char *mode);
LUALIB_API int luaL_execresult(lua_State *, int status);
LUALIB_API int luaL_fileresult(lua_State *, int succeeded, const char *path);
LUALIB_API void luaL_traceback(lua_State *, lua_State *traced, const char *heading, int level);
#define luaL_newlibtable(state, list) lua_createtable(state, 0, sizeof(list) / sizeof(*(list)) - 1)
#define luaL_newlib(state, list) (luaL_newlibtable(state, list), luaL_setfuncs(state, list, 0))
#endif

#endif
