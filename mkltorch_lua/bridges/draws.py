"""`randomkit`'s distributions. numpy's `RandomState` is the same library, and is frozen.

As in the original, the words come from Torch's generator, whose state is lent for each call.
"""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from mkltorch_lua.values import arrays

_WORDS = 624
# The start of `torch.getRNGState()`. `left` is one more than the number of unused words.
_SAVED = np.dtype(
    [("seed", "i8"), ("left", "i4"), ("seeded", "i4"), ("position", "u8"), ("words", "u8", _WORDS)]
)

_source = np.random.RandomState(0)
_lock = threading.Lock()


def _whole(value: Any) -> Any:
    if not np.isfinite(value).all():
        raise ValueError("a count or a bound is not finite")
    return np.asarray(value).astype(np.int64)


def _words(size: int, count: int = 1) -> Any:
    return _source.randint(2**32, size=(size, count), dtype=np.uint64)


def _ulong(size: int) -> Any:
    high, low = _words(size, 2).T
    return high << np.uint64(32) | low


def _noncentral_chisquare(df: Any, centre: Any, size: int) -> Any:
    # numpy draws no normal number when the centre is 0, and the original does.
    return _source.noncentral_chisquare(df, np.where(centre == 0, 5e-324, centre), size)


# Those that numpy names otherwise, or lacks, or whose counts may come as floats.
_ADAPTED: dict[str, Callable[..., Any]] = {
    "double": _source.random_sample,
    "gauss": _source.standard_normal,
    "random": _words,
    "ulong": _ulong,
    "long": lambda size: _ulong(size) >> np.uint64(1),
    "bytes": lambda size: np.frombuffer(_source.bytes(size), np.uint8),
    "interval": lambda most, size: _source.randint(0, _whole(most) + 1, size),
    "randint": lambda low, high, size: _source.randint(_whole(low), _whole(high) + 1, size),
    "binomial": lambda n, p, size: _source.binomial(_whole(n), p, size),
    "hypergeometric": lambda good, bad, taken, size: _source.hypergeometric(
        _whole(good), _whole(bad), _whole(taken), size
    ),
    "noncentral_chisquare": _noncentral_chisquare,
}


def draw(
    name: bytes, state: arrays.Array, spare: float | None, count: int | None, *parameters: Any
) -> tuple[object, ...]:
    """Advance `state`. Return the unused normal number, if any, then a number or an array."""
    sample = _ADAPTED.get(name.decode()) or getattr(_source, name.decode())
    saved = state[: _SAVED.itemsize].view(_SAVED)[0]
    with _lock:
        position = _WORDS + 1 - int(saved["left"])
        words = saved["words"].tolist()
        _source.set_state(("MT19937", words, position, spare is not None, spare or 0.0))
        try:
            values = sample(*parameters, size=1 if count is None else count)
        except (ValueError, OverflowError) as error:
            raise ValueError(f"randomkit.{name.decode()}: {error}") from None
        after: Any = _source.get_state()
    _, saved["words"], position, has_spare, spare = after
    saved["position"], saved["left"] = position, _WORDS + 1 - position
    spare = spare if has_spare else None
    values = values.astype(np.float64).ravel()
    return (spare, values.item()) if count is None else (spare, *arrays.to_lua(values))
