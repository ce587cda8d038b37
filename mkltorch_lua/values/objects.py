"""Lua objects, functions and packages, as Python sees them."""

from collections import deque
from collections.abc import Iterator
from typing import Any, NoReturn, Protocol


class Owner(Protocol):
    """The session that a `LuaObject` lives in."""

    released: deque[int]

    @property
    def closed(self) -> bool: ...

    def call(self, operation: str, *arguments: object) -> Any: ...


class _Help:
    """A `__doc__` that is the prompt's help for an instance, and the docstring for the class."""

    def __init__(self, docstring: str | None) -> None:
        self._docstring = docstring

    def __get__(self, instance: "LuaObject | None", owner: type) -> str | None:
        if instance is None or instance._lua_session.closed:
            return self._docstring
        return str(instance._lua_session.call("help", instance))


class LuaObject:
    """A value that stays in its runtime.

    `net.forward(x)` is `net:forward(x)`, and `nn.Linear(4, 2)` is the plain call. Keyword
    arguments make a last table argument. `obj[key]` is Lua's own indexing: it counts from 1,
    gives None for a missing key, and never binds a method.
    """

    __doc__ = _Help(__doc__)

    # Every ordinary name belongs to Lua.
    __slots__ = ("__weakref__", "_lua_handle", "_lua_identity", "_lua_session")
    _lua_session: Owner
    _lua_handle: int
    _lua_identity: bytes

    def __init__(self, session: Owner, handle: int, identity: bytes) -> None:
        object.__setattr__(self, "_lua_session", session)
        object.__setattr__(self, "_lua_handle", handle)
        object.__setattr__(self, "_lua_identity", identity)

    def __del__(self) -> None:
        self._lua_session.released.append(self._lua_handle)

    def __call__(self, *arguments: object, **named: object) -> Any:
        if named:
            arguments = (*arguments, named)
        return self._lua_session.call("invoke", self, *arguments)

    def __getattr__(self, name: str) -> Any:
        is_protocol = name.startswith("__") and name.endswith("__")
        value = None if is_protocol else self._lua_session.call("attribute", self, name)
        if value is None:
            raise AttributeError(f"the Lua object has no field {name!r}", name=name, obj=self)
        return value

    def __getitem__(self, key: object) -> Any:
        return self._lua_session.call("index", self, key)

    def __setitem__(self, key: object, value: object) -> None:
        self._lua_session.call("assign", self, key, value)

    def __delitem__(self, key: object) -> None:
        self[key] = None

    def __setattr__(self, name: str, value: object) -> None:
        self[name] = value

    def __delattr__(self, name: str) -> None:
        self[name] = None

    def __contains__(self, key: object) -> bool:
        return bool(self._lua_session.call("has", self, key))

    def __iter__(self) -> Iterator[Any]:
        """Iterate over the keys, as a dict does."""
        return iter(list(self._lua_session.call("keys", self)))

    def __len__(self) -> int:
        length = self._lua_session.call("length", self)
        if length is None:
            raise TypeError("this Lua object has no length")
        return int(length)

    def __bool__(self) -> bool:
        return True

    def __dir__(self) -> list[str]:
        return list(self._lua_session.call("names", self))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, LuaObject):
            return NotImplemented
        return self._lua_session is other._lua_session and self._lua_identity == other._lua_identity

    def __hash__(self) -> int:
        return hash(self._lua_identity)

    def __str__(self) -> str:
        return str(self._lua_session.call("text", self))

    def __repr__(self) -> str:
        if self._lua_session.closed:
            return "<Lua object of a closed runtime>"
        return f"<Lua {self}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Lua object cannot be pickled; use save(), or Model for a network")
