"""The Python source keeps to its layers. Imports in functions and for type checkers count too."""

import ast
import graphlib
import re
from importlib.util import resolve_name

from support import ROOT

PACKAGE = "mkltorch_lua"
# Each part uses only itself and the layers before its own. "" is the package's `__init__`.
LAYERS = [
    {"version"},
    {"host"},
    {"native", "values"},
    {"bridges", "kernels"},
    {"export"},
    {"api", "repl"},
    {"notebook", "rocks", "t7tool"},
    {"th"},
    {"", "__main__"},
]
RANKS = {part: rank for rank, layer in enumerate(LAYERS) for part in layer}

# The modules that import a name which is not written in the source, and whose name it is.
COMPUTING = {
    PACKAGE: "the home of a public name, or of an alias",
    f"{PACKAGE}.export.lowering": "the lowering of recordings, which lowers children in turn",
    f"{PACKAGE}.host.extras": "an optional library",
    f"{PACKAGE}.host.state": "what Lua asks for",
    f"{PACKAGE}.kernels.door": "a kernel beside it",
}

FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted((ROOT / PACKAGE).rglob("*.py"))
}
SOURCES = {module: path.read_text(encoding="utf-8") for module, path in FILES.items()}


def imported_by(module):
    package = ".".join(FILES[module].parent.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(SOURCES[module])):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield f"{base}.{alias.name}" if f"{base}.{alias.name}" in FILES else base


IMPORTS = {
    module: {name for name in imported_by(module) if name.split(".")[0] == PACKAGE}
    for module in FILES
}


def part_of(module):
    return module.partition(".")[2].partition(".")[0]


def test_every_part_has_a_layer():
    assert set(map(part_of, FILES)) == set(RANKS)


def test_imports_go_down():
    upward = [
        f"{module} imports {name}"
        for module, names in IMPORTS.items()
        for name in names & FILES.keys()
        if part_of(name) != part_of(module) and RANKS[part_of(name)] >= RANKS[part_of(module)]
    ]
    assert not upward


def test_imports_form_no_cycle():
    order = list(graphlib.TopologicalSorter(IMPORTS).static_order())
    assert order.index(f"{PACKAGE}.values.objects") < order.index(f"{PACKAGE}.api.session")


def test_computed_imports_are_known():
    computed = re.compile(r"\b(__import__|import_module)\(")
    assert {module for module, text in SOURCES.items() if computed.search(text)} == set(COMPUTING)


def test_the_source_names_modules_by_their_real_paths():
    door = re.compile(r"""python(?:['"]\))?\.module[ (]*['"]([\w.]+)""")
    from_lua = {
        f"{PACKAGE}.{name}"
        for path in (ROOT / "lua").rglob("*.lua")
        for name in door.findall(path.read_text(encoding="utf-8"))
    }
    assert f"{PACKAGE}.host.libraries" in from_lua
    assert not from_lua.union(*IMPORTS.values()) - FILES.keys()


def test_the_folders_of_tests_mirror_the_source():
    folders = {path.relative_to(ROOT / "tests").parts[0] for path in ROOT.glob("tests/*/test_*.py")}
    assert not folders - RANKS.keys() - {"conformance", "lua", "structure", "windows"}
