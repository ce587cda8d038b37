"""Answers Jupyter's requests from one Lua state."""

import logging
import os
import re
import signal
import sys
from typing import Any

from ipykernel.kernelbase import Kernel

from mkltorch_lua.api import cells
from mkltorch_lua.api.runtime import Runtime
from mkltorch_lua.bridges import display
from mkltorch_lua.host.errors import LuaError
from mkltorch_lua.notebook.relay import Relay
from mkltorch_lua.repl.completion import candidates
from mkltorch_lua.version import __version__

Reply = dict[str, Any]

_STACK = "\nstack traceback:"
_CUDA_HINT = "In a notebook, run itorch.cudaOnCpu() first."
_INDENT = "   "


def _text(value: str | bytes | None) -> str:
    """Lua's strings arrive as bytes unless they are UTF-8."""
    return value.decode(errors="replace") if isinstance(value, bytes) else value or ""


class ITorchKernel(Kernel):  # type: ignore[misc]
    implementation = "mkltorch-lua"
    implementation_version = __version__
    banner = f"mkltorch-lua {__version__}: Torch7 on LuaJIT. Type ? for help."
    language_info = {  # noqa: RUF012
        "name": "lua",
        "version": "5.1",
        "mimetype": "text/x-lua",
        "file_extension": ".lua",
        "pygments_lexer": "lua",
    }

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # The kernel's own log belongs to the server's terminal, not to a cell.
        terminal = os.fdopen(os.dup(2), "w")
        for handler in self.log.handlers:
            if isinstance(handler, logging.StreamHandler):
                handler.setStream(terminal)
        self._relay, self._cells, self._runtime = Relay(), cells.Cells(), Runtime()
        self._allow_stdin = False
        display.connect(self._display)
        cells.pretend_cuda(self._runtime)
        self._lua = self._runtime.require("_app.notebook")
        self._lua.start(self._ask, self._after_command, self._pretend_cuda)

    @property
    def kernel_info(self) -> Reply:
        # There is one Lua state, so there can be no subshells; nor is there Python to debug.
        return {**super().kernel_info, "supported_features": []}

    def _pretend_cuda(self, count: object = 1) -> None:
        cells.pretend_cuda(self._runtime, count)

    def _after_command(self, how: str | None, code: int | None) -> None:
        self._relay.catch_up()
        # A process ignores interrupts while it waits for a command, which alone gets them.
        if (how, code) in (("signal", signal.SIGINT), ("exit", 128 + signal.SIGINT)):
            raise KeyboardInterrupt

    def _ask(self) -> str | None:
        if not self._allow_stdin:
            raise OSError("the cell reads standard input, but nobody is there to answer")
        try:
            return str(self.raw_input())
        except EOFError:
            return None

    def _flush(self) -> None:
        self._relay.catch_up()
        sys.stdout.flush()
        sys.stderr.flush()

    def _publish(self, kind: str, content: Reply) -> None:
        self._flush()
        self.session.send(self.iopub_socket, kind, content, self._request)

    def _display(self, bundle: display.Bundle, name: str, replaces: bool) -> None:
        content = {"data": bundle, "metadata": {}, "transient": {"display_id": name}}
        self._publish("update_display_data" if replaces else "display_data", content)

    def _run(self, code: str, name: str) -> tuple[str, str, str, str]:
        """Return the outcome, the kind of error if any, its message, and the text of the value."""
        try:
            outcome, problem, result = self._lua.run(code, name)
        except KeyboardInterrupt:
            return "", "KeyboardInterrupt", "interrupted", ""
        except SystemExit as leaving:
            message = f"os.exit({leaving.code}) ended the cell; the kernel and its variables remain"
            return "", "SystemExit", message, ""
        except LuaError as error:
            return "", "LuaError", error.message, ""
        return outcome, "" if problem is None else "LuaError", _text(problem), _text(result)

    def _failure(self, kind: str, problem: str, report: str) -> Reply:
        message = problem.partition(_STACK)[0]
        if "cuda_on_cpu=True" in message:
            message += "\n" + _CUDA_HINT
        stack = "".join(report.partition(_STACK)[1:])
        # A cell with lasting locals is compiled as a function.
        stack = re.sub(r"in function 'chunk'\Z", "in main chunk", stack)
        lines = self._cells.annotate(f"\x1b[31m{kind}\x1b[0m: {message}{stack}")
        return {"ename": kind, "evalue": message, "traceback": lines}

    async def do_execute(
        self,
        code: str,
        silent: bool,
        store_history: bool = True,
        user_expressions: Reply | None = None,
        allow_stdin: bool = False,
    ) -> Reply:
        # Kept here because other threads, such as Lua's workers, display things too.
        self._request, self._allow_stdin = self.get_parent("shell"), allow_stdin
        streams: tuple[Any, ...] = (sys.stdout, sys.stderr)
        for stream in streams:
            stream.set_parent(self._request)
        count = self.execution_count
        name = self._cells.name(0 if silent else count, code)
        outcome, kind, problem, result = self._run(code, name)
        # From here on, an interrupt would only cost the cell its reply.
        self.post_handler_hook()
        report = _text(self._lua.conclude())
        cells.end_cell()
        self._flush()
        if kind:
            failure = self._failure(kind, problem, report)
            self._publish("error", failure)
            return {"status": "error", "execution_count": count, **failure}
        if result and not silent:
            content = {"execution_count": count, "data": {"text/plain": result}, "metadata": {}}
            self._publish("execute_result", content)
        payload = [{"source": "ask_exit", "keepkernel": False}] if outcome == "exit" else []
        return {
            "status": "ok",
            "execution_count": count,
            "payload": payload,
            "user_expressions": {},
        }

    async def do_complete(self, code: str, cursor_pos: int) -> Reply:
        typed, matches = candidates(*map(_text, self._lua.complete(code[:cursor_pos])))
        span = {"cursor_start": cursor_pos - len(typed), "cursor_end": cursor_pos}
        return {"status": "ok", "matches": matches, "metadata": {}, **span}

    async def do_inspect(
        self, code: str, cursor_pos: int, detail_level: int = 0, omit_sections: object = ()
    ) -> Reply:
        rest_of_word = re.split(r"\W", code[cursor_pos:], maxsplit=1)[0]
        page = _text(self._lua.inspect(code[:cursor_pos] + rest_of_word))
        data = {"text/plain": page} if page else {}
        return {"status": "ok", "found": bool(page), "data": data, "metadata": {}}

    async def do_is_complete(self, code: str) -> Reply:
        kind = self._lua.kind(code)
        if kind != "unfinished":
            return {"status": "invalid" if kind == "invalid" else "complete"}
        level = self._lua.indentation(code + "\n") or 0
        return {"status": "incomplete", "indent": _INDENT * level}
