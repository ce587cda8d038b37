"""Finds the native libraries that pip installed, and decides whether to use them."""

import os
import sys
from functools import cache
from typing import TYPE_CHECKING

from mkltorch_lua.host import system

if TYPE_CHECKING:
    import ctypes

# MKL opens these on its first call, and ends the process if one is absent.
_MKL_PARTS = ("mkl_core", *system.MKL_INTERFACE, "mkl_intel_thread", "mkl_def", "mkl_vml_def")
_MKL_PROCESSOR_PARTS = ("mkl_avx2", "mkl_avx512", "mkl_vml_avx2", "mkl_vml_avx512")

_SOFT_PAUSE = 1

_warned: set[bytes] = set()


def _in_folder(folder: str, name: str) -> str | None:
    try:
        files = sorted(os.listdir(folder))
    except OSError:
        return None
    found = [file for file in files if system.is_library(file, name)]
    return os.path.join(folder, found[0]) if found else None


def _from_metadata(distribution: str, name: str) -> str | None:
    from importlib import metadata

    try:
        files = metadata.files(distribution) or []
    except metadata.PackageNotFoundError:
        return None
    paths = (str(file.locate()) for file in files if system.is_library(file.name, name))
    return next((os.path.normpath(path) for path in paths if os.path.exists(path)), None)


def locate(distribution: str, name: str) -> str:
    """Return the path of `libNAME.so` from a distribution, or raise `FileNotFoundError`."""
    # Reading the metadata takes longer than starting `th`, so the usual folder comes first.
    path = _in_folder(system.library_folder(), name) or _from_metadata(distribution, name)
    if path is None:
        raise FileNotFoundError(f"the {distribution} package is not installed")
    return path


def mkl_paths() -> tuple[bytes, bytes]:
    """Return the paths of the OpenMP runtime and of MKL, to be loaded in that order."""
    mkl = locate("mkl", "mkl_rt")
    for part in _MKL_PARTS + _MKL_PROCESSOR_PARTS:
        if not _in_folder(os.path.dirname(mkl), part):
            raise FileNotFoundError(f"lib{part} is missing beside {mkl}")
    # Choosing the layer by a call instead gives wrong products once PyTorch is loaded.
    os.environ.setdefault("MKL_THREADING_LAYER", "INTEL")
    return system.loadable(locate("intel-openmp", system.OPENMP)), system.loadable(mkl)


def has_onednn() -> bool:
    """Whether the release of oneDNN that we use exists for this system."""
    return system.HAS_ONEDNN


def onednn_path() -> bytes:
    """Return the path of oneDNN, to be loaded after the OpenMP runtime."""
    return os.fsencode(locate("onednn-cpu-gomp", "dnnl"))


def _gnu_openmp() -> "ctypes.CDLL | None":
    return system.loaded_library("libgomp.so.1")


def _stop_gnu_threads() -> None:
    if pause := getattr(_gnu_openmp(), "omp_pause_resource_all", None):
        pause(_SOFT_PAUSE)


@cache
def prepare_threads() -> bool:
    """Make later forks safe, and return whether this process may use threads at all.

    If GNU's OpenMP runtime came first, as it does with PyTorch, MKL and oneDNN use it. In a forked
    child it waits for ever on the parent's threads, unless they were stopped before the fork.
    """
    system.at_fork(before=_stop_gnu_threads)
    return not (system.is_forked() and _gnu_openmp())


def warn_once(message: bytes) -> None:
    """Print a warning once for the whole process, however many runtimes meet it."""
    if message not in _warned:
        _warned.add(message)
        print(f"mkltorch: {message.decode(errors='replace')}", file=sys.stderr)


def core_count() -> int:
    """Return the number of processors that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def numpy_version() -> bytes:
    """Return numpy's version."""
    import numpy

    return numpy.__version__.encode()
