#ifndef TH_GENERIC_FILE
#define TH_GENERIC_FILE "generic/Twice.c"
#else

static int nn_(Twice_updateOutput)(lua_State *L)
{
    THTensor *input = luaT_checkudata(L, 2, torch_Tensor);
    THTensor *output = luaT_getfieldcheckudata(L, 1, "output", torch_Tensor);
    THTensor_(resizeAs)(output, input);
    TH_TENSOR_APPLY2(real, output, real, input, *output_data = 2 * *input_data;)
    return 1;
}

static void nn_(Twice_init)(lua_State *L)
{
    static const luaL_Reg routines[] = {{"Twice_updateOutput", nn_(Twice_updateOutput)}, {NULL, NULL}};
    luaT_pushmetatable(L, torch_Tensor);
    luaT_registeratname(L, routines, "nn");
    lua_pop(L, 1);
}

#endif
