"""Idiomatic PyTorch for well-known layers, whether the class is its authors' or our equal.

Any program may have a class with one of these names, so each result is compared with Lua, and a
layer that turns out to be different is recorded instead.
"""

from mkltorch_lua.export.calls import Call, ExportError
from mkltorch_lua.export.modules import Module
from mkltorch_lua.export.recorded.familiar import plain, sequences, steps  # noqa: F401 (fill the table)
from mkltorch_lua.export.recorded.familiar.table import FAMILIAR


def guess(call: Call) -> Module | None:
    for name in call.name, *call.classes:
        if name in FAMILIAR:
            try:
                return FAMILIAR[name](call)
            except ExportError:
                raise
            except (AttributeError, IndexError, TypeError, ValueError):
                return None  # its fields are not those of the well-known class
    return None
