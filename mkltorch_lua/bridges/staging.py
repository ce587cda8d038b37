"""Replacing a file without ever leaving it half-written: write a draft, then commit it.

A draft has no name where the file system allows that, so it goes with its process. Any other is
locked while in use, and the next save to the same target removes one that is not.
"""

import contextlib
import errno
import itertools
import os
import stat
from collections.abc import Iterator

from mkltorch_lua.host import system

_MAX_LINKS = 40
_COPY_BYTES = 1 << 20
_DESCRIPTORS = b"/proc/self/fd/"

# The descriptor that keeps each draft alive, or locked.
_held: dict[bytes, int] = {}


def _resolve(path: bytes) -> bytes | None:
    """Follow symbolic links. Return None for a name of an open descriptor, like /dev/stdout."""
    for _ in range(_MAX_LINKS):
        folder = os.path.realpath(os.path.dirname(path))
        if folder.startswith(b"/proc/") or folder == b"/dev/fd":
            return None
        if not os.path.islink(path):
            return os.path.join(folder, os.path.basename(path))
        path = os.path.join(folder, os.readlink(path))
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))


def _status(path: bytes) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _remove_if_stale(draft: bytes) -> None:
    with contextlib.suppress(OSError):
        descriptor = system.open_file(draft, os.O_WRONLY | system.GUARDED)
        try:
            system.lock_file(descriptor, wait=False)
            if _is_named(descriptor, draft):
                os.remove(draft)
        finally:
            os.close(descriptor)


def _is_named(descriptor: int, path: bytes) -> bool:
    named = _status(path)
    return named is not None and os.path.samestat(named, os.fstat(descriptor))


def _lock(descriptor: int) -> None:
    # Where there are no locks, nothing is ever taken for stale.
    with contextlib.suppress(OSError):
        system.lock_file(descriptor, wait=True)


def _draft_names(folder: bytes, name: bytes) -> Iterator[bytes]:
    """The same names each time, so that stale drafts are found without listing the folder."""
    for number in itertools.count():
        draft = os.path.join(folder, b".%s.%d.draft" % (name[:100], number))
        if draft not in _held:
            _remove_if_stale(draft)
            yield draft


def _create(folder: bytes, name: bytes, mode: int, named: bool) -> bytes:
    if not named and hasattr(os, "O_TMPFILE") and os.path.isdir(_DESCRIPTORS):
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_WRONLY | os.O_TMPFILE, mode)
            draft = b"%s%d" % (_DESCRIPTORS, descriptor)
            _held[draft] = descriptor
            return draft
    for draft in _draft_names(folder, name):
        with contextlib.suppress(FileExistsError):
            descriptor = system.open_file(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
            _lock(descriptor)
            # Until it was locked, another process could take it for stale.
            if _is_named(descriptor, draft):
                _held[draft] = descriptor
                break
            os.close(descriptor)
    return draft


def _rename(draft: bytes, target: bytes) -> None:
    if not draft.startswith(_DESCRIPTORS):
        os.replace(draft, target)
        return
    # A link cannot replace a file, so the draft has a name for a moment.
    _lock(_held[draft])
    for name in _draft_names(*os.path.split(target)):
        with contextlib.suppress(FileExistsError):
            # Only when given a descriptor, which it then ignores, does Python follow the link.
            os.link(draft, name, src_dir_fd=_held[draft])
            break
    try:
        os.replace(name, target)
    except OSError:
        os.remove(name)
        raise


def _release(draft: bytes) -> None:
    if draft in _held:
        os.close(_held.pop(draft))


def _begin(path: bytes, named: bool) -> bytes | None:
    target = _resolve(path)
    if target is None:
        return None
    old = _status(target)
    if old is None:
        return _create(*os.path.split(target), 0o666, named)
    if not stat.S_ISREG(old.st_mode):
        return None
    os.close(os.open(target, os.O_WRONLY))
    # An empty file has nothing to lose, and whoever made it may be holding it open.
    if not old.st_size:
        return path
    folder, name = os.path.split(target)
    try:
        return _create(folder, name, 0o600, named)
    except PermissionError:
        return _create(system.temporary_folder(), name, 0o600, named)


def begin(path: bytes, *, named: bool = False) -> bytes | None:
    """Return an empty file to write, or None if `path` is a device or a pipe.

    Ask for a `named` one if the writer replaces the file, or is another process.
    """
    try:
        return _begin(path, named)
    except (OSError, ValueError) as error:
        reason = (isinstance(error, OSError) and system.reason(error)) or error
        raise OSError(f"cannot open <{os.fsdecode(path)}> in mode w: {reason}") from None


def _replace(draft: bytes, target: bytes, old: os.stat_result) -> bool:
    """Rename the draft over the target, if it can take on all that the target is."""
    if old.st_nlink > 1:
        return False
    # Without this, a power cut soon after the rename could lose both versions.
    with open(draft, "r+b") as written:
        os.fsync(written.fileno())
    try:
        system.copy_owner(draft, old)
        with contextlib.suppress(OSError, AttributeError):
            for attribute in os.listxattr(target):
                os.setxattr(draft, attribute, os.getxattr(target, attribute))
        os.chmod(draft, stat.S_IMODE(old.st_mode))
        _rename(draft, target)
    except OSError:
        return False
    return True


def _overwrite(draft: bytes, target: bytes, old: os.stat_result) -> None:
    """Copy the draft into the target, after making sure that there is room."""
    size = os.path.getsize(draft)
    with open(draft, "rb") as source, open(os.open(target, os.O_WRONLY), "wb") as destination:
        if size and hasattr(os, "posix_fallocate"):
            try:
                os.posix_fallocate(destination.fileno(), 0, size)
            except OSError as error:
                destination.truncate(old.st_size)
                if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                    raise
        # Windows refuses this for a mapped file, and must do so before anything is lost.
        destination.truncate(size)
        while piece := source.read(_COPY_BYTES):
            destination.write(piece)
    if not draft.startswith(_DESCRIPTORS):
        os.remove(draft)


def commit(draft: bytes, path: bytes) -> None:
    """Give `path` the draft's contents. Its links, owner and permissions stay as they are."""
    if draft == path:
        return
    try:
        target = _resolve(path) or path
        old = _status(target)
        if old is None:
            _rename(draft, target)
        elif not _replace(draft, target, old):
            _overwrite(draft, target, old)
    except OSError as error:
        raise OSError(f"cannot save <{os.fsdecode(path)}>: {error.strerror}") from None
    _release(draft)


def abandon(draft: bytes, path: bytes) -> None:
    """Undo `begin`."""
    with contextlib.suppress(OSError):
        if draft == path:
            os.truncate(path, 0)
        elif draft in _held and not draft.startswith(_DESCRIPTORS):
            os.remove(draft)
    _release(draft)


def write(path: bytes, data: bytes) -> None:
    """Give `path` these contents, or leave it as it was."""
    draft = begin(path) or path
    try:
        try:
            with open(draft, "wb") as file:
                file.write(data)
        except OSError as error:
            raise OSError(f"cannot save <{os.fsdecode(path)}>: {error.strerror}") from None
        commit(draft, path)
    except BaseException:
        abandon(draft, path)
        raise
