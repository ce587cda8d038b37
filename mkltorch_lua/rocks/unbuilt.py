"""Parts that could not be compiled.

A text file takes the library's place, and `lua/_app/unbuilt.lua` loads it as a module whose
functions say what is missing. Its lines are the mark, the rock, the reason, and then what the
library would have defined: `global NAME`, or `routine TABLE NAME` for `tensor.TABLE.NAME`.
"""

import re
from pathlib import Path

from mkltorch_lua.native import cache, checking, compiling
from mkltorch_lua.rocks import tree
from mkltorch_lua.rocks.process import CommandError
from mkltorch_lua.rocks.report import RockError

MARK = b"mkltorch-lua: not built\n"
_C_ENDINGS = {".c", ".cu", ".cc", ".cpp", ".cxx", ".h", ".hpp"}
_LACKING = "it needs {} from Torch7, which mkltorch-lua does not have"


def mark(library: Path, reason: str) -> None:
    library.write_bytes(MARK + reason.encode())


def explain(error: CommandError) -> str:
    """The line of a failed build that best says why."""
    if header := re.search(r"error: '?([\w./+-]+)'?:? (No such file|file not found)", error.output):
        if re.fullmatch(r"(TH/)?(TH[A-Z]?\w*|luaT)\.h", header[1]):
            return "it needs CUDA" if header[1].startswith("THC") else _LACKING.format(header[1])
        return f"the header {header[1]} is not installed"
    # Lines that start with two dashes are cmake's news, as of libraries that it looked for.
    cause = r"CMake Error.*\n((?:  .*\n)+)|^(?!-- )(.*(?:\berror\b|cannot find|not found).*)"
    found = re.search(cause, error.output, re.MULTILINE)
    line = " ".join((found[1] or found[2]).split()) if found else str(error).partition("\n")[0]
    return f"its build failed ({line[:300].rstrip(':')})"


def check_extensions(prefix: Path, compiler: str | None) -> None:
    """Mark the libraries that call what our TH lacks, and compile that for the others."""
    libraries = [file for file in tree.files_under(prefix) if file.suffix == ".so"]
    for library in filter(checking.is_extension, libraries):
        if missing := checking.missing_functions(library, libraries):
            mark(library, _LACKING.format(", ".join(missing)))
            continue
        try:
            cache.library(compiler)
        except compiling.BuildError as error:
            raise RockError(str(error)) from None


def _text(folder: Path, endings: set[str]) -> str:
    files = (file for file in tree.files_under(folder) if file.suffix in endings)
    return "\n".join(file.read_text("latin1") for file in files)


def _definitions(module: str, c: str, lua: str) -> list[str]:
    setters = r"lua_setglobal\s*\(\s*\w+|LUA_GLOBALSINDEX|luaL_(?:register|openlib)\s*\(\s*\w+"
    names = set(re.findall(rf'(?:{setters})\s*,\s*("\w+"|[A-Z_]+\b)', c)) - {"NULL"}
    # A macro in that place is the module's own name.
    names = {name.strip('"') if name[0] == '"' else module for name in names}
    lines = [f"global {name}" for name in sorted(names)]
    registered = set(re.findall(r'\{\s*"(\w+)"\s*,', c))
    # Lua that asks whether a routine exists can do without it, so that one must stay absent.
    optional = set(re.findall(r"\.(\w+)\s+(?:and|or|then|[~=]=)\s", lua))
    for table in sorted(set(re.findall(r'luaT_registeratname\s*\([^;"]*"(\w+)"\s*\)', c))):
        lines += [f"routine {table} {name}" for name in sorted(registered - optional)]
    return lines


def _is_mark(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(len(MARK)) == MARK


def complete(rock: str, source: Path, prefix: Path, failure: CommandError | None) -> dict[str, str]:
    """Fill in the marks of a rock's folder, and return why each part is missing.

    `failure` is what stopped the real build. Without one, there was no compiler.
    """
    marks = [file for file in tree.files_under(prefix) if _is_mark(file)]
    if not marks:
        return {}
    c = _text(source, _C_ENDINGS)
    if failure:
        general = explain(failure)
    else:
        general = "no compiler was found. Install one, and then the rock again"
    lua = _text(prefix, {".lua"})
    names = {file: name for name, file in tree.modules(prefix).items()}
    reasons = {}
    for file in marks:
        reason = file.read_bytes()[len(MARK) :].decode().rstrip() or general
        if file in names:
            reasons[names[file]] = reason
            lines = [rock, reason, *_definitions(names[file], c, lua), ""]
            file.write_bytes(MARK + "\n".join(lines).encode())
        else:
            if file.parent.name == "bin":
                reasons[file.name] = reason
            file.unlink()
    return reasons
