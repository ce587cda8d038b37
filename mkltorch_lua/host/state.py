"""One LuaJIT state with our packages on its path and the door to Python open."""

import os
import sys

from mkltorch_lua.host import system

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from mkltorch_lua.host.interpreter import luajit21

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# A wheel carries the Lua inside the package; a checkout keeps it alongside.
LUA_ROOT = os.path.join(_PACKAGE, "lua")
if not os.path.isdir(LUA_ROOT):
    LUA_ROOT = os.path.join(os.path.dirname(_PACKAGE), "lua")

MOST_DEVICES = 64  # that `--cuda-on-cpu` can pretend

_BOOT = b"""
local root, rocks, interpreter, bundledWith, find, explain = ...
package.loaded['_host.settings'] = {
   root = root, rocks = rocks, interpreter = interpreter, bundledWith = bundledWith,
   find = find, explain = explain,
}
package.loaded['_host.library'] = dofile(root .. '/_host/library.lua')
require '_app'
"""


def rocks_folder() -> str:
    """The tree into which `th-rocks` installs, and which `require` searches."""
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    folder = os.environ.get("MKLTORCH_ROCKS") or os.path.join(data, "mkltorch-lua", "rocks")
    return os.path.abspath(os.path.expanduser(folder))


def _find(module: bytes, name: bytes) -> object:
    qualified = f"mkltorch_lua.{module.decode()}"
    __import__(qualified)  # importlib itself would add a millisecond to every start
    return getattr(sys.modules[qualified], name.decode())


def _explain(error: object) -> bytes | None:
    """Word an exception for a Lua programmer; None for those that must unwind the program."""
    if not isinstance(error, Exception):
        return None
    if isinstance(error, OSError) and error.strerror and isinstance(error.filename, str | bytes):
        text = f"{os.fsdecode(error.filename)}: {system.reason(error)}"
    elif isinstance(error, MemoryError):
        text = f"not enough memory. {error}".rstrip(". ")
    else:
        text = str(error) or type(error).__name__
    return text.encode(errors="surrogateescape")


def new_state() -> "luajit21.LuaRuntime":
    """Return a Lua state with the globals of `th`, in which `require 'torch'` works."""
    # Not at the top, since `--help` must work without LuaJIT.
    from mkltorch_lua.host.interpreter import BUNDLED_WITH, luajit21

    system.prepare_process()
    lua = luajit21.LuaRuntime(
        encoding=None, unpack_returned_tuples=True, register_eval=False, register_builtins=False
    )
    paths = map(system.lua_path, (LUA_ROOT, rocks_folder(), luajit21.__file__))
    lua.execute(_BOOT, *paths, BUNDLED_WITH, _find, _explain)
    return lua


def run_bare(path: bytes) -> tuple[object, ...]:
    """Run a file in a state with nothing of ours. Returns that state, then the file's results."""
    from mkltorch_lua.host.interpreter import luajit21

    lua = luajit21.LuaRuntime(encoding=None)
    return lua, *lua.execute(b"return dofile(...)", path)
