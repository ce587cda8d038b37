"""What a file holds, as a tree in which a shared table stands once, at its shortest path."""

import math
import os
from dataclasses import dataclass, field
from typing import Any

from mkltorch_lua.host.state import new_state
from mkltorch_lua.t7tool.terminal import Progress, escaped

Key = bytes | float | bool


@dataclass(eq=False, slots=True)
class Node:
    """`sort` is table, object, function, array, scalar, reference, or values: a file of several."""

    sort: str
    key: str
    parent: "Node | None"
    class_name: str = ""
    value: Any = None
    """A scalar itself, an array's elements if they were read, or the node referred to."""
    shape: tuple[int, ...] = ()
    place: object = None
    """Equal for tensors that are the same elements."""
    entries: int = 0
    parameters: int = 0
    children: "list[Node]" = field(default_factory=list)

    @property
    def size(self) -> int:
        return math.prod(self.shape) if self.shape else 0

    def path(self) -> str:
        keys, node = [], self
        while node.parent:
            keys.append(node.key)
            node = node.parent
        return ".".join(reversed(keys))


def _name(key: Key) -> str:
    return escaped(key) if isinstance(key, bytes) else str(key).lower()


class Builder:
    """Receives the walk of `lua/_app/t7`."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._containers: list[Node] = []

    def _add(self, sort: str, parent: int, key: Key, **details: Any) -> Node:
        node = Node(sort, _name(key), self._containers[parent - 1] if parent else None, **details)
        if node.parent:
            node.parent.children.append(node)
        self.nodes.append(node)
        return node

    def container(self, parent: int, key: Key, sort: bytes, class_name: bytes | None) -> None:
        node = self._add(sort.decode(), parent, key, class_name=escaped(class_name or b""))
        self._containers.append(node)

    def counted(self, container: int, entries: int) -> None:
        self._containers[container - 1].entries = entries

    def scalar(self, parent: int, key: Key, value: Key | None) -> None:
        self._add("scalar", parent, key, value=value)

    def reference(self, parent: int, key: Key, container: int) -> None:
        self._add("reference", parent, key, value=self._containers[container - 1])

    def outline(self, parent: int, key: Key, class_name: bytes, sizes: bytes, *place: int) -> None:
        shape = () if sizes == b"empty" else tuple(map(int, sizes.split(b"x")))
        details = {"class_name": class_name.decode(), "shape": shape, "place": (*place, shape)}
        self._add("array", parent, key, **details)

    def array(self, parent: int, key: Key, *exported: Any) -> None:
        from mkltorch_lua.values import arrays

        self._add("array", parent, key, value=arrays.from_lua(*exported))


def _count_parameters(nodes: list[Node]) -> None:
    """A parameter is an object's weight or bias, or a tensor that has a gradient beside it."""
    counted = set()
    for owner in (node for node in nodes if node.sort == "object"):
        fields = {child.key for child in owner.children}
        for child in owner.children:
            gradient = f"grad{child.key[:1].upper()}{child.key[1:]}"
            is_learnt = child.key in ("weight", "bias") or (
                gradient in fields and child.key not in ("input", "output")
            )
            if child.sort == "array" and is_learnt and child.place not in counted:
                counted.add(child.place)
                owner.parameters += child.size
    for node in reversed(nodes):
        if node.parent:
            node.parent.parameters += node.parameters


def lua_half() -> Any:
    return new_state().eval(b"require '_app.t7'")


def reading(path: str) -> Progress:
    return Progress(f"reading {path}", os.path.getsize(path))


def survey(path: str, *, with_arrays: bool, most_scalars: float = math.inf) -> list[Node]:
    """Return every node, parents first. Of each table's scalars, only the first are kept."""
    builder = Builder()
    with reading(path) as progress:
        lua_half()[b"survey"](
            os.fsencode(path), progress.update, builder, with_arrays, most_scalars
        )
    _count_parameters(builder.nodes)
    return builder.nodes
