"""Finds the OpenBLAS that numpy's wheels carry, without importing numpy."""

from importlib.util import find_spec
from pathlib import Path

from mkltorch_lua.host import system


def path() -> bytes | None:
    """Return what `ffi.load` needs, or None if this numpy was built on another BLAS."""
    numpy = find_spec("numpy")
    if numpy is None or numpy.origin is None:
        return None
    package = Path(numpy.origin).parent
    for folder in (package.with_name("numpy.libs"), package / ".dylibs"):
        for library in folder.glob("libscipy_openblas64_*"):
            return system.loadable(str(library))
    return None
