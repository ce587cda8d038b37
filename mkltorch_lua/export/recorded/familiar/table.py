"""The table of well-known layers, and what their lowerings share."""

from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from mkltorch_lua.export.calls import Call, Network
from mkltorch_lua.export.lowering import Lowering
from mkltorch_lua.export.modules import Module, Weight, composite, stock
from mkltorch_lua.values.arrays import Array

FAMILIAR: dict[str, Lowering] = {}

STATE = "starts each call with no state, unless it is given a `state` list to carry one in"

_rearranged: WeakKeyDictionary[Network, dict[object, Array]] = WeakKeyDictionary()


def familiar(*names: str) -> Callable[[Lowering], Lowering]:
    def enter(lowering: Lowering) -> Lowering:
        FAMILIAR.update(dict.fromkeys(names, lowering))
        return lowering

    return enter


def gates(call: Call, array: Array, order: tuple[int, ...]) -> Weight:
    """The blocks of rows in another order. Weights that Lua shares get the same copy."""
    copies = _rearranged.setdefault(call.network, {})
    key = array.ctypes.data, array.shape, array.strides, order
    if key not in copies:
        blocks = np.split(array, len(order))
        copies[key] = np.concatenate([blocks[place] for place in order])
    return Weight(copies[key])


def recurrent(kind: str, weights: Mapping[str, Weight], **settings: Any) -> Module:
    """A layer of `torch.nn` with one bias, as Lua's have. Its second one starts at zero."""
    sizes = weights["weight_ih_l0"].array.shape[1], weights["weight_hh_l0"].array.shape[1]
    spare = Weight(np.zeros_like(weights["bias_ih_l0"].array))
    return stock(kind, *sizes, tensors={**weights, "bias_hh_l0": spare}, **settings)


def carrying(name: str, rnn: Module, doc: str, start: str = "") -> Module:
    """A class that gives only the outputs of a recurrent layer of `torch.nn`.

    With `start`, Lua's input is a table, from which that code takes `x` and `start`.
    """
    is_pair = rnn.kind == "nn.LSTM"
    lines = [start] if start else []
    carried = "tuple(state)" if is_pair else "state[0]"
    lines += [
        f"y, last = self.rnn(x, {'start' if start else f'{carried} if state else None'})",
        "if state is not None:",
        f"    state[:] = {'last' if is_pair else '[last]'}",
        "return y",
    ]
    arguments = f"{'xs' if start else 'x'}, state=None"
    module = composite(name, "\n".join(lines), doc=doc, arguments=arguments, members={"rnn": rnn})
    module.notes.append(STATE)
    return module
