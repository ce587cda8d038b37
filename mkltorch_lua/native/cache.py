"""The compiled library, which is built on first need and kept in the user's cache folder."""

import os
import platform
import zlib

from mkltorch_lua.host import system

_HERE = os.path.dirname(os.path.abspath(__file__))
_GENERATORS = ("compiling.py", "forms.py", "interface.py", "maths.py", "scraping.py")


def _fingerprint() -> str:
    """Changes with whatever the library is made from. Importing hashlib would take longer."""
    crc, length = 0, 0
    for part in ("", "include", "src", "src/typed"):
        sources = os.path.join(_HERE, part)
        for name in sorted(os.listdir(sources)):
            if name.endswith((".c", ".h")) or name in _GENERATORS:
                with open(os.path.join(sources, name), "rb") as file:
                    text = file.read()
                crc, length = zlib.crc32(text, crc), length + len(text)
    # A home folder may be shared by the nodes of a cluster, or with containers.
    return "-".join([system.names()[2], *platform.libc_ver(), f"{length:x}-{crc:08x}"])


def folder() -> str:
    """Where we keep what can be made again."""
    base = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return os.path.abspath(os.path.expanduser(os.path.join(base, "mkltorch-lua")))


def library(compiler: str | None = None) -> str:
    """Return the library's path, after compiling it if need be."""
    path = os.path.join(folder(), f"libmtth-{_fingerprint()}.so")
    if not os.path.exists(path):
        from mkltorch_lua.native.compiling import compile_library

        compile_library(path, compiler)
    return path
