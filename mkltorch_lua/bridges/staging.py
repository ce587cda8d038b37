"""Replacing a file without ever leaving it half-written: write a draft, then commit it."""

import contextlib
import errno
import os
import stat

_MAX_LINKS = 40
_COPY_BYTES = 1 << 20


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


def _create(folder: bytes, name: bytes, mode: int) -> bytes:
    draft = os.path.join(folder, b".%s.%s.tmp" % (name[:100], os.urandom(6).hex().encode()))
    os.close(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))
    return draft


def _begin(path: bytes) -> bytes | None:
    target = _resolve(path)
    if target is None:
        return None
    old = _status(target)
    if old is None:
        return _create(*os.path.split(target), 0o666)
    if not stat.S_ISREG(old.st_mode):
        return None
    os.close(os.open(target, os.O_WRONLY))
    # An empty file has nothing to lose, and whoever made it may be holding it open.
    if not old.st_size:
        return path
    folder, name = os.path.split(target)
    try:
        return _create(folder, name, 0o600)
    except PermissionError:
        return _create(os.environb.get(b"TMPDIR") or b"/tmp", name, 0o600)


def begin(path: bytes) -> bytes | None:
    """Return an empty file to write, or None if `path` is a device or a pipe."""
    try:
        return _begin(path)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise OSError(f"cannot open <{os.fsdecode(path)}> in mode w: {reason}") from None


def _replace(draft: bytes, target: bytes, old: os.stat_result) -> bool:
    """Rename the draft over the target, if it can take on all that the target is."""
    if old.st_nlink > 1:
        return False
    # Without this, a power cut soon after the rename could lose both versions.
    with open(draft, "rb") as written:
        os.fsync(written.fileno())
    try:
        os.chown(draft, old.st_uid, old.st_gid)
        with contextlib.suppress(OSError, AttributeError):
            for attribute in os.listxattr(target):
                os.setxattr(draft, attribute, os.getxattr(target, attribute))
        os.chmod(draft, stat.S_IMODE(old.st_mode))
        os.replace(draft, target)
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
        while piece := source.read(_COPY_BYTES):
            destination.write(piece)
        destination.truncate()
    os.remove(draft)


def commit(draft: bytes, path: bytes) -> None:
    """Give `path` the draft's contents. Its links, owner and permissions stay as they are."""
    if draft == path:
        return
    try:
        target = _resolve(path) or path
        old = _status(target)
        if old is None:
            os.replace(draft, target)
        elif not _replace(draft, target, old):
            _overwrite(draft, target, old)
    except OSError as error:
        raise OSError(f"cannot save <{os.fsdecode(path)}>: {error.strerror}") from None


def abandon(draft: bytes, path: bytes) -> None:
    """Undo `begin`."""
    with contextlib.suppress(OSError):
        if draft == path:
            os.truncate(path, 0)
        else:
            os.remove(draft)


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
