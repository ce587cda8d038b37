"""Which network of a file a command means, and how to define its classes."""

from dataclasses import dataclass

from mkltorch_lua.api.model import folders
from mkltorch_lua.api.runtime import Runtime, readable
from mkltorch_lua.values.objects import LuaObject


@dataclass(frozen=True)
class Source:
    file: str
    field: str | None
    setup: str
    path: list[str]

    def options(self) -> dict[str, object]:
        """For `_app.model.load`. No function that is stored in the file may run."""
        return {"field": self.field, "setup": self.setup, "path": folders(self.path), "inert": True}

    def load(self, runtime: Runtime) -> LuaObject:
        lua = runtime.require("_app.model.load")
        network: LuaObject = lua["network"](readable(self.file), self.options())
        return network
