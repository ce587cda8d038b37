"""What a rock's build finds in place of an installed Torch7: programs, headers and variables.

The folder `prefix` is laid out like Torch7's `install`, and each build gets a copy, with the
headers of TH and luaT added.
"""

import functools
import importlib.metadata
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mkltorch_lua.host import extras, system
from mkltorch_lua.native import interface
from mkltorch_lua.rocks import git, process, tree
from mkltorch_lua.rocks.report import RockError
from mkltorch_lua.rocks.rockspec import Rockspec
from mkltorch_lua.rocks.sandbox import Table

TEMPLATE = Path(__file__).with_name("prefix")
_EMPTY_LIBRARY = "!<arch>\n"
# Builds may link to these. They are empty, as the process that loads a module has the symbols.
_LIBRARIES = ("luajit", "luajit-5.1", "lua", "lua5.1", "TH", "luaT")
_COMPILERS = {"CC": ("cc", "gcc", "clang"), "CXX": ("c++", "g++", "clang++")}
# The language as these rocks' authors knew it; a rock's own flags come later, and win. New warnings
# would stop those that say `-Werror`, and some have become errors by themselves.
_OLD_LANGUAGE = {
    "CC": "-w -fcommon -Wno-error=implicit-function-declaration -Wno-error=implicit-int "
    "-Wno-error=incompatible-pointer-types -Wno-error=int-conversion",
    # The last two stop GCC from running on past the end of a function that forgets its `return`.
    "CXX": "-w -std=gnu++14 -fsanitize=unreachable -fsanitize-undefined-trap-on-error",
}
# Without the working directory on Python's path, where a project's own `random.py` would hide one.
TH = shlex.join(
    [
        sys.executable,
        "-c",
        f"import runpy, sys; sys.path[0] = {str(Path(__file__).parents[2])!a}; "
        "runpy.run_module('mkltorch_lua', run_name='__main__')",
    ]
)


@dataclass(frozen=True)
class Settings:
    """What the command line says about builds."""

    variables: dict[str, str]
    timeout: float
    verbose: bool


def compiler(variable: str, settings: Settings) -> str | None:
    """The command of the C (`CC`) or C++ (`CXX`) compiler, if there is one."""
    if not system.HAS_SHELL:
        return None
    named = settings.variables.get(variable) or os.environ.get(variable, "").strip()
    commands = [named] if named else _COMPILERS[variable]
    return next((command for command in commands if shutil.which(command.split()[0])), None)


@functools.cache
def _is_clang(command: str) -> bool:
    asking = [*shlex.split(command), "--version"]
    version = subprocess.run(asking, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return b"clang" in version.stdout


def _lenient(variable: str, command: str) -> str:
    """The command with the flags for old code."""
    flags = _OLD_LANGUAGE[variable]
    # GCC 15 moved to C23. Clang has not, and with this flag its `cc` would refuse C++.
    if variable == "CC" and not _is_clang(command):
        flags += " -std=gnu11"
    return f"{command} {flags}"


def write_script(path: Path, command: str) -> None:
    """Make a program that runs `command` with its own arguments."""
    path.write_bytes(os.fsencode(f'#!/bin/sh\nexec {command} "$@"\n'))
    path.chmod(0o755)


def program(name: str) -> str | None:
    """A program from the PyPI package of that name, or else from PATH."""
    try:
        files = [
            file
            for file in importlib.metadata.files(name) or ()
            if file.name in (name, f"{name}.exe")
        ]
    except importlib.metadata.PackageNotFoundError:
        files = []
    # A package may have a Python launcher, outside its folder, as well as the program itself.
    files.sort(key=lambda file: ".." in file.parts)
    return str(files[0].locate()) if files else shutil.which(name)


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
        real = {name: None if pretend else compiler(name, settings) for name in _COMPILERS}
        self._furnish(real)
        self._ours = set(tree.files_under(self._root))
        compilers = {
            name: _lenient(name, command) if command else str(self._bin / _COMPILERS[name][0])
            for name, command in real.items()
        }
        self.variables = self._variables(spec.external) | compilers | {"LD": compilers["CC"]}
        self._env = self._environment(installed) | compilers
        self._env["MKLTORCH_PRETEND"] = ";".join(
            language for name, language in (("CC", "C"), ("CXX", "CXX")) if not real[name]
        )

    def _furnish(self, compilers: dict[str, str | None]) -> None:
        shutil.copytree(TEMPLATE, self._root, copy_function=shutil.copyfile)
        for folder in (self._root, *self._root.rglob("*/")):
            folder.chmod(0o755)  # the package may be installed read-only
        interface.write_headers(self._root / "include")
        self._bin.mkdir()
        for part in ("lua", "lib"):
            (self.prefix / part).mkdir(parents=True)
        if not system.HAS_SHELL:
            return
        for name in _LIBRARIES:
            (self._root / "lib" / f"lib{name}.so").write_text(_EMPTY_LIBRARY)
        for name in ("th", "luajit", "lua", "lua5.1"):
            write_script(self._bin / name, TH)
        if cmake := program("cmake"):
            write_script(self._bin / "cmake", shlex.quote(cmake))
        if not shutil.which("make"):
            if ninja := program("ninja"):
                write_script(self._bin / "ninja", shlex.quote(ninja))
            write_script(self._bin / "make", f"/bin/sh {self._root}/share/make.sh")
        # Some makefiles name a compiler themselves. ccache would find these scripts on our PATH.
        usual = shlex.quote(f"PATH={os.environ.get('PATH', os.defpath)}")
        for language in filter(compilers.get, _COMPILERS):
            for name in filter(shutil.which, _COMPILERS[language]):
                write_script(self._bin / name, f"env {usual} {_lenient(language, name)}")
        pretended = [n for name, real in compilers.items() if not real for n in _COMPILERS[name]]
        if not compilers["CC"]:
            pretended += ["ld", "ar", "ranlib", "strip"]
        for name in pretended:
            write_script(self._bin / name, f"/bin/sh {self._root}/share/pretend.sh {name}")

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
        env = git.environment(self._settings.timeout) | self._settings.variables
        prefixes = [self._root, *installed]

        def put_first(name: str, parts: Sequence[object], separator: str, rest: str = "") -> None:
            env[name] = separator.join(filter(None, [*map(str, parts), env.get(name, rest)]))

        put_first("PATH", [self._bin], os.pathsep, os.defpath)
        put_first("CMAKE_PREFIX_PATH", prefixes, os.pathsep)
        put_first("CPATH", [p / "include" for p in prefixes] + [self._root / "include/TH"], ":")
        put_first("LIBRARY_PATH", [prefix / "lib" for prefix in prefixes], os.pathsep)
        # Dependencies of this same install are not yet in the tree.
        templates = [f"{p}/lua/{end}" for p in installed for end in ("?.lua", "?/init.lua")]
        put_first("LUA_PATH", templates, ";", ";;")
        put_first("LUA_CPATH", [f"{prefix}/lib/?.so" for prefix in installed], ";", ";;")
        env.pop("DESTDIR", None)
        return env | {
            "CMAKE_GENERATOR": "Unix Makefiles" if shutil.which("make") else "Ninja",
            "CMAKE_INSTALL_PREFIX": str(self.prefix),
            "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
            "CMAKE_TOOLCHAIN_FILE": str(self._root / "share/cmake/torch/Toolchain.cmake"),
            "LUA_DIR": str(self._root),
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
