/* The standard libraries. */
#ifndef lualib_h
#define lualib_h

#include "lua.h"

#define LUA_FILEHANDLE "FILE*"

#define LUA_BITLIBNAME "bit"
#define LUA_COLIBNAME "coroutine"
#define LUA_DBLIBNAME "debug"
#define LUA_FFILIBNAME "ffi"
#define LUA_IOLIBNAME "io"
#define LUA_JITLIBNAME "jit"
#define LUA_LOADLIBNAME "package"
#define LUA_MATHLIBNAME "math"
#define LUA_OSLIBNAME "os"
#define LUA_STRLIBNAME "string"
#define LUA_TABLIBNAME "table"

LUALIB_API void luaL_openlibs(lua_State *);
LUALIB_API int luaopen_base(lua_State *), luaopen_bit(lua_State *), luaopen_debug(lua_State *),
    luaopen_ffi(lua_State *), luaopen_io(lua_State *), luaopen_jit(lua_State *),
    luaopen_math(lua_State *), luaopen_os(lua_State *), luaopen_package(lua_State *),
    luaopen_string(lua_State *), luaopen_table(lua_State *);

#ifndef lua_assert
#define lua_assert(condition) ((void) 0)
#endif

#endif
