"""A Lua network as export sees it: the tree of calls that one forward pass makes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from mkltorch_lua.values.objects import LuaObject

_LARGE = 2**15


class Runtime(Protocol):
    def require(self, name: str) -> Any: ...


class ExportError(ValueError):
    """A network cannot be exported, or the export does not compute what Lua does."""


@dataclass(frozen=True)
class Array:
    """What is known of a tensor that passed between layers."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def ndim(self) -> int:
        return len(self.shape)


def each(nest: Any, transform: Callable[[Any], Any]) -> Any:
    """The same lists and dicts, around transformed leaves."""
    if isinstance(nest, list | tuple):
        return [each(entry, transform) for entry in nest]
    if isinstance(nest, dict):
        return {key: each(entry, transform) for key, entry in nest.items()}
    return transform(nest)


def leaves(nest: Any) -> list[Any]:
    """The leaves of a nest, in the order in which `each` meets them."""
    found: list[Any] = []
    each(nest, found.append)
    return found


def _outline(nest: Any) -> Any:
    if isinstance(nest, list):
        return [_outline(entry) for entry in nest]
    if not isinstance(nest, dict):
        return nest
    if nest.keys() == {"dtype", "size"}:
        return Array(tuple(nest["size"].tolist()), np.dtype(nest["dtype"]))
    return {key: _outline(entry) for key, entry in nest.items()} or []


class Call:
    """One forward call of one layer. `call["kW"]` is a field of the layer, or None."""

    def __init__(self, told: dict[str, Any], network: "Network", parent: "Call | None") -> None:
        self.network, self.parent = network, parent
        self.runtime = network.runtime
        self.module: LuaObject = told["module"]
        # Names come from the file, and end up in comments.
        self.name = re.sub(r"[^\w.]", "_", str(told["name"]))
        self.label = re.sub(r"\W", "_", str(told["label"]))
        self.path: str = f"{parent.path}.{self.label}".lstrip(".") if parent else ""
        self.method: str = told["method"]
        self.classes: list[str] = list(told["classes"])
        self.input, self.output = _outline(told["input"]), _outline(told.get("output"))
        self.given: Any = told.get("given")
        self.result: Any = told.get("result")
        self.training: bool = told["training"]
        self.frozen: bool = told["frozen"]
        self.unlisted: bool = told["unlisted"]
        self.never_trains: bool = told["neverTrains"]
        self.own_backward: bool = told["ownBackward"]
        self.overwrites: bool = told.get("overwrites", False)
        self.nodes: list[dict[str, Any]] = told.get("nodes", [])
        self.spread = False
        self.calls = [Call(child, network, self) for child in told["calls"]]

    def __getitem__(self, field: str) -> Any:
        return self.module[field]

    def get(self, field: str, default: Any) -> Any:
        value = self[field]
        return default if value is None else value

    def whole(self, field: str, default: int = 0) -> int:
        """A field that holds a size. As in Torch7, a fraction is dropped."""
        return int(self.get(field, default))

    def walk(self) -> Iterator["Call"]:
        yield self
        for call in self.calls:
            yield from call.walk()

    @cached_property
    def unpooled(self) -> set[LuaObject]:
        """The poolings, anywhere in the network, whose choices an unpooling needs."""
        if self.parent:
            return self.parent.unpooled
        return {call["pooling"] for call in self.walk() if "MaxUnpooling" in str(call.classes)}

    def refusal(self, reason: str) -> ExportError:
        return ExportError(f"cannot export {self}: {reason}")

    def __str__(self) -> str:
        return f"layer {self.path} ({self.name})" if self.path else self.name


class Network:
    """An `nn.Module`. Each run is of a new copy in evaluation mode, so it starts with no state."""

    def __init__(self, runtime: Runtime, module: LuaObject) -> None:
        self.runtime, self.module = runtime, module
        self.lua = runtime.require("_app.export")
        self.dtype: np.dtype[Any] = np.dtype(self.lua["dtype"](module))

    def _input(self, inputs: list[Any]) -> Any:
        # Always a copy, because in-place layers write to their input.
        given = each(inputs, lambda x: np.array(x, self.dtype if x.dtype.kind == "f" else None))
        return given if len(given) > 1 else given[0]

    def run(self, inputs: list[Any]) -> Any:
        if sum(x.size for x in leaves(inputs)) > _LARGE:
            self.lua["collect"]()  # the activations of the previous run
        return each(self.lua["run"](self.module, self._input(inputs)), np.array)

    def trace(self, inputs: list[Any], *, values: bool = False) -> Call:
        """Describe a pass. With `values`, every call has its `given` and its `result`."""
        root = Call(self.lua["trace"](self.module, self._input(inputs), values), self, None)
        root.spread = len(inputs) > 1
        return root
