"""Converts values between Python and Lua. `_app/embed/exchange.lua` is the other half.

Both directions work through a queue, so cycles and any depth of nesting are fine.
"""

import os
import weakref
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from mkltorch_lua.host import system
from mkltorch_lua.host.interpreter import luajit21
from mkltorch_lua.values import arrays
from mkltorch_lua.values.objects import LuaObject, Owner
from mkltorch_lua.values.records import Key, Record, SavedFunction, Storage

_AS_THEY_ARE = frozenset({type(None), bool, float, bytes})
_EXACT_INTEGERS = 2**53

# Empty arrays with their tensors. They share no memory, so what Lua writes must be carried back.
Empties = list[tuple[object, object]]


class ForeignObjectError(ValueError):
    """A Lua object was handed to a runtime other than its own."""

    def __init__(self, session: Owner) -> None:
        super().__init__("a Lua object can be used only in the runtime that it came from")
        self.session = session


class Builder:
    """Makes Lua values in one state."""

    def __init__(self, lua: luajit21.LuaRuntime) -> None:
        module = lua.eval(b"require '_app.embed.exchange'")
        self.table = lua.table
        self.sparse_list, self.record = module[b"sparseList"], module[b"record"]
        self.callback, self.held = module[b"callback"], module[b"held"]
        self.release, self._array = module[b"release"], module[b"array"]
        self.pack = module[b"pack"]
        self._counted: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()
        self._uncharged = 0

    def array(self, array: arrays.Array, source: object) -> object:
        owner, geometry, address, size = arrays.to_lua(array)
        if source is array:
            source = owner
        # An array counts towards Lua's next collection once, and only when another has come:
        # until then it is not garbage, and a call costs the same whatever its size.
        charge = 0
        if size and self._counted.get(id(source)) is not source:
            if type(source).__weakrefoffset__:
                self._counted[id(source)] = source
            charge, self._uncharged = self._uncharged, size
        is_storage = isinstance(array, Storage) and array.ndim == 1
        return self._array(owner, geometry, address, charge, is_storage)


def _number(value: int) -> int | float:
    if abs(value) <= _EXACT_INTEGERS:
        return int(value)
    if float(value) != value:
        raise OverflowError(f"a Lua number cannot hold {value} exactly; use an int64 array")
    return float(value)


class _Encoder:
    """The conversion of one call's arguments, in which what is shared stays shared."""

    def __init__(self, session: Owner, builder: Builder, empties: Empties) -> None:
        self._session, self._builder, self._empties = session, builder, empties
        # Holding each original keeps its id from being reused.
        self._seen: dict[int, tuple[object, object]] = {}
        self._unfilled: deque[tuple[Any, Any]] = deque()

    def convert(self, values: Sequence[object]) -> list[object]:
        converted = [self._value(value) for value in values]
        while self._unfilled:
            table, entries = self._unfilled.popleft()
            for key, value in entries:
                table[self._key(key)] = self._value(value)
        return converted

    def _key(self, key: object) -> object:
        if key is None or key != key:
            raise ValueError(f"a Lua table cannot have the key {key}")
        if isinstance(key, tuple):
            raise TypeError(f"a Lua table cannot have the key {key}: tables compare by identity")
        return self._value(key.value if isinstance(key, Key) else key)

    def _value(self, value: object) -> object:
        if type(value) in _AS_THEY_ARE:
            return value
        if isinstance(value, str):
            return value.encode(errors="surrogateescape")
        if isinstance(value, int):
            return _number(value)
        if isinstance(value, LuaObject):
            if value._lua_session is not self._session:
                raise ForeignObjectError(value._lua_session)
            return self._builder.held(value._lua_handle)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, self._composite(value)
        return self._seen[id(value)][1]

    def _composite(self, value: Any) -> object:
        builder = self._builder
        if isinstance(value, np.ndarray | np.generic):
            return self._array(value, value)
        if isinstance(value, float):
            return float(value)
        if isinstance(value, bytes | bytearray | memoryview):
            return bytes(value)
        if isinstance(value, os.PathLike):
            return system.lua_path(os.fspath(value))
        if isinstance(value, Mapping):
            return self._fill(builder.table(), value.items())
        if isinstance(value, Sequence):
            is_sparse = not value or any(item is None for item in value)
            table = builder.sparse_list(len(value)) if is_sparse else builder.table()
            return self._fill(table, enumerate(value, 1))
        if isinstance(value, Record):
            return self._record(value)
        if isinstance(value, SavedFunction):
            parts = {"dump": value.bytecode, "upvalues": value.upvalues}
            return self._fill(builder.record(b"function"), parts.items())
        if hasattr(type(value), "__dlpack__"):
            return self._array(arrays.from_dlpack(value), value)
        if callable(value):
            return builder.callback(value)
        raise TypeError(f"cannot pass a {type(value).__name__} to Lua")

    def _array(self, array: Any, source: object) -> object:
        if array.ndim == 0:
            if array.dtype.kind not in "biufSU":
                raise TypeError(f"Lua has no value of type {array.dtype}")
            return self._value(float(array) if array.dtype.kind == "f" else array.item())
        if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
            raise TypeError("a tensor has no mask; pass array.filled(value)")
        tensor = self._builder.array(array, source)
        if array.size == 0:
            self._empties.append((source, tensor))
        return tensor

    def _record(self, record: Record) -> object:
        if not isinstance(record.class_name, str) or not isinstance(record.fields, dict | list):
            raise TypeError("a Record needs a str as its class_name and a dict as its fields")
        parts = {
            "class": record.class_name,
            "version": float(record.version),
            "header": record.header,
            "fields": record.fields,
        }
        return self._fill(self._builder.record(b"object"), parts.items())

    def _fill(self, table: object, entries: object) -> object:
        self._unfilled.append((table, entries))
        return table


def to_lua(
    session: Owner, builder: Builder, values: Sequence[object], empties: Empties
) -> list[object]:
    """Return what lupa turns into the Lua forms of `values`, and add to `empties`."""
    return _Encoder(session, builder, empties).convert(values)


class _State(Protocol):
    builder: Builder


class _OpenOwner(Owner, Protocol):
    @property
    def state(self) -> _State: ...


def fill_results(session: _OpenOwner, empties: Empties) -> None:
    """Fill the empty arrays whose tensors a call has used as results."""
    for index in range(len(empties)):
        # No variable holds the tensor, lest a kept traceback keep the Lua state.
        (result,) = from_lua(session, *session.state.builder.pack(empties[index][1]))
        if result.size:
            arrays.fill(empties[index][0], result)


def _text(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


class _Decoder:
    """Reads a parcel: a letter for each value, and the items that the letters call for."""

    def __init__(self, session: Owner, tags: Iterator[str], items: Iterator[Any]) -> None:
        self._session, self._tags, self._take = session, tags, items.__next__
        self._shared: list[Any] = []
        self._unfilled: deque[tuple[Any, int]] = deque()

    def convert(self, count: int) -> list[Any]:
        values = [self._value() for _ in range(count)]
        while self._unfilled:
            self._fill(*self._unfilled.popleft())
        return values

    def _value(self) -> Any:
        tag, take = next(self._tags), self._take
        if tag in _SIMPLE:
            return _SIMPLE[tag](take())
        if tag == "r":
            return self._shared[take()]
        value: Any
        if tag in "TS":
            value = arrays.from_lua(take(), take(), take())
            value = value.view(Storage) if tag == "S" else value
        elif tag == "H":
            value = LuaObject(self._session, take(), take())
        else:
            value = _CONTAINERS[tag]()
            self._unfilled.append((value, take()))
        self._shared.append(value)
        return value

    def _fill(self, container: Any, count: int) -> None:
        read = self._value
        if isinstance(container, list):
            container.extend([read() for _ in range(count)])
        elif isinstance(container, dict):
            for _ in range(count):
                key = read()
                # To Python, True and 1 are one key.
                fits = isinstance(key, Hashable) and key not in container
                container[key if fits else Key(key)] = read()
        elif isinstance(container, Record):
            container.class_name, container.version = read(), read()
            container.header, container.fields = read(), read()
        else:
            container.bytecode, container.upvalues = read(), read()


_SIMPLE: dict[str, Callable[[Any], object]] = {
    "v": lambda value: value,
    "s": _text,
    "n": lambda _: None,
    "i": int,
    "z": lambda _: -0.0,
}
_CONTAINERS: dict[str, Callable[[], object]] = {
    "L": list,
    "D": dict,
    "O": lambda: Record(""),
    "F": lambda: SavedFunction(b""),
}


def from_lua(session: Owner, count: int, tags: bytes, *items: Any) -> list[Any]:
    """Return the values of a parcel from `exchange.pack`."""
    stream = iter(items)
    # More items than fit on Lua's stack come in a table.
    if len(items) == 2 and luajit21.lua_type(items[0]) == "table":
        stream = map(items[0].__getitem__, range(1, items[1] + 1))
    return _Decoder(session, iter(tags.decode()), stream).convert(count)
