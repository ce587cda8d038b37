"""What mkltorch-lua has without any install, and which rocks bring well-known modules."""

import enum
import functools
from pathlib import Path
from typing import NamedTuple

from mkltorch_lua.host.state import LUA_ROOT
from mkltorch_lua.rocks.versions import Dependency


class Supply(enum.Enum):
    """How a rock is already supplied. Each value completes a sentence that begins with its name."""

    BUNDLED = "is part of mkltorch-lua"
    GPU = "needs no install: `th --cuda-on-cpu` runs its programs on the CPU"
    NO_GPU = "needs a GPU, so it is left out. Look for a CPU option in the program"
    OURS = "is supplied by mkltorch-lua's own version"
    PARTIAL = "is supplied in part by mkltorch-lua's own version"
    STAND_IN = "is supplied by mkltorch-lua's stand-in"


class Entry(NamedTuple):
    module: str
    rock: str
    kind: str
    source: str | None = None
    """The repository of a rock that no index lists."""


_KINDS = {
    "bundled": Supply.BUNDLED,
    "cuda": Supply.GPU,
    "gpu": Supply.NO_GPU,
    "ours": Supply.OURS,
    "partial": Supply.PARTIAL,
}


@functools.cache
def entries() -> list[Entry]:
    lines = Path(LUA_ROOT, "_app", "catalogue.txt").read_text(encoding="utf-8").splitlines()
    return [Entry(*line.split()) for line in lines if line and not line.startswith("#")]


def _has(folder: Path, module: str) -> bool:
    stem = folder / module.replace(".", "/")
    return not module.startswith("_") and (stem.is_dir() or Path(f"{stem}.lua").is_file())


def supply(rock: str) -> Supply | None:
    """Whether, and how, programs have `rock` without installing it."""
    known = [entry for entry in entries() if entry.rock == rock]
    if any(entry.kind == "wanted" for entry in known):
        return None
    names = [entry.module for entry in known] or [rock]
    listed = _KINDS.get(known[0].kind) if known else None
    if listed in (None, Supply.NO_GPU) and any(_has(Path(LUA_ROOT, "_standins"), n) for n in names):
        return Supply.STAND_IN
    return listed or (Supply.BUNDLED if not known and _has(Path(LUA_ROOT), rock) else None)


@functools.cache
def entry_of(module: str) -> Entry | None:
    """What is known of `module`, or of the package that it is in."""
    dotted = module.replace("/", ".") + "."
    parents = [entry for entry in entries() if dotted.startswith(f"{entry.module}.")]
    return max(parents, key=lambda entry: len(entry.module), default=None)


def rock_of(module: str) -> str | None:
    entry = entry_of(module)
    return entry.rock if entry else None


def preferred(rock: str) -> Dependency:
    """Penlight's modules are globals of every program, so installing it must not change them."""
    return Dependency(rock, (("==", "1.5.4"),) if rock == "penlight" else ())


def source_of(rock: str) -> str | None:
    return next((entry.source for entry in entries() if entry.rock == rock and entry.source), None)
