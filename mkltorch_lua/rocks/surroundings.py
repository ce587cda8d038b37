"""What a build finds in place of an installed Torch7: programs, headers and an environment.

The folder `prefix` is laid out like Torch7's `install`. A build gets a copy, with the headers of TH
and luaT added.
"""

import functools
import importlib.metadata
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mkltorch_lua.host import system
from mkltorch_lua.native import interface
from mkltorch_lua.rocks import git

TEMPLATE = Path(__file__).with_name("prefix")
_EMPTY_LIBRARY = "!<arch>\n"
# Builds may link to these. They are empty, as the process that loads a module has the symbols.
_LIBRARIES = ("luajit", "luajit-5.1", "lua", "lua5.1", "TH", "luaT", "TH_static", "luaT_static")
COMPILERS = {"CC": ("cc", "gcc", "clang"), "CXX": ("c++", "g++", "clang++")}
# The language as these rocks' authors knew it; a rock's own flags come later, and win. New warnings
# would stop those that say `-Werror`, and some have become errors by themselves.
_OLD_LANGUAGE = {
    "CC": "-w -fcommon -Wno-error=implicit-function-declaration -Wno-error=implicit-int "
    "-Wno-error=incompatible-pointer-types -Wno-error=int-conversion",
    # The last two stop GCC from running on past the end of a function that forgets its `return`.
    "CXX": "-w -std=gnu++14 -fsanitize=unreachable -fsanitize-undefined-trap-on-error",
}


def launching(module: str) -> str:
    """Without the working directory on Python's path, where a project's `random.py` hides one."""
    code = (
        f"import runpy, sys; sys.path[0] = {str(Path(__file__).parents[2])!a}; "
        f"runpy.run_module({module!a}, run_name='__main__')"
    )
    return shlex.join([sys.executable, "-c", code])


TH = launching("mkltorch_lua")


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
    commands = [named] if named else COMPILERS[variable]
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


def compilers(settings: Settings) -> dict[str, str]:
    """`CC` and `CXX`, with the flags for old code, where there are such compilers."""
    found = {name: compiler(name, settings) for name in COMPILERS}
    return {name: _lenient(name, command) for name, command in found.items() if command}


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


def furnish(root: Path, languages: Sequence[str]) -> None:
    """Make `root`, which may be moved afterwards. `languages` are those that have a compiler."""
    shutil.copytree(TEMPLATE, root, copy_function=shutil.copyfile)
    for folder in (root, *root.rglob("*/")):
        folder.chmod(0o755)  # the package may be installed read-only
    interface.write_headers(root / "include")
    for part in ("bin", "lib"):
        (root / part).mkdir()
    if not system.HAS_SHELL:
        return
    for name in _LIBRARIES:
        (root / "lib" / f"lib{name}.so").write_text(_EMPTY_LIBRARY)
    for name in ("th", "luajit", "lua", "lua5.1", "qlua", "torch"):
        write_script(root / "bin" / name, TH)
    if cmake := program("cmake"):
        write_script(root / "bin/cmake", shlex.quote(cmake))
    if not shutil.which("make"):
        if ninja := program("ninja"):
            write_script(root / "bin/ninja", shlex.quote(ninja))
        write_script(root / "bin/make", shlex.join(["/bin/sh", str(TEMPLATE / "share/make.sh")]))
    # Some makefiles name a compiler themselves. ccache would find these scripts on our PATH.
    usual = shlex.quote(f"PATH={os.environ.get('PATH', os.defpath)}")
    for language in languages:
        for name in filter(shutil.which, COMPILERS[language]):
            write_script(root / "bin" / name, f"env {usual} {_lenient(language, name)}")


def put_first(
    env: dict[str, str], name: str, parts: Sequence[object], separator: str, rest: str = ""
) -> None:
    """Add to the front of a list in a variable, which is `rest` if it is not set."""
    env[name] = separator.join(filter(None, [*map(str, parts), env.get(name, rest)]))


def environment(root: Path, installed: Sequence[Path], settings: Settings) -> dict[str, str]:
    """The variables that lead a build to `root`, and to the folders of `installed` rocks."""
    env = git.environment(settings.timeout) | settings.variables
    prefixes = [root, *installed]
    put_first(env, "PATH", [root / "bin"], os.pathsep, os.defpath)
    put_first(env, "CMAKE_PREFIX_PATH", prefixes, os.pathsep)
    put_first(env, "CPATH", [p / "include" for p in prefixes] + [root / "include/TH"], ":")
    put_first(env, "LIBRARY_PATH", [prefix / "lib" for prefix in prefixes], os.pathsep)
    return env | {
        "CMAKE_GENERATOR": "Unix Makefiles" if shutil.which("make") else "Ninja",
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
        "CMAKE_TOOLCHAIN_FILE": str(root / "share/cmake/torch/Toolchain.cmake"),
        "LUA_DIR": str(root),
    }
