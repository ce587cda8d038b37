"""Linux and macOS."""

import _signal  # type: ignore[import-not-found]  # `signal` would import enum
import os
import sys

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    import ctypes

_IS_MAC = sys.platform == "darwin"
_FORKED_WITHOUT_EXEC = 0x40

# What a rockspec may call this system, from the general to the particular.
ROCK_PLATFORMS = ("unix", "bsd", "macosx", "macos") if _IS_MAC else ("unix", "linux")
# Requests to end the process, other than Ctrl-C.
ENDING_SIGNALS = (_signal.SIGTERM, _signal.SIGHUP)
# Those whose Python handlers may run in the middle of a Lua call.
WATCHED_SIGNALS = {_signal.SIGINT, _signal.SIGTERM, _signal.SIGALRM}
# One that nothing else uses, for a thread to get another's attention.
THREAD_SIGNAL = _signal.SIGURG if _IS_MAC else _signal.SIGRTMIN + 7

at_fork = os.register_at_fork


def is_forked() -> bool:
    """Whether this process is a copy of its parent, as far as the system tells."""
    try:
        with open("/proc/self/stat", "rb") as file:
            flags = int(file.read().rpartition(b")")[2].split()[6])
    except OSError:
        return False
    return bool(flags & _FORKED_WITHOUT_EXEC)


def end_on_broken_pipe() -> None:
    """End the process quietly when the reader of its output has gone."""
    _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)


def c_library() -> "ctypes.CDLL":
    """The C library that LuaJIT uses."""
    import ctypes

    return ctypes.CDLL(None, use_errno=True)


def library_folder() -> str:
    """Where a wheel's shared libraries are installed."""
    return os.path.join(sys.prefix, "lib")


def is_library(file: str, name: str) -> bool:
    """Whether a file's name is that of some version of a shared library."""
    if _IS_MAC:
        return file.startswith(f"lib{name}.") and file.endswith(".dylib")
    return file.startswith(f"lib{name}.so")


def lock_file(descriptor: int, *, wait: bool) -> None:
    """Lock a file until it is closed. Raise `BlockingIOError` if it is taken and `wait` is not."""
    import fcntl

    fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))


def lock_range(descriptor: int, mode: bytes, start: int, length: int) -> None:
    """Lock bytes for `r`eading or `w`riting, or `u`nlock them. A length of 0 has no end."""
    import fcntl

    operations = {
        b"r": fcntl.LOCK_SH | fcntl.LOCK_NB,
        b"w": fcntl.LOCK_EX | fcntl.LOCK_NB,
        b"u": fcntl.LOCK_UN,
    }
    fcntl.lockf(descriptor, operations[mode], length, start)


def temporary_folder() -> bytes:
    """Where files go that nobody will keep."""
    folder = os.environb.get(b"TMPDIR", b"")
    return folder if os.path.isdir(folder) else b"/tmp"
