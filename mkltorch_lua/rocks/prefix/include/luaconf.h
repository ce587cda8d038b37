/* The choices of the LuaJIT that mkltorch-lua embeds. Modules depend on them; do not edit. */
#ifndef luaconf_h
#define luaconf_h

#include <limits.h>
#include <stddef.h>

#ifdef __cplusplus
#define LUA_API extern "C"
#else
#define LUA_API extern
#endif
#define LUALIB_API LUA_API

#define LUA_INTEGER ptrdiff_t
#define LUA_NUMBER double
#define LUA_NUMBER_DOUBLE
#define LUAI_UACNUMBER LUA_NUMBER
#define LUA_NUMBER_FMT "%.14g"
#define LUA_NUMBER_SCAN "%lf"
#define LUA_INTFRM_T long
#define LUA_INTFRMLEN "l"
#define LUAI_MAXNUMBER2STR 32
#define lua_number2str(buffer, number) sprintf(buffer, LUA_NUMBER_FMT, number)

/* These two are sizes of arrays in structures that modules allocate and LuaJIT fills. */
#define LUA_IDSIZE 60
#define LUAL_BUFFERSIZE (BUFSIZ <= 16384 ? BUFSIZ : 8192)

#define LUAI_MAXCSTACK 8000
#define LUA_MAXCAPTURES 32

#define LUA_DIRSEP "/"
#define LUA_PATHSEP ";"
#define LUA_PATH_MARK "?"

#define LUA_QL(literal) "'" literal "'"
#define LUA_QS "'%s'"

#endif
