"""Other programs, none of which outlives an interrupted install."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from mkltorch_lua.host import system
from mkltorch_lua.rocks.report import RockError

_LINES_SHOWN = 25


class CommandError(RockError):
    """A program failed. The message ends with the last of its `output`."""

    def __init__(self, what: str, output: str) -> None:
        lines = output.strip().splitlines()[-_LINES_SHOWN:]
        super().__init__("\n  ".join([f"{what} failed" + ":" * bool(lines), *lines]))
        self.output = output


def run(
    what: str, command: Sequence[str | Path], folder: Path, env: Mapping[str, str], show: bool
) -> None:
    """Run `command`, which a failure calls `what`. Its output is also printed if `show` is set."""
    output = bytearray()
    with subprocess.Popen(
        command,
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as child:
        assert child.stdout
        try:
            while piece := os.read(child.stdout.fileno(), 1 << 16):
                output += piece
                if show:
                    sys.stderr.buffer.write(piece)
                    sys.stderr.flush()
            child.wait()
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                system.end_group(child.pid)
            raise
    if child.returncode:
        raise CommandError(what, output.decode(errors="replace"))
