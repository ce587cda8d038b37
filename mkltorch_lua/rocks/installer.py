"""Installing a rock and what it depends on, as one change to the tree."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from mkltorch_lua.rocks import build, catalogue, rockspec, sources, tree
from mkltorch_lua.rocks.catalogue import Supply
from mkltorch_lua.rocks.download import NotFoundError, file_name
from mkltorch_lua.rocks.index import Index
from mkltorch_lua.rocks.report import RockError, notice, say
from mkltorch_lua.rocks.sources import Candidate, Fetcher
from mkltorch_lua.rocks.surroundings import Settings
from mkltorch_lua.rocks.tree import Rock, Tree
from mkltorch_lua.rocks.versions import Dependency

_FIXED = (Supply.BUNDLED, Supply.GPU, Supply.NO_GPU)


class Installer:
    """Each public method installs all that it is asked for, or changes nothing."""

    def __init__(
        self,
        target: Tree,
        index: Index,
        settings: Settings,
        *,
        dependencies: bool = True,
        only_dependencies: bool = False,
        force: bool = False,
    ) -> None:
        self._tree = target
        self._index = index
        self._settings = settings
        self._dependencies = dependencies
        self._only_dependencies = only_dependencies
        self._force = force
        self._underway: list[str] = []

    def install_name(self, wanted: Dependency) -> None:
        supply = catalogue.supply(wanted.name)
        if supply in _FIXED:
            say(f"{wanted.name} {supply.value}")
        elif supply is Supply.STAND_IN and not (self._force or wanted.name in self._tree.rocks):
            say(f"{wanted.name} {supply.value}. To install the original, add --force")
        else:
            with self._change() as fetcher:
                rock = self._satisfying(wanted)
                if rock and not (self._force or rock.unbuilt):
                    say(
                        f"{rock.name} {rock.version} is already installed. To renew it, add --force"
                    )
                    self._install_needs([Dependency.parse(d) for d in rock.dependencies], fetcher)
                    return
                with self._or_ours(wanted.name, supply is Supply.OURS):
                    self._install(self._find(wanted, fetcher), fetcher)

    def install_place(self, place: str, ref: str | None = None) -> None:
        name = rockspec.split_name(file_name(place))[0]
        if place.endswith(".rockspec") and "://" in place and catalogue.supply(name) in _FIXED:
            self.install_name(Dependency(name))
            return
        with self._change() as fetcher:
            self._install_chosen(fetcher.candidate(place, ref), fetcher)

    def make(self, file: Path | None) -> None:
        """Install the project in the working directory."""
        with self._change() as fetcher:
            self._install_chosen(sources.in_project(Path.cwd(), file), fetcher)

    @contextlib.contextmanager
    def _change(self) -> Iterator[Fetcher]:
        with build.scratch() as folder, self._tree.changing():
            before = dict(self._tree.rocks)
            yield Fetcher(Path(folder), self._settings.timeout)
        for rock in self._tree.rocks.values():
            if rock != before.get(rock.name):
                for line in rock.omissions():
                    notice(line)
                say(f"Installed {rock.name} {rock.version}")

    @contextlib.contextmanager
    def _or_ours(self, name: str, will_do: bool) -> Iterator[None]:
        """Where our own version will do, failing to install the original is only a notice."""
        before = dict(self._tree.rocks)
        try:
            yield
        except RockError as error:
            supply = catalogue.supply(name)
            if not (will_do and supply) or name in before:
                raise
            self._tree.rocks = before
            notice(str(error))
            say(f"{name} {supply.value}")

    def _satisfying(self, wanted: Dependency) -> Rock | None:
        rock = self._tree.rocks.get(wanted.name)
        return rock if rock and wanted.accepts(rock.version) else None

    def _find(self, wanted: Dependency, fetcher: Fetcher) -> Candidate:
        try:
            return fetcher.candidate(self._index.find(wanted, catalogue.preferred(wanted.name)))
        except NotFoundError as error:
            if source := catalogue.source_of(wanted.name):
                candidate = fetcher.candidate(source)
                if wanted.accepts(candidate.spec.version):
                    return candidate
            other = catalogue.rock_of(wanted.name)
            if other not in (None, wanted.name):
                raise RockError(f"{error}. That module is in the rock {other}") from None
            raise

    def _install_chosen(self, candidate: Candidate, fetcher: Fetcher) -> None:
        name = candidate.spec.name
        supply = catalogue.supply(name)
        if supply in _FIXED:
            say(f"{name} {supply.value}. This copy of it was not installed")
            return
        with self._or_ours(name, supply in (Supply.OURS, Supply.STAND_IN)):
            self._install(candidate, fetcher)

    def _install_needs(self, needs: list[Dependency], fetcher: Fetcher) -> None:
        for wanted in needs if self._dependencies else ():
            supply = catalogue.supply(wanted.name)
            if supply not in (None, Supply.PARTIAL) or wanted.name in self._underway:
                continue
            if not self._satisfying(wanted):
                with self._or_ours(wanted.name, supply is Supply.PARTIAL):
                    self._install(self._find(wanted, fetcher), fetcher, needed=True)

    def _install(self, candidate: Candidate, fetcher: Fetcher, needed: bool = False) -> None:
        spec = candidate.spec
        self._underway.append(spec.name)
        try:
            self._install_needs(spec.dependencies, fetcher)
            if needed or not self._only_dependencies:
                self._tree.add(self._build(candidate, fetcher, needed))
        except (RockError, OSError) as error:
            raise RockError(f"cannot install {spec}: {error}") from None
        finally:
            self._underway.pop()

    def _check_dependents(self, name: str, version: str, needed: bool) -> None:
        for rock in self._tree.rocks.values():
            for wanted in map(Dependency.parse, rock.dependencies):
                if wanted.name == name and not wanted.accepts(version):
                    if needed and not self._force:
                        raise RockError(f"{rock.name} needs {wanted}. To go on, add --force")
                    notice(f"{rock.name} asks for {wanted}, and gets {version}")

    def _build(self, candidate: Candidate, fetcher: Fetcher, needed: bool) -> Rock:
        spec = candidate.spec
        self._check_dependents(spec.name, spec.version, needed)
        folder = self._tree.new_folder(f"{spec.name}-{spec.version}")
        missing: dict[str, str] = {}
        if candidate.packed and (candidate.packed / "rock_manifest").exists():
            build.take_built(candidate.packed, folder)
        else:
            source = fetcher.source(candidate)
            say(f"Building {spec}")
            others = [self._tree.folder(rock) for rock in self._tree.rocks.values()]
            is_project = candidate.project is not None
            missing = build.build(spec, source, folder, others, self._settings, is_project)
        # Half of a rock must not hide the whole of our version, and none of it is no install.
        is_empty = not needed and tree.modules(folder).keys() <= missing.keys()
        if missing and (is_empty or catalogue.supply(spec.name)):
            part, reason = next(iter(missing.items()))
            raise RockError(f"{part} could not be compiled: {reason}")
        needs = [str(wanted) for wanted in spec.dependencies]
        return Rock(
            spec.name, spec.version, spec.summary, candidate.origin, needs, missing, folder.name
        )
