"""Convolutions of every rank, and the layers that are built on one."""

import math

import numpy as np

from mkltorch_lua.export.calls import Call
from mkltorch_lua.export.layers.common import axes_of, batched, compact, weight, window
from mkltorch_lua.export.lowering import known
from mkltorch_lua.export.modules import Module, Weight, custom, stock, wrapper


def _convolution(
    call: Call, axes: str, filters: Weight, bias: Weight | None, groups: int, **more: object
) -> Module:
    """A plain convolution, or a transposed one if it has an `output_padding`."""
    rows, columns, *kernel = filters.array.shape
    is_transposed = "output_padding" in more
    return stock(
        f"nn.Conv{'Transpose' * is_transposed}{len(axes)}d",
        *((rows, columns * groups) if is_transposed else (columns * groups, rows)),
        kernel_size=compact(tuple(kernel)),
        stride=compact(window(call, "d", axes, 1), 1),
        **{"padding": compact(window(call, "pad", axes), 0), **more},
        dilation=compact(window(call, "dilation", axes, 1), 1),
        groups=groups if groups > 1 else None,
        bias=None if bias else False,
        tensors={"weight": filters, "bias": bias},
    )


def _filters(call: Call, axes: str) -> Weight:
    stored = call["weight"]
    return Weight(stored.reshape(len(stored), -1, *window(call, "k", axes)))


@known("nn.SpatialConvolution", "nn.SpatialConvolutionMM", "nn.VolumetricConvolution")
def _direct(call: Call) -> Module:
    axes, groups = axes_of(call), call.whole("groups", 1)
    return _convolution(call, axes, _filters(call, axes), weight(call, "bias", -1), groups)


@known("nn.SpatialDepthWiseConvolution")
def _depth_wise(call: Call) -> Module:
    # Lua lists each plane's first filters before any of the second.
    stacked = _filters(call, "HW").array
    each, planes, *kernel = stacked.shape
    filters = Weight(stacked.swapaxes(0, 1).reshape(-1, 1, *kernel), original=stacked)
    bias = weight(call, "bias", each, planes)
    bias = bias and Weight(bias.array.T.ravel(), original=bias.array)
    return _convolution(call, "HW", filters, bias, planes)


@known("nn.SpatialFullConvolution", "nn.VolumetricFullConvolution")
def _transposed(call: Call) -> Module:
    axes, pads = axes_of(call), window(call, "pad", axes_of(call))
    parts = call, axes, _filters(call, axes), weight(call, "bias", -1), call.whole("groups", 1)
    extra = compact(window(call, "adj", axes), 0)
    if isinstance(call.input, list):
        rank = len(axes)
        body = f"""
            (x, target), layer = xs, self[0]
            sizes = zip(target.shape[-{rank}:], layer.kernel_size, layer.padding, layer.stride)
            extra = [(size - k + 2 * pad) % stride for size, k, pad, stride in sizes]
            return F.conv_transpose{rank}d(
                x, layer.weight, layer.bias, layer.stride, layer.padding, extra, layer.groups
            )
        """
        doc = "A transposed convolution that aims for the size of its second input."
        inner = _convolution(*parts, output_padding=None)
        return wrapper("TowardsTarget", body, inner, doc=doc, arguments="xs")
    if min(pads) >= 0:
        return _convolution(*parts, output_padding=extra)
    # A negative padding widens the output, with the bias alone.
    inner = _convolution(*parts, output_padding=extra, padding=None)
    margins = [-pad for pad in pads[::-1] for _ in range(2)]
    bias = f"self.layer.bias.view(-1{', 1' * len(axes)})" if parts[3] else "0"
    body = f"bias = {bias}\nreturn F.pad(self.layer(x) - bias, self.margins) + bias"
    return custom("WidenedConvolution", body, layer=inner, margins=margins)


def frames_first(module: Module) -> Module:
    """For a module that takes features x frames, where Lua has frames x features."""
    body = "return super().forward(x.transpose(-1, -2)).transpose(-1, -2)"
    return wrapper("Temporal", body, module, doc="Takes and gives frames x features.")


@known("nn.TemporalConvolution")
def _temporal(call: Call) -> Module:
    stored = call["weight"].reshape(call.whole("outputFrameSize"), call.whole("kW"), -1)
    filters = Weight(stored.swapaxes(1, 2))
    return frames_first(_convolution(call, "W", filters, weight(call, "bias", -1), 1))


@known("nn.TemporalRowConvolution")
def _row(call: Call) -> Module:
    features = call.whole("inputFrameSize")
    filters = Weight(call["weight"].reshape(features, 1, -1))
    module = _convolution(call, "W", filters, weight(call, "bias", -1), features)
    return module if call["featFirst"] else frames_first(module)


def _connected(call: Call, transposed: bool) -> Module:
    table, kernel = call["connTable"].astype(int) - 1, window(call, "k", "HW")
    counts = call.whole("nInputPlane"), call.whole("nOutputPlane")
    filters, bias = call["weight"].reshape(len(table), *kernel), weight(call, "bias", -1)
    has_spare_planes = call.input.shape[-3] > counts[0]
    if not (transposed or has_spare_planes):
        for groups in {1, math.gcd(*counts)}:
            each, outputs = counts[0] // groups, np.arange(counts[1])[:, None]
            sources = outputs // (counts[1] // groups) * each + np.arange(each)
            if np.array_equal(table, np.c_[sources.ravel(), outputs.repeat(each)]):
                stacked = Weight(filters.reshape(counts[1], each, *kernel))
                return _convolution(call, "HW", stacked, bias, groups)
    # Each pair of planes lists its filters. The number after the last stands for zeros.
    pairs = [tuple(row if transposed else row[::-1]) for row in table]
    depth = np.unique(table, axis=0, return_counts=True)[1].max()
    slots = np.full((*(counts if transposed else counts[::-1]), depth), len(table))
    for number, pair in enumerate(pairs):
        slots[pair][slots[pair].argmax()] = number
    planes = f"x[..., : self.slots.shape[{int(not transposed)}], :, :]" if has_spare_planes else "x"
    body = f"""
        dense = F.pad(self.weight, (0, 0, 0, 0, 0, 1))[self.slots].sum(2)
        return F.conv{"_transpose" * transposed}2d({planes}, dense, self.bias, self.stride)
    """
    return custom(
        f"{'Transposed' * transposed}ConvolutionMap",
        body,
        doc="A convolution in which only some pairs of planes have a filter. `slots` numbers "
        "the filters of each pair; the number after the last stands for none.",
        weight=Weight(filters),
        bias=bias,
        slots=Weight(slots, trainable=False),
        stride=compact(window(call, "d", "HW", 1)),
    )


known("nn.SpatialConvolutionMap")(lambda call: _connected(call, transposed=False))
known("nn.SpatialFullConvolutionMap")(lambda call: _connected(call, transposed=True))


@known("nn.SpatialConvolutionLocal")
def _untied(call: Call) -> Module:
    planes, height, width = call.output.shape[-3:]
    bias = weight(call, "bias", planes, height, width)
    body = f"""
        windows = F.unfold(x, self.kernel_size, padding=self.padding, stride=self.stride)
        windows = windows.unflatten(2, self.weight.shape[:2])
        return torch.einsum("bihw,hwoi->bohw", windows, self.weight){" + self.bias" * bool(bias)}
    """
    module = custom(
        "LocalConvolution",
        body,
        doc="A convolution in which every window has weights of its own.",
        weight=weight(call, "weight", height, width, planes, -1),
        bias=bias,
        kernel_size=compact(window(call, "k", "HW")),
        stride=compact(window(call, "d", "HW", 1)),
        padding=compact(window(call, "pad", "HW")),
    )
    return batched(module, call, 4)


def _subsampling(call: Call, axes: str, planes: int) -> Module:
    body = f"""
        sums = F.avg_pool{len(axes)}d(x, self.kernel_size, self.stride) * self.area
        return sums * self.weight + self.bias
    """
    shape, kernel = (planes, *[1] * len(axes)), window(call, "k", axes)
    return custom(
        "SubSampling",
        body,
        doc="Sums each window, with a gain and a bias for each plane.",
        # Old Lp poolings hold a constant for each plane and tap; Torch7 reads the first of them.
        weight=Weight(call["weight"].ravel()[:planes].reshape(shape)),
        bias=weight(call, "bias", *shape),
        kernel_size=compact(kernel),
        stride=compact(window(call, "d", axes, 1)),
        area=math.prod(kernel),
    )


known("nn.SpatialSubSampling")(lambda call: _subsampling(call, "HW", call.whole("nInputPlane")))
known("nn.TemporalSubSampling")(
    lambda call: frames_first(_subsampling(call, "W", call.whole("inputFrameSize")))
)
