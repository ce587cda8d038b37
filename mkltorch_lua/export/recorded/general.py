"""Writes the class for a recorded layer, with as many sizes free as trials against Lua allow."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from mkltorch_lua.export import check, lowering
from mkltorch_lua.export.calls import Array
from mkltorch_lua.export.modules import Definition, Module, identifier
from mkltorch_lua.export.program import Program
from mkltorch_lua.export.recorded import classes
from mkltorch_lua.export.recorded.freedom import Explorer, Free, Solution
from mkltorch_lua.export.recorded.layer import Layer, Sizes
from mkltorch_lua.export.recorded.passes import Child


class Rehearsal:
    """A module that has been built, to be compared with its Lua layer."""

    def __init__(self, layer: Layer, module: Module, mode: str = "evaluate") -> None:
        self.layer, self.mode = layer, mode
        self.dtype = layer.call.network.dtype
        self.program = Program(module, self.dtype)
        self.net: torch.nn.Module = self.program.instantiate(self.program.source(), share=True)

    def difference(self, sizes: Sizes) -> check.Difference | None:
        """None if Lua refuses these sizes."""
        trial = self.layer.fresh(sizes, self.mode)
        if not trial:
            return None
        given, output = trial
        run = check.runner(self.net, self.dtype)
        return check.attempt(run, check.Trial([given], output), shapes_only=self.program.random)


def subclass(module: Module, body: str, doc: str, **members: Module) -> Module:
    """The module under its own name, with a forward pass around `super().forward`."""
    kind = module.kind
    assert isinstance(kind, Definition)
    base = replace(kind, name=f"{kind.name}Core")
    first = kind.arguments.partition(",")[0]
    derived = Definition(kind.name, body, doc, first, base, members=members)
    return replace(module, kind=derived, children=module.children | members)


class Generaliser:
    def __init__(self, layer: Layer, modes: Sequence[str], suffix: str = "") -> None:
        self.layer, self.explorer = layer, Explorer(layer, modes)
        self.name = identifier(layer.call.name.rpartition(".")[2] + suffix)
        self._children: dict[Child, Module] = {}

    def _module(self, solution: Solution) -> Module:
        used = {n: c for listing in solution.listings.values() for n, c in listing.children.items()}
        for child in used.values():
            call = self.layer.call_of(child)
            if call and child not in self._children:
                self._children[child] = lowering.lower(call)
        children = {name: self._children[child] for name, child in used.items()}
        return classes.build(self.explorer, solution, children, self.name)

    def _misfit(self, solution: Solution) -> Free | None:
        """Try the sizes below those that were recorded, where views may be taken another way."""
        rehearsal = Rehearsal(self.layer, self._module(solution), self.explorer.modes[0])
        if rehearsal.difference({}):
            return min(solution.free, key=lambda free: free.given)
        for free in solution.free:
            free.excluded = []
            for size in sorted({free.step, 2 * free.step} - {free.given}):
                found = rehearsal.difference(free.at(size))
                if found and not found.reason.startswith("it fails"):
                    free.excluded.append(size)
        return None

    def module(self) -> Module:
        for mode in self.explorer.modes:
            self.layer.listing(mode, {})
        free = self.explorer.candidates()
        while True:
            solution = self.explorer.solve(free)
            misfit = solution if isinstance(solution, Free) else free and self._misfit(solution)
            if not misfit:
                assert isinstance(solution, Solution)
                return self._module(solution)
            free.remove(misfit)


def sample_by_sample(generaliser: Generaliser, looping: Module) -> Module | None:
    """For a layer that loops over its batch: its code for one sample, mapped over any number."""
    layer, modes = generaliser.layer, generaliser.explorer.modes
    axes = {(place, 0) for place in range(len(layer.arrays))}
    entries = layer.given if isinstance(layer.given, list) else [layer.given]
    is_flat = all(isinstance(entry, np.ndarray) for entry in entries)
    if not (
        is_flat and axes <= generaliser.explorer.looped and isinstance(layer.call.output, Array)
    ):
        return None
    # A child, such as batch normalisation, may look across the batch while it trains.
    lines = [line for mode in modes for line in layer.listing(mode, {}).lines]
    if looping.children or looping.random or any(line.startswith("self.") for line in lines):
        return None
    single = Generaliser(Layer(layer.call, layer.input(dict.fromkeys(axes, 1))), modes)
    single.explorer.given = {a: n for a, n in single.explorer.given.items() if a not in axes}
    rows = "x[:, None]" if isinstance(layer.given, np.ndarray) else "[x[:, None] for x in xs]"
    body = f'return torch.vmap(super().forward, randomness="different")({rows}).flatten(0, 1)'
    module = subclass(single.module(), body, "Lua loops over the samples of a batch.")
    rehearsal, size = Rehearsal(layer, module), layer.arrays[0].shape[0]
    trials = [rehearsal.difference(dict.fromkeys(axes, n)) for n in (size, size + 2)]
    return None if any(trial is None or trial for trial in trials) else module
