"""Python code and objects that a script uses through `fb.python`.

lupa would turn numbers, bytes, None and tuples into Lua's values, so objects cross in boxes.
"""

import importlib
import operator
import sys
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from . import trees

# What scripts know as `__main__`. The real one may be that of a program which embeds us.
_globals: dict[str, Any] = {"__name__": "__main__"}


class _Box:
    def __init__(self, value: object) -> None:
        self.value: Any = value


class _Whole(float):
    """Lua's numbers arrive as floats, which the numpy of the time took as sizes and indices too."""

    def __index__(self) -> int:
        return int(self)


def _opened(item: object) -> Any:
    if isinstance(item, _Box):
        return item.value
    if isinstance(item, bytes):
        return item.decode(errors="surrogateescape")
    return _Whole(item) if type(item) is int else item


def _key(item: object) -> Any:
    return item if isinstance(item, int) else _opened(item)


def _code(source: str, mode: str) -> Any:
    return compile(source.strip() if mode == "eval" else source, "<fb.python>", mode)


def _get(owner: Any, key: object) -> object:
    if isinstance(key, str) and (hasattr(owner, key) or not hasattr(type(owner), "__getitem__")):
        return getattr(owner, key)
    return owner[key]


def _set(owner: Any, key: object, value: object) -> None:
    if isinstance(key, str) and (hasattr(owner, key) or not hasattr(type(owner), "__setitem__")):
        setattr(owner, key, value)
    else:
        owner[key] = value


_ACTIONS: dict[str, Callable[..., object]] = {
    "exec": lambda source, names: exec(_code(source, "exec"), _globals, names),
    # As in Python 2, a comprehension must see the script's variables.
    "eval": lambda source, names: eval(_code(source, "eval"), _globals | (names or {})),
    "import": importlib.import_module,
    "call": lambda function, listed, more, named: function(*listed, *(more or ()), **(named or {})),
    "get": _get,
    "set": _set,
    "ref": lambda value: value,
    "bytes": lambda text: text.encode(errors="surrogateescape"),
    "dict": lambda table: dict(enumerate(table, 1) if isinstance(table, list) else table),
    **{action.__name__: action for action in (bool, float, int, len, list, str, tuple)},
}


def act(action: bytes, *items: object) -> _Box:
    """Apply one of `_ACTIONS`, or else a function of `operator`."""
    name = action.decode()
    try:
        return _Box((_ACTIONS.get(name) or getattr(operator, name))(*map(_opened, items)))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = traceback.format_list([frame for frame in frames if frame.filename != __file__])
        report = "".join([*traceback.format_exception_only(error), *lines]).rstrip()
        raise RuntimeError(f"Python {sys.version.split()[0]}: {report}") from None
    finally:
        # Lua has a buffer of its own.
        sys.stdout.flush()


def tensor(*parts: Any) -> _Box:
    return _Box(trees.array(*parts))


def table(is_list: bool) -> _Box:
    return _Box([] if is_list else {})


def append(box: _Box, item: object) -> None:
    box.value.append(_opened(item))


def put(box: _Box, key: object, item: object) -> None:
    box.value[_key(key)] = _opened(item)


def _plain(value: Any) -> object:
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
        value = value.item()
    if value is None or isinstance(value, bool | bytes | np.ndarray):
        return value
    if isinstance(value, int | float):
        return float(value)
    if isinstance(value, str):
        return value.encode(errors="surrogateescape")
    if isinstance(value, dict):
        if not all(isinstance(key, str | bytes | int | float | np.generic) for key in value):
            raise TypeError("only a dict with numbers and strings as its keys can be a Lua table")
        return {_plain(key): _plain(entry) for key, entry in value.items()}
    # The last three were lists in Python 2.
    if isinstance(value, list | tuple | range | type({}.keys()) | type({}.values())):
        return [_plain(entry) for entry in value]
    raise TypeError(f"Lua has no value for a {type(value).__name__}; py.reval gives a reference")


def unbox(box: _Box) -> trees.Steps:
    return trees.walk(_plain(box.value))
