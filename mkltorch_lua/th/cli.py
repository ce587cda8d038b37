"""The `th` command. Everything imported here is paid for on every start."""

import _signal  # type: ignore[import-not-found]  # `signal` would import enum
import atexit
import os
import sys

from mkltorch_lua.host import system
from mkltorch_lua.host.state import new_state
from mkltorch_lua.th.options import HELP, Options, UsageError, parse
from mkltorch_lua.version import __version__

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from mkltorch_lua.host.interpreter import luajit21
    from mkltorch_lua.repl.terminal import Terminal


def _use_unix_signals() -> None:
    """Let the kernel end the process: no handler could run inside a compiled loop or MKL."""
    if _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler:
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    system.end_on_broken_pipe()


def _leave(status: int) -> None:
    """End the process without freeing, one by one, objects that the kernel drops at once."""
    atexit._run_exitfuncs()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    os._exit(status)


def _versions() -> list[bytes]:
    import lupa

    python = sys.version.split()[0]
    words = ["mkltorch-lua", __version__, "Python", python, "lupa", lupa.__version__]
    return [word.encode() for word in words]


class _Prompt:
    """The terminal's prompt, which is imported when it is first needed."""

    def __init__(self, lua: "luajit21.LuaRuntime") -> None:
        self._lua = lua
        self._terminal: Terminal | None = None

    @property
    def terminal(self) -> "Terminal":
        from mkltorch_lua.repl.terminal import Terminal

        self._terminal = self._terminal or Terminal(self._lua)
        return self._terminal


def _run(options: Options) -> None:
    lua = new_state()
    prompt = _Prompt(lua)
    command = lua.eval(b"require '_app.command'")
    command[b"start"](_leave, lambda: prompt.terminal.interact(), *map(os.fsencode, options.arg))
    if options.info:
        command[b"run"](b"info", *_versions())
    attempt = command[b"attempt"]
    steps = [(step.encode(), os.fsencode(value)) for step, value in options.steps()]
    if options.interactive and system.is_terminal(0):
        # Ctrl-C stops the script and leads to the prompt, where its globals can be examined.
        succeeded = all(prompt.terminal.call(attempt, *step) for step in steps)
    else:
        succeeded = all(attempt(*step) for step in steps)
    if options.interactive:
        command[b"run"](b"prompt")
    command[b"finish"](0 if succeeded else 1)


def main() -> int:
    """Run `th`. Once Lua has started, the process ends without returning here."""
    _use_unix_signals()
    try:
        options = parse(sys.argv[1:], terminal=system.is_terminal(0))
    except UsageError as error:
        print(f"th: {error}\n\n{HELP}", file=sys.stderr)
        return 2
    if options.help:
        print(HELP)
    elif options.version:
        print(f"mkltorch-lua {__version__}")
    else:
        try:
            _run(options)
        except ModuleNotFoundError as error:
            print(f"th: {error}", file=sys.stderr)
            return 1
    return 0
