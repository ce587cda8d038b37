/* An extension in the style of a Lua module. */
#include <luaT.h>
#include <TH.h>

#define torch_Tensor TH_CONCAT_STRING_3(torch., Real, Tensor)
#define nn_(name) TH_CONCAT_3(nn_, Real, name)
#include "generic/Twice.c"
#include "THGenerateFloatTypes.h"

#define TENSOR(at) ((THDoubleTensor *) luaT_checkudata(L, at, "torch.DoubleTensor"))
#define GIVE(t) (luaT_pushudata(L, t, "torch.DoubleTensor"), 1)

/* As modules did before LuaJIT had it. */
static void luaL_setfuncs(lua_State *L, const luaL_Reg *list, int upvalues)
{
    luaL_openlib(L, NULL, list, upvalues);
}

static THDoubleTensor *kept;

static int keep(lua_State *L)
{
    THDoubleTensor_retain(kept = TENSOR(1));
    return 0;
}

static int giveBack(lua_State *L) { return GIVE(kept); }

static int unretained(lua_State *L) { return GIVE(TENSOR(1)); }

static int firstOfKept(lua_State *L)
{
    lua_pushnumber(L, THDoubleTensor_get1d(kept, 0));
    return 1;
}

static int filled(lua_State *L)
{
    THDoubleTensor *result = THDoubleTensor_newWithSize1d(luaL_checkinteger(L, 1));
    THDoubleTensor_fill(result, luaL_optnumber(L, 2, 0));
    return GIVE(result);
}

static int first(lua_State *L)
{
    lua_pushnumber(L, *THDoubleTensor_data(TENSOR(1)));
    return 1;
}

static int complain(lua_State *L)
{
    THArgCheck(lua_gettop(L) == 0, 1, "%d too many", lua_gettop(L));
    THError("as %s", "asked");
    return 0;
}

static int typeOf(lua_State *L)
{
    lua_pushstring(L, luaL_typename(L, 1));
    lua_pushboolean(L, lua_isuserdata(L, 1));
    lua_pushstring(L, luaT_typename(L, 1));
    return 3;
}

static int rankOfBox(lua_State *L)
{
    lua_pushinteger(L, (*(THDoubleTensor **) luaL_checkudata(L, 1, "torch.DoubleTensor"))->nDimension);
    return 1;
}

/* The last of each line, weighted by the line's first index. */
static int lastOfLines(lua_State *L)
{
    THDoubleTensor *x = TENSOR(1), *y = TENSOR(2);
    int dim = luaL_checkint(L, 3);
    TH_TENSOR_DIM_APPLY2(double, x, double, y, dim,
        *y_data = x_data[(x_size - 1) * x_stride] + 100 * TH_TENSOR_DIM_APPLY_counter[0];)
    return 0;
}

static int draws(lua_State *L)
{
    THGenerator *generator = luaT_checkudata(L, 1, torch_Generator);
    lua_pushnumber(L, THRandom_uniform(generator, 0, 1));
    lua_pushnumber(L, THRandom_normal(generator, 0, 1));
    lua_pushnumber(L, THRandom_random(generator));
    return 3;
}

/* Runs Lua in a state of its own, with a tensor as the argument. */
static int elsewhere(lua_State *L)
{
    lua_State *other = luaL_newstate();
    luaL_openlibs(other);
    luaL_loadstring(other, luaL_checkstring(L, 1));
    THDoubleTensor_retain(TENSOR(2));
    luaT_pushudata(other, TENSOR(2), "torch.DoubleTensor");
    lua_pcall(other, 1, 1, 0);
    lua_pushstring(L, lua_tostring(other, -1));
    lua_close(other);
    return 1;
}

static int counters;

static int newCounter(lua_State *L)
{
    int *counter = luaT_alloc(L, sizeof *counter);
    *counter = luaL_checkint(L, 1), counters++;
    luaT_pushudata(L, counter, "sample.Counter");
    return 1;
}

static int freeCounter(lua_State *L)
{
    luaT_free(L, luaT_checkudata(L, 1, "sample.Counter"));
    counters--;
    return 0;
}

static int count(lua_State *L)
{
    lua_pushinteger(L, *(int *) luaT_checkudata(L, 1, "sample.Counter") += lua_tointeger(L, lua_upvalueindex(1)));
    lua_pushinteger(L, counters);
    return 2;
}

int sample_unwound(lua_State *L);

int luaopen_libsample(lua_State *L)
{
    static const luaL_Reg methods[] = {{"count", count}, {NULL, NULL}}, functions[] = {
        {"keep", keep}, {"giveBack", giveBack}, {"firstOfKept", firstOfKept}, {"filled", filled},
        {"first", first}, {"complain", complain}, {"typeOf", typeOf}, {"rankOfBox", rankOfBox},
        {"lastOfLines", lastOfLines}, {"draws", draws}, {"elsewhere", elsewhere},
        {"unretained", unretained}, {"unwound", sample_unwound}, {NULL, NULL}};
    nn_FloatTwice_init(L);
    nn_DoubleTwice_init(L);
    luaL_register(L, "sample", functions);
    luaT_newmetatable(L, "sample.Counter", NULL, newCounter, freeCounter, NULL);
    lua_pushinteger(L, 10);
    luaL_setfuncs(L, methods, 1);
    lua_pop(L, 1);
    return 1;
}
