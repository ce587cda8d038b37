"""`th-rocks check`: what a repository needs that is not here, and the command that brings it."""

import importlib.util
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from mkltorch_lua.rocks import catalogue, editions
from mkltorch_lua.rocks.providers import package_of
from mkltorch_lua.rocks.report import RockError, say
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
    "matio": _SCIPY,
    "cephes": _SCIPY,
}
_OBSTACLES = {
    "bundled": "is not in mkltorch-lua's version",
    "cuda": "is not part of --cuda-on-cpu",
    "gpu": "needs a GPU",
    "qt": "needs Qt",
    "private": "needs Facebook's C++ libraries",
}
_GPU_VERDICTS = {
    True: "--cuda-on-cpu is needed by {} ({}).",
    False: "--cuda-on-cpu, or the program's own CPU option, may be needed by {} ({}).",
}
_MOST_NAMED = 6


class _Gap(NamedTuple):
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


def _some(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    rest = len(distinct) - _MOST_NAMED
    return ", ".join(distinct[:_MOST_NAMED]) + f" and {rest} more" * (rest > 0)


class _Survey:
    def __init__(self, place: Path, tree: Tree) -> None:
        self._runtime = Runtime(tree.root)
        self._tree = tree
        is_folder = place.is_dir()
        beside = Path.cwd() if place.is_relative_to(Path.cwd()) else place.parent
        self._repository = Repository(place if is_folder else beside, self._runtime)
        self._files = self._repository.sources if is_folder else [place]
        if not self._files:
            raise RockError(f"there are no Lua files in {place}")
        uses = self._repository.all_uses() if is_folder else self._repository.uses(place)
        self._uses = sorted(uses, key=lambda use: -use.need)
        self._surest = {use.module: use for use in reversed(self._uses)}
        gaps = list(filter(None, (self._gap(self._surest[name]) for name in sorted(self._surest))))
        self._needed = [gap for gap in gaps if self._is_needed(gap)]
        self._others = [gap for gap in gaps if not self._is_needed(gap)]
        # One whose name is computed may be any that the repository says to clone.
        cloned = self._repository.providers.cloned if self._repository.computes_names else set()
        self._unseen = sorted(m for m in cloned - self._surest.keys() if not self._runtime.has(m))
        self.rocks = list(dict.fromkeys(gap.rock for gap in self._needed if gap.rock))
        self.rocks += [(catalogue.rock_of(module) or module,) for module in self._unseen]
        self.python = sorted({gap.python for gap in self._needed if gap.python})
        self.is_complete = not (self._needed or self._unseen)

    @staticmethod
    def _is_needed(gap: _Gap) -> bool:
        """An option that is on by default looks like any other, so what can be had is counted."""
        can_be_had = bool(gap.rock or gap.python)
        return gap.use.need is Need.ALWAYS or (gap.use.need is Need.SOMETIMES and can_be_had)

    def _wants_earlier_rnn(self) -> bool:
        if self._repository.providers.project("rnn"):
            return False
        return editions.wants_earlier_rnn(self._repository.names, "dpnn" in self._surest)

    def _gap(self, use: Use) -> _Gap | None:
        module, runtime = use.module, self._runtime
        is_wrong = not runtime.has("rnn") or runtime.has(editions.LATER_RNN_MODULE)
        if module == "rnn" and is_wrong and self._wants_earlier_rnn():
            return _Gap(use, "the rnn of before October 2017", (editions.EARLIER_RNN,))
        if runtime.is_bundled(module) or runtime.is_stand_in(module):
            imported, name = _EXTRAS.get(package_of(module), ("", ""))
            if imported and not _can_import(imported):
                return _Gap(use, f"Python's {name}", python=name)
        if runtime.has(module) or runtime.needs_flag(module):
            return None
        return self._absence(use)

    def _lacks_part(self, package: str, entry: catalogue.Entry | None) -> bool:
        """Whether `package` is here, and no install would add the module to it."""
        if entry and entry.kind in ("partial", "ours") and self._runtime.is_bundled(package):
            return False
        return (not entry or entry.module == package) and self._runtime.has(package)

    def _absence(self, use: Use) -> _Gap:
        module, providers = use.module, self._repository.providers
        package, entry = package_of(module), catalogue.entry_of(module)
        if entry and entry.kind in _OBSTACLES:
            return _Gap(use, _OBSTACLES[entry.kind])
        if self._lacks_part(package, entry):
            return _Gap(use, f"is not in the {package} that is here")
        if package and (project := providers.project(module)):
            folder = os.path.join(".", os.path.relpath(project)).removesuffix("/.")
            return _Gap(use, f"the repository's own rock in {folder}", (folder,))
        if package and (words := providers.named(module)):
            return _Gap(use, f"the rock {' '.join(words)}, as the repository says", tuple(words))
        if entry:
            return _Gap(use, f"the rock {entry.rock}", (entry.rock,))
        if package.startswith("lib"):
            return _Gap(use, "a compiled library; see the repository's README")
        is_path = "/" in module or module.endswith(".lua") or not re.fullmatch(NAME, package)
        if is_path or self._repository.has_folder(package):
            return _Gap(use, "a file that is not in the repository")
        if use.need is Need.ALWAYS:
            return _Gap(use, f"perhaps the rock {package.lower()}", (package.lower(),))
        return _Gap(use, "not a well-known module")

    def _name(self, file: Path) -> str:
        bases = (self._repository.root, self._tree.root / "share/lua/5.1")
        return str(next((file.relative_to(b) for b in bases if file.is_relative_to(b)), file))

    def _where(self, use: Use) -> str:
        return f"{self._name(use.file)}:{use.line}"

    def _say_gaps(self, title: str, gaps: list[_Gap]) -> None:
        rows: dict[tuple[str, str], tuple[str, str, str]] = {}
        for gap in gaps:  # one for all the modules of a rock
            key = gap.remark, package_of(gap.use.module) if gap.rock else gap.use.module
            rows.setdefault(key, (gap.use.module, self._where(gap.use), gap.remark))
        if rows:
            say(title)
            first, second = (max(len(row[i]) for row in rows.values()) for i in (0, 1))
            for module, where, remark in rows.values():
                say(f"  {module:{first}}  {where:{second}}  {remark}")

    def _say_gpu(self) -> None:
        surest: dict[Path, Use] = {}
        for use in self._uses:
            if self._runtime.needs_flag(use.module):
                surest.setdefault(use.program, use)
        if not surest:
            say("--cuda-on-cpu is not needed.")
        for is_sure, wording in _GPU_VERDICTS.items():
            if uses := [use for use in surest.values() if (use.need is Need.ALWAYS) == is_sure]:
                programs = _some(self._name(use.program) for use in uses)
                say(wording.format(programs, f"{uses[0].module}, at {self._where(uses[0])}"))

    def report(self) -> None:
        for file in self._files:
            if problem := self._runtime.syntax_error(file):
                detail = re.sub(r"^.*?:(\d+): ", r"line \1: ", problem, count=1)
                say(f"{self._name(file)} will not load: {detail}")
        self._say_gaps("Missing:", self._needed)
        self._say_gaps("Missing, but optional or only for tests or some options:", self._others)
        if self._unseen:
            say(f"Missing, and named by the repository's instructions: {', '.join(self._unseen)}.")
        if stand_ins := list(filter(self._runtime.is_stand_in, self._surest)):
            say(f"Stand-ins will serve for {', '.join(sorted(set(map(package_of, stand_ins))))}.")
        used = {catalogue.rock_of(name) or package_of(name) for name in self._surest}
        for name in sorted(used & self._tree.rocks.keys()):
            if self._tree.rocks[name].unbuilt:
                say(f"{name} is installed without its compiled parts; see `th-rocks show {name}`.")
        if self.is_complete:
            say("Nothing needs installing.")
        self._say_gpu()


def _pip(packages: list[str]) -> list[str]:
    return [sys.executable, "-m", "pip", "install", *packages]


def check(place: Path, tree: Callable[[], Tree], install: Callable[[list[str]], int] | None) -> int:
    """Report on a folder or a script, after installing what it lacks if `install` is given."""
    if not (place.is_dir() or place.is_file()):
        raise RockError(f"there is no folder or script {place}")
    place = Path(os.path.abspath(place))
    survey = _Survey(place, tree())
    if install and survey.python:
        say(shlex.join(_pip(survey.python)))
        subprocess.run(_pip(survey.python), check=False)
        importlib.invalidate_caches()
        survey = _Survey(place, tree())
    # A rock may require more than it declares, which shows once it is there.
    tried: list[tuple[str, ...]] = []
    while install and (rocks := [rock for rock in survey.rocks if rock not in tried]):
        tried += rocks
        words = [word for rock in rocks for word in rock]
        say(shlex.join(["th-rocks", "install", *words]))
        install(words)
        survey = _Survey(place, tree())
    survey.report()
    words = [word for rock in survey.rocks for word in rock]
    commands = [_pip(survey.python)] * bool(survey.python)
    commands += [["th-rocks", "install", *words]] * bool(words)
    if commands and not install:
        say(f"Run this, or add --install:\n  {' && '.join(map(shlex.join, commands))}")
    return int(not survey.is_complete)
