"""Writes a file's contents as `.npz`, `.safetensors` or a `.t7` for Torch7 on a CPU."""

import contextlib
import os
import shutil
import threading
import zipfile
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mkltorch_lua.api.weights import Weights
from mkltorch_lua.bridges import staging
from mkltorch_lua.host import extras
from mkltorch_lua.t7tool import tree
from mkltorch_lua.t7tool.network import Source
from mkltorch_lua.t7tool.terminal import Progress

Arrays = dict[str, np.ndarray[Any, Any]]

# A zip file's names are limited to 65,535 bytes.
_LONGEST_NAME = 10000


@contextlib.contextmanager
def _writing(path: str, total: int | None = None, named: bool = False) -> Iterator[str]:
    """Yield a draft that becomes `path` on success, and report its growth meanwhile."""
    target, finished = os.fsencode(path), threading.Event()
    draft = staging.begin(target, named=named) or target

    def watch() -> None:
        with Progress(f"writing {path}", total) as progress, contextlib.suppress(OSError):
            while not finished.wait(0.1):
                progress.update(os.path.getsize(draft))

    watcher = threading.Thread(target=watch, daemon=True)
    try:
        watcher.start()
        yield os.fsdecode(draft)
        staging.commit(draft, target)
    except BaseException:
        staging.abandon(draft, target)
        raise
    finally:
        finished.set()
        watcher.join()


def _named_arrays(nodes: list[tree.Node]) -> Arrays:
    arrays: Arrays = {}
    for node in (node for node in nodes if node.sort == "array"):
        # A slash would make a folder of the name, for whoever unzips the file.
        name = stem = node.path().replace("/", "_").replace("\\", "_") or "tensor"
        if len(name) > _LONGEST_NAME:
            raise ValueError(f"the path of the array at {name[:40]}... is too long for a name")
        copies = 1
        while name in arrays or name == "__metadata__":
            copies += 1
            name = f"{stem}#{copies}"
        arrays[name] = node.value
    return arrays


def _write_npz(path: str, arrays: Arrays) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _write_safetensors(path: str, arrays: Arrays) -> None:
    library = extras.require("safetensors", "safetensors")
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    # The library replaces the file with a private one of its own.
    mode = os.stat(path).st_mode
    try:
        extras.require("safetensors.numpy", "safetensors").save_file(contiguous, path)
    except library.SafetensorError as error:
        raise OSError(str(error)) from None
    os.chmod(path, mode)


Writer = Callable[[str, Arrays], None]


def _writer(destination: str, endings: str) -> Writer:
    extension = os.path.splitext(destination)[1].lower()
    if extension == ".npz":
        return _write_npz
    if extension == ".safetensors":
        extras.require("safetensors", "safetensors")
        return _write_safetensors
    raise ValueError(f"the name {destination} must end in {endings}")


def _save(arrays: Arrays, destination: str, write: Writer) -> str:
    # An expanded tensor can stand for far more elements than the file holds.
    total = sum(array.nbytes for array in arrays.values())
    if total > shutil.disk_usage(os.path.dirname(os.path.abspath(destination))).free:
        raise OSError(f"there is no room for {total / 1e6:,.0f} MB at {destination}")
    with _writing(destination, total, named=write is _write_safetensors) as draft:
        write(draft, arrays)
    return f"wrote {len(arrays):,} arrays to {destination}"


def _to_arrays(source: str, destination: str, write: Writer) -> str:
    nodes = tree.survey(source, with_arrays=True)
    arrays = _named_arrays(nodes)
    if not arrays:
        raise ValueError(f"{source} holds no tensor with elements; try `t7 inspect --json`")
    others = sum(node.sort in ("scalar", "function") for node in nodes)
    left = f"; `t7 inspect --json` gives the {others:,} other values" if others else ""
    return _save(arrays, destination, write) + left


def _to_t7(source: str, destination: str) -> str:
    with tree.reading(source) as progress:
        save = tree.lua_half()[b"rescue"](os.fsencode(source), progress.update)
    with _writing(destination) as draft:
        save(os.fsencode(draft))
    return f"wrote {destination}"


def convert(source: str, destination: str) -> str:
    """Convert to the format that the destination's name ends in, and say what was done."""
    if os.path.splitext(destination)[1].lower() == ".t7":
        return _to_t7(source, destination)
    return _to_arrays(source, destination, _writer(destination, ".npz, .safetensors or .t7"))


def convert_weights(source: Source, destination: str) -> str:
    """Write what `Model.state_dict` gives, and say what was done."""
    write = _writer(destination, ".npz or .safetensors, for --weights")
    with source.opened() as (runtime, network):
        arrays = Weights(runtime, network).by_name()
    if not arrays:
        raise ValueError(f"the network in {source.file} has no weights")
    return _save(arrays, destination, write)
