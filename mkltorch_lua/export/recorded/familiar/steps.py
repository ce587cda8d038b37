"""rnn's layers that take one time step in each call, and the sequencers that drive them."""

import re

from mkltorch_lua.export.calls import Array, Call
from mkltorch_lua.export.lowering import lower
from mkltorch_lua.export.modules import Module, composite, sequence, wrapper
from mkltorch_lua.export.recorded.familiar import sequences
from mkltorch_lua.export.recorded.familiar.table import STATE, carrying, familiar, gates, recurrent

_STEPPERS = "nn.LSTM", "nn.FastLSTM", "nn.GRU", "nn.Recurrence", "nn.Recurrent"
_CHAINS = "nn.Sequential", "nn.Recursor"

# FastLSTM's gates are input, candidate, forget and output.
_FAST_ORDER = 0, 2, 1, 3

# These treat the rows of a batch apart, so time can be folded into it.
_ROW_WISE = re.compile(
    r"nn\.(Sequential|Linear(NoBias)?|LookupTable(MaskZero)?|Tanh|Sigmoid|ReLU|Dropout|Identity"
    r"|(Log)?SoftMax|MaskZero)"
)


def _steps(call: Call) -> bool:
    return call.name in _STEPPERS and call["recurrentModule"] is not None


def _cell(call: Call, later: Call | None = None) -> Module | None:
    """`later` is its call at the second step, if it had one."""
    (step,) = call.calls
    members = {"step": lower(step)}
    if call.name == "nn.Recurrent":
        if not later:
            return None
        members = {"first": members["step"], "step": lower(later.calls[0])}
        lines = ["new = [self.step([x, *state]) if state else self.first(x)]"]
    else:
        states, first = step.input[1:], call.input
        if not isinstance(first, Array) or not all(isinstance(each, Array) for each in states):
            return None
        is_batch = first.ndim > call.whole("nInputDim", 1)
        sizes = [(["x.shape[0]"] * is_batch + [*map(str, s.shape[is_batch:])]) for s in states]
        like = "x" if first.dtype.kind == "f" else "next(self.parameters())"
        zeros = ", ".join(f"{like}.new_zeros({', '.join(size)})" for size in sizes)
        result = "self.step([x, *before])"
        lines = [
            f"before = state or [{zeros}]",
            f"new = {result if len(sizes) > 1 else f'[{result}]'}",
        ]
    lines += ["if state is not None:", "    state[:] = new", "return new[0]"]
    name, doc = f"{call.name[3:]}Step", "Takes one time step."
    module = composite(name, "\n".join(lines), doc=doc, arguments="x, state=None", members=members)
    module.notes.append(STATE)
    return module


@familiar(*_STEPPERS)
def _stepper(call: Call) -> Module | None:
    """torch-rnn has an `nn.LSTM` too."""
    return _cell(call) if _steps(call) else sequences.whole_sequence(call)


def _fast_lstm(call: Call) -> Module | None:
    inner = {each.name for each in call.walk()}
    has_more = inner & {"nn.MaskZero", "nn.TrimZero", "nn.Dropout", "nn.BatchNormalization"}
    if call.name != "nn.FastLSTM" or has_more or call["o2g"]["bias"] is not None:
        return None
    parts = {"weight_ih_l0": call["i2g"]["weight"], "weight_hh_l0": call["o2g"]["weight"]}
    parts["bias_ih_l0"] = call["i2g"]["bias"]
    tensors = {name: gates(call, part, _FAST_ORDER) for name, part in parts.items()}
    return carrying("LSTM", recurrent("nn.LSTM", tensors), "Gives the output of every step.")


def _chain(call: Call) -> list[Call]:
    """The layers of one step, out of the containers that only run them in turn."""
    if call.name in _CHAINS and any(map(_steps, call.walk())):
        return [layer for inner in call.calls for layer in _chain(inner)]
    return [call.calls[0]] if call.name == "nn.Recursor" else [call]


_OVER_TIME = """
    state = [] if state is None else state
    outputs = [self[0](step, state) for step in x]
"""


def _over_time(call: Call, later: Call | None, is_stacked: bool) -> Module | None:
    """One layer of a step, applied to a whole sequence: a tensor if `is_stacked`, or a list."""
    ending = "    return torch.stack(outputs)" if is_stacked else "    return outputs"
    if _steps(call):
        if is_stacked and (fast := _fast_lstm(call)):
            return fast
        cell, doc = _cell(call, later), "Runs a cell through time."
        return cell and wrapper(
            "OverTime", _OVER_TIME + ending, cell, doc=doc, arguments="x, state=None"
        )
    if any(map(_steps, call.walk())):
        return None
    inside, doc = {each.name for each in call.walk()}, "Applies a layer to each time step."
    if is_stacked and call.output.ndim > 1 and all(map(_ROW_WISE.fullmatch, inside)):
        body = "return super().forward(x.flatten(0, 1)).unflatten(0, x.shape[:2])"
        return wrapper("EachStep", body, lower(call), doc=doc)
    return wrapper(
        "EachStep", f"    outputs = [self[0](step) for step in x]\n{ending}", lower(call), doc=doc
    )


@familiar("nn.Sequencer", "nn.Repeater")
def _sequencer(call: Call) -> Module | None:
    first = _chain(call.calls[0])
    second = _chain(call.calls[1]) if len(call.calls) > 1 else [None] * len(first)
    is_list = isinstance(call.output, list)
    is_stacked = any(map(_steps, first)) or not is_list
    is_stacked &= all(isinstance(c.input, Array) and isinstance(c.output, Array) for c in first)
    layers = [_over_time(*pair, is_stacked) for pair in zip(first, second, strict=True)]
    if None in layers or not (is_stacked or is_list):
        return None
    steps = f"[x] * {call.whole('rho')}" if call.name == "nn.Repeater" else "x"
    steps = f"torch.stack({steps})" if is_list and is_stacked else steps
    before = f"x = {steps}" * (steps != "x")
    after = "list(x.unbind())" if is_list and is_stacked else "x"
    chain = [layer for layer in layers if layer]
    if not any(map(_steps, first)) and not before:
        return sequence(chain)
    doc = "Runs its layers over a sequence, whose first axis is time."
    module = sequences.stateful_sequence(call.name[3:], chain, doc, (before, after))
    # The parts stand for no one Lua layer, so they could not be named in a note.
    for _, part in module.walk():
        part.notes = [note for note in part.notes if note != STATE]
    module.notes.append(STATE)
    return module
