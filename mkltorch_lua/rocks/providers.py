"""What a repository says of where its modules come from: its rockspecs and its instructions."""

import contextlib
import re
from pathlib import Path

from mkltorch_lua.rocks import catalogue, rockspec, sources
from mkltorch_lua.rocks.report import RockError
from mkltorch_lua.rocks.versions import looks_like_version

_INSTRUCTION = re.compile(
    r"""luarocks["']? +(?:--\S+ +)*install +(?:--\S+ +)*"""
    r"""["']?(\w[\w.:/+@~-]*\w)["']?(?: +([\w.-]+))?"""
)
_ON_TORCH = re.compile(r"(?i:find_package\s*\(\s*Torch\b)|-l(luaT|TH(?!C))")
_CMAKE_TARGET = re.compile(r"(?i)add_(?:torch_package|library)\s*\(\s*(\w+)")


def _essence(name: str) -> str:
    """What `lua-csv`, `csv.torch` and `libcsv` have in common."""
    return re.sub(
        r"^(lua|torch|lib)(?=.)|(?<=.)(lua|torch7?)$", "", re.sub(r"[\W_]", "", name.lower())
    )


def _text(file: Path) -> str:
    return file.read_text("utf-8", errors="replace")


def package_of(module: str) -> str:
    return re.split("[./]", module)[0]


class Providers:
    def __init__(self, root: Path, files: list[Path]) -> None:
        self._projects: dict[str, Path] = {}
        self._named: dict[str, list[str]] = {}
        # The well-known modules whose repositories it says to clone.
        self.cloned: set[str] = set()
        modules = root / ".gitmodules"
        listed = re.findall(r"path\s*=\s*(.*\S)", _text(modules)) if modules.is_file() else []
        self.absent_submodules = {
            Path(p).name for p in listed if not any(root.joinpath(p).glob("*"))
        }
        self._builds: set[Path] = set()
        for file in files:
            with contextlib.suppress(RockError, OSError):
                if file.suffix == ".rockspec":
                    self._read_project(root, file)
                else:
                    self._read_other(file)

    def _read_other(self, file: Path) -> None:
        instructs = file.suffix in (".md", ".sh") or file.name in ("README", "Dockerfile")
        builds = file.suffix == ".sh" or file.name.lower() in ("cmakelists.txt", "makefile")
        text = _text(file) if instructs or builds else ""
        if instructs:
            self._read_instructions(text)
        if builds and _ON_TORCH.search(text):
            self._builds.add(file.parent)

    def _read_project(self, root: Path, file: Path) -> None:
        is_inner = file.parent != root and file.parent.name in rockspec.FOLDERS
        folder = file.parents[is_inner]
        if file == rockspec.choose(folder):
            spec = rockspec.read(file)
            cmake = folder / "CMakeLists.txt"
            targets = _CMAKE_TARGET.findall(_text(cmake)) if cmake.is_file() else []
            for name in (spec.name, *rockspec.table(spec.build, "modules"), *targets):
                self._projects.setdefault(_essence(package_of(str(name))), folder)

    def _read_instructions(self, text: str) -> None:
        self.cloned.update(
            entry.module for entry in catalogue.entries() if f"clone {entry.source}" in text
        )
        for target, following in _INSTRUCTION.findall(text):
            if "://" in target:
                name = rockspec.split_name(target.rpartition("/")[2].removesuffix(".git"))[0]
                self._named.setdefault(_essence(name), [target])
            elif not sources.is_place(target):
                version = [following] * looks_like_version(following)
                self._named.setdefault(_essence(target), [target, *version])

    def unbuilt(self) -> list[Path]:
        """Folders of C on Torch7 that no rockspec builds, and that hold no library yet."""
        rocks = set(self._projects.values())
        return [
            folder
            for folder in sorted(self._builds)
            if rocks.isdisjoint([folder, *folder.parents])
            and any(file.suffix in (".c", ".cc", ".cpp") for file in folder.rglob("*.c*"))
            and not any(folder.rglob("*.so"))
        ]

    def project(self, module: str) -> Path | None:
        """The folder, in the repository, of a rock that has `module`."""
        names = (package_of(module), catalogue.rock_of(module) or "")
        return next(filter(None, (self._projects.get(_essence(n)) for n in names if n)), None)

    def named(self, module: str) -> list[str]:
        """The arguments of the `luarocks install` that seems meant for `module`, if any."""
        rock = catalogue.rock_of(module)
        words = self._named.get(_essence(rock or package_of(module)), [])
        # The index is kept up, and an old address is not.
        return words if not rock or words[:1] == [rock] or catalogue.source_of(rock) else []
