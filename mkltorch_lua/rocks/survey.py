"""Which of the modules that a repository uses will not load, and what would bring each."""

import importlib.util
import os
import re
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from mkltorch_lua.rocks import catalogue, editions
from mkltorch_lua.rocks.providers import package_of
from mkltorch_lua.rocks.report import RockError
from mkltorch_lua.rocks.repository import Repository, Use
from mkltorch_lua.rocks.requires import Need
from mkltorch_lua.rocks.runtime import Runtime
from mkltorch_lua.rocks.tree import Tree
from mkltorch_lua.rocks.versions import NAME

# The Python package behind each of ours that is an extra: its module, and what pip calls it.
_PILLOW, _SCIPY = ("PIL", "pillow"), ("scipy", "scipy")
_EXTRAS = {
    "image": _PILLOW,
    "display": _PILLOW,
    "graphicsmagick": _PILLOW,
    "qtwidget": _PILLOW,
    "hdf5": ("h5py", "h5py"),
    "gnuplot": ("matplotlib", "matplotlib"),
    "loadcaffe": ("google.protobuf", "protobuf"),
    "cv": ("cv2", "opencv-python-headless"),
    "matio": _SCIPY,
    "mattorch": _SCIPY,
    "cephes": _SCIPY,
}
_OBSTACLES = {
    "bundled": "is not in mkltorch-lua's version",
    "cuda": "is not part of --cuda-on-cpu",
    "gpu": "needs a GPU",
    "qt": "needs Qt",
    "private": "needs Facebook's C++ libraries",
}


class Gap(NamedTuple):
    """A module that will not load, and what to give `th-rocks install` or pip for it."""

    use: Use
    remark: str
    rock: tuple[str, ...] = ()
    python: str = ""


def _can_import(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:  # its parent
        return False


def _from_here(folder: Path) -> str:
    """A path that `th-rocks install` cannot take for the name of a rock."""
    if folder.drive != Path.cwd().drive:
        return folder.as_posix()
    return f"./{Path(os.path.relpath(folder)).as_posix()}".removesuffix("/.")


class Survey:
    def __init__(self, place: Path, tree: Tree, tried: Container[tuple[str, ...]] = ()) -> None:
        self._tried = tried
        self.runtime = Runtime(tree.root)
        self.tree = tree
        is_folder = place.is_dir()
        beside = Path.cwd() if place.is_relative_to(Path.cwd()) else place.parent
        self.repository = Repository(place if is_folder else beside, self.runtime)
        self.files = self.repository.sources if is_folder else [place]
        if not self.files:
            raise RockError(f"there are no Lua files in {place}")
        uses = self.repository.all_uses() if is_folder else self.repository.uses(place)
        self.uses = sorted(uses, key=lambda use: -use.need)
        self.surest = {use.module: use for use in reversed(self.uses)}
        gaps = list(filter(None, (self._gap(self.surest[name]) for name in sorted(self.surest))))
        self.needed = [gap for gap in gaps if self._is_needed(gap)]
        self.others = [gap for gap in gaps if not self._is_needed(gap)]
        # One whose name is computed may be any that the repository says to clone.
        cloned = self.repository.providers.cloned if self.repository.computes_names else set()
        self.unseen = sorted(m for m in cloned - self.surest.keys() if not self.runtime.has(m))
        self.rocks = list(dict.fromkeys(gap.rock for gap in self.needed if gap.rock))
        self.rocks += [(catalogue.rock_of(module) or module,) for module in self.unseen]
        self.python = sorted({gap.python for gap in self.needed if gap.python})
        self.is_complete = not (self.needed or self.unseen)

    @staticmethod
    def _is_needed(gap: Gap) -> bool:
        """An option that is on by default looks like any other, so what can be had is counted."""
        can_be_had = bool(gap.rock or gap.python)
        return gap.use.need is Need.ALWAYS or (gap.use.need is Need.SOMETIMES and can_be_had)

    def _wants_earlier_rnn(self) -> bool:
        if self.repository.providers.project("rnn"):
            return False
        return editions.wants_earlier_rnn(self.repository.names, "dpnn" in self.surest)

    def _gap(self, use: Use) -> Gap | None:
        module, runtime = use.module, self.runtime
        is_wrong = not runtime.has("rnn") or runtime.has(editions.LATER_RNN_MODULE)
        if module == "rnn" and is_wrong and self._wants_earlier_rnn():
            return Gap(use, "the rnn of before October 2017", (editions.EARLIER_RNN,))
        if module == "socket" and runtime.is_stand_in(module):
            used = {name for name in self.repository.names if name.startswith("socket.")}
            if not used or used - {"socket.gettime", "socket.sleep"}:
                return Gap(use, "the rock luasocket", ("luasocket",))
        if runtime.is_bundled(module) or runtime.is_stand_in(module):
            imported, name = _EXTRAS.get(package_of(module), ("", ""))
            if imported and not _can_import(imported):
                return Gap(use, f"Python's {name}", python=name)
        if runtime.has(module) or runtime.needs_flag(module):
            return None
        return self._absence(use)

    def _lacks_part(self, package: str, entry: catalogue.Entry | None) -> bool:
        """Whether `package` is here, and no install would add the module to it."""
        is_ours = self.runtime.is_bundled(package) or self.runtime.is_stand_in(package)
        if entry and entry.kind in ("partial", "ours", "wanted") and is_ours:
            return False
        return (not entry or entry.module == package) and self.runtime.has(package)

    def _absence(self, use: Use) -> Gap:
        module, providers = use.module, self.repository.providers
        package, entry = package_of(module), catalogue.entry_of(module)
        if entry and entry.kind in _OBSTACLES:
            return Gap(use, _OBSTACLES[entry.kind])
        if self._lacks_part(package, entry):
            return Gap(use, f"is not in the {package} that is here")
        if package and (project := providers.project(module)):
            folder = _from_here(project)
            return Gap(use, f"the repository's own rock in {folder}", (folder,))
        if package in providers.absent_submodules:
            return Gap(use, "in a submodule; run `git submodule update --init`")
        words = tuple(providers.named(module)) if package else ()
        if words and not (entry and entry.source and words in self._tried):
            return Gap(use, f"the rock {' '.join(words)}, as the repository says", words)
        if entry:
            return Gap(use, f"the rock {entry.rock}", (entry.rock,))
        if package.startswith("lib") or re.search(r"/lib[^/]*$", module):
            return Gap(use, "a compiled library; put `th-rocks run` before the README's commands")
        if namesake := self.repository.in_other_case(module):
            return Gap(use, f"only {namesake} is here, and this system tells the cases apart")
        is_path = "/" in module or module.endswith(".lua") or not re.fullmatch(NAME, package)
        if is_path or self.repository.has_folder(package):
            return Gap(use, "a file that is not in the repository")
        if use.need is Need.ALWAYS:
            return Gap(use, f"perhaps the rock {package.lower()}", (package.lower(),))
        return Gap(use, "not a well-known module")
