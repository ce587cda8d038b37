/* Ties an extension to mkltorch-lua. TH.h and luaT.h end with it. */
#if !defined(MKLTORCH_EXTENSION_H) && !defined(MKLTORCH_LIBRARY)
#define MKLTORCH_EXTENSION_H
#pragma GCC system_header

#ifdef __cplusplus
extern "C" {
#endif

/* The loader knows an extension by this pair. The number changes when a rebuild is needed. */
extern __attribute__((visibility("default"))) char mkltorch_library_1;
__attribute__((weak, visibility("default"))) void *mkltorch_extension = &mkltorch_library_1;

/* An error must not unwind out of an OpenMP region. So the calls that GCC makes for a region come
   here, and go on to whichever runtime the extension is linked with. */
#if defined(_OPENMP) && defined(__ELF__) && !defined(__clang__)
static int mtth_openmp(void) __attribute__((weakref("omp_get_thread_num")));
#define MTTH_OWN __attribute__((weak, visibility("hidden"))) void
MTTH_OWN GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags)
{
    mtth_parallel(mtth_openmp, body, data, threads, flags);
}
MTTH_OWN GOMP_barrier(void) { mtth_barrier(0); }
MTTH_OWN GOMP_loop_end(void) { mtth_barrier(1); }
#endif

#ifdef __cplusplus
}
#endif

/* Tensors are tables that pass for userdata, errors need to know the running Lua state, and a new
   state needs the packages of mkltorch-lua. See src/values.c, src/calls.c and src/states.c. */
#define lua_type mtth_type
#define lua_isuserdata mtth_isuserdata
#define lua_touserdata mtth_touserdata
#define luaL_checktype mtth_checktype
#define luaL_checkudata mtth_checkudata
#define lua_pushcclosure mtth_pushcclosure
#define luaL_openlib mtth_openlib
#define luaL_register(L, name, functions) mtth_openlib(L, name, functions, 0)
#define luaL_error mtth_error
#define luaL_argerror mtth_argerror
#define luaL_newstate mtth_newstate
#define luaL_openlibs mtth_openlibs
#define lua_close mtth_close
#define luaL_loadbuffer mtth_loadbuffer
#define luaL_loadstring mtth_loadstring
#define luaL_loadfile mtth_loadfile

/* Modules from before LuaJIT had these two define them. A definition, which is known by the type
   before its first parameter, gets another name; a call goes to ours. */
#define MTTH_SECOND(a, b, ...) b
#define MTTH_CHOOSE(...) MTTH_SECOND(__VA_ARGS__)
#define MTTH_SETFUNCS_lua_State , __attribute__((unused)) mtth_unusedSetfuncs,
#define MTTH_TESTUDATA_lua_State , __attribute__((unused)) mtth_unusedTestudata,
#define luaL_setfuncs(L, ...) MTTH_CHOOSE(MTTH_SETFUNCS_##L, luaT_setfuncs, )(L, __VA_ARGS__)
#define luaL_testudata(L, ...) MTTH_CHOOSE(MTTH_TESTUDATA_##L, mtth_testudata, )(L, __VA_ARGS__)

#endif
