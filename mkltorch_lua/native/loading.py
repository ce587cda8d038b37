"""Loads the library and extensions into the process, and makes the Lua states that they ask for."""

import ctypes
import os
import threading

import lupa.luajit21 as luajit21

from mkltorch_lua.host.state import new_state
from mkltorch_lua.native import cache

_lock = threading.Lock()
_loaded: list[bytes] = []
_states: dict[int, luajit21.LuaRuntime] = {}


def _open_state() -> int | None:
    try:
        lua = new_state()
        address = int(lua.eval(b"require('_app.native').address"))
    except (luajit21.LuaError, KeyboardInterrupt):
        return None
    _states[address] = lua
    return address


def _close_state(address: int) -> bool:
    return _states.pop(address, None) is not None


_HOOKS = (
    ctypes.CFUNCTYPE(ctypes.c_void_p)(_open_state),
    ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(_close_state),
)


def library() -> bytes:
    """Load the library for all to use, and return its path."""
    with _lock:
        if not _loaded:
            path = cache.library()
            ctypes.CDLL(luajit21.__file__, os.RTLD_GLOBAL)
            ctypes.CDLL(path, os.RTLD_GLOBAL).mtth_setHost(*_HOOKS)
            # C threads may outlive Python, so their states must.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object((_states, _HOOKS)))
            _loaded.append(os.fsencode(path))
    return _loaded[0]


def bind(path: bytes) -> bytes | None:
    """Load an extension for good, with every function bound. Return what is wrong, if anything.

    Its code must outlast the state that asked for it, as its tensors and threads may.
    """
    try:
        ctypes.CDLL(os.fsdecode(os.path.abspath(path)), os.RTLD_NOW)
    except OSError as error:
        return os.fsencode(str(error))
    return None
