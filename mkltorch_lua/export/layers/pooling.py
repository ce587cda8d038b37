"""Pooling and unpooling."""

import math
from typing import Any

from mkltorch_lua.export.calls import Call
from mkltorch_lua.export.layers.common import axes_of, compact, weight, window
from mkltorch_lua.export.layers.convolution import frames_first
from mkltorch_lua.export.lowering import known
from mkltorch_lua.export.modules import Definition, Module, custom, stock


def _window(call: Call, axes: str) -> dict[str, Any]:
    return {
        "kernel_size": compact(window(call, "k", axes)),
        "stride": compact(window(call, "d", axes), window(call, "k", axes)),
        "padding": compact(window(call, "pad", axes), 0),
        "ceil_mode": bool(call["ceil_mode"]) or None,
    }


@known("nn.SpatialMaxPooling", "nn.VolumetricMaxPooling")
def _max(call: Call) -> Module:
    axes = axes_of(call)
    kind, dilation = f"nn.MaxPool{len(axes)}d", compact(window(call, "dilation", axes, 1), 1)
    module = stock(kind, **_window(call, axes), dilation=dilation)
    if call.module in call.unpooled:
        body = f"""y, indices = super().forward(x)
self.latest = indices, x.shape[-{len(axes)}:]
return y"""
        doc = "Keeps the places of its maxima, for an unpooling."
        module.kind = Definition(f"RememberingMaxPool{len(axes)}d", body, doc, base=kind)
        module.keywords["return_indices"] = True
    return module


@known("nn.SpatialMaxUnpooling", "nn.VolumetricMaxUnpooling")
def _unpooling(call: Call) -> Module:
    body = """
        indices, size = self.pooling.latest
        rank = len(size)
        planes = x.new_zeros(*x.shape[:-rank], *size).flatten(-rank)
        planes = planes.scatter(-1, indices.flatten(-rank), x.flatten(-rank))
        return planes.unflatten(-1, size)
    """
    module = custom("MaxUnpool", body, doc="Puts each value where `pooling` found its maximum.")
    module.links["pooling"] = call["pooling"]
    return module


@known("nn.SpatialAveragePooling", "nn.VolumetricAveragePooling")
def _average(call: Call) -> Module:
    axes = axes_of(call)
    counts_padding = False if call["count_include_pad"] in (False, 0) else None
    module = stock(
        f"nn.AvgPool{len(axes)}d", **_window(call, axes), count_include_pad=counts_padding
    )
    if len(axes) == 2 and not call["divide"]:
        body = "return self.average(x) * self.area"
        return custom("SumPool2d", body, average=module, area=math.prod(window(call, "k", axes)))
    return module


@known("nn.TemporalMaxPooling")
def _temporal_max(call: Call) -> Module:
    return frames_first(stock("nn.MaxPool1d", **_window(call, "W")))


@known("nn.TemporalDynamicKMaxPooling")
def _k_max(call: Call) -> Module:
    factor = call.get("factor", 0) or None
    count = "max(self.k, -int(-self.factor * x.shape[-2] // 1))" if factor else "self.k"
    body = f"return x.gather(-2, x.topk({count}, -2).indices.sort(-2).values)"
    doc = "Keeps the largest values of each feature, in their order."
    return custom("KMaxPooling", body, doc=doc, k=call.whole("minK"), factor=factor)


@known("nn.SpatialAdaptiveAveragePooling")
def _adaptive_average(call: Call) -> Module:
    return stock("nn.AdaptiveAvgPool2d", compact(window(call, "", "HW")))


@known("nn.SpatialAdaptiveMaxPooling")
def _adaptive_max(call: Call) -> Module:
    return stock("nn.AdaptiveMaxPool2d", compact(window(call, "", "HW")))


@known("nn.FeatureLPPooling")
def _feature_lp(call: Call) -> Module:
    body = """
        sums = x.pow(self.power).unfold(self.dim, self.width, self.stride).sum(-1)
        return torch.where(sums == 0, 0, sums).pow(1 / self.power)
    """
    return custom(
        "FeatureLPPooling",
        body,
        width=call.whole("width"),
        stride=call.whole("stride"),
        power=call["power"],
        dim=int(bool(call["batch_mode"])),
    )


@known("nn.SpatialFractionalMaxPooling", "nn.VolumetricFractionalMaxPooling")
def _fractional(call: Call) -> Module:
    axes = "HWT" if len(axes_of(call)) == 3 else "HW"
    rank, is_fixed = len(axes), bool(call["newRandomPool"])
    ratios = [call["ratio" + letter] for letter in axes]
    drawn = f"torch.rand(*x.shape[:-{rank}], {rank}, dtype=x.dtype, device=x.device)"
    shape = (*call.input.shape[:-rank], rank)
    body = f"""
        samples = {"self.samples" if is_fixed else drawn}
        for dim in range(-{rank}, 0):
            size, pool = x.shape[dim], self.kernel_size[dim]
            count = {"int(size * self.ratio[dim])" if all(ratios) else "self.output_size[dim]"}
            room = size - pool
            step, sample = room / max(count - 1, 1), samples[..., -1 - dim, None]
            places = torch.arange(count, device=x.device)
            starts = ((places + sample) * step).floor() - (sample * step).floor()
            starts = torch.where(places == count - 1, room, starts.long().clamp(0, room))
            x = x.movedim(dim, -1)
            starts = starts[..., {"None, " * (rank - 1)}:].expand(*x.shape[:-1], count)
            taps = [x.gather(-1, starts + tap) for tap in range(pool)]
            x = torch.stack(taps).amax(0).movedim(-1, dim)
        return x
    """
    module = custom(
        "FractionalMaxPool",
        body,
        doc="Max pooling over windows at pseudo-random places.",
        kernel_size=window(call, "poolSize", axes),
        ratio=tuple(ratios) if all(ratios) else None,
        output_size=None if all(ratios) else window(call, "out", axes),
        samples=weight(call, "randomSamples", *shape, trainable=False) if is_fixed else None,
    )
    module.random = not is_fixed
    return module
