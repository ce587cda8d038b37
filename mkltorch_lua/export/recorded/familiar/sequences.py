"""Recurrent layers that take a whole sequence: torch-rnn's, rnn's `Seq` family and cudnn's."""

import textwrap

import numpy as np

from mkltorch_lua.export.calls import Array, Call
from mkltorch_lua.export.layers.common import identity, weights
from mkltorch_lua.export.lowering import lower
from mkltorch_lua.export.modules import (
    Definition,
    Module,
    Weight,
    composite,
    custom,
    sequence,
    stock,
)
from mkltorch_lua.export.recorded.familiar.table import STATE, carrying, familiar, gates, recurrent

# Lua's gates are input, forget, output and candidate.
_LSTM_ORDER = 0, 1, 3, 2

_LSTM_STEP = """\
i, f, o, g = (step + h @ recurrent).chunk(4, 1)
c = f.sigmoid() * c + i.sigmoid() * g.tanh()
h = o.sigmoid() * c.tanh()"""

_GRU_STEP = """\
size = 2 * h.shape[1]
reset, update = (step[:, :size] + h @ recurrent[:, :size]).sigmoid().chunk(2, 1)
candidate = (step[:, size:] + (reset * h) @ recurrent[:, size:]).tanh()
h = candidate + update * (h - candidate)"""


def _is_batch_first(call: Call) -> bool:
    return bool(call["batchfirst"]) or call["hidden_dim"] is not None


def _looping(call: Call, step: str, sizes: dict[str, int]) -> Module | None:
    """For the cells that PyTorch has no layer for. `sizes` has those of the states."""
    if not isinstance(call.input, Array):
        return None
    axis, features, states = int(_is_batch_first(call)), call.input.shape[2], ", ".join(sizes)
    zeros = ", ".join(f"x.new_zeros(x.shape[{1 - axis}], {size})" for size in sizes.values())
    if call["weightO"] is not None:
        step += "\nh = h @ self.weightO"
    if call["maskzero"]:
        step += f"\nkept = (x.select({axis}, t) != 0).any(1, keepdim=True)"
        step += "".join(f"\n{name} = {name} * kept" for name in sizes)
    lines = [
        f"[{states}] = state or [{zeros}]",
        f"recurrent, outputs = self.weight[{features}:], []",
        f"for t, step in enumerate((x @ self.weight[:{features}] + self.bias).unbind({axis})):",
        textwrap.indent(f"{step}\noutputs.append(h)", "    "),
        "if state is not None:",
        f"    state[:] = [{states}]",
        f"return torch.stack(outputs, {axis})",
    ]
    members = {k: w for k, w in weights(call, "weight", "bias", "weightO").items() if w}
    name = call.name.rpartition(".")[2]
    module = composite(name, "\n".join(lines), arguments="x, state=None", members=members)
    module.notes.append(STATE)
    return module


def _start(call: Call, is_pair: bool) -> str:
    """Lua's input is x, {h, x} or {c, h, x}."""
    if isinstance(call.input, Array):
        return ""
    if len(call.input) == 3:
        return "c, h, x = xs\nstart = h[None], c[None]"
    return "h, x = xs\nstart = h[None]" + ", torch.zeros_like(h)[None]" * is_pair


@familiar("nn.SeqLSTM", "nn.SeqLSTMP", "nn.VanillaRNN")
def whole_sequence(call: Call) -> Module | None:
    is_lstm, weight = call.name != "nn.VanillaRNN", call["weight"]
    hidden = weight.shape[1] // (4 if is_lstm else 1)
    if call["weightO"] is not None or call["maskzero"]:
        return _looping(call, _LSTM_STEP, {"h": call.output.shape[2], "c": hidden})
    parts = {"weight_ih_l0": weight[:-hidden].T, "weight_hh_l0": weight[-hidden:].T}
    parts["bias_ih_l0"] = call["bias"]
    tensors = {k: gates(call, part, _LSTM_ORDER if is_lstm else (0,)) for k, part in parts.items()}
    kind = "nn.LSTM" if is_lstm else "nn.RNN"
    rnn = recurrent(kind, tensors, batch_first=_is_batch_first(call) or None)
    return carrying(kind[3:], rnn, "Gives the output of every step.", _start(call, is_lstm))


@familiar("nn.SeqGRU")
def _gru(call: Call) -> Module | None:
    """It resets the state before the product, and `torch.nn.GRU` after."""
    return _looping(call, _GRU_STEP, {"h": call.output.shape[2]})


def stateful_sequence(name: str, layers: list[Module], doc: str, around: tuple[str, str]) -> Module:
    """A chain in which each recurrent layer has its own entry in the caller's `state`."""
    carriers = tuple(
        place
        for place, layer in enumerate(layers)
        if isinstance(layer.kind, Definition) and "state=None" in layer.kind.arguments
    )
    body = f"""\
        {around[0]}
        if state is not None and not state:
            state += [[] for _ in self]
        for place, layer in enumerate(self):
            x = layer(x, state[place]) if state and place in {carriers} else layer(x)
        return {around[1]}"""
    text = textwrap.dedent(body).strip()
    return sequence(layers, Definition(name, text, doc, "x, state=None", "nn.Sequential"))


@familiar("nn.LanguageModel")
def _language_model(call: Call) -> Module | None:
    """Lua folds time into the batch around two kinds of layer. PyTorch's take it as it is."""
    (net,) = call.calls
    layers = []
    for place, layer in enumerate(net.calls):
        neighbours = net.calls[max(place - 1, 0) : place + 2]
        if layer.name != "nn.View":
            layers.append(lower(layer))
        elif any(other.name == "nn.BatchNormalization" for other in neighbours):
            is_last_fold = place == len(net.calls) - 3
            swap = custom("SwapAxes", "return x.transpose(1, 2)", doc="Swaps time and features.")
            layers.append(identity() if is_last_fold else swap)
        else:
            layers.append(identity())
    chain = stateful_sequence("Layers", layers, "", ("", "x"))
    doc = "Gives the scores of each next token, for batch x length tokens that count from 1."
    body = "return self.net(x, state)"
    return composite(
        "LanguageModel", body, doc=doc, arguments="x, state=None", members={"net": chain}
    )


_CUDNN_MODES = {
    "CUDNN_LSTM": "nn.LSTM",
    "CUDNN_GRU": "nn.GRU",
    "CUDNN_RNN_RELU": "nn.RNN",
    "CUDNN_RNN_TANH": "nn.RNN",
}


def _cudnn_weights(call: Call, directions: int) -> dict[str, Weight]:
    parameters = call.runtime.require("_app.cuda.rnn.parameters")
    parts = parameters["split"](call.module, parameters["shapeOf"](call.module), call["weight"])
    tensors: dict[str, Weight] = {}
    for place, part in enumerate(parts):
        suffix = f"l{place // directions}{'_reverse' * (place % directions)}"
        rows, hidden = part["R"].shape
        names = {"W": "weight_ih", "R": "weight_hh", "biasW": "bias_ih", "biasR": "bias_hh"}
        # A first layer that skips its product adds the input to each gate.
        arrays = {"W": np.tile(np.eye(hidden), (rows // hidden, 1))} | part
        tensors |= {f"{name}_{suffix}": Weight(arrays[key]) for key, name in names.items()}
    return tensors


@familiar("cudnn.RNN")
def _cudnn(call: Call) -> Module | None:
    has_start = call["hiddenInput"] is not None and not call["rememberStates"]
    if not isinstance(call.input, Array) or (has_start and call["hiddenInput"].any()):
        return None
    kind, directions = _CUDNN_MODES[call["mode"]], call.whole("numDirections", 1)
    layers = call.whole("numLayers", 1)
    rnn = stock(
        kind,
        call.whole("inputSize"),
        call.whole("hiddenSize"),
        num_layers=layers if layers > 1 else None,
        nonlinearity="relu" if call["mode"] == "CUDNN_RNN_RELU" else None,
        batch_first=bool(call["batchFirst"]) or None,
        dropout=call["dropout"] if layers > 1 and call["dropout"] else None,
        bidirectional=directions > 1 or None,
        tensors=_cudnn_weights(call, directions),
    )
    module = carrying(kind[3:], rnn, "Gives the output of every step.")
    if call["inputMode"] == "CUDNN_SKIP_INPUT":
        module.notes.append("has no first input weights in Lua; here they start as identities")
    return module
