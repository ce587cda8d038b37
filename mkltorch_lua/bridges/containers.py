"""The contents of `tds` containers that threads share (`tds/shared.lua`).

Each change is one operation on a list or a dict, so unsynchronised threads cannot damage them.
"""

import threading
from collections.abc import Callable, Iterator, Mapping

from mkltorch_lua.host import system

Entries = dict[object, object]
Items = list[object]

# Threads that fill different places past the end of a vector must not both lengthen it.
_growing = threading.RLock()
system.at_fork(
    before=_growing.acquire, after_in_parent=_growing.release, after_in_child=_growing.release
)


class Box:
    """A value that Python cannot hold as it is: `sort` tells Lua how to read the content."""

    __slots__ = ("content", "sort")

    def __init__(self, sort: bytes, content: object) -> None:
        self.sort, self.content = sort, content

    def __hash__(self) -> int:
        return id(self.content)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Box) and self.content is other.content


def unbox(box: Box) -> tuple[bytes, object, int]:
    return box.sort, box.content, id(box.content)


def create(sort: bytes) -> tuple[Box, object, int]:
    content: object = {} if sort == b"tds.Hash" else []
    return Box(sort, content), content, id(content)


def size(content: Entries | Items) -> int:
    return len(content)


def fill_hash(entries: Entries, keys: Mapping[int, object], values: Mapping[int, object]) -> None:
    """Add the pairs of two Lua lists."""
    entries.update(zip(keys.values(), values.values(), strict=True))


def look_up(entries: Entries, key: object) -> object:
    return entries.get(key)


def assign(entries: Entries, key: object, value: object) -> None:
    if value is None:
        entries.pop(key, None)
    else:
        entries[key] = value


def walk(entries: Entries) -> Callable[[], object]:
    """A function that gives each present key and its value in turn, and then None."""
    keys = list(entries)

    def remaining() -> Iterator[tuple[object, object]]:
        for key in keys:
            if (value := entries.get(key)) is not None:
                yield key, value

    pairs = remaining()
    return lambda: next(pairs, None)


def step(walker: Callable[[], object]) -> object:
    return walker()


def fill_vec(items: Items, count: int, values: Mapping[int, object]) -> None:
    """Replace the items with those of a Lua list that may have holes."""
    filled: Items = [None] * count
    for index, value in values.items():
        filled[index - 1] = value
    items[:] = filled


def item(items: Items, index: int) -> object:
    try:
        return items[index - 1]
    except IndexError:
        return None


def _grow(items: Items, count: int) -> None:
    with _growing:
        items += [None] * (count - len(items))


def put(items: Items, index: int, value: object) -> None:
    while True:
        try:
            items[index - 1] = value
            return
        except IndexError:
            _grow(items, index)


def insert(items: Items, index: int | None, value: object) -> None:
    if index is None:
        items.append(value)
    else:
        items.insert(index - 1, value)


def remove(items: Items, index: int | None) -> None:
    del items[slice(-1, None) if index is None else slice(index - 1, index)]


def resize(items: Items, count: int) -> None:
    _grow(items, count)
    del items[count:]
