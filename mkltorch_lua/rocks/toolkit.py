"""One attempt at a rock's build: its variables, its commands, and what it installed."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from mkltorch_lua.host import extras, system
from mkltorch_lua.rocks import process, surroundings, tree
from mkltorch_lua.rocks.report import RockError
from mkltorch_lua.rocks.rockspec import Rockspec
from mkltorch_lua.rocks.sandbox import Table
from mkltorch_lua.rocks.surroundings import COMPILERS, Settings


def _external_variables(external: Table) -> dict[str, str]:
    """`FOO_INCDIR` and its kin, for the system's libraries that a rockspec names."""
    bases = [Path(base) for base in (sys.prefix, "/usr/local", "/opt/homebrew", "/usr")]
    variables = {}
    for name, files in external.items():
        header = str(files.get("header", "")) if isinstance(files, dict) else ""
        base = next((base for base in bases if (base / "include" / header).is_file()), bases[-1])
        variables[f"{name}_DIR"] = str(base)
        for key, part in {"INCDIR": "include", "LIBDIR": "lib", "BINDIR": "bin"}.items():
            variables[f"{name}_{key}"] = str(base / part)
    return variables


class Toolkit:
    """The surroundings of one attempt at a build.

    With `pretend`, or without a compiler, compiling only writes a mark where the result belongs.
    """

    def __init__(
        self,
        root: Path,
        spec: Rockspec,
        installed: Sequence[Path],
        settings: Settings,
        pretend: bool,
    ) -> None:
        # Some builds climb from here to what they take for Torch7's folder.
        self.prefix = root / "lib/luarocks/rocks" / spec.name / spec.version
        self._settings = settings
        self._root = root
        self._bin = self._root / "bin"
        real = {} if pretend else surroundings.compilers(settings)
        surroundings.furnish(root, list(real))
        for part in ("lua", "lib"):
            (self.prefix / part).mkdir(parents=True)
        if system.HAS_SHELL:
            self._pretend(real)
        self._ours = set(tree.files_under(self._root))
        compilers = {name: str(self._bin / usual[0]) for name, usual in COMPILERS.items()} | real
        self.variables = self._variables(spec.external) | compilers | {"LD": compilers["CC"]}
        self._env = self._environment(installed) | compilers
        self._env["MKLTORCH_PRETEND"] = ";".join(
            language for name, language in (("CC", "C"), ("CXX", "CXX")) if name not in real
        )

    def _pretend(self, real: dict[str, str]) -> None:
        pretended = [n for name, usual in COMPILERS.items() if name not in real for n in usual]
        if "CC" not in real:
            pretended += ["ld", "ar", "ranlib", "strip"]
        for name in pretended:
            command = f"/bin/sh {self._root}/share/pretend.sh {name}"
            surroundings.write_script(self._bin / name, command)

    def _variables(self, external: Table) -> dict[str, str]:
        places = {
            "PREFIX": self.prefix,
            "LUADIR": self.prefix / "lua",
            "LIBDIR": self.prefix / "lib",
            "BINDIR": self.prefix / "bin",
            "SCRIPTS_DIR": self.prefix / "bin",
            "CONFDIR": self.prefix / "conf",
            "DOCDIR": self.prefix / "doc",
            "LUA": self._bin / "luajit",
            "LUA_DIR": self._root,
            "LUA_BINDIR": self._bin,
            "LUA_INCDIR": self._root / "include",
            "LUA_LIBDIR": self._root / "lib",
        }
        variables = {name: str(path) for name, path in places.items()}
        variables |= {"MAKE": "make", "CMAKE": "cmake", "AR": "ar", "RANLIB": "ranlib"}
        variables |= {"CFLAGS": "-O2 -fPIC", "LIBFLAG": system.MODULE_LINKING}
        variables |= {"LUA_VERSION": "5.1", "LIB_EXTENSION": "so", "OBJ_EXTENSION": "o"}
        given = self._settings.variables
        for name in external:
            if base := given.get(f"{name}_DIR"):
                given = {
                    f"{name}_INCDIR": f"{base}/include",
                    f"{name}_LIBDIR": f"{base}/lib",
                } | given
        return variables | _external_variables(external) | given

    def _environment(self, installed: Sequence[Path]) -> dict[str, str]:
        env = surroundings.environment(self._root, installed, self._settings)
        # Dependencies of this same install are not yet in the tree.
        templates = [f"{p}/lua/{end}" for p in installed for end in ("?.lua", "?/init.lua")]
        surroundings.put_first(env, "LUA_PATH", templates, ";", ";;")
        libraries = [f"{prefix}/lib/?.so" for prefix in installed]
        surroundings.put_first(env, "LUA_CPATH", libraries, ";", ";;")
        env.pop("DESTDIR", None)
        return env | {
            "CMAKE_INSTALL_PREFIX": str(self.prefix),
            "MKLTORCH_BUILDS_ROCK": "1",
            "LANGUAGE": "en",  # a failure's cause is read from the compiler's messages
        }

    def expand(self, text: object) -> str:
        """Replace each `$(NAME)`. One that has no value stands for nothing."""
        name = r"\$\(([A-Z][A-Z0-9_]*)\)"
        return re.sub(name, lambda found: self.variables.get(found[1], ""), str(text))

    def run(self, what: str, command: Sequence[str | Path], folder: Path) -> None:
        if not shutil.which(command[0], path=self._env["PATH"]):
            hint = f". {extras.hint('cmake', 'ninja')}" if command[0] == "cmake" else ""
            raise RockError(f"{what} needs {command[0]}, which is not installed{hint}")
        process.run(what, command, folder, self._env, self._settings.verbose)

    def collect(self, folder: Path) -> None:
        """Copy what the build installed, in its own place or in Torch7's, to `folder`."""
        for file in tree.files_under(self._root):
            if file in self._ours:
                continue
            base = self.prefix if file.is_relative_to(self.prefix) else self._root
            place = folder / file.relative_to(base)
            place.parent.mkdir(parents=True, exist_ok=True)
            if file.suffix == ".lua":  # a generated one may name the place
                here, there = os.fsencode(self.prefix), os.fsencode(folder)
                place.write_bytes(file.read_bytes().replace(here, there))
            else:
                shutil.copy(file, place)
