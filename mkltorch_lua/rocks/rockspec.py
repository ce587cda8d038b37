"""A rockspec: what a rock is called, what it needs, where its source is and how it is built."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mkltorch_lua.host import system
from mkltorch_lua.rocks import sandbox, versions
from mkltorch_lua.rocks.report import RockError
from mkltorch_lua.rocks.sandbox import Table
from mkltorch_lua.rocks.versions import NAME, Dependency

# From the general to the particular, which is the order in which overrides apply.
FOLDERS = (".", "rocks", "rockspec", "rockspecs")


def evaluate(text: bytes, name: str) -> Table:
    try:
        return sandbox.evaluate(text, name)
    except ValueError as error:
        raise RockError(f"cannot read {error}") from None


def table(parent: Table, key: str) -> Table:
    """The table at `key`, or an empty one."""
    value = parent.get(key, {})
    if not isinstance(value, dict):
        raise RockError(f"the rockspec's `{key}` must be a table")
    return value


def strings(value: Any) -> list[str]:
    """The items of a Lua list, for which a lone string may stand."""
    if not isinstance(value, dict):
        return [] if value is None else [str(value)]
    return [str(value[key]) for key in sorted(key for key in value if isinstance(key, int))]


def _merged(base: Table, override: Table) -> Table:
    result = dict(base)
    for key, value in override.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = _merged(base[key], value) if both else value
    return result


def _section(fields: Table, key: str) -> Table:
    section = table(fields, key)
    overrides = table(section, "platforms")
    for platform in system.ROCK_PLATFORMS:
        section = _merged(section, table(overrides, platform))
    return {key: value for key, value in section.items() if key != "platforms"}


@dataclass(frozen=True)
class Rockspec:
    name: str
    version: str
    summary: str
    dependencies: list[Dependency]
    external: Table
    source: Table
    build: Table

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


def read(file: Path) -> Rockspec:
    fields = evaluate(file.read_bytes(), file.name)
    for key in ("package", "version"):
        if not re.fullmatch(NAME, str(fields.get(key, ""))):
            raise RockError(f"{file.name} is not a rockspec: its `{key}` is missing or malformed")
    needs = [*strings(_section(fields, "dependencies")), *strings(fields.get("build_dependencies"))]
    return Rockspec(
        name=str(fields["package"]).lower(),
        version=str(fields["version"]),
        summary=" ".join(str(table(fields, "description").get("summary", "")).split()),
        dependencies=[Dependency.parse(text) for text in needs],
        external=_section(fields, "external_dependencies"),
        source=_section(fields, "source"),
        build=_section(fields, "build"),
    )


def split_name(file: str) -> tuple[str, str]:
    """The rock and the version in a name like `lua-cjson-2.1.0-1.rockspec`."""
    stem = re.sub(r"\.(rockspec|[\w-]+\.rock)$", "", file)
    found = re.fullmatch(r"(.+)-([^-]+-\d+)", stem)
    return (found[1].lower(), found[2]) if found else (stem.lower(), "0")


def within(folder: Path) -> list[Path]:
    """The rockspecs of a project, from the first of the usual places that has any."""
    places = (sorted((folder / place).glob("*.rockspec")) for place in FOLDERS)
    return next(filter(None, places), [])


def _offered(folder: Path) -> list[Path]:
    """A project's own rockspecs, or else those of a binding inside it."""
    return within(folder) or sorted(folder.glob("*/rocks/*.rockspec"))


def implied(folder: Path) -> Rockspec | None:
    """What a project with no rockspec means, if cmake installs it into Torch7."""
    lists = folder / "CMakeLists.txt"
    if _offered(folder) or not lists.is_file():
        return None
    text = re.sub("#.*", "", lists.read_text("utf-8", errors="replace"))
    package = re.search(r"(?i)add_torch_package\s*\(\s*(\w+)", text)
    if not (package or re.search(r"(?i)\binstall\s*\([^)]*Torch_INSTALL", text)):
        return None
    name = package[1] if package else re.sub(r"(?a)\W", "_", folder.name)
    build = {"type": "cmake", "variables": {"CMAKE_BUILD_TYPE": "Release"}}
    return Rockspec(name.lower(), "scm-1", "", [], {}, {}, build)


def choose(folder: Path) -> Path:
    """The rockspec that `make` means in a project's folder."""
    files = _offered(folder)
    if not files:
        raise RockError(
            f"{folder} has no rockspec. If it is plain Lua, put it on LUA_PATH. If it has a build "
            "of its own, put `th-rocks run` before each of those commands"
        )
    names = {split_name(file.name)[0] for file in files}
    if len(names) > 1:
        names = {name for name in names if name.endswith("cpu")} or names & {folder.name.lower()}
    if len(names) != 1:
        listed = ", ".join(str(file.relative_to(folder)) for file in files)
        raise RockError(f"name one of the rockspecs, as in `th-rocks make ROCKSPEC`: {listed}")
    files = [file for file in files if split_name(file.name)[0] in names]
    return max(files, key=lambda file: versions.rank(split_name(file.name)[1]))
