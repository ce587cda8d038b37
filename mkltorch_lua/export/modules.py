"""Descriptions of PyTorch modules, from which `source.py` writes the code."""

import ast
import builtins
import keyword
import math
import re
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mkltorch_lua.export.calls import Call, ExportError
from mkltorch_lua.values.arrays import Array
from mkltorch_lua.values.objects import LuaObject

_TAKEN = {*keyword.kwlist, *dir(builtins), "torch", "nn", "F", "self"} - {"input"}


@dataclass(frozen=True, eq=False)
class Weight:
    """A parameter, or else a buffer. Weights that view the same memory alike are tied."""

    array: Array
    trainable: bool = True
    # The memory of Lua's that it is a rearranged copy of, if it is not a view.
    original: Array | None = None


@dataclass(frozen=True)
class Code:
    """An expression of ours, where a literal could stand."""

    text: str


@dataclass
class Definition:
    """A class. Its `__init__` takes `parameters`, and assigns the `members` to `self`."""

    name: str
    body: str
    doc: str = ""
    arguments: str = "x"
    base: "str | Definition" = "nn.Module"
    parameters: tuple[str, ...] = ()
    members: Mapping[str, Any] = field(default_factory=dict)
    helpers: tuple[str, ...] = ()


@dataclass(eq=False)
class Module:
    """An expression that makes a module, and the state that the module is then given."""

    kind: str | Definition
    arguments: tuple[Any, ...] = ()
    keywords: dict[str, Any] = field(default_factory=dict)
    tensors: dict[str, Weight] = field(default_factory=dict)
    children: dict[str, "Module"] = field(default_factory=dict)
    # What a graph may write instead of calling it: an expression in `x`, or in `xs` for a table.
    inline: str | None = None
    # Attributes that are set to the module of another layer.
    links: dict[str, LuaObject] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    frozen: bool = False
    random: bool = False
    spread: bool = False
    call: Call | None = None

    def walk(self, path: tuple[str, ...] = ()) -> Iterable[tuple[tuple[str, ...], "Module"]]:
        yield path, self
        for name, child in self.children.items():
            yield from child.walk((*path, name))


def identifier(text: object) -> str:
    """A name like `text` that hides nothing which generated code uses."""
    name = re.sub(r"[^0-9A-Za-z]+", "_", str(text)).strip("_") or "unnamed"
    return f"n{name}" if name[0].isdigit() else f"{name}_" if name in _TAKEN else name


def literal(value: Any) -> str:
    """Source for plain data."""
    if isinstance(value, Code):
        return value.text
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"inf": "torch.inf", "-inf": "-torch.inf", "nan": "torch.nan"}[str(value)]
    if isinstance(value, str) and re.fullmatch(r"[\w .,>-]*", value):
        return f'"{value}"'
    if value is None or isinstance(value, bool | int | float | str):
        return repr(value)
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    raise ExportError(f"a layer has a {type(value).__name__} where a number should be")


def _state(members: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "tensors": {name: each for name, each in members.items() if isinstance(each, Weight)},
        "children": {name: each for name, each in members.items() if isinstance(each, Module)},
    }


def _text(source: str) -> str:
    return textwrap.dedent(source).strip("\n").rstrip()


def stock(
    kind: str, *arguments: Any, tensors: Mapping[str, Weight | None] | None = None, **keywords: Any
) -> Module:
    """A class of `torch.nn`. Keywords and tensors that are None are left out."""
    keywords = {name: value for name, value in keywords.items() if value is not None}
    return Module(kind, arguments, keywords, **_state(tensors or {}))


def sequence(children: Iterable[Module], kind: str | Definition = "nn.Sequential") -> Module:
    """A class that takes its children as arguments, and numbers them."""
    listed = tuple(children)
    return Module(kind, listed, children={str(i): child for i, child in enumerate(listed)})


def container(
    name: str, body: str, children: Iterable[Module], *, doc: str, arguments: str = "x", **kept: Any
) -> Module:
    """A list of modules with a forward pass, and with settings that it keeps."""
    parameters = ("*modules", *kept)
    members = {setting: Code(setting) for setting in kept}
    kind = Definition(name, _text(body), doc, arguments, "nn.ModuleList", parameters, members)
    module = sequence(children, kind)
    module.keywords = kept
    return module


def wrapper(name: str, body: str, *children: Module, doc: str, arguments: str = "x") -> Module:
    """A Sequential whose forward pass does something around `super().forward`."""
    return sequence(children, Definition(name, _text(body), doc, arguments, "nn.Sequential"))


def zeros(weight: Weight, shape: str) -> str:
    """Source for a tensor that the weight can be loaded into."""
    dtype = weight.array.dtype
    return f"torch.zeros({shape}{'' if dtype.kind == 'f' else f', dtype=torch.{dtype.name}'})"


@dataclass(frozen=True)
class Slot:
    """A member that is a weight, whose shape an expression gives."""

    weight: Weight
    shape: str


def custom(
    name: str, body: str, /, *, doc: str = "", arguments: str = "x", **members: Any
) -> Module:
    """A reusable class, whose constructor takes its settings, its children and its weights' shapes.

    Members that are None are left out.
    """
    members = {key: value for key, value in members.items() if value is not None}
    keywords, assigned = {}, dict[str, Any]()
    for key, value in members.items():
        if isinstance(value, Weight):
            keywords[f"{key}_shape"], assigned[key] = value.array.shape, Slot(value, f"{key}_shape")
        else:
            keywords[key], assigned[key] = value, Code(key)
    kind = Definition(name, _text(body), doc, arguments, "nn.Module", tuple(keywords), assigned)
    module = Module(kind, (), keywords, **_state(members))
    is_formula = isinstance(ast.parse(kind.body).body[0], ast.Return) and arguments in ("x", "xs")
    if is_formula and not (module.tensors or module.children or "self.training" in body):
        formula = kind.body.removeprefix("return ")
        module.inline = re.sub(r"self\.(\w+)", lambda m: f"({literal(members[m[1]])})", formula)
    return module


def composite(
    name: str,
    body: str,
    *,
    doc: str = "",
    arguments: str = "x",
    members: Mapping[str, Any] | None = None,
    helpers: Iterable[str] = (),
) -> Module:
    """A class that builds its own members. `helpers` are top-level definitions that it uses."""
    members = members or {}
    assigned = {
        key: Slot(value, literal(value.array.shape)) if isinstance(value, Weight) else value
        for key, value in members.items()
    }
    needed = tuple(map(_text, helpers))
    kind = Definition(name, _text(body), doc, arguments, members=assigned, helpers=needed)
    return Module(kind, **_state(members))
