"""Finds the native libraries that pip installed, and starts them whatever the environment says."""

import os
import sys
from _thread import allocate_lock
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain

from mkltorch_lua.host import system
from mkltorch_lua.host.system import linux

# MKL opens these on its first call, and ends the process if one is absent or damaged.
_MKL_PARTS = ("mkl_core", *system.MKL_INTERFACE, "mkl_def", "mkl_vml_def", "mkl_vml_cmpt")
_MKL_PROCESSOR_PARTS = ("mkl_avx2", "mkl_avx512", "mkl_vml_avx2", "mkl_vml_avx512")
_MKL_OPTIONAL_PARTS = ("mkl_mc3", "mkl_avx10", "mkl_vml_mc3", "mkl_vml_avx10")
_MKL_LAYERS = {"INTEL": "mkl_intel_thread", "SEQUENTIAL": "mkl_sequential"}
# One from each family of 64-bit entry points. Older releases lack some.
_MKL_FUNCTIONS = ("cblas_dgemm_64", "dgesv_64", "vdExp_64")
_LP64 = 0

# These hold only while the libraries start, so other software still gets the user's values.
_STARTING_VARIABLES = {
    "MKL_INTERFACE_LAYER": "LP64",  # conda asks for GNU's, which has no 64-bit entry points
    "KMP_INIT_AT_FORK": "TRUE",  # scikit-learn turns it off, and a forked child would hang
    "KMP_DUPLICATE_LIB_OK": "TRUE",  # or a second copy of the runtime ends the process
    "OMP_DYNAMIC": "FALSE",  # LAPACK goes wrong in a smaller team than it asked for
    "KMP_WARNINGS": "FALSE",
}
_BINDING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "KMP_AFFINITY", "GOMP_CPU_AFFINITY")
_SOFT_PAUSE, _HARD_PAUSE = 1, 2

_warned: set[bytes] = set()
_starting = allocate_lock()
_cores_before_binding: list[int] = []


def _in_folder(folder: str, name: str) -> str | None:
    try:
        files = os.listdir(folder)
    except OSError:
        return None
    newest = max((file for file in files if system.is_library(file, name)), default=None)
    return newest and os.path.realpath(os.path.join(folder, newest))


def _from_metadata(distribution: str, name: str) -> str | None:
    from importlib import metadata

    files = (metadata.files(distribution) or []) if is_installed(distribution) else []
    paths = (str(file.locate()) for file in files if system.is_library(file.name, name))
    return next((os.path.realpath(path) for path in paths if os.path.exists(path)), None)


def _copies(distribution: str, name: str) -> Iterator[str]:
    # Reading the metadata takes longer than starting `th`, so the usual folder comes first.
    if usual := _in_folder(system.library_folder(), name):
        yield usual
    if (recorded := _from_metadata(distribution, name)) and recorded != usual:
        yield recorded


def _absence(distribution: str) -> FileNotFoundError:
    partly = " completely" if is_installed(distribution) else ""
    return FileNotFoundError(f"the {distribution} package is not installed{partly}")


def is_installed(distribution: str | bytes) -> bool:
    """Whether pip has a record of a package. A light install has none, and is not warned."""
    from importlib import metadata

    return any(metadata.distributions(name=os.fsdecode(distribution)))


def locate(distribution: str, name: str) -> str:
    """Return the path of `libNAME.so` from a distribution, or raise `FileNotFoundError`."""
    for path in _copies(distribution, name):
        return path
    raise _absence(distribution)


def _whole(path: str) -> str:
    if linux.is_damaged(path):
        raise OSError(f"{path} is damaged")
    return path


def _threading_layer() -> str:
    # The others would bring a second pool of threads, or need a library that may be absent.
    wanted = os.environ.get("MKL_THREADING_LAYER", "").upper()
    return wanted if wanted in _MKL_LAYERS else "INTEL"


def _check_mkl(mkl: str) -> None:
    import ctypes

    folder, file = os.path.split(mkl)
    needed = (*_MKL_PARTS, *_MKL_PROCESSOR_PARTS, _MKL_LAYERS[_threading_layer()])
    for part in needed + _MKL_OPTIONAL_PARTS:
        if os.path.exists(path := os.path.join(folder, file.replace("mkl_rt", part))):
            _whole(path)
        elif part in needed:
            raise FileNotFoundError(f"lib{part} is missing beside {mkl}")
    library = ctypes.CDLL(_whole(mkl))
    if not all(hasattr(library, function) for function in _MKL_FUNCTIONS):
        raise OSError(f"{mkl} is too old")


def mkl_paths() -> tuple[bytes, bytes]:
    """Return the paths of the OpenMP runtime and of MKL, to be loaded in that order."""
    problem: OSError | None = None
    # conda's numpy may have brought one, which is then the only one that can work.
    loaded = [file for file in linux.mapped_files() if "/libmkl_rt." in file]
    for mkl in chain(loaded, _copies("mkl", "mkl_rt")):
        try:
            _check_mkl(mkl)
        except OSError as error:
            problem = error
        else:
            beside = _in_folder(os.path.dirname(mkl), system.OPENMP)
            openmp = _whole(beside or locate("intel-openmp", system.OPENMP))
            return os.fsencode(openmp), os.fsencode(mkl)
    raise problem or _absence("mkl")


@contextmanager
def _variables(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def _refuse_another_mkl(mkl: str) -> None:
    """The parts of MKL find one another by global names, so two releases would be mixed."""
    ours = mkl.replace("libmkl_rt", "libmkl_core")
    for file in linux.mapped_files():
        if os.path.basename(file).startswith("libmkl_core.") and file != os.path.realpath(ours):
            raise OSError(f"this process already uses {file}")


@cache
def _start_openmp() -> tuple[str, str, bool]:
    import ctypes

    openmp_path, mkl_path = map(os.fsdecode, mkl_paths())
    _refuse_another_mkl(mkl_path)
    if any(name in os.environ for name in _BINDING_VARIABLES):
        _cores_before_binding.append(core_count())
    may_use_threads = prepare_threads()
    with _variables(_STARTING_VARIABLES):
        openmp = ctypes.CDLL(openmp_path, ctypes.RTLD_GLOBAL)
        openmp.omp_get_num_procs()
    if "OMP_DYNAMIC" in os.environ:  # a runtime that restarts reads it afresh
        fix_teams = partial(openmp.omp_set_dynamic, 0)
        system.at_fork(after_in_child=fix_teams, after_in_parent=fix_teams)
    return openmp_path, mkl_path, may_use_threads


@cache
def _start_mkl() -> tuple[bytes, bytes, bool]:
    import ctypes

    openmp_path, mkl_path, may_use_threads = _start_openmp()
    _refuse_another_mkl(mkl_path)
    # Choosing the layer by a call instead gives wrong products once PyTorch is loaded.
    with _variables(_STARTING_VARIABLES | {"MKL_THREADING_LAYER": _threading_layer()}):
        mkl = ctypes.CDLL(mkl_path)
        if mkl.MKL_Set_Interface_Layer(_LP64) != _LP64:
            raise OSError("another package started it with a different MKL_INTERFACE_LAYER")
        mkl.MKL_Get_Max_Threads()
    return system.loadable(openmp_path), system.loadable(mkl_path), may_use_threads


def start_openmp() -> bytes:
    """Return what `ffi.load` needs for MKL's OpenMP runtime, without starting MKL."""
    with _starting:
        return system.loadable(_start_openmp()[0])


def start_mkl() -> tuple[bytes, bytes, bool]:
    """Return what `ffi.load` needs for OpenMP and for MKL, and whether they may use threads."""
    with _starting:
        return _start_mkl()


def has_onednn() -> bool:
    """Whether the release of oneDNN that we use exists for this system."""
    return system.HAS_ONEDNN


def onednn_path() -> bytes:
    """Return the path of oneDNN, to be loaded after the OpenMP runtime."""
    return os.fsencode(_whole(locate("onednn-cpu-gomp", "dnnl")))


def _stop_gnu_threads() -> None:
    if pause := getattr(system.loaded_library("libgomp.so.1"), "omp_pause_resource_all", None):
        pause(_SOFT_PAUSE)


@cache
def prepare_threads() -> bool:
    """Make later forks safe, and return whether this process may use threads at all.

    If GNU's OpenMP runtime came first, as it does with PyTorch, MKL and oneDNN use it. In a forked
    child it waits for ever on the parent's threads, unless they were stopped before the fork. So
    does Intel's, if another package started it under scikit-learn's variable.
    """
    system.at_fork(before=_stop_gnu_threads)
    intel = system.loaded_library("libiomp5.so") if "KMP_INIT_AT_FORK" in os.environ else None
    if pause := getattr(intel, "omp_pause_resource_all", None):
        system.at_fork(before=lambda: pause(_HARD_PAUSE))
    return not (system.is_forked() and (intel or system.loaded_library("libgomp.so.1")))


def warn_once(message: bytes) -> None:
    """Print a warning once for the whole process, however many runtimes meet it."""
    if message not in _warned:
        _warned.add(message)
        print(f"mkltorch: {message.decode(errors='replace')}", file=sys.stderr)


def core_count() -> int:
    """Return the number of processors that this process may use, and keep busy."""
    # OpenMP may since have tied this thread to one of them.
    if _cores_before_binding:
        return _cores_before_binding[0]
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(filter(None, (count, linux.cpu_quota())), default=1)


def numpy_version() -> bytes:
    """Return numpy's version."""
    import numpy

    return numpy.__version__.encode()
