"""Writes the C functions that differ only in their element type, rank or name."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from mkltorch_lua.native import maths
from mkltorch_lua.native.scraping import Signature


@dataclass(frozen=True)
class Kind:
    name: str
    real: str
    accreal: str
    largest: str


KINDS = (
    Kind("Byte", "unsigned char", "long", "UCHAR_MAX"),
    Kind("Char", "char", "long", "CHAR_MAX"),
    Kind("Short", "short", "long", "SHRT_MAX"),
    Kind("Int", "int", "long", "INT_MAX"),
    Kind("Long", "long", "long", "LONG_MAX"),
    Kind("Float", "float", "double", "FLT_MAX"),
    Kind("Double", "double", "double", "DBL_MAX"),
    Kind("Half", "THHalf", "float", "TH_HALF_BITS_TO_LITERAL(TH_HALF_INF)"),
)
_BY_NAME = {kind.name: kind for kind in KINDS}


def specialised(template: str, kind: Kind) -> str:
    """Do to a generic file what TH's macros would."""
    text = re.sub(r"\bTH(\w+)_\((\w+)\)", rf"TH{kind.name}\1_\2", template)
    text = re.sub(r"\bTH(Tensor|Storage)\b", rf"TH{kind.name}\1", text)
    words = {"real": kind.real, "accreal": kind.accreal, "KIND": f"{kind.name}Kind"}
    return re.sub(r"\b(real|accreal|KIND)\b", lambda found: words[found[0]], text)


def forwarder(core: Signature) -> str:
    """The template of `THTensor_(f)`, which calls `Tensor_f`."""
    parameters = re.sub(r"Kind kind(, )?", "", core.parameters[1:-1]) or "void"
    names = ["KIND"] * ("Kind kind" in core.parameters)
    for parameter in re.findall(r"(\*?)(\w+)(?:,|$)", parameters) if parameters != "void" else ():
        names.append("(void *) " * bool(parameter[0]) + parameter[1])
    family, name = core.name.split("_")
    head = f"{core.result}TH{family}_({name})({parameters})"
    head = re.sub(r"\b(Tensor|Storage)\b", r"TH\1", head)
    head = re.sub(r"\bElement\b", "real", head)
    giving = "return (void *) " if "*" in core.result else "return " * (core.result != "void ")
    return f"PUBLIC {head} {{ {giving}{core.name}({', '.join(names)}); }}\n"


# `<...>` repeats for each dimension, with `@` as its number.
_RANKED = """
4 THTensor *THTensor_(newWithSize#d)(<long n@>)
  return (void *) newTensor(KIND, NULL, 0, #, (long[]) {<n@>}, NULL);
4 THTensor *THTensor_(newWithStorage#d)(THStorage *storage, ptrdiff_t at, <long n@, long s@>)
  return (void *) newTensor(KIND, (void *) storage, at, #, (long[]) {<n@>}, (long[]) {<s@>});
4 void THTensor_(setStorage#d)(THTensor *t, THStorage *storage, ptrdiff_t at, <long n@, long s@>)
  THTensor_(setStorageNd)(t, storage, at, #, (long[]) {<n@>}, (long[]) {<s@>});
5 void THTensor_(resize#d)(THTensor *t, <long n@>)
  Tensor_resizeNd(KIND, (void *) t, #, (long[]) {<n@>}, NULL);
4 real THTensor_(get#d)(const THTensor *t, <long i@>)
  return *(real *) elementAt(KIND, (void *) t, #, (long[]) {<i@>});
4 void THTensor_(set#d)(THTensor *t, <long i@>, real value)
  *(real *) elementAt(KIND, (void *) t, #, (long[]) {<i@>}) = value;
4 THStorage *THStorage_(newWithSize#)(<real x@>)
  real all[] = {<x@>}; return THStorage_(newWithData)(memcpy(THAlloc(sizeof all), all, sizeof all), #);
"""  # noqa: E501


def _for_rank(text: str, rank: int) -> str:
    def repeated(found: re.Match[str]) -> str:
        return ", ".join(found[1].replace("@", str(dim)) for dim in range(rank))

    return re.sub(r"<(.*?)>", repeated, text).replace("#", str(rank))


def families() -> Iterator[str]:
    """Templates of the functions that come once for each rank, or each type of source."""
    for most, head, body in re.findall(r"(\d) (.*)\n  (.*)", _RANKED):
        for rank in range(1, int(most) + 1):
            yield _for_rank(f"PUBLIC {head} {{ {body} }}\n", rank)
    for source in KINDS:
        for family in ("Tensor", "Storage"):
            yield (
                f"PUBLIC void TH{family}_(copy{source.name})"
                f"(TH{family} *to, TH{source.name}{family} *from) "
                f"{{ copy{family}(KIND, (void *) to, {source.name}Kind, (void *) from); }}\n"
            )


def atomics() -> Iterator[str]:
    order = "__ATOMIC_SEQ_CST"
    for ending, number in (("", "int"), ("Long", "long"), ("Ptrdiff", "ptrdiff_t")):
        for result, name, more, body in (
            ("void", "Set", f", {number} x", f"__atomic_store_n(at, x, {order})"),
            (number, "Get", "", f"return __atomic_load_n(at, {order})"),
            (number, "Add", f", {number} x", f"return __atomic_fetch_add(at, x, {order})"),
            (number, "CompareAndSwap", f", {number} old, {number} x",
             "return __sync_bool_compare_and_swap(at, old, x)"),
        ):  # fmt: skip
            yield f"PUBLIC {result} THAtomic{name}{ending}(volatile {number} *at{more}) {{ {body}; }}\n"  # noqa: E501


_C_TYPES = {
    "tensor": "THTensor *",
    "out": "THTensor *",
    "tensors": "THTensor **",
    "sizes": "THLongStorage *",
    "generator": "THGenerator *",
    "text": "const char *",
    "dim": "int ",
    "flag": "int ",
}


def _c_type(name: str) -> str:
    element = name.removeprefix("out")
    return f"TH{element}Tensor *" if element in _BY_NAME else _C_TYPES.get(name, f"{name} ")


def _routine(number: int, routine: maths.Routine) -> str:
    types = {each.name: _c_type(each.type) for each in routine.parameters}
    words = (f"{{.{'pointer' if '*' in c else 'number'} = {name}}}" for name, c in types.items())
    name = f"THTensor_({routine.name})" if routine.types else routine.name
    return (
        f"PUBLIC {routine.result} {name}({', '.join(c + name for name, c in types.items())}) "
        f"{{ {'return ' * (routine.result != 'void')}"
        f"compute({number}, KIND, (Word[]) {{{', '.join(words)}}}); }}\n"
    )


def routines() -> Iterator[str]:
    """The functions of `maths`, and the table that tells an engine what each one does."""
    rows = []
    for number, routine in enumerate(maths.routines()):
        for name in routine.types or ("Double",):
            yield specialised(_routine(number, routine), _BY_NAME[name])
        parameters = " ".join(f"{each.name}:{each.type}" for each in routine.parameters)
        lua = "return " * (routine.result != "void") + routine.lua
        rows.append("{" + ", ".join(map(json.dumps, (routine.name, parameters, lua))) + "}")
    yield "const Routine ROUTINES[] = {\n" + ",\n".join(rows) + "};\n"


def defaults() -> Iterator[str]:
    """Macros that supply a last argument which older callers lack."""
    for routine in maths.routines():
        if default := routine.parameters[-1].default:
            picked = f"MTTH_FIRST_{len(routine.parameters)}(__VA_ARGS__, {default}, 0)"
            for kind in routine.types:
                name = f"TH{kind}Tensor_{routine.name}"
                yield f"#define {name}(...) {name}({picked})\n"
