"""Linux and macOS."""

import _signal  # type: ignore[import-not-found]  # `signal` would import enum
import os
import sys

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    import ctypes
    from collections.abc import Callable

_IS_MAC = sys.platform == "darwin"
_FORKED_WITHOUT_EXEC = 0x40
_MONOTONIC, _THREAD_TIME, _TO_A_THREAD = 1, 3, 4

# What a rockspec may call this system, from the general to the particular.
ROCK_PLATFORMS = ("unix", "bsd", "macosx", "macos") if _IS_MAC else ("unix", "linux")
# Requests to end the process, other than Ctrl-C.
ENDING_SIGNALS = (_signal.SIGTERM, _signal.SIGHUP)
# Those whose Python handlers may run in the middle of a Lua call.
WATCHED_SIGNALS = {_signal.SIGINT, _signal.SIGTERM, _signal.SIGALRM}
# One that nothing else uses, for a thread to get another's attention.
_THREAD_SIGNAL = _signal.SIGURG if _IS_MAC else _signal.SIGRTMIN + 7

HAS_SHELL = HAS_SYMBOLIC_LINKS = HAS_ONEDNN = True
# The names of Intel's OpenMP runtime, and of the part of MKL that is a file only here.
OPENMP, MKL_INTERFACE = "iomp5", ("mkl_intel_lp64",)
# The folder of an environment that holds its commands.
PROGRAMS = "bin"
# The command that installs a LuaJIT to build lupa against, where there is one such command.
LUAJIT_INSTALLER = "brew install luajit pkgconf" if _IS_MAC else ""
# The flags that link a Lua module, which finds Lua's functions only when it is loaded.
MODULE_LINKING = "-bundle -undefined dynamic_lookup" if _IS_MAC else "-shared"
# The flag that keeps `open_file` from following a link.
GUARDED = os.O_NOFOLLOW
# An interval for LuaJIT's profiler that lets it be started and stopped without harm.
PROBE_MILLISECONDS = 1_000_000
# The one on which LuaJIT's profiler takes a sample.
PROFILER_SIGNAL = _signal.SIGPROF
# Whether raising that profiler's flag leads to a lock, which exists only while it runs.
PROFILER_HAS_LOCK = False

at_fork = os.register_at_fork
is_terminal = os.isatty


def is_forked() -> bool:
    """Whether this process is a copy of its parent, as far as the system tells."""
    try:
        with open("/proc/self/stat", "rb") as file:
            flags = int(file.read().rpartition(b")")[2].split()[6])
    except OSError:
        return False
    return bool(flags & _FORKED_WITHOUT_EXEC)


def peak_memory() -> int:
    """The most bytes that this process has had in memory."""
    import resource

    # Linux starts `ru_maxrss` at the size of the process that ran this one.
    try:
        with open("/proc/self/status", "rb") as file:
            return int(file.read().partition(b"VmHWM:")[2].split()[0]) * 1024
    except (OSError, IndexError):
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if _IS_MAC else 1024)


def shell_words(command: list[str]) -> str:
    """A command as the user would type it."""
    import shlex

    return shlex.join(command)


def reason(error: OSError) -> str | None:
    """What went wrong, without the file's name."""
    return error.strerror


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


def shared_memory_folder() -> bytes:
    """Where the files go that stand for shared memory objects."""
    return temporary_folder() if _IS_MAC else b"/dev/shm"


def prepare_process() -> None:
    """Ready the C library for Lua, which here it is."""


def loadable(path: str) -> bytes:
    """What to give `ffi.load` for a library."""
    return os.fsencode(path)


def loaded_library(file: str) -> "ctypes.CDLL | None":
    """A library, if the process already has it."""
    import ctypes

    try:
        return ctypes.CDLL(file, os.RTLD_NOLOAD | os.RTLD_LAZY)
    except OSError:
        return None


def lua_path(path: "str | bytes") -> bytes:
    """A path as Lua programs expect it: bytes, with forward slashes."""
    return os.fsencode(path)


def names() -> tuple[str, str, str]:
    """Those of the system, the host and the processor."""
    found = os.uname()
    return found.sysname, found.nodename, found.machine


def open_file(path: bytes, flags: int, mode: int = 0o666) -> int:
    """Open a file that may be renamed or removed meanwhile. Never wait for a pipe."""
    return os.open(path, flags | os.O_NONBLOCK, mode)


def copy_owner(path: bytes, old: os.stat_result) -> None:
    """Give a file the owner and group of another."""
    os.chown(path, old.st_uid, old.st_gid)


def device_fields(status: os.stat_result) -> tuple[int, int, int]:
    """The `rdev`, `blocks` and `blksize` of `lfs`."""
    return status.st_rdev, status.st_blocks, status.st_blksize


def make_marker(path: bytes) -> None:
    """Take a name, or raise `FileExistsError`."""
    os.symlink("lock", path)


def map_file(descriptor: int, size: int, shared: bool) -> "tuple[int, Callable[[], object]]":
    """Return a file's address, and what unmaps it. Python's `mmap` would hold a descriptor."""
    import ctypes
    import mmap

    library, length = c_library(), ctypes.c_size_t(size)
    library.mmap.restype = ctypes.c_ssize_t
    access = mmap.PROT_READ | mmap.PROT_WRITE
    sharing = mmap.MAP_SHARED if shared else mmap.MAP_PRIVATE
    address = library.mmap(None, length, access, sharing, descriptor, ctypes.c_int64(0))
    if address == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    pointer = ctypes.c_void_p(address)
    return address, lambda: library.munmap(pointer, length)


def prepare_mutex(address: int) -> None:
    """Make a mutex of 64 zero bytes."""
    import ctypes

    c_library().pthread_mutex_init(ctypes.c_void_p(address), None)


def wakeup_pipe() -> tuple[int, int]:
    """A pipe whose second end suits `signal.set_wakeup_fd`."""
    incoming, outgoing = os.pipe()
    os.set_blocking(outgoing, False)
    return incoming, outgoing


def read_ready(pipe: int, size: int) -> bytes | None:
    """What is in a pipe: None if it would be necessary to wait, and nothing at its end."""
    os.set_blocking(pipe, False)
    try:
        return os.read(pipe, size)
    except BlockingIOError:
        return None


def wait_for_pipes(pipes: list[int]) -> None:
    """Wait until one of them may have something to read."""
    import select

    select.select(pipes, [], [])


def sleep(seconds: float) -> None:
    """Sleep, but let the handlers of signals run."""
    import time

    time.sleep(seconds)


def end_group(process: int) -> None:
    """Kill a process that leads a session, and all that it started."""
    os.killpg(process, _signal.SIGKILL)


def lua_sethook(interpreter: str) -> int | None:
    """The address of that function in lupa's library, if it can be found."""
    import ctypes

    return ctypes.cast(ctypes.CDLL(interpreter).lua_sethook, ctypes.c_void_p).value


def run_in_thread(thread: int, handler: int) -> None:
    """Have a thread drop what it is doing, soon, and call a C function."""
    import ctypes

    c_library().signal(_THREAD_SIGNAL, ctypes.c_void_p(handler))
    _signal.pthread_kill(thread, _THREAD_SIGNAL)


def start_profiler_timer(seconds: float, of_work: bool = False) -> "Callable[[], object] | None":
    """Have the system signal this thread at even intervals. Returns what stops that, if it can.

    The intervals are of real time, or else `of_work` by the thread.
    """
    import ctypes
    import threading

    library, timer, long = c_library(), ctypes.c_void_p(), ctypes.c_long
    if not hasattr(library, "timer_create"):
        return None
    # Linux's `sigevent` and `itimerspec`.
    event = (ctypes.c_int * 16)(0, 0, PROFILER_SIGNAL, _TO_A_THREAD, threading.get_native_id())
    interval = divmod(round(seconds * 1e9), 10**9)
    if library.timer_create(_THREAD_TIME if of_work else _MONOTONIC, event, ctypes.byref(timer)):
        return None
    library.timer_settime(timer, 0, (long * 4)(*interval, *interval), None)
    return lambda: library.timer_delete(timer)


def keep_profiler(probe: "Callable[[], None]") -> None:
    """Run `probe`, which starts and stops LuaJIT's profiler, and undo the harm of that."""
    timer = _signal.getitimer(_signal.ITIMER_PROF)
    probe()
    _signal.setitimer(_signal.ITIMER_PROF, *timer)
