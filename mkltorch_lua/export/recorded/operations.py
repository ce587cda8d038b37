"""The lowering of the formulas, products, reductions and indexing of `lua/_ops`."""

import itertools
import math
from dataclasses import replace

import numpy as np

from mkltorch_lua.export.recorded import formulas, nodes
from mkltorch_lua.export.recorded.formulas import apply
from mkltorch_lua.export.recorded.machine import Machine, Step, View, arange, operation
from mkltorch_lua.export.recorded.nodes import Node, cast, from_one, from_zero, mark
from mkltorch_lua.export.recorded.strides import Shape

Scalar = View | float


def _wrapped(value: Node, result: View) -> Node:
    """Arithmetic on bytes wraps around."""
    if result.type != "Byte" or value.kind in ("bool", "small"):
        return value
    return apply("band", [cast(value, "long"), nodes.number(255, "long")], "long")


def _inverted(result: View, text: str, inputs: list[Node], scalars: list[Scalar]) -> Node | None:
    """The two halves of `mask:mul(-1):add(1)`, which is how programs invert a mask."""
    if result.type == "Byte" and len(inputs) == 1:
        (x,) = inputs
        if (text, scalars, x.kind) == ("x * y", [255], "bool"):
            return x.then(".long() * 255", kind="long", form=("minus mask", x))
        if (text, scalars, x.form[0]) == ("x+y", [1], "minus mask"):
            return Node("~{0}", (x.form[1],), x.shape, "bool")
    return None


def _as_typed(value: Scalar, like: View) -> Scalar:
    """0.9, where casting it to a float had made it 0.8999999761581421."""
    if like.type != "Float" or isinstance(value, View) or not abs(value) < 2**24:
        return value
    return float(str(np.float32(value))) if float(np.float32(value)) == value else value


def _formula(m: Machine, step: Step, inputs: list[Node], rest: list[Scalar], like: View) -> Node:
    scalars = [m.scalar(_as_typed(each, like)) for each in rest]
    return formulas.evaluate(
        step.told["formula"][1], step.told["program"], inputs, scalars, like.kind
    )


def _split(step: Step, given: tuple[Scalar, ...]) -> tuple[list[View], list[Scalar]]:
    tensors = step.told["formula"][0].partition(";")[0]
    count = len(tensors.replace(",", " ").split())
    return [each for each in given[:count] if isinstance(each, View)], list(given[count:])


@operation("map")
def _map(m: Machine, step: Step, result: View, *given: Scalar) -> None:
    views, scalars = _split(step, given)
    inputs = [m.read(view, result.shape) for view in views]
    if inverted := _inverted(result, step.told["formula"][1], inputs, scalars):
        return m.write(result, inverted)
    value = _formula(m, step, inputs, scalars, views[0] if views else result)
    m.write(result, _wrapped(nodes.expand(value, result.shape), result))


@operation("copy.into")
def _copy(m: Machine, _: Step, result: View, source: View) -> None:
    m.write(result, m.read(source, result.shape))


@operation("copy.zero")
def _zero(m: Machine, _: Step, result: View) -> None:
    m.write(result, nodes.number(0, result.kind))


@operation("fold")
def _fold(m: Machine, step: Step, result: View, *given: Scalar) -> None:
    views, scalars = _split(step, given)
    first, groups = views[0].where, result.where.count
    totals = list(itertools.accumulate(first.shape, lambda a, b: a * b, initial=1))
    kept = totals.index(groups) if groups in totals else 1
    shape = first.shape if groups in totals else (groups, first.count // groups)
    # A sum along a dimension arrives with that dimension moved last, which is undone here.
    forms = [form for view in views if (form := view.where.reshaped(shape))]
    order = list(range(len(shape)))
    if len(forms) == len(views):
        natural = sorted(order, key=lambda axis: -forms[0].strides[axis])
        if [axis for axis in natural if axis < kept] == order[:kept] and all(forms[0].strides):
            order = natural
        inputs = [
            m.read(replace(v, where=f.permuted(order))) for v, f in zip(views, forms, strict=True)
        ]
    else:
        inputs = [m.read(view, shape) for view in views]
    value = _formula(m, step, inputs, scalars, views[0])
    value = nodes.expand(value, tuple(shape[axis] for axis in order))
    axes = [position for position, axis in enumerate(order) if axis >= kept and shape[axis] > 1]
    keeps = result.shape == tuple(1 if i in axes else n for i, n in enumerate(value.shape))
    total = formulas.reduce(value, step.told["formula"][2], axes, keeps, views[0].kind)
    m.write(result, _wrapped(total, result))


def _accumulate(m: Machine, c: View, beta: Scalar, alpha: Scalar, product: Node) -> None:
    total = apply("mul", [m.scalar(alpha), product], c.kind)
    if beta != 0:
        total = apply("add", [total, apply("mul", [m.scalar(beta), m.read(c)], c.kind)], c.kind)
    m.write(c, total)


@operation("blas.gemm", "blas.gemv", "blas.batchGemm")
def _product(m: Machine, _: Step, c: View, beta: Scalar, alpha: Scalar, a: View, b: View) -> None:
    operands = cast(m.read(a), c.kind), cast(m.read(b), c.kind)
    _accumulate(m, c, beta, alpha, Node("{0} @ {1}", operands, c.shape, c.kind, name="product"))


@operation("blas.ger")
def _outer(m: Machine, _: Step, c: View, alpha: Scalar, x: View, y: View) -> None:
    _accumulate(m, c, 1, alpha, apply("mul", [m.read(x, (*x.shape, 1)), m.read(y)], c.kind))


@operation("softmax.forward", "softmax.logForward")
def _softmax(m: Machine, step: Step, result: View, x: View, _: View, dim: int) -> None:
    method = "softmax" if step.ending == "forward" else "log_softmax"
    m.write(result, m.read(x).then(f".{method}({dim - 1})", name="shares"))


@operation("softmax.backward", "softmax.logBackward")
def _softmax_slope(m: Machine, step: Step, result: View, g: View, y: View, dim: int) -> None:
    template = (
        "{1} * ({0} - ({0} * {1})SUM)" if step.ending == "backward" else "{0} - {1}.exp() * {0}SUM"
    )
    template = template.replace("SUM", f".sum({dim - 1}, keepdim=True)")
    m.write(result, Node(template, (m.read(g), m.read(y)), result.shape))


def _numeric(m: Machine, view: View, shape: Shape | None = None) -> Node:
    return cast(m.read(view, shape), view.kind)


def _ranked(m: Machine, pair: Node, values: View, indices: View) -> None:
    m.write(values, pair.then(".values", values.shape, name="values"))
    m.write(indices, from_one(pair.then(".indices", indices.shape, kind="long", name="indices")))


@operation("reduce.max", "reduce.min", "rank.mode")
def _extreme(m: Machine, step: Step, dim: int, x: View, values: View, indices: View) -> None:
    pair = _numeric(m, x).then(f".{step.ending}({dim - 1}, keepdim=True)", name="best")
    _ranked(m, pair, values, indices)


@operation("rank.sort")
def _sort(m: Machine, _: Step, dim: int, x: View, values: View, at: View, descending: bool) -> None:
    suffix = f".sort({dim - 1}{', descending=True' * bool(descending)})"
    _ranked(m, _numeric(m, x).then(suffix, name="ranked"), values, at)


@operation("rank.topk")
def _topk(m: Machine, _: Step, dim: int, x: View, values: View, at: View, *flags: bool) -> None:
    suffix = f".topk({mark(values.shape[dim - 1])}, {dim - 1}{', largest=False' * (not flags[0])})"
    note = "sorts what `topk` finds, which Lua leaves in no particular order" * (not flags[1])
    _ranked(m, _numeric(m, x).then(suffix, name="ranked", note=note), values, at)


@operation("rank.kthvalue")
def _kth(m: Machine, _: Step, dim: int, x: View, values: View, indices: View, k: int) -> None:
    pair, at = _numeric(m, x).then(f".sort({dim - 1})", name="ranked"), range(k - 1, k)
    m.write(values, nodes.narrow(pair.then(".values"), dim - 1, at))
    m.write(indices, from_one(nodes.narrow(pair.then(".indices", kind="long"), dim - 1, at)))


@operation("reduce.cumsum", "reduce.cumprod")
def _scan(m: Machine, step: Step, dim: int, x: View, result: View) -> None:
    m.write(result, _wrapped(_numeric(m, x).then(f".{step.ending}({dim - 1})"), result))


@operation("reduce.product")
def _multiply_along(m: Machine, _: Step, dim: int, x: View, result: View) -> None:
    m.write(result, formulas.reduce(m.read(x), "prod", [dim - 1], True, x.kind))


@operation("reduce.variance")
def _variance(m: Machine, _: Step, dim: int, x: View, out: View, divisor: int, root: bool) -> None:
    method, correction = "std" if root else "var", x.shape[dim - 1] - divisor
    suffix = f".{method}({dim - 1}, correction={mark(correction)}, keepdim=True)"
    m.write(out, cast(m.read(x), "float").then(suffix, out.shape, name=method))


@operation("reduce.histogram")
def _histogram(
    m: Machine, _: Step, dim: int, x: View, counts: View, low: float, high: float
) -> None:
    bins, values = counts.shape[dim - 1], cast(m.read(x), "float")
    inside = Node(f"({{0}} >= {mark(low)}) & ({{0}} <= {mark(high)})", (values,), x.shape, "bool")
    scaled = values.then(f".sub({mark(low)}).div({mark(high - low)}).mul({mark(bins)})")
    chosen = cast(scaled, "long").then(f".clamp(0, {mark(bins - 1)})")
    operands = _numeric(m, counts), chosen, cast(inside, counts.kind)
    m.write(counts, Node(f"{{0}}.scatter_add({dim - 1}, {{1}}, {{2}})", operands, counts.shape))


@operation("indexed.gather", "indexed.readSlices")
def _gather(m: Machine, step: Step, dim: int, x: View, index: View, result: View) -> None:
    method, source = "gather" if step.ending == "gather" else "index_select", m.read(x)
    operands = source, from_zero(m.read(index))
    m.write(result, Node(f"{{0}}.{method}({dim - 1}, {{1}})", operands, result.shape, source.kind))


@operation(*(f"indexed.{name}" for name in ("scatter", "scatterValue", "fillSlices")))
@operation("indexed.writeSlices", "indexed.addSlices")
def _scatter(m: Machine, step: Step, dim: int, x: View, index: View, source: Scalar) -> None:
    places = from_zero(m.read(index))
    if step.ending.endswith("Slices"):
        # ONNX has one scatter, and adds repeated indices only through that.
        line = tuple(index.where.count if axis == dim - 1 else 1 for axis in range(len(x.shape)))
        shape = (*x.shape[: dim - 1], index.where.count, *x.shape[dim:])
        places = nodes.expand(nodes.reshape(places, line), shape)
    if isinstance(source, View):
        is_whole = source.where.count == math.prod(places.shape)
        values = _numeric(m, source, places.shape if is_whole else None)
        values = nodes.index(values, list(map(range, places.shape)))
    else:
        values = nodes.number(source, x.kind)
    method = "scatter_add" if step.ending == "addSlices" else "scatter"
    template = f"{{0}}.{method}({dim - 1}, {{1}}, {{2}})"
    m.write(x, Node(template, (_numeric(m, x), places, values), x.shape, x.kind))


@operation("masked.fill")
def _masked_fill(m: Machine, _: Step, x: View, mask: View, value: Scalar) -> None:
    m.write(x, apply("where", [m.read(mask, x.shape), m.scalar(value), m.read(x)], x.kind))


@operation("masked.copy")
def _masked_copy(m: Machine, _: Step, x: View, mask: View, source: View) -> None:
    chosen = cast(m.read(mask, x.shape), "bool")
    places = chosen.then(".flatten().cumsum(0).sub(1).clamp(min=0)", (x.where.count,), kind="long")
    flat = _numeric(m, source, (source.where.count,))
    spread = nodes.reshape(Node("{0}[{1}]", (flat, places), places.shape, x.kind), x.shape)
    m.write(x, apply("where", [chosen, spread, m.read(x)], x.kind))


@operation("masked.select")
def _masked_select(m: Machine, _: Step, x: View, mask: View, result: View) -> None:
    """The mask is a constant, or else counting its ones would have been refused."""
    source = m.read(x)
    operands = source, cast(m.read(mask, x.shape), "bool")
    m.write(result, Node("{0}[{1}]", operands, (result.where.count,), source.kind))


@operation("masked.subscripts")
def _subscripts(m: Machine, _: Step, mask: View, result: View) -> None:
    m.write(result, m.read(mask).then(".nonzero() + 1", result.shape, kind="long"))


@operation("patterns.range")
def _range(m: Machine, _: Step, result: View, first: float, step: float) -> None:
    m.write(result, arange(first, step, result.where.count, result.kind))


@operation("patterns.linspace")
def _linspace(m: Machine, _: Step, result: View, first: float, last: float) -> None:
    count = result.where.count
    spaced = f" * {mark(last - first)} / {mark(max(count - 1, 1))} + {mark(first)}"
    m.write(result, arange(0, 1, count, "float").then(spaced, name="steps"))


@operation("patterns.tril", "patterns.triu")
def _triangle(m: Machine, step: Step, result: View, x: View, k: int) -> None:
    m.write(result, m.read(x).then(f".{step.ending}({mark(k) if k else ''})"))


@operation("nn.lookup.renorm")
def _renorm(m: Machine, _: Step, weight: View, _rows: View, limit: float, power: float) -> None:
    norms = m.read(weight).then(f".norm({mark(power)}, 1, keepdim=True)", (weight.shape[0], 1))
    shrunk = f"{{0}} * torch.where({{1}} > {mark(limit)}, {mark(limit)} / ({{1}} + 1e-7), 1)"
    m.write(weight, Node(shrunk, (m.read(weight), norms), weight.shape))


@operation("nn.sparse.addRows")
def _add_rows(
    m: Machine,
    _: Step,
    to: View,
    to_rows: View,
    source: View,
    rows: View,
    values: View,
    scale: float,
) -> None:
    count = rows.where.count
    shape = count, to.shape[1]
    picked = Node("{0}[{1}]", (m.read(source), from_zero(m.read(rows, (count,)))), shape)
    terms = apply("mul", [apply("mul", [picked, m.read(values, (count, 1))]), m.scalar(scale)])
    places = nodes.expand(from_zero(m.read(to_rows, (count, 1))), shape)
    m.write(to, Node("{0}.scatter_add(0, {1}, {2})", (m.read(to), places, terms), to.shape))
