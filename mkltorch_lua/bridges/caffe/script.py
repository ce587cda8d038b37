"""Writes the Lua that builds a Caffe network, with the layers and the text that loadcaffe gives.

Programs pick layers by position, so what loadcaffe leaves out is left out here too.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mkltorch_lua.bridges.caffe import files, schema
from mkltorch_lua.bridges.caffe.files import CaffeError, text

# The later generation's name for each type that loadcaffe knows. Its tanh is really "TanH", which
# loadcaffe passes over with a warning.
_LATER_NAMES = {
    "Convolution": "CONVOLUTION",
    "Pooling": "POOLING",
    "ReLU": "RELU",
    "Sigmoid": "SIGMOID",
    "Tanh": "TANH",
    "LRN": "LRN",
    "InnerProduct": "INNER_PRODUCT",
    "Dropout": "DROPOUT",
}
_MAX, _STOCHASTIC = 0, 2

_GROUPED = """\
local function grouped(groups, layer)
   layer.groups, layer.nInputPlane = groups, groups * layer.nInputPlane
   return layer
end"""


def _escaped(name: str) -> str:
    return re.sub(r"[\x00-\x1f'\\]", lambda match: f"\\{ord(match[0]):03d}", name)


def _call(name: str, *arguments: object) -> str:
    return f"{name}({', '.join(map(str, arguments))})"


def _pair(settings: Any, prefix: str, both: str, default: int, enough: Any = all) -> list[int]:
    """A width and a height, from their own fields if `enough` of those are set."""
    own = [getattr(settings, f"{prefix}_w"), getattr(settings, f"{prefix}_h")]
    shared = list(getattr(settings, both)) or [default]
    return own if enough(own) else [shared[-1], shared[0]]


class Script:
    """The Lua source for a network, what loadcaffe prints meanwhile, and the parameters."""

    def __init__(self, net: Any, backend: str, remark: files.Remark) -> None:
        self.printed: list[str] = []
        # By position in the network, from 1: the line that announces them, and the arrays.
        self.parameters: dict[int, tuple[str, list[NDArray[np.float32]]]] = {}
        self._backend, self._remark = backend, remark
        self._package = "cudnn" if backend == "cudnn" else "nn"
        self._lines, self._length = [f"require '{backend}'", "local model = {}"], 0
        self._planes = len(net.input_dim) if net.layers else 4 * len(net.input_shape)
        if backend == "ccn2":
            self._add("torch_transpose_dwhb", "nn.Transpose({1,4},{1,3},{1,2})")
        for layer in files.layers_of(net):
            if layer.type in (b"Softmax", b"SoftmaxWithLoss"):
                break
            self._convert(layer)
        self.source = "\n".join([*self._lines, "return model"])

    def _add(self, name: str, expression: str) -> None:
        self._lines.append(f"table.insert(model, {{'{_escaped(name)}', {expression}}})")
        self._length += 1

    def _convert(self, layer: Any) -> None:
        name, is_old = text(layer.name), isinstance(layer.type, int)
        kind = schema.KINDS[layer.type] if is_old else _LATER_NAMES.get(text(layer.type))
        builders: dict[str | None, Callable[[Any], str]] = {
            "CONVOLUTION": self._convolution,
            "POOLING": self._pooling,
            "INNER_PRODUCT": self._linear,
            "LRN": self._normalisation,
            "RELU": self._rectifier,
            "TANH": lambda _: self._squashing("Tanh"),
            "SIGMOID": lambda _: self._squashing("Sigmoid"),
            "DROPOUT": lambda _: f"nn.Dropout({layer.dropout_param.dropout_ratio:f})",
            "SOFTMAX": lambda _: f"{self._package}.SoftMax()",
            "SOFTMAX_LOSS": lambda _: f"{self._package}.SoftMax()",
        }
        if kind in builders:
            self._add(name, builders[kind](layer))
            return
        label = f"{name} [type {layer.type if is_old else text(layer.type)}]"
        self.printed += [f"MODULE {name} UNDEFINED"] if is_old else []
        self.printed.append(f"warning: module '{label}' not found")
        self._lines.append(f"-- warning: module '{_escaped(label)}' not found")

    def _ignores(self, layer: Any, setting: str) -> None:
        self._remark(f"the {setting} of '{text(layer.name)}' is ignored, as it always was")

    def _window(self, layer: Any, settings: Any, pads: Any) -> list[int]:
        window = _pair(settings, "kernel", "kernel_size", 0)
        window += _pair(settings, "stride", "stride", 1) + _pair(settings, "pad", "pad", 0, pads)
        if not all(window[:4]):
            raise CaffeError(
                f"neither file gives the layer '{text(layer.name)}' a kernel and stride"
            )
        if self._backend == "ccn2" and window[::2] != window[1::2]:
            raise CaffeError(f"the layer '{text(layer.name)}' is not square, which ccn2 needs")
        return window

    def _shape(self, layer: Any) -> list[int]:
        shape = files.shape_of(layer.blobs[0]) if layer.blobs else []
        if len(shape) != 4 or min(shape) < 1:
            raise CaffeError(f"the layer '{text(layer.name)}' has no weights of up to 4 dimensions")
        return shape

    def _load(self, layer: Any, shape: list[int], shown: list[int]) -> str:
        """Keep the parameters of the layer about to be added, and give the end of its line."""
        arrays = files.parameters_of(layer, shape)
        line = f"{text(layer.name)}: {' '.join(map(str, shown))}"
        self.parameters[self._length + 1] = line, arrays
        self._planes = shape[0]
        return "" if len(arrays) == 2 else ":noBias()"

    def _convolution(self, layer: Any) -> str:
        settings, (outputs, inputs, height, width) = layer.convolution_param, self._shape(layer)
        window, groups = self._window(layer, settings, all), settings.group or 1
        if max(settings.dilation, default=1) > 1:
            self._ignores(layer, "dilation")
        if (settings.pad_w or settings.pad_h) and not any(window[4:]):
            self._ignores(layer, "padding along one axis")
        shape = [outputs, inputs, window[1], window[0]]
        end = self._load(layer, shape, [outputs, inputs, width, height])
        name, sizes = f"{self._backend}.SpatialConvolution", [inputs * groups, outputs]
        if self._backend != "nn":
            shown = window[::2] if self._backend == "ccn2" else window
            return _call(name, *sizes, *shown, groups) + end
        plain = _call(name, inputs, outputs, *window) + end
        if groups > 1 and _GROUPED not in self._lines:
            self._lines.append(_GROUPED)
        return _call("grouped", groups, plain) if groups > 1 else plain

    def _pooling(self, layer: Any) -> str:
        settings = layer.pooling_param
        sort = "Max" if settings.pool == _MAX else "Average"
        if self._backend == "ccn2" and (settings.pool == _STOCHASTIC or settings.global_pooling):
            raise CaffeError(f"ccn2 has no pooling like the layer '{text(layer.name)}'")
        if settings.global_pooling:
            return f"nn.SpatialAdaptive{sort}Pooling(1, 1)"
        window = self._window(layer, settings, any)
        if settings.pool == _STOCHASTIC:
            return _call("inn.SpatialStochasticPooling", *window[:4])
        if self._backend == "ccn2":
            return _call(f"ccn2.Spatial{sort.replace('Average', 'Avg')}Pooling", *window[:4:2])
        return _call(f"{self._package}.Spatial{sort}Pooling", *window) + ":ceil()"

    def _linear(self, layer: Any) -> str:
        *_, rows, inputs = self._shape(layer)
        outputs = layer.inner_product_param.num_output or rows
        if inputs != self._planes:
            if self._backend == "ccn2":
                self._add("torch_transpose_bdwh", "nn.Transpose({4,1},{4,2},{4,3})")
            self._add("torch_view", "nn.View(-1):setNumInputDims(3)")
        end = self._load(layer, [outputs, inputs], [1, 1, inputs, outputs])
        return _call("nn.Linear", inputs, outputs) + end

    def _normalisation(self, layer: Any) -> str:
        given = layer.lrn_param
        if given.norm_region:
            self._ignores(layer, "norm_region")
        name = "CrossResponseNormalization" if self._backend == "ccn2" else "CrossMapLRN"
        numbers = f"{given.local_size}, {given.alpha:.6f}, {given.beta:.4f}, {given.k:f}"
        return f"{self._backend}.Spatial{name}({numbers})"

    def _rectifier(self, layer: Any) -> str:
        if layer.relu_param.negative_slope:
            self._ignores(layer, "negative_slope")
        return f"{self._package}.ReLU(true)"

    def _squashing(self, name: str) -> str:
        return f"cudnn.{name}(true)" if self._backend == "cudnn" else f"nn.{name}()"
