"""Calls into OpenCV's own Python package, for `cv`."""

from typing import Any

from mkltorch_lua.host import extras

from . import trees

_cv2 = extras.require("cv2", "cv")

Arguments = dict[str, Any]


def constant(name: bytes) -> object:
    """A constant's value, True for a function or a class, or None."""
    found = getattr(_cv2, name.decode(errors="replace"), None)
    return found if isinstance(found, int | float) else callable(found) or None


def put(given: Arguments, name: bytes, value: object) -> None:
    given[name.decode()] = value.decode() if isinstance(value, bytes) else value


def put_list(given: Arguments, name: bytes, *values: object) -> None:
    given.setdefault(name.decode(), []).extend(values)


def _run(function: Any, given: Arguments) -> Any:
    try:
        return function(**given)
    except _cv2.error as error:
        raise ValueError(str(error).strip()) from None


def _listed(value: object) -> object:
    return [_listed(entry) for entry in value] if isinstance(value, tuple) else value


def create(name: bytes, given: Arguments) -> object:
    return _run(getattr(_cv2, name.decode()), given)


def call(owner: object, name: bytes, given: Arguments) -> trees.Steps:
    """The list of results of a method, or of a function if there is no owner."""
    results = _run(getattr(owner or _cv2, name.decode()), given)
    return trees.walk(_listed(results if isinstance(results, tuple) else (results,)))
