"""The calls of Windows that Python does not wrap, for `windows.py`."""

import ctypes
import errno
import os
import sys
from ctypes import byref, c_size_t, c_uint32, c_uint64, c_void_p

assert sys.platform == "win32"

import _locale  # noqa: E402
import msvcrt  # noqa: E402

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = _kernel.OpenThread.restype = ctypes.c_ssize_t
_kernel.RtlLookupFunctionEntry.restype = ctypes.POINTER(c_uint32)

_ESCAPE_SEQUENCES = 4
_READ, _WRITE, _SHARE_ALL = 0x80000000, 0x40000000, 7
_CREATE_NEW, _OPEN_EXISTING, _OPEN_ALWAYS = 1, 3, 4
_AT_ONCE, _EXCLUSIVE, _LOCK_VIOLATION = 1, 2, 33
_SUSPEND_AND_INSPECT, _CONTEXT_BYTES = 0xA, 1232
_IN_TIMER_THREAD, _AFTER_ITS_CALLS, _PATIENCE_MILLISECONDS = 0x20, c_void_p(-1), 100


def _handle(descriptor: int) -> c_void_p:
    return c_void_p(msvcrt.get_osfhandle(descriptor))


def console_mode(descriptor: int) -> int | None:
    """None for anything but a console; `isatty` would take NUL for one."""
    mode = c_uint32()
    is_console = os.isatty(descriptor) and _kernel.GetConsoleMode(_handle(descriptor), byref(mode))
    return mode.value if is_console else None


def bytes_in(pipe: int) -> int | None:
    """How many can be read at once. None when the writers have gone."""
    count = c_uint32()
    is_open = _kernel.PeekNamedPipe(_handle(pipe), None, 0, None, byref(count), None)
    return count.value if is_open else None


def prepare_c_library() -> None:
    """Have it take names in UTF-8, leave the bytes of files alone, and report bad arguments."""
    library = ctypes.CDLL("ucrtbase")
    _locale.setlocale(_locale.LC_CTYPE, ".UTF8")
    library._set_fmode(os.O_BINARY)
    # With no handler, a bad mode or date format ends the process. Any harmless function will do.
    if not library._get_invalid_parameter_handler():
        library._set_invalid_parameter_handler(_kernel.GetCurrentThreadId)
    for descriptor in (1, 2):
        if (mode := console_mode(descriptor)) is not None:
            # Only in text mode does it decode UTF-8 for the console.
            msvcrt.setmode(descriptor, os.O_TEXT)
            _kernel.SetConsoleMode(_handle(descriptor), mode | _ESCAPE_SEQUENCES)


def open_file(path: str, flags: int) -> int:
    """`os.open`, but the file can be renamed or removed while it is open."""
    if "\0" in path:
        raise ValueError("embedded null byte")
    access = _READ | _WRITE if flags & os.O_RDWR else _WRITE if flags & os.O_WRONLY else _READ
    creation = _OPEN_ALWAYS if flags & os.O_CREAT else _OPEN_EXISTING
    creation = _CREATE_NEW if flags & os.O_EXCL else creation
    handle = _kernel.CreateFileW(path, c_uint32(access), _SHARE_ALL, None, creation, 0, None)
    if handle == -1:
        code = ctypes.WinError(ctypes.get_last_error()).errno or errno.EINVAL
        raise OSError(code, os.strerror(code), path)
    return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)


def lock(descriptor: int, mode: bytes, start: int, length: int, *, wait: bool) -> None:
    """Lock bytes for `r`eading or `w`riting, or `u`nlock them."""
    span = c_uint32(length), c_uint32(length >> 32), (c_uint64 * 4)(0, 0, start, 0)
    if mode == b"u":
        done = _kernel.UnlockFileEx(_handle(descriptor), 0, *span)
    else:
        flags = _EXCLUSIVE * (mode == b"w") | _AT_ONCE * (not wait)
        done = _kernel.LockFileEx(_handle(descriptor), flags, 0, *span)
    if not done:
        if (code := ctypes.get_last_error()) == _LOCK_VIOLATION:
            raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
        raise ctypes.WinError(code)


def function_with(library: str, instructions: bytes) -> int | None:
    """The address of the only function in a library whose code matches a pattern."""
    import re
    import struct

    base = ctypes.CDLL(library)._handle
    header = base + c_uint32.from_address(base + 0x3C).value
    size, start = struct.unpack("<I12xI", ctypes.string_at(header + 28, 20))
    found = list(re.finditer(instructions, ctypes.string_at(base + start, size)))
    if len(found) != 1:
        return None
    address = c_size_t(base + start + found[0].start())
    entry = _kernel.RtlLookupFunctionEntry(address, byref(c_size_t()), None)
    return base + entry[0] if entry else None


def call_while_suspended(thread: int, handler: int) -> None:
    """Call a C function while a thread stands still, which is as good as a signal to it."""
    from functools import partial
    from operator import methodcaller

    handle = c_void_p(_kernel.OpenThread(_SUSPEND_AND_INSPECT, False, thread))
    holding = ctypes.PyDLL("kernel32")
    context = (c_uint32 * (_CONTEXT_BYTES // 4))(*[0] * 12, 0x100001)
    steps = [
        partial(holding.SuspendThread, handle),
        partial(holding.GetThreadContext, handle, context),  # waits until it has really stopped
        partial(ctypes.PYFUNCTYPE(None, ctypes.c_int)(handler), 0),
        partial(holding.ResumeThread, handle),
    ]
    # The handler needs the lock of LuaJIT's profiler. If the thread stands still with that, a timer
    # lets it go on. Resuming a thread that runs does nothing.
    timer, times = c_void_p(), (_PATIENCE_MILLISECONDS, _PATIENCE_MILLISECONDS)
    resume = _kernel.ResumeThread
    _kernel.CreateTimerQueueTimer(byref(timer), None, resume, handle, *times, _IN_TIMER_THREAD)
    # No bytecode runs in between, so this thread needs no other lock that the other may hold.
    list(map(methodcaller("__call__"), steps))
    _kernel.DeleteTimerQueueTimer(None, timer, _AFTER_ITS_CALLS)
    _kernel.CloseHandle(handle)
