/* Small functions of each style, so that a call's own cost shows. */
#include <luaT.h>
#include <TH.h>

#define NAME "torch.FloatTensor"

void calls_twice(THFloatTensor *output, THFloatTensor *input)
{
    THFloatTensor_resizeAs(output, input);
    TH_TENSOR_APPLY2(float, output, float, input, *output_data = 2 * *input_data;)
}

static int layer(lua_State *L)
{
    calls_twice(luaT_getfieldcheckudata(L, 1, "output", NAME), luaT_checkudata(L, 2, NAME));
    return 1;
}

static int make(lua_State *L)
{
    luaT_pushudata(L, THFloatTensor_newClone(luaT_checkudata(L, 1, NAME)), NAME);
    return 1;
}

static int add(lua_State *L)
{
    THFloatTensor *x = luaT_checkudata(L, 1, NAME);
    THFloatTensor_cadd(x, x, 2, luaT_checkudata(L, 2, NAME));
    return 0;
}

static int squash(lua_State *L)
{
    THFloatTensor_tanh(luaT_checkudata(L, 1, NAME), luaT_checkudata(L, 2, NAME));
    return 0;
}

static int product(lua_State *L)
{
    THFloatTensor *y = luaT_checkudata(L, 1, NAME);
    THFloatTensor_addmv(y, 0, y, 1, luaT_checkudata(L, 2, NAME), luaT_checkudata(L, 3, NAME));
    return 0;
}

int luaopen_libcalls(lua_State *L)
{
    static const luaL_Reg all[] = {{"layer", layer}, {"make", make}, {"add", add},
                                   {"squash", squash}, {"product", product}, {NULL, NULL}};
    lua_newtable(L);
    luaT_setfuncs(L, all, 0);
    return 1;
}
