// The headers give their functions C linkage themselves.
#include "lauxlib.h"
#include "lualib.h"
