"""The installed rocks.

Each rock has a folder of its own in `.store`. A view links to the files of a set of rocks, laid
out as LuaRocks does, and `.current` points to a view. Replacing that one link is the only change
that a program can see, so an install happens wholly or not at all. Windows reserves
links for administrators, so there a view holds copies and is moved into place.
"""

import contextlib
import dataclasses
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from mkltorch_lua.host import system
from mkltorch_lua.rocks import views
from mkltorch_lua.rocks.report import RockError, notice

_LUA, _NATIVE = "share/lua/5.1", "lib/lua/5.1"
# Where each part of a rock's folder appears in the tree. The first that holds a file takes it.
_PLACES = {"lua": _LUA, _LUA: _LUA, _NATIVE: _NATIVE, "lib": _NATIVE, "bin": "bin"}


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def layout(folder: Path) -> dict[str, Path]:
    """The files of a rock's folder, by their paths in the tree."""
    places: dict[Path, str] = {}
    for part, place in _PLACES.items():
        for file in files_under(folder / part):
            places.setdefault(file, f"{place}/{file.relative_to(folder / part).as_posix()}")
    return {place: file for file, place in places.items()}


def modules(folder: Path) -> dict[str, Path]:
    """The files of a rock's folder, by the names that `require` knows them by."""
    return {
        ".".join(Path(place).with_suffix("").parts[3:]).removesuffix(".init"): file
        for place, file in layout(folder).items()
        if place.endswith((".lua", ".so")) and not place.startswith("bin/")
    }


@dataclasses.dataclass(frozen=True)
class Rock:
    name: str
    version: str
    summary: str
    origin: str
    dependencies: list[str]
    unbuilt: dict[str, str]
    """Why each part that could not be compiled was left out."""
    folder: str

    def omissions(self) -> Iterator[str]:
        for reason in dict.fromkeys(self.unbuilt.values()):
            parts = ", ".join(part for part, why in self.unbuilt.items() if why == reason)
            yield f"skipped {self.name}'s compiled code ({parts}): {reason}"


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._store = root / ".store"
        self._current = root / ".current"
        self.rocks = self._read()

    def _read(self) -> dict[str, Rock]:
        record = self._current / "rocks.json"
        try:
            return {rock["name"]: Rock(**rock) for rock in json.loads(record.read_bytes())}
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError, KeyError):
            raise RockError(f"{record} is damaged. Delete {self.root} to start again") from None

    def folder(self, rock: Rock) -> Path:
        return self._store / rock.folder

    def new_folder(self, name: str) -> Path:
        """An empty folder, which outlasts `changing` only if one of `rocks` has it."""
        folder = self._store / f"{name}.{secrets.token_hex(4)}"
        folder.mkdir(parents=True)
        return folder

    def add(self, rock: Rock) -> None:
        self.rocks.pop(rock.name, None)
        places = layout(self.folder(rock)).keys()
        for other in self.rocks.values():
            if shared := sorted(places & layout(self.folder(other))):
                notice(f"{rock.name} hides {len(shared)} of {other.name}'s files: {shared[0]}")
        self.rocks[rock.name] = rock

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """Keep other installs waiting, and publish `rocks` if the block succeeds."""
        if {";", "?"} & set(str(self.root)):
            raise RockError(f"Lua cannot search {self.root}, as its path has `;` or `?` in it")
        for name in views.ENTRANCES:
            is_ours = (self.root / name).is_symlink() or self._has_copies()
            if (self.root / name).exists() and not is_ours:
                raise RockError(f"{self.root} has a `{name}` of its own; choose another folder")
        with self._locked():
            before = self._read()
            self.rocks = dict(before)
            try:
                yield
                if self.rocks != before:
                    self._publish(before)
            finally:
                self.rocks = self._read()
                self._sweep()

    def _has_copies(self) -> bool:
        return not system.HAS_SYMBOLIC_LINKS and self._store.is_dir()

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        self.root.mkdir(parents=True, exist_ok=True)
        path = self.root / ".lock"
        while True:
            with open(system.open_file(os.fsencode(path), os.O_WRONLY | os.O_CREAT), "wb") as file:
                try:
                    system.lock_file(file.fileno(), wait=False)
                except BlockingIOError:
                    notice(f"waiting for another th-rocks to finish with {self.root}")
                    system.lock_file(file.fileno(), wait=True)
                try:
                    if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                        continue
                except FileNotFoundError:  # its last holder removed it
                    continue
                try:
                    yield
                finally:
                    path.unlink()
                return

    def _layout(self, rocks: dict[str, Rock]) -> views.Layout:
        return dict(item for rock in rocks.values() for item in layout(self.folder(rock)).items())

    def _publish(self, before: dict[str, Rock]) -> None:
        view = self.new_folder("view")
        views.fill(view, self.root, self._layout(before), self._layout(self.rocks))
        with (view / "rocks.json").open("w") as record:
            json.dump([dataclasses.asdict(rock) for rock in self.rocks.values()], record, indent=1)
            record.flush()
            os.fsync(record.fileno())
        if system.HAS_SYMBOLIC_LINKS:
            self._link_in(view)
        else:
            self._move_in(view)

    def _move_in(self, view: Path) -> None:
        """Swap the view's folders for the tree's, and swap them back if one is in use."""
        old = self.new_folder("old")
        arrivals = {name: view / name for name in views.ENTRANCES} | {self._current.name: view}
        with contextlib.ExitStack() as undo:
            for name, new in arrivals.items():
                for source, target in ((self.root / name, old / name), (new, self.root / name)):
                    if source.exists():
                        source.rename(target)
                        undo.callback(target.rename, source)
            undo.pop_all()

    def _link_in(self, view: Path) -> None:
        for name in views.ENTRANCES:
            if not (self.root / name).is_symlink():
                (self.root / name).symlink_to(f"{self._current.name}/{name}")
        (view / "next").symlink_to(view.relative_to(self.root))
        (view / "next").replace(self._current)

    def _sweep(self) -> None:
        """Delete what is no longer used, and what a killed install left behind."""
        used = {rock.folder for rock in self.rocks.values()} | {self._current.resolve().name}
        for folder in self._store.glob("*"):
            if folder.name not in used:
                shutil.rmtree(folder, ignore_errors=True)
        with contextlib.suppress(OSError):
            self._store.rmdir()
