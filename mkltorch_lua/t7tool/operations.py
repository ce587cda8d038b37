"""The multiply-adds of the products and convolutions that a layer computes itself."""

import math
import re
from collections.abc import Callable

from mkltorch_lua.export.calls import Call, leaves


def _size(nest: object) -> int:
    return math.prod(leaves(nest)[0].shape)


def _each_output(call: Call) -> int:
    """Every output element has a row of the weight."""
    weight = call["weight"]
    return int(_size(call.output) * weight.size // len(weight))


def _each_place(call: Call, nest: object, planes: str) -> int:
    """The whole weight applies once at every place of a picture."""
    return int(_size(nest) // call.whole(planes) * call["weight"].size)


def _each_frame(call: Call) -> int:
    x = leaves(call.input)[-1]
    sizes = [call[name].size for name in ("weight", "weightO") if call[name] is not None]
    return int(math.prod(x.shape[:-1]) * sum(sizes))


def _product(call: Call) -> int:
    left = call.input[0].shape
    return _size(call.output) * int(left[-2] if call["transA"] or call["trans"] else left[-1])


def _untied(call: Call) -> int:
    return _size(call.output) * math.prod(call.whole(name) for name in ("nInputPlane", "kH", "kW"))


_COUNTS: dict[str, Callable[[Call], int]] = {
    r"Linear(WeightNorm)?|Bilinear|Cosine|Temporal(Row)?Convolution": _each_output,
    r"(Spatial|Volumetric)(Dilated)?Convolution(MM|Map)?": (
        lambda call: _each_place(call, call.output, "nOutputPlane")
    ),
    r"(Spatial|Volumetric)FullConvolution(Map)?": (
        lambda call: _each_place(call, call.input, "nInputPlane")
    ),
    r"SpatialDepthWiseConvolution": (
        lambda call: _size(call.output) * call.whole("kH") * call.whole("kW")
    ),
    r"SpatialConvolutionLocal": _untied,
    r"(Weighted)?Euclidean": lambda call: _size(call.input) * int(call.output.shape[-1]),
    r"MM|MV": _product,
    r"DotProduct": lambda call: _size(call.input),
    r"(Seq)?(B?LSTMP?|B?GRU)|(Vanilla)?RNN(ReLU|Tanh)?": _each_frame,
}
_UNCOUNTED = re.compile(r"(Sparse|Index)Linear")


def count(call: Call) -> int | None:
    """None if it is not known, as for a layer that a program defines."""
    if not call.classes:
        return None
    for name in (name.rpartition(".")[2] for name in call.classes if not call.calls):
        if _UNCOUNTED.fullmatch(name):
            return None
        for pattern, counter in _COUNTS.items():
            if re.fullmatch(pattern, name):
                return counter(call)
    return 0
