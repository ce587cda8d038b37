"""Lowers any Lua layer from recordings of its operations. See docs/export.md."""

import contextlib
from typing import Any

import numpy as np

from mkltorch_lua.export.calls import Array, Call, each
from mkltorch_lua.export.modules import Module
from mkltorch_lua.export.recorded import familiar, gradients
from mkltorch_lua.export.recorded.general import Generaliser, Rehearsal, sample_by_sample
from mkltorch_lua.export.recorded.layer import Entangled, Layer, Refused


def _lower(layer: Layer) -> Module:
    modes, notes = ["evaluate"], []
    layer.listing("evaluate", {})
    try:
        layer.listing("training", {})
        modes.append("training")
    except Refused as error:
        notes.append(f"computes in training what it does in evaluation, unlike in Lua: {error}")
    generaliser = Generaliser(layer, modes)
    module = generaliser.module()
    with contextlib.suppress(Refused):
        module = sample_by_sample(generaliser, module) or module
    module.notes += notes
    return gradients.faithful(layer, module, layer.listing(modes[-1], {}).is_random)


def _ones(leaf: Any) -> Any:
    """Values that are valid as data, as indices and as a mask."""
    return np.ones(leaf.shape, leaf.dtype) if isinstance(leaf, Array) else leaf


def lower(call: Call) -> Module:
    layer = Layer(call, each(call.input, _ones) if call.given is None else call.given)
    guess = familiar.guess(call)
    # A namesake's weights may not even fit.
    with contextlib.suppress(ValueError, TypeError, RuntimeError):
        if guess and not Rehearsal(layer, guess).difference({}):
            return guess
    layer.keep_children()
    while True:
        try:
            return _lower(layer)
        except Entangled as entangled:
            layer.release(entangled.args[0])
        except Refused as error:
            raise call.refusal(str(error)) from None
