"""Native memory that outlives the Lua state that allocated it."""

import ctypes

from mkltorch_lua.host import system

_free = system.c_library().free
_free.argtypes = [ctypes.c_void_p]
_free.restype = None


class Block:
    """Owns memory from `malloc`, and frees it when the last array or runtime lets go."""

    __slots__ = ("_base", "_free")

    def __init__(self, base: int) -> None:
        self._base = base
        # Module globals may be gone when a block dies at exit.
        self._free = _free

    def __del__(self) -> None:
        self._free(self._base)
