"""Locks and queues for `lua/threads`. Every wait ends when its worker is told to stop."""

import itertools
import os
import threading
import time
import weakref
from collections import defaultdict, deque
from collections.abc import Callable

_POLL = 0.1
_COMMON = 0


class Stopped(BaseException):
    """Unwinds a worker that is no longer wanted."""


class Stoppable(threading.Thread):
    stopping = False


def _persist(attempt: Callable[[], object], patience: float | None = None) -> bool:
    """Repeat an attempt that takes at most `_POLL` seconds; False once patience runs out."""
    thread, start = threading.current_thread(), time.monotonic()
    while not attempt():
        if isinstance(thread, Stoppable) and thread.stopping:
            raise Stopped
        if patience is not None and time.monotonic() - start > patience:
            return False
    return True


class Inheritable:
    """Something that a fork copies, without the threads that were using it."""

    def __init__(self) -> None:
        self._process = os.getpid()

    def is_inherited(self) -> bool:
        return self._process != os.getpid()

    def check_company(self) -> None:
        """Refuse to wait in a forked child that has no thread to end the wait."""
        if self.is_inherited() and not any(isinstance(t, Stoppable) for t in threading.enumerate()):
            raise RuntimeError(
                f"threads.{type(self).__name__}: would wait for ever, as a fork copies no threads"
            )


class Mutex(Inheritable):
    def __init__(self) -> None:
        super().__init__()
        self.lock = threading.Lock()
        self.holder: threading.Thread | None = None


class Condition(Inheritable):
    def __init__(self) -> None:
        super().__init__()
        self._waiters: defaultdict[int, deque[threading.Event]] = defaultdict(deque)

    @property
    def waiters(self) -> deque[threading.Event]:
        """Those of this process: a signal must not be spent on one that a fork left behind."""
        return self._waiters[os.getpid()]


class Queue(Inheritable):
    """Bounded lanes of items: lane 0 is for any taker, and the others for one each."""

    def __init__(self, capacity: int, label: bytes = b"") -> None:
        super().__init__()
        self.capacity, self.label = capacity, label
        self.lanes: defaultdict[int, deque[object]] = defaultdict(deque)
        self._guards = {self._process: threading.Condition()}
        self.closed = False

    @property
    def changed(self) -> threading.Condition:
        """One for each process, since a fork may copy it while another thread holds it."""
        process = os.getpid()
        return self._guards.get(process) or self._guards.setdefault(process, threading.Condition())

    def wait_until(self, ready: Callable[[], object], patience: float | None = None) -> bool:
        def attempt() -> object:
            if not (self.closed or ready()):
                self.check_company()
            return self.changed.wait_for(lambda: self.closed or ready(), _POLL)

        return _persist(attempt, patience) and not self.closed

    def close(self) -> None:
        with self.changed:
            self.closed = True
            self.lanes.clear()
            self.changed.notify_all()


class CrewQueue(Queue):
    """A queue that is of no use without the workers that it was made for."""

    @property
    def changed(self) -> threading.Condition:
        if self.is_inherited():
            raise RuntimeError("threads: the workers were started before a fork; start new ones")
        return self._guards[self._process]

    def close(self) -> None:
        if not self.is_inherited():
            super().close()


def has_room(queue: Queue, lane: int) -> bool:
    with queue.changed:
        return len(queue.lanes[lane]) < queue.capacity


def put(queue: Queue, lane: int, *item: object) -> None:
    with queue.changed:
        if queue.wait_until(lambda: has_room(queue, lane)):
            queue.lanes[lane].append(item)
            queue.changed.notify_all()


def take(queue: Queue, lane: int, patience: float | None = None) -> object:
    """The next item of a lane, or else of the common one; None if closed or out of patience."""
    with queue.changed:
        if not queue.wait_until(lambda: queue.lanes[lane] or queue.lanes[_COMMON], patience):
            return None
        queue.changed.notify_all()
        return (queue.lanes[lane] or queue.lanes[_COMMON]).popleft()


def label(queue: Queue) -> bytes:
    return queue.label


def lock(mutex: Mutex) -> None:
    def attempt() -> bool:
        if mutex.lock.acquire(timeout=_POLL):
            return True
        mutex.check_company()
        if mutex.is_inherited() and (holder := mutex.holder) and not holder.is_alive():
            raise RuntimeError("threads.Mutex: the thread that locked it was lost in a fork")
        return False

    _persist(attempt)
    mutex.holder = threading.current_thread()


def is_mine(mutex: Mutex) -> bool:
    return mutex.holder is threading.current_thread()


def unlock(mutex: Mutex) -> None:
    if not mutex.lock.locked():
        raise RuntimeError("threads.Mutex: cannot unlock a mutex that is not locked")
    mutex.holder = None
    mutex.lock.release()


def wait(condition: Condition, mutex: Mutex) -> None:
    if not is_mine(mutex):
        raise RuntimeError("threads.Condition: lock the mutex before waiting")
    condition.check_company()
    signalled = threading.Event()
    condition.waiters.append(signalled)
    unlock(mutex)
    try:
        _persist(lambda: signalled.wait(_POLL))
    finally:
        signalled.set()
    lock(mutex)


def signal(condition: Condition) -> None:
    while True:
        try:
            waiter = condition.waiters.popleft()
        except IndexError:
            return
        if not waiter.is_set():  # else its wait was interrupted
            waiter.set()
            return


_SORTS: dict[bytes, type] = {b"Mutex": Mutex, b"Condition": Condition, b"Queue": Queue}
_numbers = itertools.count(1)
_living: "weakref.WeakValueDictionary[int, object]" = weakref.WeakValueDictionary()
# A number may be all that refers to an object, so it is kept until its maker frees it.
_kept: dict[int, object] = {}


def create(sort: bytes, *arguments: object) -> tuple[object, int]:
    number = next(_numbers)
    _living[number] = _kept[number] = _SORTS[sort](*arguments)
    return _kept[number], number


def find(sort: bytes, number: int) -> object:
    found = _living.get(number)
    if not isinstance(found, _SORTS[sort]):
        raise ValueError(f"threads.{sort.decode()}: none has the id {number}; was it freed?")
    return found


def release(number: int) -> None:
    _kept.pop(number, None)


def bundle(*items: object) -> Callable[[], tuple[object, ...]]:
    """Values as one object that any state can hold; calling it gives them back."""
    return lambda: items


def extend(items: list[object] | None, item: object) -> list[object]:
    items = items or []
    items.append(item)
    return items
