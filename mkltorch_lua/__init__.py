"""Run Torch7 and mkltorch programs unchanged."""

import sys

# `th` imports this package on every start, so each name loads on first use. Type checkers take
# any `TYPE_CHECKING` for true, which saves importing `typing`.
TYPE_CHECKING = False

_HOMES = {
    "Key": "values.records",
    "LuaError": "host.errors",
    "LuaObject": "values.objects",
    "Model": "api.model",
    "Record": "values.records",
    "Runtime": "api.runtime",
    "SavedFunction": "values.records",
    "Storage": "values.records",
    "__version__": "version",
    "default_runtime": "api.runtime",
    "load": "api.serialization",
    "load_ipython_extension": "api.magic",
    "run": "api.runtime",
    "save": "api.serialization",
}

# Programs, pickles and installed `th` scripts name these modules by their short paths.
_ALIASES = {
    "state": "host.state",
    "hooks": "host.hooks",
    "interrupts": "host.interrupts",
    "libraries": "host.libraries",
    "streams": "host.streams",
    "blocks": "host.blocks",
    "extras": "host.extras",
    "errors": "host.errors",
    "arrays": "values.arrays",
    "exchange": "values.exchange",
    "objects": "values.objects",
    "records": "values.records",
    "session": "api.session",
    "runtime": "api.runtime",
    "model": "api.model",
    "serialization": "api.serialization",
    "magic": "api.magic",
    "cli": "th.cli",
    "options": "th.options",
}

__all__ = [
    "Key",
    "LuaError",
    "LuaObject",
    "Model",
    "Record",
    "Runtime",
    "SavedFunction",
    "Storage",
    "__version__",
    "default_runtime",
    "load",
    "run",
    "save",
]

if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    from mkltorch_lua.api.model import Model
    from mkltorch_lua.api.runtime import Runtime, default_runtime, run
    from mkltorch_lua.api.serialization import load, save
    from mkltorch_lua.host.errors import LuaError
    from mkltorch_lua.values.objects import LuaObject
    from mkltorch_lua.values.records import Key, Record, SavedFunction, Storage
    from mkltorch_lua.version import __version__
else:
    ModuleSpec = type(__spec__)  # `importlib` is slow to import too

    def __getattr__(name: str) -> object:
        if name in _ALIASES:
            return _submodule(_ALIASES[name])
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(_submodule(_HOMES[name]), name)
        return value

    def __dir__() -> list[str]:
        return list(__all__)


def _submodule(path: str) -> "ModuleType":
    __import__(f"{__name__}.{path}")
    return sys.modules[f"{__name__}.{path}"]


class _AliasImporter:
    """Answers an import of a short path with the very module that the long path gives."""

    def find_spec(self, name: str, path: object, target: object = None) -> "ModuleSpec | None":
        package, _, short = name.rpartition(".")
        if package != __name__ or short not in _ALIASES:
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]  # `Loader` is slow to import

    def create_module(self, spec: ModuleSpec) -> "ModuleType":
        module = _submodule(_ALIASES[spec.name.rpartition(".")[2]])
        spec.loader_state = module.__spec__
        return module

    def exec_module(self, module: "ModuleType") -> None:
        # Python has just given the module the alias's spec.
        assert module.__spec__
        module.__spec__ = module.__spec__.loader_state


sys.meta_path.append(_AliasImporter())
