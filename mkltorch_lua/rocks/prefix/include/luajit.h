/* For modules that ask which Lua this is. */
#ifndef luajit_h
#define luajit_h

#include "lua.h"

#define LUAJIT_VERSION "LuaJIT 2.1"
#define LUAJIT_VERSION_NUM 20100

#endif
