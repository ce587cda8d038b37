"""Normalisation by the batch, by neighbours and by a norm."""

import dataclasses
import math
from typing import Any

import numpy as np

from mkltorch_lua.export.calls import Call
from mkltorch_lua.export.layers.common import batched, weight, weights
from mkltorch_lua.export.lowering import known, lower
from mkltorch_lua.export.modules import Module, Weight, custom, stock, wrapper


def _unless(value: Any, usual: Any) -> Any:
    return None if value == usual else value


@known("nn.BatchNormalization", "nn.SpatialBatchNormalization")
def _batch(call: Call) -> Module:
    rank, channels = call.whole("nDim"), call["running_mean"].size
    tensors = weights(call, "weight", "bias", shape=(-1,))
    is_affine = any(tensors.values())
    if is_affine:
        tensors["weight"] = tensors["weight"] or Weight(np.ones(channels))
        tensors["bias"] = tensors["bias"] or Weight(np.zeros(channels))
    # A layer that `evaluate` leaves training always uses the statistics of its batch.
    if not call.training:
        for name in "running_mean", "running_var":
            tensors[name] = weight(call, name, -1, trainable=False)
    module = stock(
        f"nn.BatchNorm{max(rank - 2, 1)}d",
        channels,
        eps=_unless(call["eps"], 1e-5),
        momentum=_unless(call["momentum"], 0.1),
        affine=_unless(is_affine, True),
        track_running_stats=_unless(not call.training, True),
        tensors=tensors,
    )
    if call.input.ndim == rank:
        return module
    body = f"return super().forward(x if x.dim() == {rank} else x[None])"
    return wrapper("AsBatch", body, module, doc="Makes a lone sample a batch of one.")


@known("nn.SpatialCrossMapLRN")
def _cross_map(call: Call) -> Module:
    settings = {name: call[name] for name in ("alpha", "beta", "k")}
    return batched(stock("nn.LocalResponseNorm", call.whole("size"), **settings), call, 4)


def _windowed(call: Call, name: str, last_lines: str, doc: str, **settings: Any) -> Module:
    kernel = call["kernel"]
    body = f"""
        def window_sum(planes):
            padding = [size // 2 for size in self.kernel.shape[2:]]
            return F.conv2d(planes.sum(-3, keepdim=True), self.kernel, padding=padding)

        # Less of the window falls within the plane near its border.
        coverage = window_sum(torch.ones_like(x))
        {last_lines}
    """
    square = np.outer(kernel, kernel) if kernel.ndim == 1 else kernel
    return custom(name, body, doc=doc, kernel=Weight(square[None, None], False), **settings)


@known("nn.SpatialSubtractiveNormalization")
def _subtractive(call: Call) -> Module:
    doc = "Subtracts the weighted mean of a window, over all planes."
    return _windowed(call, "SubtractiveNorm", "return x - window_sum(x) / coverage", doc)


@known("nn.SpatialDivisiveNormalization")
def _divisive(call: Call) -> Module:
    lines = """squares = window_sum(x.square())
        deviation = torch.where(squares == 0, 0, squares).sqrt() / coverage
        return x / F.threshold(deviation, self.threshold, self.value)"""
    doc = "Divides by the weighted deviation of a window, over all planes."
    limit = call["thresholder"]
    settings = {"threshold": limit["threshold"], "value": limit["val"]}
    return _windowed(call, "DivisiveNorm", lines, doc, **settings)


@known("nn.SpatialContrastiveNormalization")
def _contrastive(call: Call) -> Module:
    return lower(call.calls[0])


@known("nn.Normalize")
def _normalize(call: Call) -> Module:
    power, eps = call["p"], call["eps"]
    if power == math.inf:
        body = "return x / (x.abs().amax(-1, keepdim=True) + self.eps)"
        return custom("MaxNormalize", body, eps=eps)
    if power == 2:
        body = "return x / (x.square().sum(-1, keepdim=True) + self.eps).sqrt()"
        return custom("L2Normalize", body, eps=eps)
    body = "return x / (x.abs().pow(self.p).sum(-1, keepdim=True) + self.eps) ** (1 / self.p)"
    return custom("Normalize", body, p=power, eps=eps)


@known("nn.LinearWeightNorm")
def _linear_weight_norm(call: Call) -> Module:
    bias = weight(call, "bias")
    body = f"""
        norm = self.v.norm(dim=1, keepdim=True).clamp(min=self.eps)
        return F.linear(x, self.g * self.v / norm{", self.bias" * bool(bias)})
    """
    return custom("LinearWeightNorm", body, **weights(call, "v", "g", "bias"), eps=call["eps"])


def _same_memory(first: Weight, second: Any) -> bool:
    return bool(first.array.size == second.size and np.shares_memory(first.array, second))


@known("nn.WeightNorm")
def _weight_norm(call: Call) -> Module | None:
    inner, stored = lower(call.calls[0]), call["weight"]
    found = [
        (path, part)
        for path, part in inner.walk()
        if "weight" in part.tensors and _same_memory(part.tensors["weight"], stored)
    ]
    if len(found) != 1:
        return None
    path, part = found[0]
    # The inner layer sees Lua's weight through a view; `order` lists its dimensions as stored.
    view, dim = part.tensors["weight"].array, call.whole("outputDim") - 1
    order = sorted(range(view.ndim), key=lambda d: -view.strides[d])
    steps = f".view({np.moveaxis(stored, dim, 0).shape}).movedim(0, {dim})" if dim else ""
    steps += f".reshape({', '.join(str(view.shape[d]) for d in order)})"
    if order != sorted(order):
        steps += f".permute({np.argsort(order).tolist()})"
    key = ".".join((*path, "weight"))
    body = f"""
        norm = (self.v.square().sum(1, keepdim=True) + 1e-4).sqrt()
        weight = (self.g * self.v / norm){steps}
        return torch.func.functional_call(self.layer, {{"{key}": weight}}, (x,))
    """
    doc = "Replaces the weight of `layer` with g * v / |v|."
    part.tensors["weight"] = dataclasses.replace(part.tensors["weight"], trainable=False)
    return custom(
        "WeightNorm", body, doc=doc, layer=inner, v=weight(call, "v"), g=weight(call, "g", -1, 1)
    )
