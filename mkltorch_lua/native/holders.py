"""What TH's structs need from the process, with or without the compiled library.

lua/_tensor/structs.lua calls these. They may run while Python shuts down, so they are never freed.
"""

import ctypes

from mkltorch_lua.host import system
from mkltorch_lua.host.blocks import Block

_Free = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)

_held: dict[int, object] = {}
_tokens = iter(range(1, 1 << 62))
# A THAllocator whose `free(token, data)` lets go of a Python object.
_release = _Free(_held.pop)
_allocator = (ctypes.c_void_p * 3)(None, None, ctypes.cast(_release, ctypes.c_void_p))
_mutex = (ctypes.c_int64 * 8)()
system.prepare_mutex(ctypes.addressof(_mutex))
ctypes.pythonapi.Py_IncRef(ctypes.py_object((_held, _release, _allocator, _mutex)))
_aliases: dict[int, int] = {}


class _Allocated:
    """Owns memory that came from an extension's THAllocator."""

    def __init__(self, allocator: int, context: int, data: int) -> None:
        self._free = _Free((ctypes.c_size_t * 3).from_address(allocator)[2])
        self._arguments = context, data

    def __del__(self) -> None:
        self._free(*self._arguments)


def hold(owner: object) -> tuple[int, int]:
    """Return an allocator and its context, which keep `owner` alive until they are freed."""
    token = next(_tokens)
    _held[token] = owner
    return ctypes.addressof(_allocator), token


def take_over(allocator: int, context: int, data: int) -> tuple[object, int, int]:
    """Return the Python owner of a struct's memory, and the struct's new allocator and context."""
    if allocator == ctypes.addressof(_allocator):
        return _held[context], allocator, context
    owner = _Allocated(allocator, context, data) if allocator else Block(data)
    return owner, *hold(owner)


def mutex() -> int:
    """The address of a pthread mutex that all states share."""
    return ctypes.addressof(_mutex)


def alias(identity: int, struct: int) -> None:
    """Let any state find a retained object's struct from its `torch.pointer`."""
    _aliases[identity] = struct


def resolve(address: int) -> int:
    return _aliases.get(address, address)
