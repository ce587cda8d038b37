"""Which network of a file a command means, and how to define its classes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from mkltorch_lua.api.model import folders
from mkltorch_lua.api.runtime import Runtime, readable
from mkltorch_lua.host.errors import LuaError
from mkltorch_lua.values.objects import LuaObject


@dataclass(frozen=True)
class Source:
    file: str
    field: str | None
    setup: str
    path: list[str]

    @contextmanager
    def opened(
        self, module: str = "_app.model.load", loader: str = "network"
    ) -> Iterator[tuple[Runtime, LuaObject]]:
        """A runtime, and what a Lua loader makes of the file. No function stored there may run."""
        options = {"field": self.field, "setup": self.setup, "path": folders(self.path)}
        arguments = readable(self.file), options | {"inert": True}
        with ExitStack() as stack:

            def load(cuda_on_cpu: bool) -> tuple[Runtime, LuaObject]:
                runtime = stack.enter_context(Runtime(cuda_on_cpu=cuda_on_cpu))
                return runtime, runtime.require(module)[loader](*arguments)

            # A setup that only probes for a GPU finds none; one that insists gets a pretence.
            try:
                loaded = load(cuda_on_cpu=False)
            except LuaError as error:
                if "cuda_on_cpu=True" not in str(error):
                    raise
                stack.close()
                loaded = load(cuda_on_cpu=True)
            yield loaded
