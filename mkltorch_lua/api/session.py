"""A Lua state inside a Python program: one call at a time, errors as exceptions, and an end."""

import atexit
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from mkltorch_lua.host import system
from mkltorch_lua.host.errors import LuaError
from mkltorch_lua.host.interpreter import luajit21
from mkltorch_lua.host.interrupts import Interrupts
from mkltorch_lua.host.state import new_state
from mkltorch_lua.host.streams import Stream
from mkltorch_lua.values import exchange

_sessions: "weakref.WeakSet[Session]" = weakref.WeakSet()


def _dispatch(
    reference: "weakref.ref[Session]", function: Callable[..., object], *parcel: Any
) -> tuple[object, ...]:
    """Run a callback for `exchange.dispatch`."""
    try:
        session = reference()
        if session is None:
            raise RuntimeError("the runtime is closed")
        result = function(*exchange.from_lua(session, *parcel))
        results = result if isinstance(result, tuple) else (result,)
        return True, *exchange.to_lua(session, session.state.builder, results, [])
    except Exception as error:
        return False, error, f"{type(error).__name__}: {error}".encode(errors="replace")
    except BaseException as error:
        return False, error, None


class _State:
    """Everything that keeps the Lua state alive."""

    def __init__(self, session: "Session") -> None:
        lua = new_state()
        embed = lua.eval(b"require '_app.embed'")
        streams = [
            lua.table_from({b"write": stream.write, b"flush": stream.flush})
            for stream in (Stream("stdout"), Stream("stderr"))
        ]
        embed[b"start"](partial(_dispatch, weakref.ref(session)), *streams)
        self.call, self.recover = embed[b"call"], embed[b"recover"]
        self.builder, self.interrupts = exchange.Builder(lua), Interrupts(lua)


def _exception(first: Any, traceback: str | bytes = "", value: object = None) -> BaseException:
    if isinstance(first, BaseException):
        return first
    message, stack = (
        text if isinstance(text, str) else text.decode(errors="backslashreplace")
        for text in (first, traceback)
    )
    return LuaError(message, stack, value)


class Session:
    """What a `Runtime` and its `LuaObject`s share. It lives as long as any of them."""

    _state: _State | None = None

    def __init__(self) -> None:
        self.lock = threading.RLock()
        # Objects die on any thread at any time, so the next call frees their handles.
        self.released: deque[int] = deque()
        self._depth = 0
        self._why_closed = "the runtime is closed"
        self._state = _State(self)
        _sessions.add(self)

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if self._state and not is_finalizing():
            self.close()

    @property
    def closed(self) -> bool:
        return self._state is None

    @property
    def state(self) -> _State:
        if self._state is None:
            raise RuntimeError(self._why_closed)
        return self._state

    def call(self, operation: str, *arguments: object) -> Any:
        """Run one of `_app/embed/operations.lua`; return None, its result, or a tuple of them."""
        with self.lock:
            state, depth = self.state, self._depth
            try:
                self._depth = depth + 1
                results = self._call(state, operation, arguments)
            except BaseException:
                if not depth:
                    state.recover()
                raise
            finally:
                self._depth = depth
                del state  # a traceback that is kept must not keep the state
        return results[0] if len(results) == 1 else tuple(results) or None

    def _call(self, state: _State, operation: str, arguments: tuple[object, ...]) -> list[Any]:
        empties: exchange.Empties = []
        try:
            while self.released:
                state.builder.release(self.released.popleft())
            ok, *parcel = state.interrupts.run(
                state.call,
                operation.encode(),
                *exchange.to_lua(self, state.builder, arguments, empties),
            )
            if ok and empties:
                exchange.fill_results(self, empties)
        except luajit21.LuaError as error:
            raise LuaError(str(error).partition("\nstack traceback:")[0]) from None
        finally:
            del state
            empties.clear()
        results = exchange.from_lua(self, *parcel)
        if not ok:
            raise _exception(*results)
        return results

    def close(self) -> None:
        """Run the program's exit handlers and free the state, after any other thread's call."""
        with self.lock:
            if self._depth:
                raise RuntimeError("a runtime cannot be closed from inside one of its calls")
            try:
                self.finish()
            finally:
                self._state = None

    def finish(self) -> None:
        """Do what the end of a Lua program does, unless another thread is running one."""
        if self._state and self.lock.acquire(blocking=False):
            try:
                self.call("finish")
            finally:
                self.lock.release()

    def check_after_fork(self) -> None:
        """Give up a state that a thread, which the child does not have, was in the middle of."""
        if self.lock.acquire(blocking=False):
            self.lock.release()
            return
        _abandoned.append(self._state)
        self.lock, self._state, self._depth = threading.RLock(), None, 0
        self._why_closed = "the process forked while another thread was using this runtime"


# Freeing a state that was stopped at an arbitrary point would crash.
_abandoned: list[_State | None] = []


def _for_each_session(method: Callable[[Session], None]) -> None:
    for session in list(_sessions):
        method(session)


atexit.register(_for_each_session, Session.finish)
system.at_fork(after_in_child=partial(_for_each_session, Session.check_after_fork))
