/* luaT: torch's classes and their instances, from C. The registry maps names to classes and back. */

PUBLIC void *luaT_alloc(lua_State *L, ptrdiff_t bytes) { return THAlloc(bytes); }
PUBLIC void *luaT_realloc(lua_State *L, void *block, ptrdiff_t bytes) { return THRealloc(block, bytes); }
PUBLIC void luaT_free(lua_State *L, void *block) { free(block); }

/* Classes ---------------------------------------------------------------------------------- */

PUBLIC int luaT_pushmetatable(lua_State *L, const char *name)
{
    luaL_getmetatable(L, name);
    if (!lua_isnil(L, -1)) return 1;
    lua_pop(L, 1);
    return 0;
}

/* Pops a class. The registry keeps its name alive. */
static const char *nameOfClass(lua_State *L)
{
    lua_rawget(L, LUA_REGISTRYINDEX);
    const char *name = lua_tostring(L, -1);
    lua_pop(L, 1);
    return name;
}

PUBLIC const char *luaT_typenameid(lua_State *L, const char *name)
{
    return luaT_pushmetatable(L, name) ? nameOfClass(L) : NULL;
}

PUBLIC const char *luaT_typename(lua_State *L, int at)
{
    return lua_getmetatable(L, at) ? nameOfClass(L) : NULL;
}

static void pushOptional(lua_State *L, lua_CFunction function)
{
    if (function) mtth_pushcclosure(L, function, 0);
    else lua_pushnil(L);
}

PUBLIC const char *luaT_newlocalmetatable(lua_State *L, const char *name, const char *parent,
                                          lua_CFunction constructor, lua_CFunction destructor,
                                          lua_CFunction factory, int module)
{
    module = absolute(L, module);
    pushService(L, "defineClass");
    lua_pushstring(L, name), lua_pushstring(L, parent);
    pushOptional(L, constructor), pushOptional(L, destructor), pushOptional(L, factory);
    if (module) lua_pushvalue(L, module);
    lua_call(L, module ? 6 : 5, 1);
    return luaT_typenameid(L, name);
}

PUBLIC const char *luaT_newmetatable(lua_State *L, const char *name, const char *parent,
                                     lua_CFunction constructor, lua_CFunction destructor,
                                     lua_CFunction factory)
{
    return luaT_newlocalmetatable(L, name, parent, constructor, destructor, factory, 0);
}

/* Adds to a field of the table on top, such as `nn` in a class of tensors. */
PUBLIC void luaT_registeratname(lua_State *L, const luaL_Reg *functions, const char *field)
{
    if (luaL_findtable(L, -1, field, 0)) luaL_error(L, "the field '%s' is not a table", field);
    luaT_setfuncs(L, functions, 0);
    lua_pop(L, 1);
}

PUBLIC const char *luaT_classrootname(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

PUBLIC int luaT_classmodulename(const char *name, char *module)
{
    const char *dot = strrchr(name, '.');
    snprintf(module, 256, "%.*s", dot ? (int) (dot - name) : 0, name);
    return dot != NULL;
}

/* Instances -------------------------------------------------------------------------------- */

/* Some modules return an argument without retaining it. Torch7 then used freed memory, and mostly
   survived. Such a tensor has one holder, which is on the stack. */
static int pushedSoleHolder(lua_State *L, Tensor *tensor)
{
    for (int at = THAtomicGet(&tensor->refcount) == 1 ? lua_gettop(L) : 0; at > 0; at--) {
        void **box = lua_istable(L, at) ? presentBox(L, at) : NULL;
        if (box && *box == tensor) return lua_pushvalue(L, at), 1;
    }
    return 0;
}

static int isOfTensors(const char *name)
{
    size_t length = strlen(name);
    return length > 6 && !strcmp(name + length - 6, "Tensor");
}

/* Lua takes over one hold on the object. */
PUBLIC void luaT_pushudata(lua_State *L, void *object, const char *name)
{
    if (!object) {
        lua_pushnil(L);
        return;
    }
    if (!luaT_pushmetatable(L, name)) luaL_error(L, "there is no class named %s", name);
    if (!isMarked(L, -1)) {
        *(void **) lua_newuserdata(L, sizeof object) = object;
        lua_insert(L, -2);
        lua_setmetatable(L, -2);
    } else if (isOfTensors(name) && pushedSoleHolder(L, object)) {
        lua_remove(L, -2);
    } else {
        pushService(L, "adopt");
        lua_insert(L, -2);
        lua_pushnumber(L, (uintptr_t) object);
        lua_call(L, 2, 1);
    }
}

PUBLIC void *luaT_toudata(lua_State *L, int at, const char *name)
{
    if (!lua_getmetatable(L, at)) return NULL;
    luaL_getmetatable(L, name);
    int fits;
    while (!(fits = lua_rawequal(L, -1, -2)) && lua_getmetatable(L, -2)) lua_replace(L, -3);
    lua_pop(L, 2);
    void **box = fits ? mtth_touserdata(L, at) : NULL;
    return box ? *box : NULL;
}

PUBLIC int luaT_isudata(lua_State *L, int at, const char *name) { return luaT_toudata(L, at, name) != NULL; }

PUBLIC int luaT_typerror(lua_State *L, int at, const char *expected)
{
    const char *given = luaT_typename(L, at);
    if (!given) given = luaL_typename(L, at);
    return luaL_argerror(L, at, lua_pushfstring(L, "%s expected, got %s", expected, given));
}

PUBLIC void *luaT_checkudata(lua_State *L, int at, const char *name)
{
    void *object = luaT_toudata(L, at, name);
    if (!object) luaT_typerror(L, at, name);
    return object;
}

/* Plain arguments -------------------------------------------------------------------------- */

PUBLIC void luaT_pushlong(lua_State *L, long value) { lua_pushnumber(L, value); }
PUBLIC long luaT_checklong(lua_State *L, int at) { return luaL_checknumber(L, at); }
PUBLIC long luaT_tolong(lua_State *L, int at) { return lua_tonumber(L, at); }
PUBLIC void luaT_pushinteger(lua_State *L, ptrdiff_t value) { lua_pushnumber(L, value); }
PUBLIC ptrdiff_t luaT_checkinteger(lua_State *L, int at) { return luaL_checknumber(L, at); }

PUBLIC int luaT_checkboolean(lua_State *L, int at)
{
    mtth_checktype(L, at, LUA_TBOOLEAN);
    return lua_toboolean(L, at);
}

PUBLIC int luaT_optboolean(lua_State *L, int at, int fallback)
{
    return luaL_opt(L, luaT_checkboolean, at, fallback);
}

/* Fields. Each stays on the stack, which keeps it alive. ------------------------------------ */

static void checkField(lua_State *L, int at, const char *field, int fits, const char *expected)
{
    if (fits) return;
    if (lua_isnil(L, -1)) luaL_error(L, "bad argument #%d (field %s does not exist)", at, field);
    luaL_error(L, "bad argument #%d (field %s is not a %s)", at, field, expected);
}

#define FIELD(fits, expected) (lua_getfield(L, at, field), checkField(L, at, field, fits, expected))

PUBLIC void *luaT_getfieldcheckudata(lua_State *L, int at, const char *field, const char *name)
{
    void *object;
    FIELD((object = luaT_toudata(L, -1, name)) != NULL, name);
    return object;
}

PUBLIC void *luaT_getfieldchecklightudata(lua_State *L, int at, const char *field)
{
    return FIELD(lua_islightuserdata(L, -1), "light userdata"), lua_touserdata(L, -1);
}

PUBLIC double luaT_getfieldchecknumber(lua_State *L, int at, const char *field)
{
    return FIELD(lua_isnumber(L, -1), "number"), lua_tonumber(L, -1);
}

PUBLIC int luaT_getfieldcheckint(lua_State *L, int at, const char *field)
{
    return luaT_getfieldchecknumber(L, at, field);
}

PUBLIC const char *luaT_getfieldcheckstring(lua_State *L, int at, const char *field)
{
    return FIELD(lua_isstring(L, -1), "string"), lua_tostring(L, -1);
}

PUBLIC int luaT_getfieldcheckboolean(lua_State *L, int at, const char *field)
{
    return FIELD(lua_isboolean(L, -1), "boolean"), lua_toboolean(L, -1);
}

PUBLIC void luaT_getfieldchecktable(lua_State *L, int at, const char *field)
{
    FIELD(mtth_type(L, -1) == LUA_TTABLE, "table");
}

/* The names of 2012, when a class had an id. It is now its name. ---------------------------- */

PUBLIC const char *luaT_id(lua_State *L, int at) { return luaT_typename(L, at); }
PUBLIC const char *luaT_id2typename(lua_State *L, const char *id) { return id; }
PUBLIC const char *luaT_typename2id(lua_State *L, const char *name) { return luaT_typenameid(L, name); }
PUBLIC int luaT_pushmetaclass(lua_State *L, const char *id) { return luaT_pushmetatable(L, id); }
PUBLIC int luaT_getmetaclass(lua_State *L, int at) { return lua_getmetatable(L, at); }

PUBLIC const char *luaT_checktypename2id(lua_State *L, const char *name)
{
    const char *id = luaT_typenameid(L, name);
    if (!id) luaL_error(L, "there is no class named %s", name);
    return id;
}

PUBLIC void luaT_registeratid(lua_State *L, const luaL_Reg *functions, const char *id)
{
    luaT_registeratname(L, functions, id);
}
