"""Run Torch7 and mkltorch programs unchanged."""

# `th` imports this package on every start, so each name loads on first use. Type checkers take
# any `TYPE_CHECKING` for true, which saves importing `typing`.
TYPE_CHECKING = False

_HOMES = {
    "Key": "records",
    "LuaError": "errors",
    "LuaObject": "objects",
    "Model": "model",
    "Record": "records",
    "Runtime": "runtime",
    "SavedFunction": "records",
    "Storage": "records",
    "__version__": "version",
    "default_runtime": "runtime",
    "load": "serialization",
    "load_ipython_extension": "magic",
    "run": "runtime",
    "save": "serialization",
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
    from mkltorch_lua.errors import LuaError
    from mkltorch_lua.model import Model
    from mkltorch_lua.objects import LuaObject
    from mkltorch_lua.records import Key, Record, SavedFunction, Storage
    from mkltorch_lua.runtime import Runtime, default_runtime, run
    from mkltorch_lua.serialization import load, save
    from mkltorch_lua.version import __version__
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return list(__all__)
