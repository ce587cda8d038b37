// Errors pass through C++, and run its destructors.
#include <stdexcept>

extern "C" {
#include <TH.h>
#include <luaT.h>
}

namespace {
int destroyed;
struct Witness {
    ~Witness() { destroyed++; }
};
}

extern "C" int sample_destroyed() { return destroyed; }

extern "C" void sample_throw(int how)
{
    Witness witness;
    if (how == 1) THError("from C++");
    if (how == 2) throw std::runtime_error("thrown");
}

extern "C" int sample_unwound(lua_State *L)
{
    sample_throw(luaL_checkint(L, 1));
    return 0;
}
