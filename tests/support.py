"""Helpers shared by the tests."""

import os
import subprocess
import sys
from pathlib import Path


class SlashedPath(type(Path())):
    """Tests put paths in Lua strings, where a backslash would be an escape."""

    def __str__(self):
        return super().__str__().replace(os.sep, "/")

    def __eq__(self, other):
        return isinstance(other, Path) and Path(str(self)) == Path(str(other))

    def __hash__(self):
        return hash(Path(str(self)))


TH = [sys.executable, "-m", "mkltorch_lua"]
WINDOWS = sys.platform == "win32"
ROOT = (SlashedPath if WINDOWS else Path)(__file__).resolve().parent.parent
BACKENDS = ("mkl", "numpy")
# An emulator needs this many times longer.
SLOWDOWN = int(os.environ.get("MKLTORCH_TEST_SLOWDOWN", "1"))
# The seconds after which a child process is taken to hang.
PATIENCE = 120 * SLOWDOWN
# A Lua expression for the most bytes that the process has had in memory.
PEAK = "require('_host.python').module('host.system').peak_memory()"


def th(*args, backend=None, env=None, timeout=120, **options):
    """Run `th` in a child process and return the finished process, with text output."""
    env = os.environ | ({"MKLTORCH_BACKEND": backend} if backend else {}) | (env or {})
    options.setdefault("text", True)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    command = [*TH, *map(str, args)]
    timeout *= SLOWDOWN
    return subprocess.run(command, capture_output=True, env=env, timeout=timeout, **options)


def lua(code, **options):
    """Run Lua code under `th`, require success, and return what it printed."""
    done = th("-e", code, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
