"""Building one rock into its own folder."""

import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from mkltorch_lua.host import system
from mkltorch_lua.rocks import git, recipes, surroundings, tree, unbuilt
from mkltorch_lua.rocks.archives import inside
from mkltorch_lua.rocks.process import CommandError
from mkltorch_lua.rocks.report import RockError
from mkltorch_lua.rocks.rockspec import Rockspec, table
from mkltorch_lua.rocks.surroundings import Settings
from mkltorch_lua.rocks.toolkit import Toolkit

# A project's folder may hold data sets and checkpoints, which a build does not change.
_LARGEST_COPY = 4 << 20


def _is_plain(path: str | Path) -> bool:
    """Rockspecs and Makefiles put paths into commands without quotes."""
    return re.fullmatch(r"[\w/.+-]+", str(path), re.ASCII) is not None


def scratch() -> "tempfile.TemporaryDirectory[str]":
    parent = None if _is_plain(tempfile.gettempdir()) or not system.HAS_SHELL else "/tmp"
    return tempfile.TemporaryDirectory(prefix="th-rocks-", dir=parent, ignore_cleanup_errors=True)


def _copy_source(source: Path, copy: Path) -> Path:
    """Return where `source` is in the copy. A build may use the rest of its repository."""
    near = [folder for folder in (source, *source.parents[:2]) if folder != Path.home()]
    top = next((folder for folder in near if (folder / ".git").exists()), source)

    def left_out(folder: str, names: list[str]) -> list[str]:
        # An earlier build's folder, a tree of rocks, and the copy itself.
        signs = ("CMakeCache.txt", ".store")
        paths = {name: Path(folder, name) for name in names}
        return [
            name
            for name, path in paths.items()
            if name in signs
            or copy.is_relative_to(path)
            or any(os.path.exists(path / sign) for sign in signs)
        ]

    def bring(file: str, place: str) -> None:
        if os.path.getsize(file) > _LARGEST_COPY and system.HAS_SYMBOLIC_LINKS:
            os.symlink(file, place)
        elif os.path.isfile(file):
            shutil.copy2(file, place)

    shutil.copytree(top, copy, symlinks=True, ignore=left_out, copy_function=bring)
    for folder, _, _ in os.walk(copy):
        os.chmod(folder, 0o755)
    return copy / source.relative_to(top)


def _patch(spec: Rockspec, source: Path, work: Path, is_project: bool) -> None:
    for name, text in table(spec.build, "extra_files").items():
        file = inside(source, str(name))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(str(text), "utf-8", "surrogateescape")
    for name, text in sorted(table(spec.build, "patches").items(), key=str):
        patch = work / Path(str(name)).name
        patch.write_text(str(text).rstrip("\n") + "\n", "utf-8", "surrogateescape")
        try:
            git.apply(patch, source)
        except CommandError:
            # Patches are for the released source; a project's own folder may have them already.
            if not is_project:
                raise


def _wrap_commands(folder: Path) -> None:
    """Make the rock's Lua commands run under `th`."""
    for command in tree.files_under(folder / "bin"):
        with command.open("rb") as stream:
            first = stream.readline(200)
        is_other = re.match(rb"\x7fELF|\xcf\xfa|#!(?!.*\b(th|q?lua[\w.]*)\b)", first)
        if not is_other:
            script = folder / "scripts" / command.relative_to(folder / "bin")
            script.parent.mkdir(parents=True, exist_ok=True)
            command.replace(script)
            surroundings.write_script(command, f"{surroundings.TH} {shlex.quote(str(script))}")
            if not system.HAS_SHELL:
                launch = f'"{sys.executable}" -m mkltorch_lua "{script}"'.replace("%", "%%")
                command.with_suffix(".cmd").write_text(f"@{launch} %*\n", "oem", "replace")
        command.chmod(0o755)


def build(
    spec: Rockspec,
    source: Path,
    folder: Path,
    installed: Sequence[Path],
    settings: Settings,
    is_project: bool,
) -> dict[str, str]:
    """Fill `folder`, leaving `source` as it is. Return why each missing part is missing."""
    kind = str(spec.build.get("type", "builtin"))
    recipe = (recipes.SELF_CONTAINED | recipes.SCRIPTED).get(kind)
    if not recipe:
        raise RockError(f"builds of the type '{kind}' are not supported")
    writes = kind in recipes.SCRIPTED or "patches" in spec.build or "extra_files" in spec.build

    def attempt(failure: CommandError | None) -> dict[str, str]:
        with scratch() as name:
            work, place = Path(name), source
            if writes:
                place = _copy_source(source, work / "source")
                _patch(spec, place, work, is_project)
            kit = Toolkit(work / "torch", spec, installed, settings, pretend=failure is not None)
            recipe(spec.build, place, kit)
            recipes.install_listed_files(spec.build, place, kit.prefix)
            kit.collect(folder)
            unbuilt.check_extensions(folder, surroundings.compiler("CC", settings))
            missing = unbuilt.complete(spec.name, place, folder, failure)
            _wrap_commands(folder)
            return missing

    try:
        return attempt(None)
    except CommandError as failure:
        if kind not in recipes.SCRIPTED or not surroundings.compiler("CC", settings):
            raise
        # The rock's own build knows best where its Lua goes, so run it again without compiling.
        try:
            return attempt(failure)
        except RockError:
            raise failure from None


def take_built(packed: Path, folder: Path) -> None:
    """Fill `folder` from a rock of plain Lua that was packed after its build."""
    shutil.copytree(packed, folder, dirs_exist_ok=True)
    _wrap_commands(folder)
