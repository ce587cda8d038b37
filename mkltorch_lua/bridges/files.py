"""The file system, for `paths` and `lfs`."""

import os
import stat

from mkltorch_lua.host import system

Failure = tuple[None, bytes, int]

_KINDS = {
    stat.S_IFREG: b"file",
    stat.S_IFDIR: b"directory",
    stat.S_IFLNK: b"link",
    stat.S_IFSOCK: b"socket",
    stat.S_IFIFO: b"named pipe",
    stat.S_IFCHR: b"char device",
    stat.S_IFBLK: b"block device",
}


def _kind(mode: int) -> bytes:
    return _KINDS.get(stat.S_IFMT(mode), b"other")


def _status(path: bytes, follow: bool) -> tuple[bytes | float, ...]:
    """The fields in the order that `lfs.lua` names them."""
    found = os.stat(path, follow_symlinks=follow)
    return (
        _kind(found.st_mode),
        stat.filemode(found.st_mode & 0o777)[1:].encode(),
        *found[stat.ST_INO :],
        *system.device_fields(found),
    )


def _list(path: bytes) -> bytes:
    """The names, sorted so that runs repeat on any file system, and joined by slashes."""
    return b"/".join([b".", b"..", *sorted(os.listdir(path))])


def _touch(path: bytes, access: float | None, modification: float | None) -> None:
    if access is None and modification is None:
        os.utime(path)
    else:
        access = access or 0
        os.utime(path, (access, access if modification is None else modification))


def _copy(source: bytes, target: bytes) -> None:
    import shutil

    shutil.copy(source, target)


def _move(source: bytes, target: bytes) -> None:
    import shutil

    if os.path.isdir(target):
        target = os.path.join(target, os.path.basename(source.rstrip(b"/")))
    shutil.move(os.fsdecode(source), os.fsdecode(target))


_OPERATIONS = {
    b"chdir": os.chdir,
    b"copy": _copy,
    b"cwd": lambda: system.lua_path(os.getcwdb()),
    b"link": os.link,
    b"list": _list,
    b"lock": system.lock_range,
    b"mark": system.make_marker,
    b"mkdir": os.mkdir,
    b"move": _move,
    b"readlink": os.readlink,
    b"rmdir": os.rmdir,
    b"status": _status,
    b"symlink": os.symlink,
    b"touch": _touch,
}


def attempt(operation: bytes, *arguments: object) -> object | Failure:
    """Return an operation's results, or True, or nil, a reason and errno as Lua's io does."""
    try:
        result = _OPERATIONS[operation](*arguments)  # type: ignore[operator]
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        return None, os.fsencode(reason), error.errno
    return True if result is None else result


def kind(path: bytes, follow: bool) -> bytes | None:
    """What a path names, in the words of `lfs`, or None."""
    try:
        return _kind(os.stat(path, follow_symlinks=follow).st_mode)
    except (OSError, ValueError):
        return None


def temporary_name() -> bytes:
    """A name in the temporary folder that nobody has or could guess."""
    name = b"luatmp" + os.urandom(8).hex().encode()
    return system.lua_path(os.path.join(system.temporary_folder(), name))
