"""The weights of recurrent layers, rearranged as `torch.nn.LSTM` and its kin hold them."""

import numpy as np

from mkltorch_lua.api.runtime import Runtime
from mkltorch_lua.values.arrays import Array
from mkltorch_lua.values.objects import LuaObject

# Where PyTorch's gates are in Lua, whose LSTMs have input, forget, output and candidate.
_GATES = {"nn.LSTM": (0, 1, 3, 2), "nn.SeqLSTM": (0, 1, 3, 2), "nn.VanillaRNN": (0,)}
_CUDNN_NAMES = {"W": "weight_ih", "R": "weight_hh", "biasW": "bias_ih", "biasR": "bias_hh"}


def _from_one_matrix(layer: LuaObject, gates: tuple[int, ...]) -> dict[str, Array]:
    weight, bias = layer["weight"], layer["bias"]
    hidden = weight.shape[1] // len(gates)
    rows = np.arange(len(bias)).reshape(-1, hidden)[list(gates)].ravel()
    return {
        "weight_ih_l0": weight[:-hidden].T[rows],
        "weight_hh_l0": weight[-hidden:].T[rows],
        "bias_ih_l0": bias[rows],
        "bias_hh_l0": np.zeros_like(bias),
    }


def _from_cudnn(runtime: Runtime, layer: LuaObject) -> dict[str, Array]:
    lua, directions = runtime.require("_app.cuda.rnn.parameters"), layer["numDirections"] or 1
    return {
        f"{name}_l{place // directions}{'_reverse' * (place % directions)}": part[key]
        for place, part in enumerate(lua["split"](layer, lua["shapeOf"](layer), layer["weight"]))
        for key, name in _CUDNN_NAMES.items()
        if key in part
    }


def twin_weights(runtime: Runtime, name: str, layer: LuaObject) -> dict[str, Array] | None:
    """The `state_dict` of the twin of a layer of that class, or None if it has no twin."""
    if name.startswith("cudnn.") and layer["hiddenSize"]:
        return _from_cudnn(runtime, layer)
    if name in _GATES and layer["weight"] is not None and not layer["maskzero"]:
        return _from_one_matrix(layer, _GATES[name])
    return None
