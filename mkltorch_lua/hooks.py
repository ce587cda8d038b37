"""Makes a running Lua state call its debug hook, from any thread.

Compiled code ignores hooks, but it can be made to test a flag of LuaJIT's profiler, and to return
to the interpreter when that is set. `_host/interrupt.lua` puts one such test in each loop. The two
fields involved have no API, so they are found by watching the API change them in a scratch state.
If they are not found, only interpreted code can be stopped.
"""

import ctypes
import signal
from functools import cache
from typing import NamedTuple

import lupa.luajit21 as luajit21

_COUNT_EVENT, _PROFILE_FLAG = 8, 128
_GLOBALS_FIELD, _SEARCHED_BYTES = 16, 6144

_pointer = ctypes.c_void_p
# PyDLL keeps the GIL, so these calls never overlap one another.
_api = ctypes.PyDLL(luajit21.__file__)
_api.lua_sethook.argtypes = [_pointer, _pointer, ctypes.c_int, ctypes.c_int]
_api.lua_gethook.argtypes = [_pointer]
_api.lua_gethook.restype = _pointer
_api.luaJIT_profile_start.argtypes = [_pointer, ctypes.c_char_p, _pointer, _pointer]
_api.luaJIT_profile_stop.argtypes = [_pointer]

# Hooks belong to the whole state, so any coroutine serves as its handle.
_HANDLE = b"""
local thread = coroutine.create(function() end)
debug.getregistry()[thread] = true
return tonumber(('%p'):format(thread))
"""


class _Fields(NamedTuple):
    hook_mask: int
    profile_mode: int


def _globals(state: int) -> int:
    return ctypes.c_size_t.from_address(state + _GLOBALS_FIELD).value


def _follower(pictures: dict[int, bytes]) -> int | None:
    """The offset of the one byte that, in each picture of memory, equals the picture's key."""
    found = list(range(_SEARCHED_BYTES))
    for key, picture in pictures.items():
        found = [offset for offset in found if picture[offset] == key]
    return found[0] if len(found) == 1 else None


@cache
def _probe() -> tuple[int, _Fields | None]:
    """Return the C function behind `debug.sethook`, and where the fields are."""
    lua = luajit21.LuaRuntime()
    state = lua.execute(_HANDLE)
    lua.execute("debug.sethook(function() end, 'l')")
    dispatcher = _api.lua_gethook(state)
    if not lua.eval("require('ffi').abi('gc64')"):
        return dispatcher, None

    masks, modes = {}, {}
    for mask in (5, 10, 0):
        _api.lua_sethook(state, dispatcher, mask, 1)
        masks[mask] = ctypes.string_at(_globals(state), _SEARCHED_BYTES)
    # The profiler remembers its callback and calls it when it meets the flag: any harmless one.
    callback = ctypes.cast(ctypes.CDLL(None).getpid, _pointer)
    timer = signal.getitimer(signal.ITIMER_PROF)
    for mode in b"lf":
        _api.luaJIT_profile_start(state, b"%ci1000000" % mode, callback, None)
        modes[mode] = ctypes.string_at(_globals(state), _SEARCHED_BYTES)
        _api.luaJIT_profile_stop(state)
    signal.setitimer(signal.ITIMER_PROF, *timer)

    mask_at, mode_at = _follower(masks), _follower(modes)
    return dispatcher, _Fields(mask_at, mode_at) if mask_at and mode_at else None


class Hook:
    """The switch for the function that `debug.sethook` last gave a state."""

    def __init__(self, lua: luajit21.LuaRuntime) -> None:
        self._lua = lua  # the addresses below must not outlive it
        self._state: int = lua.execute(_HANDLE)
        self._dispatcher, self._fields = _probe()

    @property
    def profile_mode(self) -> int | None:
        """The address of the byte that makes the compiler emit tests of the flag."""
        return _globals(self._state) + self._fields.profile_mode if self._fields else None

    def arm(self) -> None:
        """Leave compiled code, and call the hook before every instruction."""
        if self._fields:
            mask = ctypes.c_uint8.from_address(_globals(self._state) + self._fields.hook_mask)
            mask.value |= _PROFILE_FLAG
        _api.lua_sethook(self._state, self._dispatcher, _COUNT_EVENT, 1)

    def disarm(self) -> None:
        _api.lua_sethook(self._state, None, 0, 0)
