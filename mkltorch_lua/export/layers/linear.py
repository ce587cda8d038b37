"""Linear maps, lookups, and learnt scales and shifts."""

import math

from mkltorch_lua.export.calls import Call
from mkltorch_lua.export.layers.common import FROM_ONE, noted, weight, weights
from mkltorch_lua.export.lowering import known
from mkltorch_lua.export.modules import Definition, Module, Weight, custom, stock


@known("nn.Linear")
def _linear(call: Call) -> Module:
    matrix, bias = call["weight"], weight(call, "bias", -1)
    if matrix.flags.f_contiguous and not matrix.flags.c_contiguous:
        doc = "A linear layer that holds its weight transposed, so that it can be another's."
        body = f"return x @ self.weight{' + self.bias' * bool(bias)}"
        return custom("TransposedLinear", body, doc=doc, weight=Weight(matrix.T), bias=bias)
    tensors = {"weight": Weight(matrix), "bias": bias}
    return stock("nn.Linear", *matrix.shape[::-1], bias=None if bias else False, tensors=tensors)


@known("nn.Bilinear")
def _bilinear(call: Call) -> Module:
    outputs, *inputs = call["weight"].shape
    tensors = {"weight": weight(call, "weight"), "bias": weight(call, "bias")}
    module = stock(
        "nn.Bilinear", *inputs, outputs, bias=None if tensors["bias"] else False, tensors=tensors
    )
    module.kind = Definition("Bilinear", "return super().forward(*xs)", "", "xs", "nn.Bilinear")
    return module


@known("nn.PartialLinear")
def _partial_linear(call: Call) -> Module:
    bias = weight(call, "bias", -1)
    body = f"return F.linear(x, self.weight[self.rows]{', self.bias[self.rows]' * bool(bias)})"
    return custom(
        "PartialLinear",
        body,
        doc="A linear layer that computes only the outputs in `rows`, which count from 0.",
        weight=Weight(call["network"]["modules"][0]["modules"][1]["weight"]),
        bias=bias,
        rows=Weight(call["partition"].astype("int64") - 1, trainable=False),
    )


@known("nn.LookupTable")
def _lookup(call: Call) -> Module:
    rows, *entry = call["weight"].shape
    padding, limit = call.whole("paddingValue"), call["maxNorm"]
    module = stock(
        "nn.Embedding",
        rows,
        math.prod(entry),
        padding_idx=padding - 1 if 0 < padding <= rows else None,
        max_norm=None if limit is None else float(limit),
        norm_type=None if limit is None else float(call.get("normType", 2)),
        scale_grad_by_freq=call["shouldScaleGradByFreq"] or None,
        tensors={"weight": weight(call, "weight", rows, -1)},
    )
    body = "return super().forward(x.long() - 1)"
    body += f".unflatten(-1, {tuple(entry)})" * (len(entry) > 1)
    doc = "An embedding whose indices count from 1."
    module.kind = Definition("LookupTable", body, doc, base="nn.Embedding")
    return noted(module, FROM_ONE)


@known("nn.OneHot")
def _one_hot(call: Call) -> Module:
    dtype = "x.dtype" if call.input.dtype.kind == "f" else "torch.get_default_dtype()"
    body = f"return F.one_hot(x.long() - 1, self.size).to({dtype})"
    doc = "Turns indices that count from 1 into rows of zeros with a one."
    return noted(custom("OneHot", body, doc=doc, size=call.output.shape[-1]), FROM_ONE)


def _elementwise(name: str, field: str, operator: str) -> None:
    @known(f"nn.{name}")
    def lowering(call: Call) -> Module:
        own, given = call[field].shape, call.input.shape
        count, body = math.prod(own), f"return x {operator} self.{field}"
        stretches = len(own) <= len(given) and all(
            size in (1, wanted) for size, wanted in zip(own[::-1], given[::-1], strict=False)
        )
        if count == 1:
            own = (1,)
        elif not stretches or (len(own) < len(given) and count < math.prod(given[1:])):
            # Lua pairs the elements in order, whatever the shapes.
            own = given[1:] if count == math.prod(given[1:]) else given
        return custom(name, body, **weights(call, field, shape=own))


_elementwise("Add", "bias", "+")
_elementwise("CAdd", "bias", "+")
_elementwise("Mul", "weight", "*")
_elementwise("CMul", "weight", "*")
