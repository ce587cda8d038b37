"""Lets Ctrl-C and `os.exit` stop running Lua, past any `pcall`. See `_host/interrupt.lua`.

Python runs a signal's handler only between its own instructions. So a thread waits for signals and
arms the state's hook; the hook calls Python, and the handler runs. If that raises, the hook goes on
raising Lua errors until the whole call has unwound.
"""

import ctypes
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mkltorch_lua.host import system
from mkltorch_lua.host.hooks import Hook
from mkltorch_lua.host.interpreter import luajit21

# Library code gets this many seconds to finish or clean up before an error is raised inside it.
_GRACE = 0.1
_RETRY = 0.05


class _Stop:
    """What the hook and other threads know of one state. It holds nothing that Lua holds."""

    def __init__(self) -> None:
        self.reason: BaseException | None = None
        self.armed = False
        self.noticed = False
        self.deadline = 0.0

    def request(self, reason: BaseException) -> None:
        self.reason, self.armed, self.deadline = reason, True, time.monotonic() + _GRACE

    def poll(self, in_library: bool) -> tuple[bool, bool]:
        """Return whether the call is to stop, and whether to raise an error just here."""
        self.noticed = True
        ctypes.pythonapi.PyErr_CheckSignals()
        if self.reason is None:
            return False, False
        if in_library and time.monotonic() < self.deadline:
            return True, False
        self.deadline = time.monotonic() + _GRACE
        return True, True


class _Watcher:
    """The thread that learns of signals while the main thread is inside Lua."""

    def __init__(self) -> None:
        self.target: Interrupts | None = None
        self.displaced = -1
        self._incoming, self.descriptor = system.wakeup_pipe()
        threading.Thread(target=self._watch, name="mkltorch-signals", daemon=True).start()

    def _watch(self) -> None:
        while numbers := os.read(self._incoming, 256):
            # An event loop may be waiting for the same news.
            if self.displaced >= 0:
                with suppress(OSError):
                    os.write(self.displaced, numbers)
            if system.WATCHED_SIGNALS.intersection(numbers):
                self._alert(self.target)

    @staticmethod
    def _alert(target: "Interrupts | None") -> None:
        if target:
            target.alert()


_watchers: list[_Watcher] = []
system.at_fork(after_in_child=_watchers.clear)


def _watcher() -> _Watcher:
    if not _watchers:
        _watchers.append(_Watcher())
    return _watchers[0]


class Interrupts:
    """Runs functions of one state so that they can be stopped. Make one for each state."""

    def __init__(self, lua: luajit21.LuaRuntime) -> None:
        self._hook, self._stop = Hook(lua), _Stop()
        self._depth = self._thread = 0
        self._switching = threading.Lock()
        install = lua.eval(b"require('_host.interrupt').install")
        self._reset = install(self._stop.poll, self._stop.request, self._hook.profile_mode)

    def run(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Call a Lua function. Raises KeyboardInterrupt, SystemExit or whatever stopped it."""
        depth = self._depth
        if self._stop.armed and not depth:
            self._settle()  # a second Ctrl-C cut the last call's tidying short
        try:
            self._thread, self._depth = threading.get_ident(), depth + 1
            if threading.current_thread() is threading.main_thread():
                return self._run_watched(function, arguments)
            return function(*arguments)
        finally:
            self._depth = depth
            if self._stop.armed and (reason := self._settle()) is not None:
                raise reason from None

    def interrupt(self) -> None:
        """From another thread, make the running call, if any, raise KeyboardInterrupt."""
        with self._switching:
            self._stop.armed = True
            if self._depth:
                self._stop.request(KeyboardInterrupt())
        self.alert()

    def alert(self) -> None:
        """Make the running call visit Python, and wait until it has."""
        self._stop.noticed = False
        # The request is lost if it arrives during a finalizer, so it is repeated.
        while not self._stop.noticed:
            with self._switching:
                self._stop.armed = True
                if not self._depth:
                    return
                self._hook.arm(self._thread)
            time.sleep(_RETRY)

    def _run_watched(self, function: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
        watcher = _watcher()
        outer, displaced = watcher.target, -1
        try:
            watcher.target = self
            displaced = signal.set_wakeup_fd(watcher.descriptor)
            if displaced != watcher.descriptor:
                watcher.displaced = displaced
            return function(*arguments)
        finally:
            watcher.target = outer
            signal.set_wakeup_fd(displaced)

    def _settle(self) -> BaseException | None:
        """Put the hook to rest, and return what stopped the call."""
        with self._switching:
            reason, self._stop.reason = self._stop.reason, None
            self._hook.disarm()
            self._stop.armed = False
        self._reset()
        return reason
