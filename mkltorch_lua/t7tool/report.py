"""The tree as text and as JSON."""

import math
from collections.abc import Iterator
from typing import Any

from mkltorch_lua.t7tool.terminal import escaped
from mkltorch_lua.t7tool.tree import Node

SHOWN_ENTRIES = 24
_SHOWN_BYTES = 60
_SCALAR_TYPES = {
    type(None): "nil",
    bool: "boolean",
    bytes: "string",
    int: "number",
    float: "number",
}


def _scalar(value: object, everything: bool) -> str:
    if isinstance(value, bytes):
        if everything or len(value) <= _SHOWN_BYTES:
            return f'"{escaped(value)}"'
        return f'"{escaped(value[:_SHOWN_BYTES])}"... ({len(value):,} bytes)'
    return (
        "nil" if value is None else f"{value:.14g}" if type(value) is float else str(value).lower()
    )


def _label(node: Node, everything: bool) -> str:
    if node.sort == "scalar":
        return _scalar(node.value, everything)
    if node.sort == "reference":
        return f"same as {node.value.path() or 'the whole file'}"
    if node.sort == "array":
        return f"{node.class_name} {'x'.join(map(str, node.shape)) or 'empty'}"
    counted = {"table": f"table of {node.entries:,}", "values": f"file of {node.entries:,} values"}
    label = node.class_name or counted.get(node.sort, node.sort)
    return f"{label} ({node.parameters:,} parameters)" if node.parameters else label


def _is_clutter(node: Node) -> bool:
    """What only a module's own code cares about."""
    is_blank = not (node.size or node.entries) and node.sort in ("array", "table")
    is_graph = node.parent is not None and node.parent.class_name == "nn.gModule"
    return is_blank or node.key == "_type" or (is_graph and node.key != "modules")


def lines(node: Node, depth: int, everything: bool, indent: str = "") -> Iterator[str]:
    """Yield the tree. Unless `everything`, an object's settings share its line."""
    head = f"{indent}{node.key}: " if node.parent else ""
    children, settings, missing = node.children, "", 0
    if node.sort == "object" and not everything:
        children = [child for child in children if not _is_clutter(child)]
        scalars = [child for child in children if child.sort == "scalar"]
        settings = "".join(f" {child.key}={_label(child, False)}" for child in scalars)
        children = [child for child in children if child.sort != "scalar"]
    elif not everything and node.key != "modules":
        children = children[:SHOWN_ENTRIES]
        missing = node.entries - len(children)

    yield f"{head}{_label(node, everything)}{settings}{' ...' if children and not depth else ''}"
    if depth:
        for child in children:
            yield from lines(child, depth - 1, everything, indent + "  ")
        if missing > 0:
            yield f"{indent}  ... {missing:,} more"


def as_json(node: Node, depth: int) -> dict[str, Any]:
    if node.sort == "scalar":
        value = node.value
        if isinstance(value, bytes):
            value = value.decode(errors="backslashreplace")
        elif isinstance(value, float) and not math.isfinite(value):
            value = str(value)
        return {"type": _SCALAR_TYPES[type(node.value)], "value": value}
    if node.sort == "reference":
        return {"type": "reference", "path": node.value.path()}
    if node.sort == "array":
        sort = "tensor" if node.class_name.endswith("Tensor") else "storage"
        return {"type": sort, "class": node.class_name, "shape": node.shape}
    result: dict[str, Any] = {"type": node.sort, "parameters": node.parameters}
    if node.class_name:
        result["class"] = node.class_name
    if depth:
        result["entries"] = [
            {"key": child.key} | as_json(child, depth - 1) for child in node.children
        ]
    return result
