"""Makes a running Lua state call its debug hook, from any thread.

Compiled code ignores hooks, but it can be made to test a flag of LuaJIT's profiler, and to return
to the interpreter when that is set. `_host/interrupt.lua` puts one such test in each loop. The
fields involved have no API, so they are found by watching the API change them in a scratch state.
If they are not found, only interpreted code can be stopped.

LuaJIT changes the hook's mask all the time, with no lock, so only the thread that runs the state
may write to it. Another thread sends that one a signal, and the handler does the writing.
"""

import ctypes
import sys
import threading
import time
from functools import cache, cached_property
from typing import NamedTuple

from mkltorch_lua.host import system
from mkltorch_lua.host.interpreter import luajit21

_SEARCHED_BYTES = 6144
_DELIVERY_SECONDS = 1.0
_COUNT_EVENT = 8

_pointer = ctypes.c_void_p
_sethook_address = system.lua_sethook(luajit21.__file__)
# This kind of function keeps the GIL, so calls never overlap one another.
_SetHook = ctypes.PYFUNCTYPE(None, _pointer, _pointer, ctypes.c_int, ctypes.c_int)
_sethook = _SetHook(_sethook_address) if _sethook_address else lambda *_: None

# The profiler remembers its callback, which does nothing in a state other than this.
_PROFILE = "require('jit.profile').start(..., function() end)"
_STOP_PROFILE = "require('jit.profile').stop()"
# Stopping waits for one such interval to end.
_IDLE_PROFILE = "i200"

# Hooks belong to the whole state, so any coroutine serves as its handle.
_HANDLE = b"""
local thread = coroutine.create(function() end)
debug.getregistry()[thread] = true
return tonumber(('%p'):format(thread))
"""

# Python cannot run inside a signal handler. A Lua state that does nothing else can: it has an
# allocator of its own and takes no lock.
_HANDLER = b"""
local ffi = require 'ffi'
jit.off()
local COUNT_EVENT, IN_EVENT_OR_FINALISER, PROFILE_FLAG = 8, 0x60, 0x80
local order, sethook = ...
order = ffi.cast('struct { void *state, *dispatcher; uint8_t *mask; } *', order)
sethook = ffi.cast('int (*)(void *, void *, int, int)', sethook)
local handler = ffi.cast('void (*)(int)', function()
   local state, mask = order.state, order.mask
   if state == nil then return end
   -- Starting from off rebuilds the dispatch table, which an earlier signal may have caught
   -- half-way through a change.
   if mask ~= nil then mask[0] = bit.band(mask[0], PROFILE_FLAG - 1) end
   sethook(state, nil, 0, 0)
   if mask ~= nil and bit.band(mask[0], IN_EVENT_OR_FINALISER) == 0 then
      mask[0] = mask[0] + PROFILE_FLAG
   end
   sethook(state, order.dispatcher, COUNT_EVENT, 1)
   order.state = nil
end)
return tonumber(ffi.cast('uintptr_t', handler))
"""


class _Order(ctypes.Structure):
    """What the handler is to arm. It clears `state` when it has."""

    _fields_ = (("state", _pointer), ("dispatcher", _pointer), ("mask", _pointer))


class _Fields(NamedTuple):
    hook_mask: int
    profile_mode: int


@cache
def _has_wide_references() -> bool:
    return bool(luajit21.LuaRuntime().eval("require('ffi').abi('gc64')"))


def _globals(state: int) -> int:
    if _has_wide_references():
        return ctypes.c_uint64.from_address(state + 16).value
    return ctypes.c_uint32.from_address(state + 8).value


def _picture(state: int) -> bytes:
    return ctypes.string_at(_globals(state), _SEARCHED_BYTES)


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
    marker = 0x5EE0_5EE0_5EE0
    _sethook(state, marker, 1, 1)
    hook_at = _picture(state).find(marker.to_bytes(8, sys.byteorder))
    _sethook(state, None, 0, 0)
    if hook_at < 0:
        return 0, None
    lua.execute("debug.sethook(function() end, 'l')")
    dispatcher = ctypes.c_size_t.from_address(_globals(state) + hook_at).value
    if not _has_wide_references():
        return dispatcher, None

    masks, modes = {}, {}
    for mask in (5, 10, 0):
        _sethook(state, dispatcher, mask, 1)
        masks[mask] = _picture(state)

    def watch_modes() -> None:
        for mode in "lf":
            lua.execute(_PROFILE, f"{mode}i{system.PROBE_MILLISECONDS}")
            modes[ord(mode)] = _picture(state)
            lua.execute(_STOP_PROFILE)

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(lua))
    system.keep_profiler(watch_modes)

    mask_at, mode_at = _follower(masks), _follower(modes)
    return dispatcher, _Fields(mask_at, mode_at) if mask_at and mode_at else None


@cache
def _handler(_thread: int) -> tuple[int, _Order]:
    """A handler and its order. Each thread has its own, since a state cannot serve two at once."""
    lua, order = luajit21.LuaRuntime(), _Order()
    # A signal may come while Python is shutting down, so these are never freed.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object((lua, order)))
    return lua.execute(_HANDLER, ctypes.addressof(order), _sethook_address), order


class _Courier:
    """Takes orders to the threads that run states, one at a time, as a signal has one handler."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()

    def deliver(self, thread: int, state: int, dispatcher: int, mask: int | None) -> None:
        with self._lock:
            handler, order = _handler(thread)
            order.dispatcher, order.mask, order.state = dispatcher, mask, state
            system.run_in_thread(thread, handler)
            deadline = time.monotonic() + _DELIVERY_SECONDS
            while order.state and time.monotonic() < deadline:
                time.sleep(0.0005)
            order.state = None


_courier = _Courier()
system.at_fork(after_in_child=_courier.reset)


class _IdleProfiler:
    """Keeps LuaJIT's profiler running in a scratch state, where its flag is unsafe otherwise.

    A process has one profiler, so this gives way to a script's. The flag is not raised meanwhile,
    and need not be, as each sample leaves compiled code.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.is_running, self._is_wanted, self._borrowers = False, False, 0

    @cached_property
    def _lua(self) -> luajit21.LuaRuntime:
        lua = luajit21.LuaRuntime()
        # Closing it at exit would stop the profiler under threads that still run.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(lua))
        return lua

    def start(self) -> None:
        self._is_wanted = True
        self.lend(0)

    def lend(self, change: int) -> None:
        with self._lock:
            self._borrowers += change
            should_run = self._is_wanted and not self._borrowers
            if should_run and not self.is_running:
                self._lua.execute(_PROFILE, _IDLE_PROFILE)
                self.is_running = True
            elif self.is_running and not should_run:
                self.is_running = False
                self._lua.execute(_STOP_PROFILE)


_idle_profiler = _IdleProfiler() if system.PROFILER_HAS_LOCK else None


def prepare_hooks() -> None:
    """Do whatever starts LuaJIT's profiler. Call it before a second thread runs Lua.

    Where the profiler has a lock, a state that compiles meanwhile may take that before it has been
    made, and wait for ever.
    """
    _probe()
    if _idle_profiler:
        _idle_profiler.start()


def lend_profiler(is_lent: bool) -> None:
    """Say that a state is about to start LuaJIT's profiler, or that it has stopped it."""
    if _idle_profiler:
        _idle_profiler.lend(1 if is_lent else -1)


def profile_mode(state: int) -> int | None:
    """The address of the byte that makes a state's compiler emit tests of the flag."""
    fields = _probe()[1]
    return _globals(state) + fields.profile_mode if fields else None


class Hook:
    """The switch for the function that `debug.sethook` last gave a state."""

    def __init__(self, lua: luajit21.LuaRuntime) -> None:
        self._lua = lua  # the addresses below must not outlive it
        self._state: int = lua.execute(_HANDLE)
        prepare_hooks()
        self._dispatcher, self._fields = _probe()
        self._can_handle: bool = lua.eval(b"require('_host.compiler').isAllowed")

    @property
    def profile_mode(self) -> int | None:
        return profile_mode(self._state)

    def arm(self, thread: int) -> None:
        """Leave compiled code, and call the hook before every instruction. It may need repeating.

        `thread` is the one that runs the state, and must not end meanwhile.
        """
        mask = _globals(self._state) + self._fields.hook_mask if self._fields else None
        if _idle_profiler and not _idle_profiler.is_running:
            mask = None
        if not self._can_handle:
            # A handler needs executable memory. Without it, there is no compiler to race with.
            _sethook(self._state, self._dispatcher, _COUNT_EVENT, 1)
        elif self._dispatcher:
            _courier.deliver(thread, self._state, self._dispatcher, mask)

    def disarm(self) -> None:
        _sethook(self._state, None, 0, 0)
