"""Files mapped into memory."""

import contextlib
import errno
import os
import weakref

from mkltorch_lua.host import system

_unlinkers: list["weakref.finalize[[bytes, int], Mapping]"] = []


class Mapping:
    """Keeps a file mapped until the last storage or array over it is gone."""

    def __init__(self, descriptor: int, size: int, *, shared: bool) -> None:
        self.address: int = 0
        if not size:
            return
        self.address, unmap = system.map_file(descriptor, size, shared)
        # Other exit handlers may still read the memory.
        weakref.finalize(self, unmap).atexit = False


def _unlink(path: bytes, creator: int) -> None:
    if os.getpid() == creator:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            os.unlink(path)


def _extend(descriptor: int, old: int, size: int) -> None:
    # A page of a sparse file that finds the disk full would raise SIGBUS.
    try:
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(descriptor, old, size - old)
    except OSError as error:
        os.ftruncate(descriptor, old)
        if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):
            raise
    os.ftruncate(descriptor, size)


def _map(path: bytes, size: int, *, shared: bool) -> tuple[Mapping, int]:
    access = os.O_RDWR | os.O_CREAT if shared else os.O_RDONLY
    descriptor = system.open_file(path, access, 0o600)
    try:
        present = os.fstat(descriptor).st_size
        if size > present:
            if not shared:
                raise ValueError(f"it has {present} bytes, and {size} are required")
            _extend(descriptor, present, size)
        size = size or present
        return Mapping(descriptor, size, shared=shared), size
    finally:
        os.close(descriptor)


def map_file(name: bytes, shared: bool, size: int, shared_memory: bool) -> tuple[Mapping, int, int]:
    """Map `size` bytes, or the whole file for 0. Return the keeper, the address and the size."""
    path = system.shared_memory_folder() + b"/" + name.lstrip(b"/") if shared_memory else name
    try:
        if shared_memory and b"/" in name.lstrip(b"/"):
            raise ValueError("the name of a shared memory object cannot contain a slash")
        mapping, size = _map(path, int(size), shared=shared)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise OSError(f"unable to map <{os.fsdecode(name)}>: {reason}") from None
    if shared_memory:
        _unlinkers[:] = [unlinker for unlinker in _unlinkers if unlinker.alive]
        _unlinkers.append(weakref.finalize(mapping, _unlink, path, os.getpid()))
    return mapping, mapping.address, size


def unlink_all() -> None:
    """Remove the names of the shared memory objects that are still mapped."""
    while _unlinkers:
        _unlinkers.pop()()
