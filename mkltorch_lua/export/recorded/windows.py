"""The lowering of convolution, pooling and resampling. A geometry says what the shapes are."""

import math
from typing import Any

import numpy as np

from mkltorch_lua.export.recorded import nodes
from mkltorch_lua.export.recorded.formulas import apply
from mkltorch_lua.export.recorded.machine import Machine, Step, View, operation
from mkltorch_lua.export.recorded.nodes import Node, from_one, from_zero, mark, marks
from mkltorch_lua.export.recorded.strides import Shape

Geometry = dict[str, Any]


def _batch(g: Geometry, side: str) -> Shape:
    return g["batch"], g[f"{side}Planes"], *g[side]


def _tuple(values: list[int]) -> str:
    return mark(values[0]) if len(set(values)) == 1 else f"({marks(values)})"


def _options(**settings: tuple[list[int], int]) -> str:
    """The settings that differ from their defaults."""
    return "".join(
        f", {name}={_tuple(values)}"
        for name, (values, default) in settings.items()
        if set(values) != {default}
    )


def _overhang(g: Geometry) -> list[int]:
    """How far the last window ends beyond the plane."""
    lists = (g[name] for name in ("input", "output", "kernel", "stride", "pad", "dilation"))
    return [
        (count - 1) * stride + (kernel - 1) * dilation + 1 - pad - size
        for size, count, kernel, stride, pad, dilation in zip(*lists, strict=True)
    ]


def _is_regular(g: Geometry) -> bool:
    """Whether it has as many windows as PyTorch makes, with equal padding on both sides."""
    ends = zip(_overhang(g), g["pad"], g["stride"], strict=True)
    return all(0 <= pad - beyond < stride for beyond, pad, stride in ends)


def _padded(x: Node, before: list[int], after: list[int], value: float = 0) -> Node:
    if not any(before + after):
        return x
    margins = marks(
        margin for pair in zip(before[::-1], after[::-1], strict=True) for margin in pair
    )
    sizes = map(sum, zip(x.shape[2:], before, after, strict=True))
    template = f"F.pad({{0}}, ({margins}){f', value={mark(value)}' * (value != 0)})"
    return Node(template, (x,), (*x.shape[:2], *sizes), name="padded")


def _weight(m: Machine, g: Geometry, weight: View) -> Node:
    return m.read(weight, (g["outputPlanes"], g["inputPlanes"] // g["groups"], *g["kernel"]))


def _sliding(g: Geometry, padding: list[int]) -> str:
    settings = {name: (g[name], 1) for name in ("stride", "dilation")}
    return _options(**settings, padding=(padding, 0), groups=([g["groups"]], 1))


@operation("nn.convolution.forward")
def _convolve(m: Machine, _: Step, g: Geometry, y: View, x: View, w: View, b: View | None) -> None:
    source, padding = m.read(x, _batch(g, "input")), g["pad"]
    if not _is_regular(g):
        source, padding = _padded(source, padding, _overhang(g)), [0]
    operands = source, _weight(m, g, w), *([m.read(b, (g["outputPlanes"],))] if b else [])
    template = f"F.conv{g['rank']}d({nodes.slots(len(operands))}{_sliding(g, padding)})"
    m.write(y, Node(template, operands, _batch(g, "output"), name="features", is_measured=True))


@operation("nn.convolution.backwardData")
def _transposed(m: Machine, _: Step, g: Geometry, y: View, x: View, w: View) -> None:
    extra = [pad - beyond for pad, beyond in zip(g["pad"], _overhang(g), strict=True)]
    options = _sliding(g, g["pad"]) + _options(output_padding=(extra, 0))
    operands = m.read(x, _batch(g, "output")), _weight(m, g, w)
    template = f"F.conv_transpose{g['rank']}d({{0}}, {{1}}{options})"
    m.write(y, Node(template, operands, _batch(g, "input"), name="features", is_measured=True))


@operation("nn.untied.forward")
def _untied(m: Machine, _: Step, g: Geometry, y: View, x: View, w: View) -> None:
    options = _options(stride=(g["stride"], 1), padding=(g["pad"], 0))
    columns = f"F.unfold({{0}}, {_tuple(g['kernel'])}{options})"
    weight = m.read(w, (g["outputArea"], g["outputPlanes"], g["inputPlanes"] * g["taps"]))
    shape = g["batch"], g["outputPlanes"], g["outputArea"]
    template = f"torch.einsum('bip,poi->bop', {columns}, {{1}})"
    m.write(y, Node(template, (m.read(x, _batch(g, "input")), weight), shape))


@operation("correlation.correlate")
def _correlate(m: Machine, _: Step, y: View, x: View, k: View, is_full: bool, flips: bool) -> None:
    """`torch.conv2` and its kin. The kernel is outputs x inputs x window."""
    window, kernel = k.shape[2:], m.read(k)
    if flips:
        kernel = kernel.then(f".flip({', '.join(map(str, range(2, len(k.shape))))})")
    options = _options(padding=([size - 1 if is_full else 0 for size in window], 0))
    operands = m.read(x, (1, *x.shape)), kernel
    m.write(y, Node(f"F.conv{len(window)}d({{0}}, {{1}}{options})", operands, (1, *y.shape)))


def _pooling(name: str, g: Geometry, source: Node, padding: list[int], more: str = "") -> Node:
    options = _options(padding=(padding, 0), dilation=(g["dilation"], 1)) + more
    window = f"{_tuple(g['kernel'])}, {_tuple(g['stride'])}"
    template = f"F.{name}_pool{g['rank']}d({{0}}, {window}{options})"
    return Node(template, (source,), _batch(g, "output"), name="pooled", is_measured=True)


def _fits_pytorch(g: Geometry) -> bool:
    return _is_regular(g) and all(2 * p <= k for p, k in zip(g["pad"], g["kernel"], strict=True))


@operation("nn.pooling.maxForward", "nn.pooling.maxLabelled")
def _max_pool(m: Machine, step: Step, g: Geometry, y: View, at: View, x: View, *_: View) -> None:
    source = m.read(x, _batch(g, "input"))
    places = Node("", (), at.shape, "long", error="the indices that this pooling keeps")
    if _fits_pytorch(g):
        m.write(y, _pooling("max", g, source, g["pad"]))
        if step.ending == "maxForward":
            both = _pooling("max", g, source, g["pad"], ", return_indices=True")
            both.is_measured = False
            places = from_one(both.then("[1]", kind="long"))
    else:
        m.write(y, _pooling("max", g, _padded(source, g["pad"], _overhang(g), -math.inf), [0]))
    m.write(at, places)


@operation("nn.pooling.averageForward")
def _average_pool(m: Machine, _: Step, g: Geometry, y: View, x: View, counts_pad: bool) -> None:
    source, pad, beyond = m.read(x, _batch(g, "input")), g["pad"], _overhang(g)
    if _fits_pytorch(g):
        more = ", count_include_pad=False" * (any(pad) and not counts_pad)
        return m.write(y, _pooling("avg", g, source, pad, more))
    counted = nodes.full(1, source.shape, "float")
    if counts_pad:
        rest = [end - margin for end, margin in zip(beyond, pad, strict=True)]
        counted = _padded(_padded(counted, pad, pad, 1), [0] * len(pad), rest)
    else:
        counted = _padded(counted, pad, beyond)
    means = [_pooling("avg", g, each, [0]) for each in (_padded(source, pad, beyond), counted)]
    m.write(y, apply("div", means))


@operation("nn.sums.forward")
def _sum_pool(m: Machine, _: Step, g: Geometry, y: View, x: View) -> None:
    source = _padded(m.read(x, _batch(g, "input")), g["pad"], [max(n, 0) for n in _overhang(g)])
    m.write(y, _pooling("avg", g, source, [0]).then(f" * {mark(g['taps'])}"))


@operation("nn.positions.scatter", "nn.positions.scatterAdd", "nn.positions.gather")
def _by_position(m: Machine, step: Step, y: View, x: View, at: View, planes: int) -> None:
    source, places = (m.read(view, (planes, view.where.count // planes)) for view in (x, at))
    shape = planes, y.where.count // planes
    if step.ending == "gather":
        return m.write(y, Node("{0}.gather(1, {1})", (source, from_zero(places)), shape))
    method = "scatter" if step.ending == "scatter" else "scatter_add"
    operands = nodes.full(0, shape, "float"), from_zero(places), source
    m.write(y, Node(f"{{0}}.{method}(1, {{1}}, {{2}})", operands, shape))


def _resampled(m: Machine, x: Node, axis: dict[str, Any]) -> Node:
    """Map the middle dimension of `x` by a sparse matrix, under its usual name if it has one."""
    size, count = axis["input"], axis["output"]
    shape, sources = (x.shape[0], count, x.shape[2]), list(axis["from"])
    if len(sources) == count and set(axis["weight"]) == {1}:
        if sources == [i * size // count for i in range(count)] and count % size == 0:
            return x.then(f".repeat_interleave({mark(count // size)}, 1)", shape)
        for before in range(count - size + 1):
            margins = before, count - size - before
            for mode, name in ("reflect", "reflect"), ("edge", "replicate"):
                if np.pad(np.arange(size), margins, mode).tolist() == sources:  # type: ignore
                    template = f"F.pad({{0}}[:, None], (0, 0, {marks(margins)}), '{name}')[:, 0]"
                    return Node(template, (x,), shape, name="padded")
    targets = list(axis["to"])
    if targets and set(axis["weight"]) == {1}:
        before = targets[0] - sources[0]
        kept = range(max(-before, 0), min(size, count - before))
        if sources == list(kept) and targets == [source + before for source in kept]:
            template = f"F.pad({{0}}, (0, 0, {marks((before, count - size - before))}))"
            return Node(template, (x,), shape, name="padded")
    matrix = np.zeros((count, size))
    np.add.at(matrix, (targets, sources), list(axis["weight"]))
    return Node("{0} @ {1}", (m.constant(matrix, "resampling"), x), shape)


@operation("nn.resample.run")
def _resample(m: Machine, _: Step, plan: dict[Any, Any], y: View, x: View) -> None:
    planes, value = x.where.count // plan["inputArea"], m.read(x)
    for stage in (plan[key] for key in sorted(key for key in plan if isinstance(key, int))):
        shape = planes * stage["outer"], stage["axis"]["input"], stage["inner"]
        value = _resampled(m, nodes.reshape(value, shape), stage["axis"])
    m.write(y, value)


@operation("nn.regions.adaptiveMax")
def _adaptive_max(m: Machine, _: Step, y: View, at: View, x: View, *_boxes: object) -> None:
    template = f"F.adaptive_max_pool2d({{0}}, ({marks(y.shape[-2:])}))"
    m.write(y, Node(template, (m.read(x),), y.shape, name="pooled"))
    m.write(at, Node("", (), at.shape, "long", error="the indices that this pooling keeps"))
