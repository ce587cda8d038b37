"""Compiles the library."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mkltorch_lua.native import interface

_FLAGS = (
    "-std=gnu11 -fPIC -fvisibility=hidden -fno-semantic-interposition -fexceptions "
    "-fno-strict-aliasing -ffp-contract=off -w -I. -ITH"
)
_OPTIMISING = {"core": "-O2 -ftree-vectorize", "thin": "-Og -foptimize-sibling-calls"}
_LINKING = "-undefined dynamic_lookup" if sys.platform == "darwin" else "-ldl"


class BuildError(RuntimeError):
    """The library could not be compiled."""


def _find_compiler() -> str:
    for command in (os.environ.get("CC", "").strip(), "cc", "gcc", "clang"):
        if command and shutil.which(command.split()[0]):
            return command
    raise BuildError("Torch7's C functions are compiled on first use, and no C compiler was found")


def compile_library(path: str, compiler: str | None) -> None:
    """Write the library to `path`, whole or not at all."""
    command = shlex.split(compiler or _find_compiler())
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix="building-", dir=os.path.dirname(path))
    except OSError as error:
        raise BuildError(
            f"cannot keep Torch7's C functions in {os.path.dirname(path)}: {error.strerror}. "
            "XDG_CACHE_HOME chooses another place"
        ) from None

    def run(arguments: str) -> None:
        done = subprocess.run(
            command + arguments.split(),
            cwd=scratch.name,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if done.returncode:
            raise BuildError(f"cannot compile Torch7's C functions:\n{done.stderr[:2000]}")

    with scratch as name:
        folder = Path(name)
        interface.write_headers(folder)
        for file, text in interface.sources().items():
            (folder / file).write_text(text, "utf-8")
        with ThreadPoolExecutor() as pool:
            list(
                pool.map(run, (f"{_FLAGS} {how} -c {unit}.c" for unit, how in _OPTIMISING.items()))
            )
        run(f"-shared -pthread core.o thin.o -o library.so -lm {_LINKING}")
        os.replace(folder / "library.so", path)
