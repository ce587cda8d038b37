/* Lua's own functions, as they would be if tensors were userdata that hold a pointer. */

/* Its address is the registry's key to the classes whose instances pass for userdata. */
static const char MARKED = 0;

INTERNAL int isMarked(lua_State *L, int class)
{
    class = absolute(L, class);
    lua_pushlightuserdata(L, (void *) &MARKED);
    lua_rawget(L, LUA_REGISTRYINDEX);
    lua_pushvalue(L, class);
    int marked = lua_istable(L, -2) && (lua_rawget(L, -2), lua_toboolean(L, -1));
    lua_pop(L, 2);
    return marked;
}

INTERNAL int absolute(lua_State *L, int at)
{
    return at < 0 && at > LUA_REGISTRYINDEX ? lua_gettop(L) + at + 1 : at;
}

static int passesForUserdata(lua_State *L, int table)
{
    if (!lua_getmetatable(L, table)) return 0;
    int passes = isMarked(L, -1);
    lua_pop(L, 1);
    return passes;
}

/* Where a table keeps the address of its struct: in an FFI pointer, which is made on first need. */
INTERNAL void **presentBox(lua_State *L, int at)
{
    lua_pushliteral(L, "_struct");
    lua_rawget(L, at);
    const void *box = lua_topointer(L, -1);
    lua_pop(L, 1);
    return (void **) box;
}

static void **boxOfTable(lua_State *L, int at)
{
    at = absolute(L, at);
    const void *box = presentBox(L, at);
    if (box || !passesForUserdata(L, at)) return (void **) box;
    pushService(L, "expose");
    lua_pushvalue(L, at);
    lua_call(L, 1, 1);
    box = lua_topointer(L, -1);
    lua_pop(L, 1);
    return (void **) box;
}

PUBLIC int mtth_type(lua_State *L, int at)
{
    int type = lua_type(L, at);
    return type == LUA_TTABLE && passesForUserdata(L, at) ? LUA_TUSERDATA : type;
}

PUBLIC int mtth_isuserdata(lua_State *L, int at)
{
    return lua_isuserdata(L, at) || mtth_type(L, at) == LUA_TUSERDATA;
}

PUBLIC void *mtth_touserdata(lua_State *L, int at)
{
    return lua_istable(L, at) ? boxOfTable(L, at) : lua_touserdata(L, at);
}

PUBLIC void mtth_checktype(lua_State *L, int at, int type)
{
    if (mtth_type(L, at) != type) luaT_typerror(L, at, lua_typename(L, type));
}

PUBLIC void *mtth_testudata(lua_State *L, int at, const char *name)
{
    if (!lua_getmetatable(L, at)) return NULL;
    luaL_getmetatable(L, name);
    int fits = lua_rawequal(L, -1, -2);
    lua_pop(L, 2);
    return fits ? mtth_touserdata(L, at) : NULL;
}

PUBLIC void *mtth_checkudata(lua_State *L, int at, const char *name)
{
    void *block = mtth_testudata(L, at, name);
    if (!block) luaT_typerror(L, at, name);
    return block;
}

/* torch.pushudata, for the classes that C defines. */
static int box(lua_State *L)
{
    void *object = *(void **) lua_topointer(L, 1);
    luaT_pushudata(L, object, luaL_checkstring(L, 2));
    return 1;
}

/* Finalisers of FFI pointers. The collector calls these more quickly than an FFI function. */
static int finishTensor(lua_State *L) { return Tensor_free(ByteKind, *(Tensor **) lua_topointer(L, 1)), 0; }
static int finishStorage(lua_State *L) { return Storage_free(ByteKind, *(Storage **) lua_topointer(L, 1)), 0; }

/* Called by each state with the marked classes. See lua/_app/native/init.lua for its results. */
HOSTED int mtth_join(lua_State *L)
{
    lua_pushlightuserdata(L, (void *) &MARKED);
    lua_pushvalue(L, 1);
    lua_rawset(L, LUA_REGISTRYINDEX);
    mtth_pushcclosure(L, callFirst, 0);
    lua_pushcfunction(L, box);
    lua_pushcfunction(L, finishTensor);
    lua_pushcfunction(L, finishStorage);
    lua_pushnumber(L, (uintptr_t) L);
    return 5;
}
