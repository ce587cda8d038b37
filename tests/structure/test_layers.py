"""The Lua source keeps to its layers; see docs/architecture.md."""

import graphlib
import re

from support import ROOT

LUA = ROOT / "lua"
# None stands for every other package. `trepl` is the public name of the prompt in `_app`.
LAYERS = [
    {"_host"},
    {"_tensor"},
    {"_backend"},
    {"_ops"},
    {"torch"},
    {"nn", "mkltorch"},
    {None},
    {"_app", "_standins", "trepl"},
]

SOURCES = {
    path.relative_to(LUA).with_suffix("").as_posix(): re.sub(
        r"(?m)(^|\s)--.*$", "", path.read_text(encoding="utf-8")
    )
    for path in sorted(LUA.rglob("*.lua"))
}
PACKAGES = {file.split("/")[0] for file in SOURCES}

# A name, or the start of a computed one, that is required or looked up among the loaded modules.
NAMED = re.compile(r"""(?:\brequire[ (,]*['"]|\bloaded(?:\.|\[['"]))([\w-]+[\w.-]*)""")
# Private packages cannot be mistaken for anything else, so any string that names one counts.
PRIVATE = re.compile(r"""['"](_(?:host|tensor|backend|ops|app)\.[\w.]*)['"]""")
COMPUTED = re.compile(r"""(?<![\w.])require\((?!['"])|pcall\(require,""")

# The files that require a name which is not written at the call, and whose name it is.
COMPUTING = {
    "_host/require": "its own probe",
    "_standins/fbtorch": "the script's",
    "_host/system/init": "its own modules",
    "paths": "the script's",
    "pl/import_into": "Penlight's own modules",
    "pl/utils": "the script's",
    "tds/elements": "its own modules",
    "tds/shared": "its own modules",
    "threads/codec": "what the sending thread had loaded, or a provider that `_app` registered",
    "threads/parcels": "the script's serialization",
    "threads/threads": "the script's serialization",
    "torch/file/init": "its own modules",
    "torch/t7/functions": "text for a saved file",
    "torch/t7/live": "a provider that `_app` registered",
    "xlua/init": "the script's",
}


def package_of(name):
    return re.split(r"[./]", name)[0]


def layer_of(name):
    package = package_of(name)
    ranks = {member: rank for rank, layer in enumerate(LAYERS) for member in layer}
    return ranks.get(package, ranks[None])


REQUIRES = [
    (file, module)
    for file, text in SOURCES.items()
    for module in sorted({*NAMED.findall(text), *PRIVATE.findall(text)})
    if package_of(module) in PACKAGES
]


def test_lazy_and_computed_requires_are_seen():
    assert ("_app/relative", "cjson") in REQUIRES
    assert ("_app/globals", "pl.") in REQUIRES


def test_no_module_requires_a_higher_layer():
    assert [(file, module) for file, module in REQUIRES if layer_of(module) > layer_of(file)] == []


def test_elements_are_reached_only_past_the_backlogs_fence():
    # These touch only integers, new storages, or what they have just settled.
    exempt = {"_app/native/engine", "_backend/simd/formula/init", "tds/atomic", "torch/arguments"}
    exempt |= {"torch/file/buffer", "torch/file/channel", "torch/storage", "torch/t7/save"}
    direct = {file for file, text in SOURCES.items() if re.search(r"\._data\b", text)}
    assert {file for file in direct if package_of(file) != "_tensor"} == exempt | {"torch/tensor"}


def test_packages_form_no_cycle():
    uses = {package: set() for package in PACKAGES}
    for file, module in REQUIRES:
        uses[package_of(file)] |= {package_of(module)} - {package_of(file)}
    assert set(graphlib.TopologicalSorter(uses).static_order()) == PACKAGES


def test_every_required_module_of_ours_exists():
    def exists(module):
        stem = module.replace(".", "/")
        return stem.endswith("/") or stem in SOURCES or f"{stem}/init" in SOURCES

    # Python makes `_host.settings`, and the probe is preloaded.
    missing = {module for _, module in REQUIRES if module[0] == "_" and not exists(module)}
    assert missing == {"_host.settings", "_host.require.probe"}


def test_no_require_is_hidden():
    hiding = {
        file
        for file, text in SOURCES.items()
        if COMPUTED.search(text) and package_of(file) not in {"_app", "_ops", "_backend"}
    }
    assert hiding <= set(COMPUTING)


def offenders(pattern, allowed):
    """The files above `_ops` that match, but for those under an allowed prefix."""
    return [
        file
        for file, text in SOURCES.items()
        if layer_of(file) > layer_of("_ops")
        and re.search(pattern, text)
        and not file.startswith(allowed)
    ]


def test_back_ends_are_reached_through_operations():
    # Thread counts and `--info` are settings, not choices of a kernel.
    assert offenders(r"""['"]_backend(?!\.settings['"])""", ()) == []


def test_only_back_ends_ask_what_is_available():
    assert offenders(r"(?<!:)\bavailable\(|\bprocessor\.|\bnumpyFrom\b", ()) == []


# What must see memory itself, and why.
WITH_POINTERS = {
    "torch/pointers": "`data()` and `cdata()`",
    "torch/storage": "the elements of storages",
    "torch/tensor": "elements to and from Lua values",
    "torch/indexing": "element indexing",
    "torch/construct": "constructors from Lua tables",
    "torch/arguments": "sizes given as a storage",
    "torch/random/generator": "a generator's state as bytes",
    "nn/THNN": "`optionalTensor` gives `cdata()` to scripts",
    "torch/apply": "calls a Lua function for each element",
    "torch/file/": "files",
    "torch/t7/": "files",
    "threads/": "memory that states share",
    "tds/atomic": "a counter that states share",
    "_app/native/": "memory shared with C",
    "_app/embed/": "memory shared with Python",
    "_app/repl/help/": "only describes `data()`",
}


def test_raw_pointers_stay_in_operations():
    pointer = r"\._(data|address)\b|\btensor\.(pointer|address)\b|:c?data\("
    assert offenders(pointer, tuple(WITH_POINTERS)) == []
