"""The source and the weights of an exported network, and the module that they make."""

import hashlib
import itertools
import linecache
import sys
import types
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.lib.array_utils import byte_bounds

from mkltorch_lua.export import source
from mkltorch_lua.export.calls import ExportError
from mkltorch_lua.export.modules import Definition, Module, Weight, literal
from mkltorch_lua.export.samples import Sizes

Path = tuple[str, ...]

_KEEP_EVALUATING = '''\
def keep_evaluating(layer, inputs):
    """For a layer that ignored `training()` in Lua."""
    layer.eval()'''


def _place(weight: Weight) -> tuple[object, ...]:
    array = weight.array if weight.original is None else weight.original
    steps = tuple(step for step, size in zip(array.strides, array.shape, strict=True) if size > 1)
    return array.ctypes.data, weight.array.shape, steps


def same_code(first: Module, second: Module) -> bool:
    writer = source.Writer()
    return writer.expression(first) == writer.expression(second)


def _ways(nest: Any, way: str = "inputs") -> list[str]:
    """Source for each leaf of a nest."""
    if not isinstance(nest, list | dict):
        return [way]
    entries = nest.items() if isinstance(nest, dict) else enumerate(nest)
    return [found for key, entry in entries for found in _ways(entry, f"{way}[{literal(key)}]")]


def _spread(root: Module, count: int) -> Module:
    """The root as a class that takes the entries of its table as arguments."""
    names = ", ".join(f"x{i + 1}" for i in range(count))
    kind = Definition("Net", f"return super().forward([{names}])", "", names, root.kind)
    return replace(root, kind=kind, spread=True)


class Program:
    """`spread` is the number of inputs, if they are to be separate arguments."""

    def __init__(self, root: Module, dtype: np.dtype[Any], spread: int = 0) -> None:
        self.root = _spread(root, spread) if spread and not root.spread else root
        self.dtype = dtype
        self.modules = dict(root.walk())
        self.weights = {
            (*path, *name.split(".")): weight
            for path, module in self.modules.items()
            for name, weight in module.tensors.items()
        }
        self.random = any(module.random for module in self.modules.values())

    def _ties(self) -> list[str]:
        first: dict[tuple[object, ...], Path] = {}
        earlier = {
            path: first.setdefault(_place(weight), path) for path, weight in self.weights.items()
        }
        pairs: list[tuple[Path, Path]] = []
        for path, module in self.modules.items():
            own = [(*path, *name.split(".")) for name in module.tensors]
            tied = [(name, earlier[name]) for name in own if earlier[name] != name]
            twin = tied[0][1][:-1] if tied else path
            is_whole = tied and tied == [(name, (*twin, name[-1])) for name in own]
            # Sharing the module also keeps its buffers together when they move to another device.
            if is_whole and path and not module.children and same_code(module, self.modules[twin]):
                tied = [(path, twin)]
            pairs += tied
        return [f"{source.accessor(path)} = {source.accessor(twin)}" for path, twin in pairs]

    def _links(self) -> list[str]:
        latest, lines = dict[object, Path](), []
        for path, module in self.modules.items():
            for name, layer in module.links.items():
                if layer not in latest:
                    raise ExportError(f"cannot export {module.call}: its {name} has not run")
                lines.append(f"{source.accessor((*path, name))} = {source.accessor(latest[layer])}")
            if module.call:
                latest[module.call.module] = path
        return lines

    def _held(self) -> list[str]:
        """A class of PyTorch's makes a parameter of its weight, whether or not it is trained."""
        return [
            f"{source.accessor(path)}.weight.requires_grad_(False)"
            for path, module in self.modules.items()
            if isinstance(module.kind, str) and "weight" in module.tensors
            if not module.tensors["weight"].trainable
        ]

    def _overlaps(self) -> list[str]:
        """Notes on the parameters that share only some of their elements."""
        trained = {_place(w): (w.array, p) for p, w in self.weights.items() if w.trainable}
        ordered = sorted(trained.values(), key=lambda entry: byte_bounds(entry[0]))
        return [
            f"{'.'.join(path)} and {'.'.join(other)} overlap in Lua, and are separate here"
            for (array, path), (following, other) in itertools.pairwise(ordered)
            if np.shares_memory(array, following)
        ]

    def notes(self) -> list[str]:
        """What a user of the module should know. Layers with the same note share a line."""
        layers: dict[str, list[str]] = {}
        for module in self.modules.values():
            for note in module.notes:
                layers.setdefault(note, []).append(str(module.call or "a layer"))
        return self._overlaps() + [
            f"{names[0]}{f', like {len(names) - 1} more,' * (len(names) > 1)} {note}"
            for note, names in layers.items()
        ]

    def source(self, about: Iterable[str] = ("",), pins: Sizes | None = None) -> str:
        """`pins` has the sizes, by argument and axis, that the module must insist on."""
        lines = self._ties() + self._links() + self._held()
        lines += ["net.double()"] * (self.dtype == np.float64)
        hooks = [
            f"{source.accessor(path)}.register_forward_pre_hook(keep_evaluating)"
            for path, module in self.modules.items()
            if module.call and module.call.never_trains
        ]
        lines, helpers = lines + hooks, [_KEEP_EVALUATING] * bool(hooks)
        if not pins:
            return source.write(self.root, about, lines, helpers)
        assert self.root.call
        given = self.root.call.input
        guard, arrays = (
            ["def check_sizes(net, inputs):"],
            _ways(given if self.root.call.spread else [given]),
        )
        for (number, dim), size in pins.items():
            message = f"axis {dim} of input {number + 1} must have the size {size}"
            guard.append(f"    if {arrays[number]}.shape[{dim}] != {size}:")
            guard.append(f'        raise ValueError("{message}")')
        lines.append("net.register_forward_pre_hook(check_sizes)")
        return source.write(self.root, about, lines, [*helpers, "\n".join(guard)])

    def _tensor(self, weight: Weight, share: bool) -> torch.Tensor:
        array = weight.array
        dtype = self.dtype if array.dtype.kind == "f" else array.dtype
        # Running statistics may change as the module runs, so Lua's are never shared.
        copy = None if share and weight.trainable else True
        return torch.from_numpy(np.array(array, dtype, copy=copy, order="C"))

    def instantiate(self, text: str, *, share: bool) -> torch.nn.Module:
        """Build the module that `text` defines. With `share`, it may use Lua's own memory."""
        name = f"exported_{hashlib.sha256(text.encode()).hexdigest()[:12]}"
        if name not in sys.modules:
            # Pickling finds the classes here, and tracebacks their lines.
            file = types.ModuleType(name)
            file.__file__ = f"{name}.py"
            linecache.cache[file.__file__] = len(text), None, text.splitlines(True), file.__file__
            exec(compile(text, file.__file__, "exec"), vars(file))
            sys.modules[name] = file
        try:
            with torch.random.fork_rng(devices=[]):
                net: torch.nn.Module = sys.modules[name].build()
        except (AssertionError, RuntimeError, TypeError, ValueError) as error:
            raise ExportError(f"PyTorch refuses the settings of a layer: {error}") from error
        state = net.state_dict(keep_vars=True)
        for path, weight in self.weights.items():
            slot = state[".".join(path)]
            if slot.shape != weight.array.shape:
                raise ExportError(f"the weight {'.'.join(path)} does not fit its layer's settings")
            slot.data = self._tensor(weight, share)
        return net.eval()
