"""What `th-rocks` does with a library that it has just compiled."""

import re
import shutil
import subprocess
from pathlib import Path

from mkltorch_lua.native import interface

_MARK = b"mkltorch_library_"
_VARIABLES = {"THDefaultAllocator", "THLog2Pi", "THLogZero", "THLogOne"}


def is_extension(library: Path) -> bool:
    return _MARK in library.read_bytes()


def _symbols(library: Path, which: str) -> set[str]:
    command = ["nm", "-DP", which, "--", str(library)]
    listing = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    return set(re.findall(r"^(_?TH\w+|luaT_\w+) ", listing.stdout, re.MULTILINE))


def missing_functions(library: Path, companions: list[Path]) -> list[str]:
    """What an extension calls of TH and luaT that we lack. Without `nm`, loading finds out."""
    if not shutil.which("nm"):
        return []
    needed = _symbols(library, "--undefined-only") - interface.exported() - _VARIABLES
    for other in companions if needed else ():
        needed -= _symbols(other, "--defined-only")
    return sorted(needed)
