"""Reads entries from the terminal and runs them so that Ctrl-C stops only the entry."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from prompt_toolkit import PromptSession, print_formatted_text
from prompt_toolkit.formatted_text import FormattedText

from mkltorch_lua.host.interpreter import luajit21
from mkltorch_lua.host.interrupts import Interrupts
from mkltorch_lua.repl.editor import new_editor
from mkltorch_lua.repl.language import Language, decode, encode
from mkltorch_lua.version import __version__

_BANNER = f"mkltorch-lua {__version__}: Torch7 on LuaJIT. Type ? for help, Ctrl-D to leave."


@contextmanager
def _catching_ctrl_c() -> Iterator[None]:
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


class Terminal:
    """Make one for each state. `interact` may be called again from within an entry."""

    def __init__(self, lua: luajit21.LuaRuntime) -> None:
        self._language = Language(lua)
        self._interrupts = Interrupts(lua)
        session = lua.eval(b"require '_app.repl.session'")
        self._run, self._recover = session[b"run"], session[b"recover"]

    @cached_property
    def _editor(self) -> PromptSession[str]:
        return new_editor(self._language)

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Call a Lua function. If it is stopped, say so and return None."""
        try:
            with _catching_ctrl_c():
                return self._interrupts.run(function, *arguments)
        except KeyboardInterrupt:
            problem = "Interrupted"
        except luajit21.LuaError as error:
            problem = str(error)
        self._recover()
        self._start_line()
        self._say("problem", problem)
        return None

    def interact(self) -> None:
        """Run entries until the user leaves."""
        with _catching_ctrl_c(), suppress(EOFError):
            self._say("banner", _BANNER)
            while True:
                with suppress(KeyboardInterrupt):
                    if not self._enter(self._editor.prompt()):
                        return

    def _enter(self, text: str) -> bool:
        """Run an entry, and return whether to ask for another."""
        started = time.perf_counter()
        answer = self.call(self._run, encode(text))
        timing = f"[{time.perf_counter() - started:.4f}s]"
        outcome, problem = answer if isinstance(answer, tuple) else (answer, None)
        if outcome in (b"exit", b"blank"):
            return bool(outcome == b"blank")
        self._start_line()
        if problem is not None:
            self._recover()
            self._say("problem", decode(problem))
        self._say("timing", timing.rjust(self._width - 1) if outcome != b"done" else "")
        return True

    @property
    def _width(self) -> int:
        return self._editor.output.get_size().columns

    def _start_line(self) -> None:
        """End a line that the program left open: only then does a row of spaces wrap."""
        self._editor.output.write_raw(" " * self._width + "\r")
        self._editor.output.flush()

    def _say(self, style: str, text: str) -> None:
        print_formatted_text(
            FormattedText([(f"class:{style}", text)]),
            style=self._editor.style,
            output=self._editor.output,
        )
