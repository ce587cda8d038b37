"""From a call of a Lua layer to the PyTorch module that does the same."""

import importlib
import re
from collections.abc import Callable

from mkltorch_lua.export.calls import Call
from mkltorch_lua.export.modules import Module, wrapper

Lowering = Callable[[Call], Module | None]

KNOWN: dict[str, Lowering] = {}

_CAN_OVERWRITE = re.compile(r"nn\.(ReLU6?|LeakyReLU|RReLU|ELU|Hardtanh|Threshold|Dropout)")


def known(*names: str) -> Callable[[Lowering], Lowering]:
    """Enter a lowering in the table. It may give None for a layer that must be recorded."""

    def enter(lowering: Lowering) -> Lowering:
        KNOWN.update(dict.fromkeys(names, lowering))
        return lowering

    return enter


def lowering_of(name: str) -> Lowering | None:
    """mklnn's and cudnn's classes compute what their namesakes do."""
    return KNOWN.get(name) or KNOWN.get(re.sub(r"^(mklnn|cudnn)\.", "nn.", name))


def _from_table(call: Call) -> Module | None:
    lowering = next(filter(None, map(lowering_of, call.classes)), None)
    return lowering(call) if lowering else None


def _recorded(call: Call) -> Module:
    try:
        recorded = importlib.import_module("mkltorch_lua.export.recorded")
    except ModuleNotFoundError:
        raise call.refusal("its forward pass is not that of a known class") from None
    module: Module = _from_table(call) or recorded.lower(call)
    return module


def _in_place(module: Module) -> Module:
    if isinstance(module.kind, str) and _CAN_OVERWRITE.fullmatch(module.kind):
        module.keywords["inplace"], module.inline = True, None
        return module
    body = """
        if isinstance(x, list):
            return x[0].copy_(super().forward([x[0].clone(), *x[1:]]))
        return x.copy_(super().forward(x.clone()))
    """
    return wrapper("InPlace", body, module, doc="Overwrites its input, which later layers read.")


def lower(call: Call) -> Module:
    module = _from_table(call) or _recorded(call)
    if call.overwrites:
        module = _in_place(module)
    if call.own_backward:
        module.notes.append("has its own backward pass in Lua; here its gradient is the usual one")
    module.frozen |= call.unlisted or (call.frozen and not call.calls)
    module.call = call
    return module
