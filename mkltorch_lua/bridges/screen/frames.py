"""Keeps a window's file up to date, at a limited rate.

A frame that comes too soon waits, undrawn, and a later one takes its place. A timer writes the one
that is left, so the file catches up even if the program shows nothing more.
"""

import sys
import threading
import time
from collections.abc import Callable

from mkltorch_lua.host import system

from .. import display

_LEAST_PAUSE_S = 1.0
# Slow drawings wait longer, so that a window takes no more than this share of the time.
_MOST_SHARE = 0.05

Render = Callable[[], bytes]

# Held while a frame is drawn, or what it is drawn from changes.
lock = threading.RLock()
_waiting: dict["Feed", tuple[Render, threading.Timer]] = {}


class Feed:
    def __init__(self, suffix: bytes = b".png") -> None:
        self._suffix = suffix
        self._path: bytes | None = None
        self._due = 0.0

    def offer(self, render: Render) -> bytes | None:
        """Make `render()` the latest frame. Return the path of the file, if it is new."""
        with lock:
            if self in _waiting:
                _waiting[self] = render, _waiting[self][1]
            elif (pause := self._due - time.monotonic()) > 0:
                timer = threading.Timer(pause, self.catch_up)
                _waiting[self] = render, timer
                timer.start()
            else:
                known = self._path
                self._write(render)
                return None if known else self._path
            return None

    def catch_up(self) -> None:
        with lock:
            if self not in _waiting:
                return
            render, timer = _waiting.pop(self)
            timer.cancel()
            try:
                self._write(render)
            except (OSError, ValueError) as error:
                print(f"warning: a window's frame is lost: {error}", file=sys.stderr, flush=True)

    def _write(self, render: Render) -> None:
        start = time.monotonic()
        contents = render()
        if self._suffix == b".png":
            self._path = display.show(contents, self._path, self)
        else:
            self._path = display.to_file(contents, self._suffix, self._path)
        end = time.monotonic()
        # The first frame's time is mostly that of imports.
        spent = end - start if self._due else 0
        self._due = end + max(_LEAST_PAUSE_S, spent / _MOST_SHARE)


def new(suffix: bytes) -> Feed:
    return Feed(suffix)


def offer_text(feed: Feed, text: bytes) -> bytes | None:
    return feed.offer(lambda: text)


def flush() -> None:
    """Write every frame that is waiting."""
    with lock:
        for feed in list(_waiting):
            feed.catch_up()


def _after_fork() -> None:
    # The parent writes what was waiting.
    _waiting.clear()
    lock.release()


system.at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=_after_fork)
