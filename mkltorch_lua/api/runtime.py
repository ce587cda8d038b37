"""`Runtime`, and `run` on a shared one."""

import os
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from mkltorch_lua.api.session import Session
from mkltorch_lua.host import system
from mkltorch_lua.host.state import MOST_DEVICES
from mkltorch_lua.values.objects import LuaObject

FilePath = str | bytes | os.PathLike[str] | os.PathLike[bytes]

_NAME = re.compile(
    r"(?!(and|break|do|else|elseif|end|false|for|function|if|in|local|nil|not|or|repeat|return"
    r"|then|true|until|while)$)[A-Za-z_][A-Za-z0-9_]*"
)


@lru_cache(maxsize=256)
def _preamble(names: tuple[str, ...]) -> str:
    """Variables are locals of the chunk, declared on its first line to keep the line numbers."""
    for name in names:
        if not _NAME.fullmatch(name):
            raise ValueError(f"{name!r} cannot be the name of a Lua variable")
    return f"local {', '.join(names)} = ...; " if names else ""


def _source(code: object) -> str:
    if not isinstance(code, str):
        raise TypeError(f"Lua code must be a str, not a {type(code).__name__}")
    return code


def readable(path: FilePath) -> bytes:
    """Return the path for Lua, or raise the `OSError` that `open` would."""
    if os.path.isdir(path) or not os.access(path, os.R_OK):
        open(path, "rb").close()
    return os.fsencode(path)


class Runtime:
    """An independent Lua state with the globals of `th`. Threads that share it take turns.

    `cuda_on_cpu` lets `cutorch`, `cunn` and `cudnn` load, as `th --cuda-on-cpu` does. A number
    says how many devices to pretend.
    """

    def __init__(self, *, cuda_on_cpu: bool | int = False) -> None:
        if cuda_on_cpu and cuda_on_cpu not in range(MOST_DEVICES + 1):
            raise ValueError(f"cuda_on_cpu takes 1 to {MOST_DEVICES} devices, not {cuda_on_cpu!r}")
        self._session = Session()
        if cuda_on_cpu:
            self._session.call("library", "_app.cuda", "enable", int(cuda_on_cpu))

    def __enter__(self) -> "Runtime":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[object, ...]:
        raise TypeError("a Runtime cannot be pickled; make one in each process, or use Model")

    def run(self, code: str, /, **variables: object) -> Any:
        """Run statements and return what they return: None, a value, or a tuple of several.

        The keyword arguments are local variables of this one call.
        """
        source = _preamble(tuple(variables)) + _source(code)
        return self._session.call("run", source, *variables.values())

    def eval(self, expression: str, /, **variables: object) -> Any:
        """Return the value of an expression."""
        return self.run("return " + _source(expression), **variables)

    def run_file(self, path: FilePath, args: Iterable[object] = ()) -> Any:
        """Run a script as `th path args...` does, and return what it returns."""
        if isinstance(args, str | bytes):
            raise TypeError("args must be a list of arguments, not one string")
        words = [word if isinstance(word, bytes | os.PathLike) else _word(word) for word in args]
        return self._session.call("runFile", readable(path), *words)

    def require(self, name: str) -> Any:
        """Load a package and return it, as a `LuaObject` if it is a table."""
        return self._session.call("require", name)

    def table(
        self, contents: Mapping[Any, object] | Sequence[object] | None = None, /, **fields: object
    ) -> LuaObject:
        """Make a table that stays in Lua, so that what Lua writes to it lasts between calls."""
        if isinstance(contents, str | bytes) or not isinstance(contents, Mapping | Sequence | None):
            raise TypeError(f"a table is made from a dict or a list, not {type(contents).__name__}")
        table: LuaObject = self._session.call("table", {} if contents is None else contents)
        for name, value in fields.items():
            table[name] = value
        return table

    @property
    def globals(self) -> LuaObject:
        """Lua's global variables, to read and write as items or as attributes."""
        table: LuaObject = self._session.call("globals")
        return table

    @property
    def closed(self) -> bool:
        return self._session.closed

    def interrupt(self) -> None:
        """From another thread, make the running call, if any, raise KeyboardInterrupt."""
        self._session.state.interrupts.interrupt()

    def close(self) -> None:
        """Free the Lua state. Arrays that came from it stay valid; its `LuaObject`s do not."""
        self._session.close()


def _word(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class _Shared:
    """The runtime behind `run`, made on first use."""

    def __init__(self) -> None:
        self._runtime: Runtime | None = None
        self._renew_lock()
        system.at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.Lock()

    def get(self) -> Runtime:
        with self._lock:
            if self._runtime is None or self._runtime.closed:
                self._runtime = Runtime()
            return self._runtime


_shared = _Shared()


def default_runtime() -> Runtime:
    """Return the runtime that `run` and `%%lua` use. Once it is closed, a new one replaces it."""
    return _shared.get()


def run(code: str, /, **variables: object) -> Any:
    """`Runtime.run` on the default runtime."""
    return _shared.get().run(code, **variables)
