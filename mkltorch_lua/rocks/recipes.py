"""The kinds of build that a rockspec can ask for. Each fills a rock's folder from its source."""

import re
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path

from mkltorch_lua.host import system
from mkltorch_lua.rocks import surroundings, tree, unbuilt
from mkltorch_lua.rocks.archives import inside
from mkltorch_lua.rocks.process import CommandError
from mkltorch_lua.rocks.report import RockError
from mkltorch_lua.rocks.rockspec import strings, table
from mkltorch_lua.rocks.sandbox import Table
from mkltorch_lua.rocks.toolkit import Toolkit

_NO_C = "modules in C cannot be loaded on Windows"
_NOT_MODULES = {"spec", "test", "tests", "lua_modules"}


def _module_path(folder: Path, module: str, ending: str) -> Path:
    return inside(folder, module.replace(".", "/") + ending)


def _copy(source: Path, name: object, place: Path) -> None:
    file = source / str(name)
    if not file.is_file():
        raise RockError(f"its rockspec names {name}, which is not in its source")
    place.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, place)


def _compile(module: str, fields: Table, source: Path, kit: Toolkit) -> None:
    def each(key: str, flag: str = "") -> list[str]:
        return [flag + text for item in strings(fields.get(key)) if (text := kit.expand(item))]

    def words(variable: str) -> list[str]:
        return shlex.split(kit.variables.get(variable, ""))

    files = each("sources") or strings(fields)
    if not files:
        raise RockError(f"its rockspec gives no source for {module}")
    library = _module_path(kit.prefix / "lib", module, ".so")
    library.parent.mkdir(parents=True, exist_ok=True)
    if not system.HAS_SHELL:
        unbuilt.mark(library, _NO_C)
        return
    command = [
        *words("CC" if all(file.endswith(".c") for file in files) else "CXX"),
        *words("CFLAGS"),
        f"-I{kit.variables['LUA_INCDIR']}",
        *each("defines", "-D"),
        *each("incdirs", "-I"),
        *words("LIBFLAG"),
        *("-o", str(library), *files),
        *words("LDFLAGS"),
        *each("libdirs", "-L"),
        *each("libdirs", "-Wl,-rpath,"),
        *each("libraries", "-l"),
    ]
    for extra in ([], ["-DMKLTORCH_PLAIN_LUA"]):  # see lauxlib.h
        try:
            kit.run(f"compiling {module}", command + extra, source)
            return
        except CommandError as error:
            unbuilt.mark(library, unbuilt.explain(error))
            if not re.search(r"error: .*\bluaL_", error.output):
                return


def _discovered_modules(source: Path) -> Table:
    """A rockspec that lists no modules means all the Lua files in the usual folder."""
    base = next(
        (source / name for name in ("src", "lua", "lib") if (source / name).is_dir()), source
    )
    paths = (file.relative_to(base) for file in tree.files_under(base) if file.suffix == ".lua")
    return {
        ".".join(path.with_suffix("").parts): str(base / path)
        for path in paths
        if path.parts[0] not in _NOT_MODULES and not path.parts[0].startswith(".")
    }


def _builtin(build: Table, source: Path, kit: Toolkit) -> None:
    listed = "modules" in build or "install" in build
    modules = table(build, "modules") if listed else _discovered_modules(source)
    for key, value in modules.items():
        module = str(key)
        if isinstance(value, dict):
            _compile(module, value, source, kit)
        elif not str(value).endswith(".lua"):
            _compile(module, {"sources": value}, source, kit)
        else:
            is_package = Path(value).name == "init.lua" and not module.endswith(".init")
            ending = "/init.lua" if is_package else ".lua"
            _copy(source, value, _module_path(kit.prefix / "lua", module, ending))


def _assignments(build: Table, key: str, kit: Toolkit) -> list[str]:
    return [f"{name}={kit.expand(value)}" for name, value in table(build, key).items()]


def _make(build: Table, source: Path, kit: Toolkit) -> None:
    makefile = ["-f", str(build["makefile"])] if "makefile" in build else []
    for step, default in (("build", ""), ("install", "install")):
        if build.get(f"{step}_pass", True):
            targets = str(build.get(f"{step}_target", default)).split()
            variables = [f"CC={kit.variables['CC']}", *_assignments(build, "variables", kit)]
            variables += _assignments(build, f"{step}_variables", kit)
            kit.run(" ".join(["make", *targets]), ["make", *makefile, *targets, *variables], source)


def _cmake(build: Table, source: Path, kit: Toolkit) -> None:
    if "cmake" in build:
        (source / "CMakeLists.txt").unlink(missing_ok=True)
        (source / "CMakeLists.txt").write_text(str(build["cmake"]), "utf-8", "surrogateescape")
    definitions = [f"-D{text}" for text in _assignments(build, "variables", kit)]
    folder = "build.luarocks"
    kit.run("cmake", ["cmake", "-S.", f"-B{folder}", *definitions], source)
    for step, target in (("build", "all"), ("install", "install")):
        if build.get(f"{step}_pass", True):
            kit.run(f"cmake's {step}", ["cmake", "--build", folder, "--target", target], source)


def _command(build: Table, source: Path, kit: Toolkit) -> None:
    for key in ("build_command", "install_command"):
        if key in build:
            script = kit.expand(build[key]).replace("\r\n", "\n")
            kit.run(f"its {key}", ["/bin/sh", "-c", script], source)


def _without_shell(_build: Table, source: Path, kit: Toolkit) -> None:
    """Nearly all of Torch7's rocks only run cmake, whose list of files can be followed alone."""
    cmake = surroundings.program("cmake")
    if not (cmake and (source / "CMakeLists.txt").is_file()):
        raise RockError("its build needs a Unix shell, which Windows does not have")
    script = surroundings.TEMPLATE / "share/cmake/torch/Script.cmake"
    values = f"-DROCK={kit.prefix.as_posix()}", f"-DMARK={unbuilt.MARK.decode()}{_NO_C}"
    kit.run("cmake", [cmake, *values, "-P", script], source)


Recipe = Callable[[Table, Path, Toolkit], None]
# These only read the source, and leave out what they cannot compile.
SELF_CONTAINED: dict[str, Recipe] = {
    "builtin": _builtin,
    "module": _builtin,
    "none": lambda build, source, kit: None,
}
SCRIPTED: dict[str, Recipe] = {"make": _make, "cmake": _cmake, "command": _command}
if not system.HAS_SHELL:
    SCRIPTED = dict.fromkeys(SCRIPTED, _without_shell)


def install_listed_files(build: Table, source: Path, prefix: Path) -> None:
    """Do a rockspec's `install` and `copy_directories`, which go with every kind of build."""
    for part in ("lua", "lib", "conf", "bin"):
        for key, value in table(table(build, "install"), part).items():
            file = Path(str(value))
            if not isinstance(key, str):
                place = prefix / part / file.name
            elif part in ("conf", "bin"):
                place = inside(prefix / part, key)
            elif file.suffix == ".lua":
                place = _module_path(prefix / part, key, ".lua")
            else:
                place = _module_path(prefix / part, key, "").with_name(file.name)
            _copy(source, value, place)
    for name in strings(build.get("copy_directories")):
        if inside(source, name).is_dir():
            place = inside(prefix, name)
            shutil.copytree(source / name, place, dirs_exist_ok=True, ignore_dangling_symlinks=True)
