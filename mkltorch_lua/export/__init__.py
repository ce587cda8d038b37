"""Exports a Lua network to PyTorch source, or to ONNX. See docs/export.md."""

import errno
import os
from typing import TYPE_CHECKING, Any

from mkltorch_lua.export.calls import ExportError, Network
from mkltorch_lua.host import extras

if TYPE_CHECKING:
    import torch

    from mkltorch_lua.export.conversion import Conversion, Report

__all__ = ["ExportError", "Network", "check_destination", "export", "to_torch"]


def _convert(network: Network, inputs: list[Any], single: bool) -> "Conversion":
    extras.require("torch", "export")
    extras.require("safetensors", "export")
    from mkltorch_lua.export.conversion import Conversion

    try:
        return Conversion(network, inputs, single=single)
    except RecursionError:
        raise ExportError("the network's containers are nested too deeply for Python") from None


def check_destination(path: str) -> bool:
    """Refuse a name that cannot be written, before any work. Return whether it is for ONNX."""
    stem, extension = os.path.splitext(os.path.basename(path))
    if extension not in (".py", ".onnx"):
        raise ExportError(f"the name {path} must end in .py or .onnx")
    if extension == ".py" and stem in ("torch", "safetensors"):
        raise ExportError(f"the name {path} would hide the package {stem}, which the file imports")
    if os.path.isdir(path):
        raise IsADirectoryError(errno.EISDIR, "Is a directory", path)
    folder = os.path.dirname(path) or "."
    if not os.path.isdir(folder):
        raise FileNotFoundError(errno.ENOENT, "No such folder", folder)
    return extension == ".onnx"


def export(network: Network, path: str, inputs: list[Any]) -> "Report":
    """Write `net.py` with `net.safetensors`, or `net.onnx`, once it has passed the check."""
    if not check_destination(path):
        return _convert(network, inputs, single=False).write_pytorch(path)
    for name in "onnx", "onnxscript", "onnxruntime":
        extras.require(name, "export")
    # ONNX Runtime has no convolution in float64.
    return _convert(network, inputs, single=True).write_onnx(path)


def to_torch(network: Network, inputs: list[Any]) -> "torch.nn.Module":
    """The module that `load()` of an exported file would give."""
    return _convert(network, inputs, single=False).module()
