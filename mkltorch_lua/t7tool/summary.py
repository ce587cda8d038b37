"""`t7 summary`: a table of the layers that one forward pass runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mkltorch_lua.api.runtime import Runtime
from mkltorch_lua.api.weights import Weights
from mkltorch_lua.export import samples
from mkltorch_lua.export.calls import Array, Call, Network
from mkltorch_lua.t7tool import operations
from mkltorch_lua.t7tool.network import Source
from mkltorch_lua.t7tool.terminal import escaped

_HEADINGS = "layer", "class", "output", "parameters", "operations"
_MOST_ENTRIES = 4


@dataclass
class _Row:
    call: Call
    node: str
    runs: int = 0
    parameters: int = 0
    operations: int | None = 0

    def cells(self) -> tuple[str, ...]:
        return (
            f"{self.call.path or '(all)'} {escaped(self.node)}".rstrip(),
            self.call.name + f" ({self.runs} calls)" * (self.runs > 1),
            _shape(self.call.output),
            f"{self.parameters:,}" if self.parameters else "",
            "?" if self.operations is None else f"{self.operations:,}" if self.operations else "",
        )


def _shape(nest: Any) -> str:
    if isinstance(nest, Array):
        return "x".join(map(str, nest.shape)) or "empty"
    if not isinstance(nest, list | dict):
        return escaped(str(nest))
    entries = [_shape(entry) for entry in (nest.values() if isinstance(nest, dict) else nest)]
    if len(entries) > _MOST_ENTRIES:
        entries[_MOST_ENTRIES - 1 :] = [f"... {len(entries) - _MOST_ENTRIES + 1} more"]
    return f"{{{', '.join(entries)}}}"


def _named_calls(call: Call, node: str = "") -> Iterator[tuple[Call, str]]:
    yield call, node
    names = iter([each.get("name", "") for each in call.nodes if each["computes"]])
    for child in call.calls:
        yield from _named_calls(child, next(names, ""))


def _count_parameters(runtime: Runtime, rows: list[_Row]) -> None:
    """A shared parameter counts once, for the innermost layer that first uses it."""
    counted = set()
    for row in sorted(rows, key=lambda row: (bool(row.call.calls), -row.call.path.count("."))):
        for weight in Weights(runtime, row.call.module).all:
            place = weight.array.ctypes.data, weight.array.size
            if weight.sources and place not in counted:
                counted.add(place)
                row.parameters += weight.array.size


def _rows(runtime: Runtime, root: Call) -> list[_Row]:
    rows: dict[str, _Row] = {}
    for call, node in _named_calls(root):
        row, count = rows.setdefault(call.path, _Row(call, node)), operations.count(call)
        row.runs += 1
        row.operations = None if count is None or row.operations is None else row.operations + count
    _count_parameters(runtime, list(rows.values()))
    return list(rows.values())


def summary(source: Source, inputs: list[str]) -> Iterator[str]:
    """Yield the lines of the table, and its totals."""
    examples = [samples.parse(text) for text in inputs]
    with source.opened() as (runtime, network):
        root = samples.traced(Network(runtime, network), examples)[1]
        rows = _rows(runtime, root)
    table = [_HEADINGS, *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        columns = zip(cells, "<<<>>", widths, strict=True)
        yield "  ".join(f"{cell:{side}{width}}" for cell, side, width in columns).rstrip()
    total = sum(row.operations or 0 for row in rows)
    unknown = any(row.operations is None for row in rows)
    yield ""
    yield f"input: {_shape(root.input)}"
    yield f"parameters: {sum(row.parameters for row in rows):,}"
    yield (
        f"operations: {total:,} multiply-adds in products and convolutions"
        + ", without the layers marked ?" * unknown
    )
