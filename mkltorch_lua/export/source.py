"""Writes a description of a module as a Python file."""

import re
import textwrap
from collections.abc import Iterable
from typing import Any

from mkltorch_lua.export.modules import Definition, Module, Slot, identifier, literal, zeros

WIDTH = 88
_INDENT = "    "

_LOAD = '''\
def load(path=__file__.removesuffix(".py") + ".safetensors"):
    """The network with its saved weights, in evaluation mode."""
    net = build()
    net.load_state_dict(load_file(path))
    return net.eval()'''


def _indented(text: str, levels: int = 1) -> str:
    return textwrap.indent(text, _INDENT * levels)


def _docstring(paragraphs: Iterable[str], width: int) -> str:
    filled = [
        "\n".join(
            textwrap.fill(line, width - 6, subsequent_indent="  " if line[:2] == "- " else "")
            for line in paragraph.splitlines()
        )
        for paragraph in paragraphs
    ]
    text = "\n\n".join(filled).replace("\\", "\\\\").replace('"', "'")
    text = "".join(c if c == "\n" or c.isprintable() else "?" for c in text)
    return f'"""{text}\n"""' if "\n" in text else f'"""{text}"""'


def accessor(path: Iterable[str]) -> str:
    """How the built network reaches a module or a weight."""
    return "net" + "".join(f"[{name}]" if name.isdigit() else f".{name}" for name in path)


class Writer:
    """Collects the classes that expressions need, each once and under a name of its own."""

    def __init__(self) -> None:
        self.blocks: list[str] = []
        self._names: dict[tuple[str, str], str] = {}
        self._written: dict[int, tuple[Definition, str]] = {}

    def expression(self, value: Any, room: int = WIDTH, before: int = 0) -> str:
        """Source whose lines fit in `room` columns, of which the first has `before` taken."""
        if not isinstance(value, Module):
            return literal(value)
        name, inner = self._name(value.kind), room - len(_INDENT)
        parts = [self.expression(argument, inner) for argument in value.arguments]
        for key, argument in value.keywords.items():
            parts.append(f"{key}={self.expression(argument, inner, len(key) + 1)}")
        suffix = ".requires_grad_(False)" if value.frozen else ""
        line = ", ".join(parts)
        nested = sum(isinstance(argument, Module) for argument in value.arguments)
        if "\n" not in line and nested < 3 and before + len(name + line + suffix) + 3 <= room:
            return f"{name}({line}){suffix}"
        if value.children or len(line) > inner:
            line = "\n".join(f"{part}," for part in parts)
        return f"{name}(\n{_indented(line)}\n){suffix}"

    def _name(self, kind: str | Definition) -> str:
        if isinstance(kind, str):
            return kind
        if id(kind) not in self._written:
            self._written[id(kind)] = kind, self._define(kind)
        return self._written[id(kind)][1]

    def _define(self, kind: Definition) -> str:
        self.blocks += [helper for helper in kind.helpers if helper not in self.blocks]
        stem, rest = identifier(kind.name), f"({self._name(kind.base)}):\n{self._body(kind)}"
        if (stem, rest) not in self._names:
            name, count, taken = stem, 1, {*self._names.values(), "build", "load", "load_file"}
            while name in taken:
                count += 1
                name = f"{stem}{count}"
            self._names[stem, rest] = name
            self.blocks.append(f"class {name}{rest}")
        return self._names[stem, rest]

    def _assignment(self, name: str, value: Any) -> str:
        if not isinstance(value, Slot):
            return f"self.{name} = {self.expression(value, WIDTH - 8, len(name) + 8)}"
        if value.weight.trainable:
            return f"self.{name} = nn.Parameter({zeros(value.weight, value.shape)})"
        return f'self.register_buffer("{name}", {zeros(value.weight, value.shape)})'

    def _body(self, kind: Definition) -> str:
        parts = [_docstring([kind.doc], WIDTH - 4)] if kind.doc else []
        if kind.parameters or kind.members:
            lines = [f"super().__init__({'modules' * ('*modules' in kind.parameters)})"]
            lines += [self._assignment(name, value) for name, value in kind.members.items()]
            header = f"def __init__({', '.join(('self', *kind.parameters))}):"
            parts.append("\n".join([header, *map(_indented, lines)]))
        parts.append(f"def forward(self, {kind.arguments}):\n{_indented(kind.body)}")
        return _indented("\n\n".join(parts))


def write(root: Module, about: Iterable[str], ties: Iterable[str], helpers: Iterable[str]) -> str:
    """The whole file. `ties` are statements that finish `net`, and may use the `helpers`."""
    writer, ties = Writer(), list(ties)
    start = "net = " if ties else "return "
    lines = [start + writer.expression(root, WIDTH - 4, len(start)), *ties]
    lines = ['"""The network, without its saved weights."""', *lines, *["return net"] * bool(ties)]
    build = "\n".join(["def build():", *map(_indented, lines)])
    code = "\n\n\n".join([*writer.blocks, *helpers, build, _LOAD])
    imports = ["import torch"] * bool(re.search(r"\btorch\.", code))
    imports += ["import torch.nn.functional as F"] * bool(re.search(r"\bF\.", code))
    imports += ["from safetensors.torch import load_file", "from torch import nn"]
    return "\n\n".join([_docstring(about, WIDTH), "\n".join(imports), f"\n{code}\n"])
