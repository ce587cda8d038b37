"""The machine and the process, for `paths`, `sys`, `xlua` and `os.exit`."""

import os
import sys

from mkltorch_lua.host import system


def uname() -> tuple[bytes, ...]:
    """The names of the system, the host and the processor."""
    return tuple(map(os.fsencode, system.names()))


def prefix() -> bytes:
    """The folder that holds `bin/th`."""
    return system.lua_path(sys.prefix)


def programs() -> bytes:
    """The folder that holds `th`."""
    return system.lua_path(os.path.join(sys.prefix, system.PROGRAMS))


def sleep(seconds: float) -> None:
    """Sleep in Python, where an embedding program's Ctrl-C can land."""
    system.sleep(max(seconds, 0))


def columns() -> int:
    """The width of the terminal: `COLUMNS`, or what a standard stream reports, or 80."""
    wanted = os.environ.get("COLUMNS", "")
    if wanted.isdecimal() and int(wanted) > 0:
        return int(wanted)
    terminal = next((stream for stream in (1, 2, 0) if system.is_terminal(stream)), None)
    return 80 if terminal is None else os.get_terminal_size(terminal).columns or 80


def leave(status: int) -> None:
    """Unwind to the Python program that embeds Lua."""
    raise SystemExit(status)
