"""Compares an export with Lua, and finds which sizes of its inputs are free."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from mkltorch_lua.export import samples
from mkltorch_lua.export.calls import Call, ExportError, Network, each, leaves
from mkltorch_lua.export.modules import Module
from mkltorch_lua.export.program import Program
from mkltorch_lua.host.errors import LuaError

Runner = Callable[[list[Any]], Any]

# Relative to the largest magnitude in an output. Rounding alone stays a hundred times below it.
TOLERANCE = 1e-3
_FLOOR = 1e-3
_REFUSALS = RuntimeError, ValueError, IndexError, AssertionError


@dataclass
class Trial:
    """Inputs, and what Lua makes of them."""

    inputs: list[Any]
    output: Any

    @property
    def ranks(self) -> list[int]:
        return [array.ndim for array in ordered(self.output)]


def tensors(nest: Any, dtype: np.dtype[Any]) -> Any:
    def convert(x: Any) -> Any:
        if not isinstance(x, np.ndarray):
            return x
        return torch.from_numpy(x.astype(dtype if x.dtype.kind == "f" else x.dtype))

    return each(nest, convert)


def runner(net: torch.nn.Module, dtype: np.dtype[Any]) -> Runner:
    def run(inputs: list[Any]) -> Any:
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            return net(*tensors(inputs, dtype))

    return run


@dataclass(frozen=True)
class Side:
    """What is compared with Lua, and how a module is run there."""

    name: str
    runner: Callable[[torch.nn.Module, np.dtype[Any]], Runner]


PYTORCH = Side("PyTorch", runner)


def ordered(nest: Any) -> list[Any]:
    """The leaves of a nest, with those of a dict in the order of their keys."""
    if isinstance(nest, dict):
        nest = [nest[key] for key in sorted(nest, key=str)]
    if isinstance(nest, list | tuple):
        return [leaf for entry in nest for leaf in ordered(entry)]
    return [nest]


@dataclass(frozen=True, order=True)
class Difference:
    relative: float = 0.0
    absolute: float = 0.0
    reason: str = ""

    def __bool__(self) -> bool:
        return self.relative > TOLERANCE

    def __str__(self) -> str:
        return self.reason or f"it is off by {self.absolute:.3g}"


def _between(got: Any, wanted: Any) -> Difference:
    if not wanted.size:
        return Difference()
    got, wanted = got.astype(float), wanted.astype(float)
    with np.errstate(invalid="ignore"):
        agree = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
        gap = float(np.nan_to_num(np.where(agree, 0, abs(got - wanted)), nan=math.inf).max())
    scale = float(abs(wanted[np.isfinite(wanted)]).max(initial=_FLOOR))
    return Difference(gap / scale, gap)


def difference(run: Runner, trial: Trial, *, shapes_only: bool = False) -> Difference:
    """How far an export is from Lua. Its errors pass through."""
    got, wanted = (list(map(np.asarray, ordered(y))) for y in (run(trial.inputs), trial.output))
    shapes = [[array.shape for array in side] for side in (got, wanted)]
    if shapes[0] != shapes[1]:
        return Difference(math.inf, math.inf, "it gives the shapes {}, and Lua {}".format(*shapes))
    pairs = [] if shapes_only else zip(got, wanted, strict=True)
    return max((_between(*pair) for pair in pairs), default=Difference())


def attempt(run: Runner, trial: Trial, *, shapes_only: bool = False) -> Difference:
    """`difference`, in which an error counts as one."""
    try:
        return difference(run, trial, shapes_only=shapes_only)
    except Exception as error:  # PyTorch and ONNX Runtime raise many kinds
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        message = str(cause).strip().partition("\n")[0] or type(cause).__name__
        return Difference(math.inf, math.inf, f"it fails with: {message}")


@dataclass
class Check:
    """The trials of one network."""

    network: Network
    program: Program
    example: list[Any]
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(1))
    largest: Difference = field(default_factory=Difference)
    # The axes that may have any size, with one that worked; those that need a guard.
    free: dict[samples.Axis, int] = field(default_factory=dict)
    pinned: list[samples.Axis] = field(default_factory=list)
    # Those on whose size the number of outputs, or of their dimensions, depends.
    reshaping: list[samples.Axis] = field(default_factory=list)

    def trial(self, sizes: samples.Sizes) -> Trial | None:
        """Fresh inputs of these sizes, unless Lua refuses them."""
        for inputs in samples.fresh(self.example, sizes, self.random):
            with contextlib.suppress(LuaError):
                return Trial(inputs, self.network.run(inputs))
        return None

    def require(self, run: Runner, trial: Trial, side: Side = PYTORCH) -> None:
        """Raise an error that names the first layer to differ, if the outputs do."""
        found = attempt(run, trial, shapes_only=self.program.random)
        if found or (self.program.random and side is PYTORCH):
            root = self.network.trace(trial.inputs, values=True)
            calls = dict(zip(_keys(root), root.walk(), strict=True))
            origin = self.program.root.call
            assert origin
            twins = {a: calls.get(k) for k, a in zip(_keys(origin), origin.walk(), strict=True)}
            culprit = self._first_differing(self.program.root, twins, side)
            if culprit or found:
                layer, how = culprit or (root, found)
                raise ExportError(f"{side.name} differs from Lua, first in {layer}: {how}")
        self.largest = max(self.largest, found)

    def _first_differing(
        self, module: Module, twins: dict[Call, Call | None], side: Side
    ) -> tuple[Call, Difference] | None:
        """Give each layer Lua's own input to it, and look inside the first that goes wrong."""
        call = twins[module.call] if module.call else None
        program, found = Program(module, self.program.dtype), Difference()
        is_whole = not any(part.links for part in program.modules.values())
        if call and is_whole:
            trial = Trial(call.given if module.spread else [call.given], call.result)
            net = program.instantiate(program.source(), share=True)
            found = attempt(side.runner(net, program.dtype), trial, shapes_only=program.random)
            if not (found or program.random):
                self.largest = max(self.largest, found)
                return None
        for child in module.children.values():
            if culprit := self._first_differing(child, twins, side):
                return culprit
        return (call, found) if call and found else None

    def ignores_order(self, axis: samples.Axis, base: Trial) -> bool:
        """Whether reversing the inputs along an axis only rearranges the outputs."""
        arrays = leaves(base.inputs)
        for number, dim in axis.places:
            arrays[number] = np.flip(arrays[number], dim).copy()
        outputs = self.network.run(samples.like(base.inputs, arrays)), base.output
        got, wanted = ([np.sort(y, axis=None) for y in ordered(side)] for side in outputs)
        return not any(map(_between, got, wanted))

    def explore(self, run: Runner, base: Trial) -> None:
        refused = [axis for axis in samples.axes(self.example) if not self._vary(axis, run, base)]
        for combine in samples.joined, samples.scaled:
            varied = [axis for axis in combine(refused) if self._vary(axis, run, base)]
            places = {place for axis in varied for place in axis.places}
            refused = [axis for axis in refused if places.isdisjoint(axis.places)]

    def _vary(self, axis: samples.Axis, run: Runner, base: Trial) -> bool:
        """Whether both take another size: an odd one, which shows rounding, or else double."""
        sizes = dict.fromkeys([axis.size + (axis.size // 4 | 1), 2 * axis.size])
        # Lua would keep the working memory of each larger pass.
        if not any(self._takes(run, samples.resized({axis: size})) for size in sizes):
            return False
        for size in sizes:
            if trial := self.trial(samples.resized({axis: size})):
                self._classify(axis, size, run, trial)
                if trial.ranks != base.ranks:
                    self.reshaping.append(axis)
                return True
        return False

    def step(self, axis: samples.Axis, run: Runner) -> int:
        """The power of two whose multiples a free axis must keep to, as in a U-Net, or else 1."""

        def grows_by(amount: int) -> bool:
            return self._takes(run, samples.resized({axis: axis.size + amount}))

        # An axis was doubled only if it refused an odd size.
        step = axis.size & -axis.size if self.free[axis] == 2 * axis.size else 1
        while step > 1 and grows_by(step // 2):
            step //= 2
        return step if step > 1 and grows_by(step) else 1

    def _takes(self, run: Runner, sizes: samples.Sizes) -> bool:
        *_, cautious = samples.fresh(self.example, sizes, self.random)
        with contextlib.suppress(*_REFUSALS):
            run(cautious)
            return True
        return False

    def _classify(self, axis: samples.Axis, size: int, run: Runner, trial: Trial) -> None:
        try:
            found = difference(run, trial, shapes_only=self.program.random)
        except _REFUSALS:
            return  # the module refuses this size by itself
        if found:
            self.pinned.append(axis)
        else:
            self.free[axis], self.largest = size, max(self.largest, found)


def _keys(root: Call) -> list[tuple[str, int]]:
    """What tells a call from the others, and finds it again in another pass."""
    counts: dict[str, int] = {}
    keys = []
    for call in root.walk():
        counts[call.path] = counts.get(call.path, 0) + 1
        keys.append((call.path, counts[call.path]))
    return keys
