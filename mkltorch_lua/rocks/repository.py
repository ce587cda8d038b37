"""A repository's programs, and the modules from outside it that each of them reaches."""

import functools
import os
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mkltorch_lua.rocks import catalogue, requires
from mkltorch_lua.rocks.providers import Providers
from mkltorch_lua.rocks.requires import Load, Need, Source
from mkltorch_lua.rocks.runtime import Runtime

_TEST_FOLDERS = {"test", "tests", "spec", "specs"}
_WANTED = (".lua", ".so", ".rockspec", ".md", ".sh", "CMakeLists.txt")


class Use(NamedTuple):
    """A `require` that the repository's own files do not satisfy."""

    module: str
    need: Need
    """How surely `program` comes to it."""
    program: Path
    file: Path
    line: int


def _files(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            wanted = name.endswith(_WANTED) or "." not in name
            if wanted and not name.startswith(".") and Path(folder, name).is_file():
                yield Path(folder, name)


def _is_lua(file: Path) -> bool:
    if file.suffix or not os.access(file, os.R_OK | os.X_OK):
        return file.suffix == ".lua"
    with file.open("rb") as script:
        first = script.readline(200)
    return first.startswith(b"#!") and first.rstrip().endswith((b"/th", b" th", b"lua", b"luajit"))


def _joined(folder: Path, path: str) -> Path:
    return Path(os.path.normpath(folder / path))


def _read(file: Path) -> Source:
    try:
        return Source() if file.suffix == ".so" else requires.read(file.read_bytes())
    except OSError:  # reported with the files that do not parse
        return Source()


class Repository:
    def __init__(self, root: Path, runtime: Runtime) -> None:
        self.root = root
        self._runtime = runtime
        self._source = functools.cache(_read)
        files = list(_files(root))
        self.sources = [file for file in files if _is_lua(file)]
        self.providers = Providers(root, files)
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for file in files:
            self._by_name[file.name].append(file)
        self._defined = {name for file in self.sources for name in self._source(file).defined}
        self.names = {name for file in self.sources for name in self._source(file).names}
        self.computes_names = any(self._source(file).computes_names for file in self.sources)
        self._added = dict.fromkeys(
            _joined(base, folder)
            for file in self.sources
            for folder in self._source(file).folders
            for base in self._above(file)
        )

    def _above(self, file: Path) -> list[Path]:
        """The folders from which `file` may be run, the nearest first."""
        return [folder for folder in file.parents if folder.is_relative_to(self.root)]

    def has_folder(self, name: str) -> bool:
        return any(name in file.relative_to(self.root).parts[:-1] for file in self.sources)

    def in_other_case(self, module: str) -> str | None:
        """The name of a file that would be `module` where, as on a Mac, case does not matter."""
        wanted = re.split("[./]", module.removesuffix(".lua"))[-1] + ".lua"
        if wanted in self._by_name:
            return None
        return next((name for name in self._by_name if name.lower() == wanted.lower()), None)

    def _targets(self, load: Load, file: Path, program: Path) -> list[Path]:
        """The repository's own files that `load` may mean, in `file` as a part of `program`."""
        is_path = load.is_file or load.name.startswith((".", "/"))
        stems = [load.name] if is_path else [load.name.replace(".", "/"), load.name]
        folders = [file.parent] * is_path + self._above(program) + list(self._added)
        if load.is_prefix:
            starts = tuple(
                f"{_joined(folder, stems[0] + '*')}".removesuffix("*") for folder in folders
            )
            return [own for own in self.sources if str(own).startswith(starts) and own != file]
        if not is_path and self._runtime.is_bundled(load.name):
            return []
        endings = [".lua", "", ".so", "/init.lua"]
        project = not is_path and self.providers.project(load.name)
        if project:  # its packages are laid out by installing it
            endings = endings[:1]
        paths = [stem + ending for stem in stems for ending in endings]
        for found in (_joined(folder, path) for folder in folders for path in paths):
            is_namesake = found == file and catalogue.rock_of(load.name)
            if not is_namesake and os.path.isfile(found) and (found.suffix or _is_lua(found)):
                return [found]
        if project or self._runtime.has(load.name) or catalogue.rock_of(load.name):
            return []
        # A launcher, a README or a computed path may lead anywhere in the repository.
        return [
            own
            for path in paths
            for own in self._by_name.get(Path(path).name, ())
            if own.as_posix().endswith("/" + path.lstrip("./")) and own != file and own.suffix
        ][:1]

    def uses(self, program: Path, reached: dict[Path, Need] | None = None) -> Iterator[Use]:
        """Follow `program` through its own files and through installed rocks."""
        reached = {} if reached is None else reached
        is_test = _TEST_FOLDERS & set(program.relative_to(self.root).parts[:-1])
        queue = deque([(program, Need.OPTIONAL if is_test else Need.ALWAYS, True)])
        while queue:
            file, need, is_own = queue.popleft()
            if file in reached and reached[file] >= need:
                continue
            reached[file] = need
            for load in self._source(file).loads:
                if load.name in self._defined or not (is_own or load.need is Need.ALWAYS):
                    continue
                joint = min(need, load.need)
                targets = self._targets(load, file, program)
                queue += [(target, joint, is_own) for target in targets]
                if targets or load.is_file or load.is_prefix:
                    continue
                yield Use(load.name, joint, program, file, load.line)
                ours = self._runtime.is_bundled(load.name) or self._runtime.is_stand_in(load.name)
                if not ours and (installed := self._runtime.file(load.name)):
                    queue.append((installed, joint, False))

    def all_uses(self) -> Iterator[Use]:
        """The uses of every program, which is a file that no other loads."""
        loaded = {
            target
            for file in self.sources
            for load in self._source(file).loads
            for target in self._targets(load, file, file)
            if target != file
        }
        seen: set[Path] = set()
        # What only a circle of files loads comes last.
        for file in sorted(self.sources, key=lambda file: (file in loaded, len(file.parts))):
            if file not in loaded or file not in seen:
                reached: dict[Path, Need] = {}
                yield from self.uses(file, reached)
                seen.update(reached)
