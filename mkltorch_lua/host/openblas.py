"""Finds the OpenBLAS that numpy's wheels carry, without importing numpy."""

from importlib.util import find_spec
from pathlib import Path

from mkltorch_lua.host import system

# The builds whose sizes have 64 bits. Recent wheels for Windows use the second name.
_NAMES = ("libscipy_openblas64_*", "scipy_openblas_64*")


def path() -> bytes | None:
    """Return what `ffi.load` needs, or None if this numpy was built on another BLAS."""
    numpy = find_spec("numpy")
    if numpy is None or numpy.origin is None:
        return None
    package = Path(numpy.origin).parent
    for folder in (package.with_name("numpy.libs"), package / ".dylibs"):
        for library in (found for name in _NAMES for found in folder.glob(name)):
            return system.loadable(str(library))
    return None
