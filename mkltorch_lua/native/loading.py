"""Loads the library and extensions into the process, and makes the Lua states that they ask for."""

import ctypes
import os
import re
import threading

from mkltorch_lua.host import libraries
from mkltorch_lua.host.interpreter import luajit21
from mkltorch_lua.host.state import new_state, rocks_folder
from mkltorch_lua.native import cache

# The loader's complaints, as glibc and musl word them.
_NO_LIBRARY = r"^([^/]+): cannot open shared object file|^Error loading shared library ([^/:]+):"
_NO_SYMBOL = r"undefined symbol: (\w+)|(\w+): symbol not found"

_lock = threading.Lock()
# An extension may start a thousand threads at once, each with a state.
_starting = threading.Semaphore(max(1, (os.cpu_count() or 1) // 2))
_devices: set[int] = set()
_loaded: list[bytes] = []
_states: dict[int, luajit21.LuaRuntime] = {}


def _open_state() -> int | None:
    try:
        with _starting:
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


def devices(count: int) -> int:
    """How many GPUs the states that C makes pretend to have: the most that any state has said."""
    _devices.add(int(count))
    return max(_devices.copy())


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


def _named(complaint: str, problem: str) -> str:
    found = re.search(complaint, problem)
    return found[1] or found[2] if found else ""


def _companion(path: str, problem: str) -> str | None:
    """The library that `problem` asks for, where Torch7's `LD_LIBRARY_PATH` would have led."""
    name = _named(_NO_LIBRARY, problem)
    folders = (os.path.dirname(os.path.realpath(path)), os.path.join(rocks_folder(), "lib/lua/5.1"))
    places = (os.path.join(folder, name) for folder in folders if name)
    return next(filter(os.path.exists, places), None)


def _providers(problem: str) -> list[str]:
    """Torch7's TH brought OpenMP and BLAS with it, so extensions use them without linking."""
    name = _named(_NO_SYMBOL, problem)
    of_openmp = name.startswith(("omp_", "GOMP_"))
    if not (of_openmp or name.startswith("cblas_") or name.endswith("_")):
        return []
    try:
        openmp, mkl = map(os.fsdecode, libraries.mkl_paths())
    except FileNotFoundError:
        return ["libgomp.so.1"] * of_openmp
    return [openmp] if of_openmp else [openmp, mkl]


def _bind(path: str) -> None:
    seen = set()
    while True:
        try:
            ctypes.CDLL(path, os.RTLD_NOW)
            return
        except OSError as error:
            problem = str(error)
            if problem in seen:
                raise
        seen.add(problem)
        for provider in _providers(problem):
            ctypes.CDLL(provider, os.RTLD_GLOBAL)
        companion = _companion(path, problem)
        if companion and not os.path.samefile(companion, path):
            _bind(companion)


def bind(path: bytes) -> bytes | None:
    """Load an extension for good, with every function bound. Return what is wrong, if anything.

    Its code must outlast the state that asked for it, as its tensors and threads may.
    """
    try:
        _bind(os.path.abspath(os.fsdecode(path)))
    except OSError as error:
        return os.fsencode(str(error))
    return None
