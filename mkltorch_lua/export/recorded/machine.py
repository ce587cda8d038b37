"""Runs a recording on expressions instead of numbers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mkltorch_lua.export.modules import Weight, identifier
from mkltorch_lua.export.recorded import nodes
from mkltorch_lua.export.recorded.memory import Storage
from mkltorch_lua.export.recorded.nodes import Kind, Node, Unsupported, mark
from mkltorch_lua.export.recorded.strides import Shape, Strided
from mkltorch_lua.values.arrays import Array

# Attributes of torch.nn.Module that a Lua field might be named after.
_TAKEN = re.compile(
    r"(named_)?(buffers|children|modules|parameters)|apply|compile|cpu|cuda|double|eval|forward"
    r"|half|to|train|training"
)


def member_name(path: str) -> str:
    name = identifier(re.sub(r"\.modules\b", "", path).replace("modules.", "layer"))
    return f"{name}_" if _TAKEN.fullmatch(name) else name


@dataclass(frozen=True)
class View:
    storage: int | None
    type: str
    where: Strided

    @property
    def shape(self) -> Shape:
        return self.where.shape

    @property
    def kind(self) -> Kind:
        return "float" if self.type in ("Float", "Double", "Half") else "long"


def _strided(told: dict[str, Any]) -> Strided:
    return Strided(told["offset"], tuple(told["size"]), tuple(told["stride"]))


def parse(told: Any) -> Any:
    """A nest from Lua, with a View for each tensor."""
    if isinstance(told, list):
        return [parse(entry) for entry in told]
    if not isinstance(told, dict):
        return told
    if told.get("isView") is True:
        return View(told.get("storage"), told["type"], _strided(told))
    return {key: parse(entry) for key, entry in told.items()} or []


def _elements(flat: Array, where: Strided) -> Array:
    if where.end > flat.size:
        flat = np.pad(flat, (0, where.end - flat.size))  # a storage grows with zeros
    steps = [stride * flat.itemsize for stride in where.strides]
    return np.lib.stride_tricks.as_strided(flat[where.offset :], where.shape, steps)


def _kind(array: Array) -> Kind:
    return "float" if array.dtype.kind == "f" else "long" if array.itemsize == 8 else "small"


@dataclass
class Field:
    """A parameter or a buffer, and the view that the layer leaves in its field."""

    name: str
    weight: Weight
    node: Node
    after: View | None


class Machine:
    def __init__(self, storages: list[dict[str, Any]]) -> None:
        self._told = storages
        self._storages: dict[int, Storage] = {}
        self._constants: dict[tuple[object, ...], Node] = {}
        self.fields: dict[Node, Field] = {}

    def _member(self, name: str, weight: Weight, after: View | None = None) -> Node:
        node = Node(f"self.{name}", (), weight.array.shape, _kind(weight.array), form=("member",))
        self.fields[node] = Field(name, weight, node, after)
        return node

    def constant(self, array: Array, name: str = "positions") -> Node:
        """Elements that Lua code set one by one, or that were computed from such."""
        flat = array.ravel()
        kind: Kind = "float" if array.dtype.kind == "f" else "long"
        if (flat == flat[0]).all():
            return nodes.full(flat[0].item(), array.shape, kind)
        for axis, size in enumerate(array.shape):
            if size > 1 and (array == array.take([0], axis)).all():
                return nodes.expand(self.constant(array.take([0], axis), name), array.shape)
        step = flat[1].item() - flat[0].item()
        if flat.size > 2 and flat[0] % 1 == step % 1 == 0 and (np.diff(flat) == step).all():
            return nodes.reshape(arange(flat[0].item(), step, flat.size, kind), array.shape)
        key = array.shape, array.dtype, array.tobytes()
        if key not in self._constants:
            weight = Weight(array.copy(), trainable=False)
            self._constants[key] = self._member(f"{name}_{len(self._constants) + 1}", weight)
        return self._constants[key]

    def _storage(self, index: int) -> Storage:
        if index not in self._storages:
            told = self._told[index - 1]
            initial = told.get("initial")

            def background(where: Strided) -> Node:
                if initial is None:
                    return nodes.full(0, where.shape, "float")
                found = self.constant(
                    _elements(initial, where.compact), self.name(index) or "table"
                )
                return nodes.expand(found, where.shape)

            storage = self._storages[index] = Storage(told["size"], background, self.constant)
            # Where fields overlap, the later write wins: parameters, then the largest, the nearest.
            fields = list(told.get("fields", ()))[::-1]
            for each in sorted(fields, key=lambda f: (f["isParameter"], _strided(f).count)):
                self._add_field(storage, each, initial)
        return self._storages[index]

    def _add_field(self, storage: Storage, told: dict[str, Any], initial: Array | None) -> None:
        where, value = _strided(told), told.get("value")
        if where.overlaps_itself or not isinstance(value, np.ndarray):
            return
        if told["isParameter"] or (
            initial is not None and np.array_equal(_elements(initial, where), value, equal_nan=True)
        ):
            weight = Weight(value, told["isParameter"] and value.dtype.kind == "f")
            after = parse(told.get("after"))
            storage.write(where, self._member(member_name(told["path"]), weight, after))

    def name(self, index: int) -> str:
        """That of the field which holds a storage."""
        path = self._told[index - 1].get("name")
        return identifier(re.sub(r"[.\d]+$", "", path).rpartition(".")[2]) if path else ""

    def read(self, view: View, shape: Shape | None = None) -> Node:
        if view.storage is None:
            return nodes.full(0, (0,), view.kind)
        where = view.where if shape is None else view.where.reshaped(shape)
        if not where:
            return nodes.reshape(self.read(view), shape or ())
        return self._storage(view.storage).read(where)

    def scalar(self, value: View | float) -> Node:
        """A number, or the stand-in for one that came from the data."""
        return self.read(value) if isinstance(value, View) else nodes.number(value)

    def write(self, view: View, value: Node) -> None:
        if view.where.overlaps_itself:
            raise Unsupported("a write to an expanded or unfolded view")
        if view.kind == "float":
            value = nodes.cast(value, "float")
        elif value.kind == "float":
            value = nodes.cast(value, "long")
        value = nodes.expand(value, view.shape) if value.value is not None else value
        self.store(view, nodes.reshape(value, view.shape))

    def store(self, view: View, value: Node) -> None:
        """Record a value that has the view's shape, and agrees with itself where that overlaps."""
        if view.storage is None:
            return
        where = view.where.compact
        if where.overlaps_itself:
            where = Strided(where.offset, (where.end - where.offset,), (1,))
            value = Node("", (), where.shape, error=value.error or "a view that overlaps itself")
        else:
            value = nodes.index(value, list(map(range, where.shape)))
        name = self.name(view.storage)
        if name and not (value.name and name == "output"):
            value.core.name = name
        self._storage(view.storage).write(where, value)


def arange(first: float, step: float, count: int, kind: Kind) -> Node:
    options = "dtype={like}.dtype, " * (kind == "float") + "device={like}.device"
    if first % 1 == step % 1 == 0 and step:
        bounds = f"{mark(first)}, {mark(first + count * step)}" + f", {mark(step)}" * (step != 1)
    else:
        counted = arange(0, 1, count, "float")
        return nodes.cast(counted.then(f" * {mark(step)} + {mark(first)}"), kind)
    return Node(f"torch.arange({bounds}, {options})", (), (count,), kind, name="steps")


Operation = Callable[..., None]
OPERATIONS: dict[str, Operation] = {}


def operation(*names: str) -> Callable[[Operation], Operation]:
    """Enter a lowering, which takes the machine, the step and the operation's own arguments."""

    def enter(lowering: Operation) -> Operation:
        OPERATIONS.update(dict.fromkeys(names, lowering))
        return lowering

    return enter


@dataclass
class Step:
    told: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.told["operation"])

    @property
    def ending(self) -> str:
        return self.name.rpartition(".")[2]

    @cached_property
    def _given(self) -> list[Any]:
        given = self.told["arguments"]
        return [given.get(position + 1) for position in range(given["n"])]

    @property
    def arguments(self) -> list[Any]:
        return parse(self._given) or []

    @property
    def written(self) -> list[View]:
        return [parse(each) for each in self._given if isinstance(each, dict) and "access" in each]

    def run(self, machine: Machine) -> None:
        """If it cannot be lowered, whatever it writes says why."""
        try:
            if self.name in OPERATIONS:
                return OPERATIONS[self.name](machine, self, *self.arguments)
            reason = f"the operation {self.name}"
        except Unsupported as error:
            reason = str(error)
        place = self.told["place"] and f"{self.told['place']}: "
        for view in self.written:
            where = view.where.compact
            failed = Node("", (), where.shape, view.kind, error=f"{place}{reason}")
            machine.store(View(view.storage, view.type, where), failed)
