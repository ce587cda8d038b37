"""What the lowerings of several families share."""

from typing import Any

from mkltorch_lua.export.calls import Call
from mkltorch_lua.export.modules import Module, Weight, literal, stock, wrapper

FROM_ONE = "takes indices that count from 1"


def identity() -> Module:
    return inlined(stock("nn.Identity"), "x")


def inlined(module: Module, formula: str, *settings: Any) -> Module:
    """Let a graph write `formula`, with the settings in its braces, in place of the module."""
    module.inline = formula.format(*map(literal, settings))
    return module


def noted(module: Module, note: str) -> Module:
    module.notes.append(note)
    return module


def weight(call: Call, name: str, *shape: int, trainable: bool = True) -> Weight | None:
    """A field as a weight, under another shape if one is given; None if the layer lacks it."""
    array = call[name]
    if array is None or not array.size:
        return None
    return Weight(array.reshape(shape) if shape else array, trainable)


def weights(call: Call, *names: str, shape: tuple[int, ...] = ()) -> dict[str, Any]:
    return {name: weight(call, name, *shape) for name in names}


def axis(dim: float, rank: int, sample_rank: int | None = None) -> int:
    """PyTorch's number for a dimension of Lua's.

    If the layer knows the rank of a sample, it counts from the end, to suit a batch or none.
    """
    if dim < 0:
        return int(dim)
    if sample_rank is not None and rank - sample_rank in (0, 1):
        return int(dim - 1 - sample_rank)
    return int(dim) - 1


def window(call: Call, prefix: str, axes: str, default: int = 0) -> tuple[int, ...]:
    """Fields such as `kH` and `kW`."""
    return tuple(call.whole(prefix + letter, default) for letter in axes)


def compact(sizes: tuple[int, ...], usual: object = None) -> int | tuple[int, ...] | None:
    """Sizes as one would write them: one number if they are equal, and None for the default."""
    short = sizes[0] if len(set(sizes)) == 1 else sizes
    return None if usual in (short, sizes) else short


def axes_of(call: Call) -> str:
    """The letters of a windowed layer's dimensions."""
    return "THW" if "Volumetric" in str(call.classes) else "HW"


def batched(module: Module, call: Call, rank: int) -> Module:
    """For a module that needs a batch, of `rank` dimensions, where Lua had a lone sample."""
    if call.input.ndim == rank:
        return module
    body = f"return super().forward(x) if x.dim() == {rank} else super().forward(x[None])[0]"
    return wrapper("BatchOrSample", body, module, doc="Also takes a sample without a batch.")
