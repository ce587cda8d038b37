"""One LuaJIT state with our packages on its path and the door to Python open."""

import importlib
import os

from lupa import luajit21

_PACKAGE = os.path.dirname(os.path.abspath(__file__))
# A wheel carries the Lua inside the package; a checkout keeps it alongside.
LUA_ROOT = os.path.join(_PACKAGE, "lua")
if not os.path.isdir(LUA_ROOT):
    LUA_ROOT = os.path.join(os.path.dirname(_PACKAGE), "lua")


def _find(module: bytes, name: bytes) -> object:
    return getattr(importlib.import_module(f"mkltorch_lua.{module.decode()}"), name.decode())


def new_state() -> luajit21.LuaRuntime:
    """Return a Lua state in which `require 'torch'` works."""
    lua = luajit21.LuaRuntime(encoding=None, unpack_returned_tuples=True)
    lua.execute(
        b"""local root, find = ...
        package.path = root .. '/?.lua;' .. root .. '/?/init.lua;' .. package.path
        package.loaded['_host.settings'] = {root = root, find = find}
        require '_host'""",
        os.fsencode(LUA_ROOT),
        _find,
    )
    return lua
