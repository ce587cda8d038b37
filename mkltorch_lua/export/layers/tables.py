"""Layers that take or give tables, which are lists in PyTorch."""

from typing import Any

from mkltorch_lua.export.calls import Array, Call
from mkltorch_lua.export.layers.common import FROM_ONE, axis, noted
from mkltorch_lua.export.lowering import known
from mkltorch_lua.export.modules import Module, custom


def _of_table(name: str, formula: str, **settings: Any) -> Module:
    return custom(name, f"return {formula}", arguments="xs", **settings)


def _entries(call: Call, count: int) -> list[str]:
    """Source for the entries. Lua pairs their elements in order, whatever their shapes."""
    shapes = [entry.shape for entry in call.input[:count]]
    return [f"xs[{i}]" + ".reshape_as(xs[0])" * (s != shapes[0]) for i, s in enumerate(shapes)]


def _pairwise(name: str, operator: str) -> None:
    known(f"nn.{name}")(lambda call: _of_table(name, f" {operator} ".join(_entries(call, 2))))


def _combining(name: str, step: str) -> None:
    """A layer that combines any number of entries, two at a time."""

    @known(f"nn.{name}")
    def lowering(call: Call) -> Module:
        formula, *others = _entries(call, len(call.input))
        for entry in others:
            formula = step.format(formula, entry)
        each = "x.reshape_as(y)" if "reshape_as" in formula else "x"
        body = f"y = xs[0]\nfor x in xs[1:]:\n    y = {step.format('y', each)}\nreturn y"
        module = custom(name, body, arguments="xs")
        module.inline = formula if len(others) < 8 else None
        return module


_pairwise("CSubTable", "-")
_pairwise("CDivTable", "/")
_combining("CAddTable", "{} + {}")
_combining("CMulTable", "{} * {}")
_combining("CMaxTable", "torch.maximum({}, {})")
_combining("CMinTable", "torch.minimum({}, {})")


def _routing(name: str, formula: str) -> None:
    @known(name)
    def lowering(call: Call) -> Module:
        module = _of_table(name.partition(".")[2], formula)
        # The variable of a comprehension could hide one of a graph's.
        module.inline = None if " for " in formula else module.inline
        return module


_routing("nn.CAddTensorTable", "[xs[0] + x for x in xs[1]]")
_routing("nn.ZipTable", "[list(column) for column in zip(*xs)]")
_routing("nn.ZipTableOneToMany", "[[xs[0], x] for x in xs[1]]")
_routing("nngraph.JustElement", "xs[0]")
_routing("nngraph.JustTable", "[xs]")


@known("nn.JoinTable")
def _join(call: Call) -> Module:
    first = call.input[0]
    dim = axis(call["dimension"], first.ndim, call["nInputDims"])
    casts = call.output.dtype.kind == "f" and all(x.dtype.kind != "f" for x in call.input)
    formula = "torch.cat(xs, self.dim)" + ".to(torch.get_default_dtype())" * casts
    return _of_table("JoinTable", formula, dim=dim)


@known("nn.SplitTable")
def _split(call: Call) -> Module:
    dim = axis(call["dimension"], call.input.ndim, call["nInputDims"])
    return custom("SplitTable", "return list(x.unbind(self.dim))", dim=dim)


@known("nn.SelectTable")
def _select(call: Call) -> Module:
    index = call["index"]
    is_key = isinstance(call.input, dict)
    return _of_table("SelectTable", "xs[self.index]", index=index if is_key else axis(index, 0))


@known("nn.NarrowTable")
def _narrow(call: Call) -> Module:
    start = call.whole("offset") - 1
    stop = start + call.whole("length")
    return _of_table("NarrowTable", "list(xs[self.start : self.stop])", start=start, stop=stop)


@known("nn.FlattenTable")
def _flatten(call: Call) -> Module:
    body = """
        if not isinstance(xs, (list, tuple)):
            return [xs]
        return [leaf for x in xs for leaf in self.forward(x)]
    """
    return custom("FlattenTable", body, arguments="xs")


@known("nn.MixtureTable")
def _mixture(call: Call) -> Module:
    gates, experts = call.input
    is_tensor, before = isinstance(experts, Array), gates.ndim - 1
    stacked = f"experts.movedim({call.whole('dim') - 1}, {before})"
    body = f"""
        gates, experts = xs
        experts = {stacked if is_tensor else f"torch.stack(experts, {before})"}
        gates = gates.reshape(*gates.shape, *[1] * (experts.dim() - gates.dim()))
        return (gates * experts).sum({before})
    """
    return custom("MixtureTable", body, doc="Weights each expert by its gate.", arguments="xs")


@known("nn.Index")
def _index(call: Call) -> Module:
    formula = "xs[0].index_select(self.dim, xs[1].long() - 1)"
    doc = "Takes a tensor and indices, which count from 1."
    return noted(_of_table("Index", formula, doc=doc, dim=call.whole("dimension") - 1), FROM_ONE)


@known("nn.MaskedSelect")
def _masked_select(call: Call) -> Module:
    return _of_table("MaskedSelect", "xs[0].flatten()[xs[1].flatten() != 0]")
