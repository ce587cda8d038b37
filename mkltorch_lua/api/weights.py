"""A network's weights and running statistics, under the names and shapes of its export."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mkltorch_lua.api.recurrent import twin_weights
from mkltorch_lua.api.runtime import Runtime
from mkltorch_lua.export.names import RESERVED, NodeNames
from mkltorch_lua.values.arrays import Array
from mkltorch_lua.values.objects import LuaObject

Path = tuple[str, ...]


@dataclass(frozen=True)
class Weight:
    path: Path
    array: Array
    """A view of Lua's memory."""
    sources: dict[int, Array]
    """The same memory as `parameters()` lists it, by place from 0; empty if it is not trained."""


def _shaped(outline: dict[str, Any], field: str, array: Array) -> tuple[Path, Array]:
    """A layer's tensor as its twin in PyTorch holds it, where a view can show it so."""
    name, layer = outline["class"].rpartition(".")[2], outline.get("module")
    is_temporal = name == "TemporalConvolution"
    if layer is not None and field == "weight" and array.ndim == 2:
        if name == "Linear" and array.flags.f_contiguous and not array.flags.c_contiguous:
            array = array.T
        elif array.flags.c_contiguous and name in ("SpatialConvolution", "SpatialConvolutionMM"):
            array = array.reshape(len(array), -1, layer["kH"], layer["kW"])
        elif array.flags.c_contiguous and is_temporal:
            array = array.reshape(len(array), layer["kW"], -1).swapaxes(1, 2)
    return ("0", field) if is_temporal else (_safe(field),), array


def _safe(key: str) -> str:
    name = key.replace(".", "_")
    return f"{name}_" if not name or name in RESERVED else name


def _child_names(outline: dict[str, Any]) -> Iterator[str]:
    if "nodes" not in outline:
        for child in outline["children"]:
            yield _safe(child["key"]) if isinstance(child["key"], str) else str(child["key"] - 1)
        return
    names = NodeNames(node["name"] for node in outline["nodes"] if "name" in node)
    for node in outline["nodes"]:
        if "class" in node:
            yield names.of_layer(node["class"], node.get("name"))
        elif "name" in node:
            names.fresh(node["name"], numbered=False, annotated=True)


class Weights:
    """`all` has a shared weight once for each holder, as a PyTorch `state_dict` does."""

    def __init__(self, runtime: Runtime, network: LuaObject) -> None:
        self.all: list[Weight] = []
        self.layers: dict[Path, LuaObject] = {}
        self._runtime, self._classes = runtime, dict[Path, str]()
        root, parameters = runtime.require("_app.model.outline")(network)
        self._parameters: list[Array] = list(parameters)
        self._visit(root, ())
        held = {place for weight in self.all for place in weight.sources}
        for place, array in enumerate(self._parameters):
            if place not in held and array.size:
                self.all.append(Weight(("parameters_", str(place)), array, {place: array}))

    def _visit(self, outline: dict[str, Any], path: Path) -> None:
        if "module" in outline:
            self.layers[path], self._classes[path] = outline["module"], outline["class"]
        for entry in outline["tensors"]:
            names, array = _shaped(outline, entry["field"], entry["tensor"])
            sources = {place - 1: self._parameters[place - 1] for place in entry["places"]}
            self.all.append(Weight((*path, *names), array, sources))
        for name, child in zip(_child_names(outline), outline["children"], strict=True):
            self._visit(child, (*path, name))

    def by_name(self) -> dict[str, Array]:
        """As `all`, except that recurrent layers have their twins' weights, as a rule copies."""
        arrays: dict[Path, Array] = {}
        for path, weights in itertools.groupby(self.all, lambda weight: weight.path[:-1]):
            layer = self.layers.get(path)
            twin = layer and twin_weights(self._runtime, self._classes[path], layer)
            if twin:
                arrays |= {(*path, "rnn", name): array for name, array in twin.items()}
            else:
                arrays |= {weight.path: weight.array for weight in weights}
        return {".".join(path): array for path, array in arrays.items()}
