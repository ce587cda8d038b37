"""Windows. `posix.py` describes each name."""

import _signal  # type: ignore[import-not-found]
import errno
import os
import sys

assert sys.platform == "win32"

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ctypes
    from collections.abc import Callable

ROCK_PLATFORMS = ("windows", "win32")
ENDING_SIGNALS = (_signal.SIGTERM, _signal.SIGBREAK)
WATCHED_SIGNALS = {_signal.SIGINT, *ENDING_SIGNALS}
HAS_SHELL = HAS_SYMBOLIC_LINKS = HAS_ONEDNN = False
OPENMP, MKL_INTERFACE = "libiomp5md", ()
PROGRAMS = "Scripts"
LUAJIT_INSTALLER = ""
MODULE_LINKING = "-shared"
GUARDED = 0
PROBE_MILLISECONDS = 20  # stopping waits for the interval to end

# The seconds between looks at what cannot be waited for.
_GLANCE = 0.05

_prepared: list[bool] = []

# LuaJIT's profiler has a thread of its own here.
PROFILER_SIGNAL, PROFILER_HAS_LOCK = 0, True


def peak_memory() -> int:
    """The most bytes that this process has had in memory."""
    import ctypes

    # PROCESS_MEMORY_COUNTERS, whose second word is the peak of the working set.
    counters = (ctypes.c_size_t * 9)()
    describe = ctypes.CDLL("kernel32").K32GetProcessMemoryInfo
    describe(ctypes.c_void_p(-1), counters, ctypes.sizeof(counters))
    return int(counters[1])


def at_fork(**_handlers: "Callable[[], object]") -> None:
    """Processes never fork here."""


def is_forked() -> bool:
    return False


def shell_words(command: list[str]) -> str:
    import subprocess

    words = (subprocess.list2cmdline([word]) for word in command)
    # `cmd.exe` would take `numpy>=2` for a redirection.
    return " ".join(f'"{w}"' if set(w) & set("<>&|^") and '"' not in w else w for w in words)


def reason(error: OSError) -> str | None:
    """Some calls have their own words for a missing file, which programs would not know."""
    is_missing = error.winerror and error.errno == errno.ENOENT
    return os.strerror(errno.ENOENT) if is_missing else error.strerror


def end_on_broken_pipe() -> None:
    """There is no such signal: the write fails."""


def c_library() -> "ctypes.CDLL":
    import ctypes

    return ctypes.CDLL("ucrtbase", use_errno=True)


def prepare_process() -> None:
    if not _prepared:
        from mkltorch_lua.host.system import win32

        win32.prepare_c_library()
        _prepared.append(True)


def is_terminal(descriptor: int) -> bool:
    from mkltorch_lua.host.system import win32

    return win32.console_mode(descriptor) is not None


def library_folder() -> str:
    return os.path.join(sys.prefix, "Library", "bin")


def is_library(file: str, name: str) -> bool:
    return file.startswith(f"{name}.") and file.endswith(".dll")


def loadable(path: str) -> bytes:
    """LuaJIT cannot open a library by every path, but finds a loaded one by its name."""
    import ctypes

    ctypes.CDLL(path)
    return os.fsencode(os.path.basename(path))


def loaded_library(_file: str) -> None:
    """Only GNU's OpenMP runtime is asked for, which is never here."""


def lua_path(path: "str | bytes") -> bytes:
    return os.fsencode(path).replace(b"\\", b"/")


def names() -> tuple[str, str, str]:
    variable = os.environ.get
    return "Windows", variable("COMPUTERNAME", ""), variable("PROCESSOR_ARCHITECTURE", "")


def open_file(path: bytes, flags: int, _mode: int = 0o666) -> int:
    from mkltorch_lua.host.system import win32

    return win32.open_file(os.fsdecode(path), flags)


def copy_owner(_path: bytes, _old: os.stat_result) -> None:
    """A new file takes its rights from its folder."""


def device_fields(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_dev, -(-status.st_size // 512), 4096


def lock_file(descriptor: int, *, wait: bool) -> None:
    from mkltorch_lua.host.system import win32

    # Locks here forbid reading and writing, so this one is on a byte that no file has.
    win32.lock(descriptor, b"w", 1 << 62, 1, wait=wait)


def lock_range(descriptor: int, mode: bytes, start: int, length: int) -> None:
    from mkltorch_lua.host.system import win32

    win32.lock(descriptor, mode, int(start), int(length) or 1 << 61, wait=False)


def make_marker(path: bytes) -> None:
    os.close(os.open(path, os.O_CREAT | os.O_EXCL))


def map_file(descriptor: int, size: int, shared: bool) -> "tuple[int, Callable[[], object]]":
    import ctypes
    import mmap

    view = mmap.mmap(descriptor, size, access=mmap.ACCESS_WRITE if shared else mmap.ACCESS_COPY)
    return ctypes.addressof(ctypes.c_char.from_buffer(view)), view.close


def temporary_folder() -> bytes:
    import tempfile

    chosen = os.environ.get("TMPDIR", "")
    return lua_path(chosen if os.path.isdir(chosen) else tempfile.gettempdir())


shared_memory_folder = temporary_folder


def prepare_mutex(_address: int) -> None:
    """Zeros are a lock already."""


def wakeup_pipe() -> tuple[int, int]:
    return os.pipe()


def read_ready(pipe: int, size: int) -> bytes | None:
    from mkltorch_lua.host.system import win32

    waiting = win32.bytes_in(pipe)
    return b"" if waiting is None else os.read(pipe, size) if waiting else None


def wait_for_pipes(pipes: list[int]) -> None:
    """Nothing waits for a pipe here without reading from it."""
    import time

    from mkltorch_lua.host.system import win32

    if all(win32.bytes_in(pipe) == 0 for pipe in pipes):
        time.sleep(_GLANCE)


def sleep(seconds: float) -> None:
    """Only a console's Ctrl-C ends `time.sleep`, and Jupyter's interrupt is not one."""
    import time

    end = time.perf_counter() + seconds
    time.sleep(min(seconds, _GLANCE))
    while (left := end - time.perf_counter()) > 0:
        time.sleep(min(left, _GLANCE))


def end_group(process: int) -> None:
    import subprocess

    subprocess.run(["taskkill", "/f", "/t", "/pid", str(process)], capture_output=True, check=False)


def lua_sethook(interpreter: str) -> int | None:
    from mkltorch_lua.host.system import win32

    # lupa exports none of LuaJIT here. This is how the function replaces the events in the mask:
    # `and byte [rcx + mask], 0xf0; or [rcx + mask], r8b`. The rest varies with the compiler.
    return win32.function_with(interpreter, rb"(?s)\x80\xa1(.{4})\xf0\x44\x08\x81\1")


def run_in_thread(thread: int, handler: int) -> None:
    from mkltorch_lua.host.system import win32

    win32.call_while_suspended(thread, handler)


def start_profiler_timer(_seconds: float, of_work: bool = False) -> "Callable[[], object] | None":
    return None


def keep_profiler(probe: "Callable[[], None]") -> None:
    probe()


# What `_host/system` calls.

is_folder = os.path.isdir


def variable(name: bytes) -> bytes | None:
    """An environment variable in UTF-8. `HOME` is the user's folder unless it is set."""
    value = os.environ.get(os.fsdecode(name))
    if value is None and name == b"HOME":
        return lua_path(os.path.expanduser("~"))
    return None if value is None else os.fsencode(value)


def rename(source: bytes, target: bytes) -> bool | tuple[None, bytes, int]:
    """Lua's `os.rename`, which replaces the target as it does on Unix."""
    try:
        os.replace(source, target)
    except OSError as error:
        code = error.errno or errno.EINVAL
        return None, b"%s: %s" % (source, os.strerror(code).encode()), code
    return True


def temporary_file() -> bytes:
    """Lua's `os.tmpname`, which makes the file as it does on Unix."""
    path = b"%s/lua_%s" % (temporary_folder(), os.urandom(6).hex().encode())
    make_marker(path)
    return path
