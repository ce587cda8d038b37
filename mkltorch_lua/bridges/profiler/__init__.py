"""Keeps the time and the totals for `_app/profile`, and reports them.

The program is signalled at even intervals of real time. A sample is worth the time since the one
before, so a kernel that outlasts many signals is counted in full.

A thread sends the signals only where the system has no timer for that. While every core is busy, a
thread runs when another gives way, so its samples crowd into whatever follows a pause of the team.
"""

import ctypes
import os
import signal
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable

from mkltorch_lua.bridges.profiler import report, speedscope, stacks
from mkltorch_lua.host import system

_INTERVAL = 0.01
_PLACE_BYTES = 1024


def _check_writable(path: bytes | None) -> None:
    """Fail now rather than after the run, and leave what is there as it is."""
    if path is not None:
        existed = os.path.lexists(path)
        open(path, "ab").close()
        if not existed:
            os.remove(path)


class _Profile:
    def __init__(self, graph: bytes | None, text: bytes | None) -> None:
        _check_writable(graph)
        _check_writable(text)
        # The program may change its folder.
        self._graph, self._text = (path and os.path.abspath(path) for path in (graph, text))
        self._seconds: defaultdict[bytes, float] = defaultdict(float)
        self._last = time.perf_counter()
        self._process, self._program = os.getpid(), threading.get_ident()
        self._paused = threading.Event()
        self._stop_timer: Callable[[], object] | None = None
        self._ticker = threading.Thread(target=self._tick, name="mkltorch-profiler", daemon=True)
        # Where Ctrl-C found the program: `_host/whereabouts` writes it.
        self.place = ctypes.create_string_buffer(_PLACE_BYTES)

    def start(self) -> None:
        self._last = time.perf_counter()
        if system.PROFILER_SIGNAL:
            self._stop_timer = system.start_profiler_timer(_INTERVAL)
            self._ticker.start()

    def record(self, stack: bytes) -> None:
        now = time.perf_counter()
        self._seconds[stack] += now - self._last
        self._last = now

    def pause(self) -> None:
        self._paused.set()
        if self._ticker.is_alive() and self._process == os.getpid():
            self._ticker.join()

    def _tick(self) -> None:
        while not self._paused.wait(_INTERVAL) and not self.place.value:
            if not self._stop_timer:
                signal.pthread_kill(self._program, system.PROFILER_SIGNAL)
        if self._stop_timer:
            self._stop_timer()
        if self.place.value:
            try:
                self.record(stacks.of_place(self.place.value))
                self.finish()
            finally:
                os.kill(self._process, signal.SIGINT)

    def finish(self) -> None:
        if self._process != os.getpid():
            return
        samples = [(stacks.parse(stack), time) for stack, time in self._seconds.copy().items()]
        text = report.compose(samples, system.peak_memory())
        if self._text:
            with open(self._text, "w", encoding="utf-8") as file:
                file.write(text)
        else:
            print(f"\n{text}", end="", file=sys.stderr, flush=True)
        if self._graph:
            try:
                speedscope.write(self._graph, samples)
            except OSError as error:
                print(f"th: could not write the flame graph: {error}", file=sys.stderr, flush=True)


def _ignore_signal() -> None:
    """LuaJIT puts this back when its profiler stops. The default would end the process."""
    if system.PROFILER_SIGNAL:
        system.c_library().signal(system.PROFILER_SIGNAL, ctypes.c_void_p(signal.SIG_IGN))


def signal_this_thread(seconds: float) -> Callable[[], object] | None:
    """Before LuaJIT's profiler starts. Returns what stops the signals, if they can be sent."""
    _ignore_signal()
    return system.start_profiler_timer(seconds, of_work=True)


_profiles: list[_Profile] = []


def prepare(graph: bytes | None, text: bytes | None) -> tuple[int, bool]:
    """Return the address of the buffer for Ctrl-C, and whether the signals will come from here."""
    if _profiles:
        raise RuntimeError("another Lua state is being profiled, and only one can be at a time")
    _profiles.append(_Profile(graph, text))
    _ignore_signal()
    return ctypes.addressof(_profiles[0].place), bool(system.PROFILER_SIGNAL)


def start() -> None:
    _profiles[0].start()


def record(stack: bytes) -> None:
    """Charge the time since the last sample to a stack."""
    _profiles[0].record(stack)


def pause() -> None:
    """Send no more signals."""
    _profiles[0].pause()


def finish() -> None:
    """Write the report and the flame graph."""
    _profiles.pop().finish()
