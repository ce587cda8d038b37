"""Takes turns at a network between plain calls and passes that await their backward."""

import contextlib
import threading
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from mkltorch_lua.api.runtime import Runtime
from mkltorch_lua.values.objects import LuaObject

# Layers, parents first, each with whether it trains.
Modes = Sequence[tuple[LuaObject, bool]]


class Pass:
    """One forward pass. Lua's layers hold what its backward needs only until their next call."""

    def __init__(self, runtime: Runtime) -> None:
        self.lua: LuaObject | None = runtime.table()
        """None after its last backward."""


class Turns:
    """The last pass has the network itself, and gets a copy if another needs it meanwhile."""

    def __init__(self, runtime: Runtime, network: LuaObject) -> None:
        self.runtime, self.network, self.lock = runtime, network, threading.RLock()
        self._last: weakref.ref[Pass] | None = None
        self._modes: Modes = ()

    @property
    def lua(self) -> Any:
        return self.runtime.require("_app.model.passes")

    @contextlib.contextmanager
    def take(self, modes: Modes = (), holder: Pass | None = None) -> Iterator[None]:
        """Have the network, in evaluation mode but for `modes`, and leave it to `holder`."""
        with self.lock:
            last = self._last and self._last()
            if last and last.lua:
                self.lua["setAside"](last.lua)
            self._last = weakref.ref(holder) if holder else None
            if modes != self._modes:
                self._modes = ()
                for layer, trains in modes or [(self.network, False)]:
                    layer["training" if trains else "evaluate"](layer)
                self._modes = modes
            yield
