"""Other ways to compute the PyTorch layers and operations that its exporter cannot always write."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn


def _adaptive(layer: Any, x: torch.Tensor) -> torch.Tensor:
    counts = layer.output_size if isinstance(layer.output_size, tuple) else [layer.output_size] * 2
    is_max = isinstance(layer, nn.AdaptiveMaxPool2d)
    if all(count == 1 for count in counts):
        return x.amax((-2, -1), keepdim=True) if is_max else x.mean((-2, -1), keepdim=True)
    for count in reversed(counts):
        size = x.shape[-1]
        places, windows = torch.arange(size) * count, torch.arange(count)[:, None] * size
        within = (places + count > windows) & (places < windows + size)
        if is_max:
            x = torch.where(within, x.unsqueeze(-2), -torch.inf).amax(-1)
        else:
            x = x @ (within / within.sum(1, keepdim=True)).T
        x = x.transpose(-1, -2)
    return x


def _reflection(layer: Any, x: torch.Tensor) -> torch.Tensor:
    """ONNX crops before it reflects."""
    padded = F.pad(x, [max(side, 0) for side in layer.padding], mode="reflect")
    return (
        F.pad(padded, [min(side, 0) for side in layer.padding])
        if min(layer.padding) < 0
        else padded
    )


def _rrelu(layer: Any, x: torch.Tensor) -> torch.Tensor:
    return F.leaky_relu(x, (layer.lower + layer.upper) / 2, layer.inplace)


_FORMS: dict[type, Callable[[Any, torch.Tensor], torch.Tensor]] = {
    nn.AdaptiveAvgPool2d: _adaptive,
    nn.AdaptiveMaxPool2d: _adaptive,
    nn.ReflectionPad2d: _reflection,
    nn.RReLU: _rrelu,
}


def _cumprod(x: torch.Tensor, dim: int) -> torch.Tensor:
    """ONNX has only running sums."""
    signs = 1 - 2 * ((x < 0).long().cumsum(dim) % 2)
    product = x.double().abs().log().cumsum(dim).exp() * signs
    return (product if x.is_floating_point() else product.round()).to(x.dtype)


def _is_one_inner_slice(part: object) -> bool:
    return (
        isinstance(part, slice)
        and isinstance(part.start, int)
        and isinstance(part.stop, int)
        and 0 < part.start == part.stop - 1
    )


def _indexed(x: torch.Tensor, key: Any) -> torch.Tensor:
    """The exporter cannot tell that `x[1:2]` has one slice, and so would not broadcast it."""
    parts = key if isinstance(key, tuple) else (key,)
    spelled = [(part.start, None) if _is_one_inner_slice(part) else (part,) for part in parts]
    return x[tuple(chain.from_iterable(spelled))]


_OPERATIONS: dict[object, Callable[..., torch.Tensor]] = {
    torch.Tensor.cumprod: _cumprod,
    torch.Tensor.__getitem__: _indexed,
}


class Operations(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Within it, operations take their other forms."""

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _OPERATIONS.get(func, func)(*args, **kwargs or {})


def _renormalised(layer: Any) -> nn.Parameter:
    """All the rows of an embedding, as it would shrink each one that it is asked for."""
    return nn.Parameter(layer.weight.detach().renorm(layer.norm_type, 0, layer.max_norm))


def _keep_length_free(undo: contextlib.ExitStack) -> None:
    """The exporter uses these as it traces, and then fixes the length as it decomposes."""
    with contextlib.suppress(ImportError, AttributeError):
        from torch.export import _patches

        undo.enter_context(_patches.register_lstm_while_loop_decomposition())
        undo.enter_context(_patches.register_gru_while_loop_decomposition())


@contextlib.contextmanager
def in_use(net: nn.Module) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        if any(isinstance(layer, nn.LSTM | nn.GRU) for layer in net.modules()):
            _keep_length_free(undo)
        for layer in net.modules():
            if type(layer) in _FORMS:
                layer.forward = partial(_FORMS[type(layer)], layer)
                undo.callback(delattr, layer, "forward")
            elif isinstance(layer, nn.Embedding) and layer.max_norm is not None:
                undo.callback(setattr, layer, "weight", layer.weight)
                undo.callback(setattr, layer, "max_norm", layer.max_norm)
                layer.weight, layer.max_norm = _renormalised(layer), None
        yield
