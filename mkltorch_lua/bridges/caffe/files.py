"""Reads a Caffe network. As in loadcaffe, the caffemodel alone says what the layers are."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mkltorch_lua.bridges.caffe import schema

Remark = Callable[[str], None]

_SETTINGS = [
    f"{name}_param" for name in ("convolution", "pooling", "inner_product", "lrn", "dropout")
]


class CaffeError(ValueError):
    """The files do not describe a network."""


def text(raw: bytes) -> str:
    """A name from a file, in a form that `os.fsencode` turns back into the same bytes."""
    return os.fsdecode(raw)


def layers_of(net: Any) -> Any:
    """The layers, of whichever generation the network has."""
    return net.layers or net.layer


def read_model(path: Path) -> Any:
    """Parse a caffemodel."""
    try:
        net = schema.Net.FromString(path.read_bytes())
    except OSError as error:
        raise CaffeError(f"it cannot be read: {error.strerror}") from None
    except schema.DecodeError:
        raise CaffeError("it is cut short, damaged, or not a caffemodel") from None
    if not layers_of(net):
        raise CaffeError("it holds no layers, so it is not a caffemodel")
    if any(layer.HasField("layer") for layer in net.layers):
        raise CaffeError(
            "it has the format of early 2014; convert it with Caffe's upgrade_net_proto_binary"
        )
    return net


def consult_prototxt(path: Path, net: Any, remark: Remark) -> None:
    """Give the layers any settings that only the prototxt has, and say where the two disagree."""
    try:
        source = path.read_text(encoding="utf-8-sig")
        described = schema.text_format.Parse(source, schema.Net(), allow_unknown_field=True)
    except (OSError, UnicodeError, schema.text_format.ParseError) as error:
        remark(f"{path} cannot be read as a prototxt ({error}); the caffemodel defines the layers")
        return
    saved = {layer.name: layer for layer in layers_of(net)}
    missing, different = [], []
    for layer in layers_of(described):
        for field in filter(layer.HasField, _SETTINGS):
            wanted, twin = getattr(layer, field), saved.get(layer.name)
            if twin is None:
                missing += [text(layer.name)] if hasattr(wanted, "num_output") else []
            elif not twin.HasField(field):
                getattr(twin, field).CopyFrom(wanted)
            elif _outputs(getattr(twin, field)) != _outputs(wanted):
                different.append(text(layer.name))
    for names, problem in ((missing, "lacks"), (different, "has other sizes for")):
        if names:
            remark(
                f"the caffemodel, which defines the layers, {problem} {', '.join(names)} of {path}"
            )


def _outputs(settings: Any) -> int:
    return getattr(settings, "num_output", 0)


def shape_of(blob: Any) -> list[int]:
    """The sizes of a blob, as four: a matrix has ones in front."""
    if not blob.HasField("shape"):
        return [blob.num, blob.channels, blob.height, blob.width]
    return [1] * (4 - len(blob.shape.dim)) + list(blob.shape.dim)


def numbers_of(blob: Any, count: int, role: str) -> NDArray[np.float32]:
    """The `count` elements of a blob."""
    packed = b"".join(blob.data)
    values = np.frombuffer(packed, "<f4", len(packed) // 4)
    if not packed:
        numbers = schema.Numbers.FromString(blob.SerializeToString())
        values = np.array(numbers.data or numbers.double_data, np.float32)
    if values.size != count:
        raise CaffeError(f"{role} should have {count} numbers, but has {values.size}")
    return values


def parameters_of(layer: Any, shape: list[int]) -> list[NDArray[np.float32]]:
    """The weight of a layer, which must have this shape, and its bias if it has one."""
    counts = {"weight": math.prod(shape), "bias": shape[0]}
    return [
        numbers_of(blob, count, f"the {role} of the layer '{text(layer.name)}'")
        for blob, (role, count) in zip(layer.blobs, counts.items(), strict=False)
    ]
