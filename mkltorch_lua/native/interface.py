"""The headers that extensions include, and the sources of the library behind them."""

import functools
import re
from pathlib import Path

from mkltorch_lua.native import forms, maths
from mkltorch_lua.native.forms import KINDS, Kind, specialised
from mkltorch_lua.native.scraping import Signature, signatures

HERE = Path(__file__).parent
# Torch7 split its interface over these. Here each gives all of it.
_PARTS = (
    "General Allocator Atomic Blas Half Lapack LogAdd Random Size Storage Tensor TensorApply "
    "TensorDimApply TensorMacros Vector"
)
_GROUPS = {"All": maths.ALL, "Int": maths.WHOLE, "Float": maths.FLOATING}


def _read(name: str) -> str:
    return (HERE / name).read_text("utf-8")


@functools.cache
def _parts() -> tuple[str, str]:
    """The library's C: what is worth optimising, and what only passes its arguments on."""
    core = "".join(forms.atomics())
    for file in sorted(HERE.glob("src/*.c")):
        core += f'#line 1 "{file.name}"\n' + file.read_text("utf-8")
    cores = [each for each in signatures(core) if each.scope == "EACH_TYPE"]
    template = "".join([*map(forms.forwarder, cores), *forms.families()])
    thin = "".join(forms.routines())
    for kind in KINDS:
        thin += specialised(template, kind)
        for name in ("elements.c", "blas.c")[: 1 if kind.name == "Half" else 2]:
            core += f'#line 1 "{name}"\n' + specialised(_read(f"src/typed/{name}"), kind)
    return core, thin


@functools.cache
def _signatures() -> list[Signature]:
    return signatures("".join(_parts()))


def exported() -> set[str]:
    """The names of the functions that extensions may call."""
    return {each.name for each in _signatures() if each.scope == "PUBLIC"}


def _prototypes() -> str:
    def nameless(parameters: str) -> str:
        # A name could be one of the extension's macros.
        return re.sub(r"(?<=[ *])\w+(?=[,)])", "", parameters)

    return "".join(
        f"TH_API {each.result}{each.name}{nameless(each.parameters)};\n"
        for each in _signatures()
        if each.scope == "PUBLIC"
    )


def _header(guard: str, *parts: str) -> str:
    body = "\n".join(parts)
    return f"#ifndef {guard}\n#define {guard}\n#pragma GCC system_header\n{body}\n#endif\n"


def _generating(kinds: list[Kind]) -> str:
    """A header that includes `TH_GENERIC_FILE` once for each of the types."""
    text = '#ifndef TH_GENERIC_FILE\n#error "define TH_GENERIC_FILE first"\n#endif\n'
    for kind in kinds:
        half = kind.name == "Half"
        macros = {
            "real": kind.real,
            "accreal": kind.accreal,
            "Real": kind.name,
            "THInf": kind.largest,
            f"TH_REAL_IS_{kind.name.upper()}": "",
            "TH_CONVERT_REAL_TO_ACCREAL(x)": "TH_half2float(x)" if half else "(accreal)(x)",
            "TH_CONVERT_ACCREAL_TO_REAL(x)": "TH_float2half(x)" if half else "(real)(x)",
        }
        text += "".join(f"#define {name} {value}\n" for name, value in macros.items())
        text += "#include TH_GENERIC_FILE\n"
        text += "".join(f"#undef {name.partition('(')[0]}\n" for name in macros)
    return text + "#undef TH_GENERIC_FILE\n"


def headers() -> dict[str, str]:
    """The text of each header, by its place in an `include` folder that has Lua's too."""
    files = {f"TH/{file.name}": _read(f"include/{file.name}") for file in HERE.glob("include/*.h")}
    structs = "".join(specialised("MTTH_STRUCTS(real, THStorage, THTensor)\n", k) for k in KINDS)
    files["TH/mkltorch_functions.h"] = _header(
        "MKLTORCH_FUNCTIONS_H",
        '#include "mkltorch_basics.h"\n#include "../lauxlib.h"\n#include "../lualib.h"',
        structs,
        _prototypes(),
    )
    files["TH/TH.h"] = _header(
        "TH_INC",
        '#include "mkltorch_functions.h"\n#include "mkltorch_apply.h"',
        "#ifndef MKLTORCH_LIBRARY\n" + "".join(forms.defaults()) + "#endif",
        '#include "mkltorch_extension.h"',
    )
    files["luaT.h"] = _header(
        "LUAT_UTILS_INC",
        '#include "TH/mkltorch_functions.h"\n#include "TH/mkltorch_extension.h"',
        "#define LUA_EXTERNC TH_EXTERNC\n#define LUAT_API TH_API",
        "#define DLL_EXPORT\n#define DLL_IMPORT",
        "#define lua_pushglobaltable(L) lua_pushvalue(L, LUA_GLOBALSINDEX)",
        "#define lua_setuservalue lua_setfenv\n#define lua_getuservalue lua_getfenv",
    )
    files |= {f"TH/TH{part}.h": '#include "TH.h"\n' for part in _PARTS.split()}
    files |= {f"TH/THGenerate{kind.name}Type.h": _generating([kind]) for kind in KINDS}
    for group, names in _GROUPS.items():
        members = [kind for kind in KINDS if kind.name in names.split()]
        files[f"TH/THGenerate{group}Types.h"] = _generating(members)
    return files


def write_headers(folder: Path) -> None:
    """Fill a folder like Torch7's `include`, Lua's own headers too."""
    (folder / "TH").mkdir(parents=True, exist_ok=True)
    for header in (HERE.parent / "rocks/prefix/include").glob("*.h*"):
        (folder / header.name).write_bytes(header.read_bytes())
    for name, text in headers().items():
        (folder / name).write_text(text, "utf-8")


def sources() -> dict[str, str]:
    """The files from which the library is compiled: `core.c`, `thin.c` and what they include."""
    core, thin = _parts()
    private = (each for each in _signatures() if each.scope != "PUBLIC")
    return {
        "core.h": _read("src/core.h"),
        "internal.h": "".join(f'__attribute__((visibility("hidden"))) {s};\n' for s in private),
        "core.c": f'#include "core.h"\n{core}',
        "thin.c": f'#include "core.h"\n{thin}',
    }
