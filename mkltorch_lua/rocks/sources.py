"""From what a user names to a rockspec, and from a rockspec to its source."""

import hashlib
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from mkltorch_lua.rocks import archives, git, rockspec
from mkltorch_lua.rocks.download import download, file_name, is_url
from mkltorch_lua.rocks.report import RockError
from mkltorch_lua.rocks.rockspec import Rockspec

_ROCK_ENDINGS = (".rockspec", ".rock")


@dataclass(frozen=True)
class Candidate:
    """A rock that is not yet built."""

    spec: Rockspec
    origin: str
    project: Path | None = None
    """Its source, if the rockspec was found in it. Nothing there is changed."""
    packed: Path | None = None
    """The contents of the `.rock` file that it came in."""


def is_place(target: str) -> bool:
    """Whether `target` is an address or a path, and not a rock's name."""
    if "/" in target or target in (".", "..") or git.is_repository(target):
        return True
    return target.endswith(_ROCK_ENDINGS + archives.ENDINGS) or bool(rockspec.within(Path(target)))


def in_project(folder: Path, file: Path | None = None, origin: str | None = None) -> Candidate:
    """What `make` builds in `folder`."""
    folder = folder.resolve()
    spec = None if file else rockspec.implied(folder)
    spec = spec or rockspec.read(file or rockspec.choose(folder))
    return Candidate(spec, origin or str(folder), folder)


def _top(folder: Path) -> Path:
    """Archives usually hold one folder."""
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX"))]
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else folder


def _repository_name(url: str) -> str:
    return re.sub(r"[^\w.-]|^\.", "_", re.split("[/:]", url.rstrip("/"))[-1].removesuffix(".git"))


class Fetcher:
    """Brings rockspecs and sources into a scratch folder."""

    def __init__(self, scratch: Path, timeout: float) -> None:
        self._scratch = scratch
        self._timeout = timeout

    def _new(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch), name)

    def _file(self, place: str) -> Path:
        if is_url(place):
            return download(place, self._new(file_name(place) or "source"), self._timeout)
        return Path(place)

    def _clone(self, url: str, ref: str | None) -> Path:
        return git.clone(url, ref, self._new(_repository_name(url) or "source"), self._timeout)

    def candidate(self, place: str, ref: str | None = None) -> Candidate:
        """Read a rockspec, a packed rock, an archive, a folder or a repository."""
        name = file_name(place) if is_url(place) else place
        origin = place if is_url(place) else str(Path(place).resolve())
        if Path(place).is_dir() and not (ref or place.endswith(".git")):
            return in_project(Path(place))
        if name.endswith(".rockspec"):
            return Candidate(rockspec.read(self._file(place)), origin)
        if name.endswith(".rock"):
            if not name.endswith((".src.rock", ".all.rock")):
                raise RockError(f"{name} was compiled for another Lua; install its rockspec")
            packed = archives.unpack(self._file(place), self._new("rock"))
            return Candidate(rockspec.read(rockspec.choose(packed)), origin, packed=packed)
        if name.endswith(archives.ENDINGS):
            folder = archives.unpack(self._file(place), self._new("source"))
            return in_project(_top(folder), origin=origin)
        if Path(place).is_dir():
            place = origin
        elif not (is_url(place) or git.is_repository(place)):
            raise RockError(f"{place} is not a folder, a rockspec or an address")
        if page := re.fullmatch(r"(https://github\.com/[^/]+/[^/]+)/tree/(.+?)/?", place):
            place, ref = page[1], ref or page[2]
        return in_project(self._clone(place, ref), origin=place)

    def _unpacked(self, file: Path, source: dict[str, object]) -> Path:
        if wanted := source.get("md5"):
            actual = hashlib.md5(file.read_bytes(), usedforsecurity=False).hexdigest()
            if actual != str(wanted).lower():
                raise RockError(f"{file.name} has the MD5 sum {actual}, not {wanted} as it should")
        folder = self._new("source")
        if file.suffix not in (".lua", ".c"):
            return archives.unpack(file, folder)
        folder.mkdir()
        shutil.copy(file, folder)
        return folder

    def source(self, candidate: Candidate) -> Path:
        """The folder in which a rock is built."""
        if candidate.project:
            return candidate.project
        source = candidate.spec.source
        url = source.get("url")
        if not (url and isinstance(url, str)):
            raise RockError("its rockspec has no `source.url`. In its folder, use `th-rocks make`")
        if candidate.packed:
            file = archives.inside(candidate.packed, str(source.get("file") or file_name(url)))
            if file.is_file():
                folder = self._unpacked(file, source)
            else:
                folder = candidate.packed
                rockspec.choose(folder).unlink()
        elif git.is_repository(url):
            ref = source.get("tag") or source.get("branch")
            folder = self._clone(url, str(ref) if ref else None).parent
        elif Path(local := url.removeprefix("file://")).is_dir():
            return Path(local).resolve()
        else:
            folder = self._unpacked(self._file(url), source)
        # `dir` is often stale: GitHub names an archive's folder after the project's present name.
        named = str(source.get("dir") or "")
        places = [archives.inside(base, named) for base in (folder, _top(folder)) if named]
        return next((place for place in places if place.is_dir()), _top(folder))
