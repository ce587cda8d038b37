"""PyTorch expressions without side effects, from which a recorded layer's code is written."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from mkltorch_lua.export.recorded.strides import Shape

# "float" is the module's floating type, and "small" any integer type but int64.
Kind = Literal["float", "long", "small", "bool"]

# Numbers are marked in the text, so that passes at different sizes can be compared.
NUMBER = re.compile("\x01([^\x02]*)\x02")

_serials = itertools.count()


class Unsupported(Exception):
    """A step has no PyTorch form. That matters only if the output depends on it."""


@dataclass(eq=False)
class Node:
    """`template` has `{0}` for the first operand, and `{like}` for any floating tensor."""

    template: str
    operands: tuple["Node", ...]
    shape: Shape
    kind: Kind = "float"
    name: str = ""
    # How it was made, for the simplifications that undo it: ("expand", node), ("number", 2.0).
    form: tuple[Any, ...] = ("",)
    is_view: bool = False
    is_random: bool = False
    # Its shape is a good source of sizes that would be hard to compute.
    is_measured: bool = False
    note: str = ""
    error: str = ""
    serial: int = field(default_factory=lambda: next(_serials))

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def core(self) -> "Node":
        """What it is an expansion of, which broadcasting would repeat anyway."""
        core: Node = self.form[1] if self.form[0] == "expand" else self
        return core

    @property
    def value(self) -> float | None:
        """The Python number that it is."""
        return self.form[1] if self.form[0] == "number" else None

    def then(self, suffix: str, shape: Shape | None = None, **traits: Any) -> "Node":
        traits.setdefault("kind", self.kind)
        return Node("{0}" + suffix, (self,), self.shape if shape is None else shape, **traits)


def mark(value: float) -> str:
    is_whole = math.isfinite(value) and value == int(value) and abs(value) < 2**53
    return f"\x01{int(value) if is_whole else float(value)!r}\x02"


def position(index: int, size: int) -> str:
    """An index, which will count from the end if that keeps it constant."""
    return f"\x01{index} {index - size}\x02"


def marks(values: Iterable[float]) -> str:
    return ", ".join(map(mark, values))


def slots(count: int) -> str:
    return ", ".join(f"{{{i}}}" for i in range(count))


def number(value: float, kind: Kind = "float") -> Node:
    return Node(mark(value), (), (), kind, form=("number", value))


def full(value: float, shape: Shape, kind: Kind) -> Node:
    method = {0: "new_zeros", 1: "new_ones"}.get(value, "new_full")  # type: ignore[call-overload]
    arguments = [f"({marks(shape)}{',' * (len(shape) == 1)})"]
    arguments += [mark(value)] * (method == "new_full")
    arguments += [f"dtype=torch.{'bool' if kind == 'bool' else 'long'}"] * (kind != "float")
    form = "expand", number(value, kind)
    return Node(f"{{like}}.{method}({', '.join(arguments)})", (), shape, kind, form=form)


def expand(node: Node, shape: Shape) -> Node:
    if node.shape == shape and node.value is None:
        return node
    core = node.core
    if core.value is not None:
        return full(core.value, shape, node.kind)
    known = (None,) * (len(shape) - core.rank) + core.shape
    sizes = ", ".join("-1" if a == b else mark(b) for a, b in zip(known, shape, strict=True))
    return core.then(f".expand({sizes})", shape, form=("expand", core), is_view=True)


def cast(node: Node, kind: Kind) -> Node:
    if node.kind == kind:
        return node
    if node.value is not None:
        whole = int(np.nan_to_num(node.value))
        return number({"float": node.value, "bool": int(node.value != 0)}.get(kind, whole), kind)
    if node.core is not node:
        return expand(cast(node.core, kind), node.shape)
    if node.form[0] == "cast" and node.form[1].kind in ("bool", "small", kind):
        return cast(node.form[1], kind)
    if kind == "bool":
        return node.then(" != 0", kind=kind)
    suffix = ".to({like}.dtype)" if kind == "float" else ".long()"
    is_exact = node.kind != "float"
    return node.then(suffix, kind=kind, form=("cast", node) if is_exact else ("",))


def _merged_axes(old: Shape, new: Shape) -> tuple[int, int] | None:
    lost = len(old) - len(new)
    for first in range(len(new) if lost > 0 else 0):
        last = first + lost
        if old[:first] == new[:first] and old[last + 1 :] == new[first + 1 :]:
            return first, last
    return None


def _added_ones(short: Shape, long: Shape) -> list[int] | None:
    added: list[int] = []
    for axis, size in enumerate(long):
        if short[axis - len(added) :][:1] != (size,):
            added.append(axis)
    is_all = len(short) + len(added) == len(long)
    return added if is_all and all(long[axis] == 1 for axis in added) else None


def reshape(node: Node, shape: Shape) -> Node:
    if node.shape == shape:
        return node
    if node.core.value is not None:
        return expand(node.core, shape)
    if node.form[0] == "reshape":
        return reshape(node.form[1], shape)
    if added := _added_ones(node.shape, shape):
        entries = ["None" if axis in added else ":" for axis in range(added[-1] + 1)]
        suffix = f"[{', '.join(entries)}]"
    elif removed := _added_ones(shape, node.shape):
        suffix = f".squeeze({', '.join(map(str, removed))})"
    elif merged := _merged_axes(node.shape, shape):
        first, last = merged
        suffix = (
            f".flatten({first}, {last})" if last < node.rank - 1 else f".flatten({first or ''})"
        )
    else:
        suffix = f".reshape({marks(shape)})"
    return node.then(suffix, shape, form=("reshape", node), is_view=True)


def permute(node: Node, order: Sequence[int]) -> Node:
    shape = tuple(node.shape[axis] for axis in order)
    moved = [axis for axis, source in enumerate(order) if axis != source]
    if not moved or node.core.value is not None:
        return reshape(node, shape)
    if node.form[0] == "permute":
        return permute(node.form[1], [node.form[2][axis] for axis in order])
    if len(moved) > 2:
        suffix = f".permute({', '.join(map(str, order))})"
    else:
        suffix = ".t()" if node.rank == 2 else f".transpose({moved[0]}, {moved[1]})"
    return node.then(suffix, shape, form=("permute", node, order), is_view=True)


def index(node: Node, entries: Sequence[int | range]) -> Node:
    """`node[...]`, with an entry for each axis."""
    parts = []
    for entry, size in zip(entries, node.shape, strict=True):
        if isinstance(entry, int):
            parts.append(position(entry, size))
            continue
        start = position(entry.start, size) if entry.start else ""
        stop = position(entry[-1] + 1, size) if entry[-1] + entry.step < size else ""
        parts.append(f"{start}:{stop}" + f":{mark(entry.step)}" * (entry.step > 1))
    while parts and parts[-1] == ":":
        parts.pop()
    shape = tuple(len(entry) for entry in entries if isinstance(entry, range))
    if not parts or node.core.value is not None:
        return expand(node.core, shape) if parts else node
    return node.then(f"[{', '.join(parts)}]", shape, is_view=True)


def narrow(node: Node, axis: int, part: range) -> Node:
    return index(node, [part if i == axis else range(n) for i, n in enumerate(node.shape)])


def join(parts: Sequence[Node], axis: int) -> Node:
    if len(parts) == 1:
        return parts[0]
    kinds = {part.kind for part in parts}
    kind: Kind = "float" if "float" in kinds else "bool" if kinds == {"bool"} else "long"
    before, after = parts[0].shape[:axis], parts[0].shape[axis + 1 :]
    shape = (*before, sum(part.shape[axis] for part in parts), *after)
    function = "cat"
    if all(part.form[0] == "reshape" and part.form[1].shape == before + after for part in parts):
        function, parts = "stack", [part.form[1] for part in parts]
    template = f"torch.{function}([{slots(len(parts))}], {axis})"
    return Node(template, tuple(cast(part, kind) for part in parts), shape, kind)


def broadcast(template: str, operands: Sequence[Node], kind: Kind, **traits: Any) -> Node:
    """An element-wise expression, whose operands need not be expanded."""
    cores = tuple(operand.core for operand in operands)
    shape = np.broadcast_shapes(*(core.shape for core in cores))
    result = Node(template, cores, shape, kind, **traits)
    return expand(result, np.broadcast_shapes(*(operand.shape for operand in operands)))


def from_zero(indices: Node) -> Node:
    """Lua's indices as PyTorch's."""
    indices = cast(indices, "long")
    if indices.form[0] == "from one":
        found: Node = indices.form[1]
        return found
    sources = walk([indices])
    # What is rounded was a coordinate, as in a sampler, and not an index.
    is_rounded = any(re.search(r"floor|ceil", node.template) for node in sources)
    is_given = not is_rounded and any(node.form[0] == "input" for node in sources)
    return indices.then(" - 1", note="takes indices that count from 1" * is_given)


def from_one(indices: Node) -> Node:
    note = "computes indices that count from 1"
    return indices.then(" + 1", form=("from one", indices), note=note)


def walk(roots: Iterable[Node]) -> list[Node]:
    """The nodes that the roots depend on, in the order in which they were made."""
    found = set(roots)
    pending = list(found)
    while pending:
        fresh = set(pending.pop().operands) - found
        found |= fresh
        pending += fresh
    return sorted(found, key=lambda node: node.serial)
