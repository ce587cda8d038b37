"""One export, from the trace to the files."""

import os
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from mkltorch_lua.export import check, layers, samples, to_onnx  # noqa: F401 (layers fills the table)
from mkltorch_lua.export.calls import ExportError, Network, leaves
from mkltorch_lua.export.drafts import Drafts
from mkltorch_lua.export.lowering import lower
from mkltorch_lua.export.program import Program
from mkltorch_lua.host import extras

_RESHAPED = "the number of outputs, or of their axes, depends on it"
_SQUEEZED = "Lua drops an axis of that size; to free it, give a larger example"
_DROPS_BATCH = (
    "as in Lua, the output has no batch axis for a batch of one. The file declares that shape, so "
    "ONNX Runtime warns at other batches; an export from a larger batch always has the axis"
)


@dataclass(frozen=True)
class Report:
    """What was written, and how close it came to Lua on fresh values."""

    files: list[str]
    inputs: list[str]
    error: float
    relative_error: float
    notes: list[str]

    def __str__(self) -> str:
        lines = [f"wrote {' and '.join(self.files)}", f"takes {'; '.join(self.inputs)}"]
        lines += [f"note: {note}" for note in self.notes]
        error = f"{self.error:.2g}, which is {self.relative_error:.2g} of the largest output"
        return "\n".join([*lines, f"largest error against Lua on fresh values: {error}"])


def _named(
    free: list[samples.Axis], example: list[Any], is_time_first: bool
) -> dict[samples.Axis, str]:
    """What each free axis is likely to be."""
    names: dict[samples.Axis, str] = {}
    places = {place for axis in free for place in axis.places}
    leading = [axis for axis in free if any(dim == 0 for _, dim in axis.places)]
    batch = max(leading, key=lambda axis: len(axis.places), default=None)
    batched = {number for number, _ in batch.places} if batch else set()
    for axis in sorted(free, key=lambda axis: axis is not batch):
        number, dim = min(axis.places, key=lambda place: place[1])
        rank = leaves(example)[number].ndim
        name = "length" if dim or (axis is not batch and number in batched) else "batch"
        is_picture = rank > 3 or (rank == 3 and {(number, 1), (number, 2)} <= places)
        if is_picture and dim:
            name = {1: "width", 2: "height"}.get(rank - dim, "planes" if dim == 1 else "depth")
        if is_time_first:
            name = "batch" if any(dim == 1 for _, dim in axis.places) else "length"
        namesakes = sum(other.rstrip("0123456789") == name for other in names.values())
        names[axis] = f"{name}{namesakes + 1}" if namesakes else name
    return {axis: names[axis] for axis in free}


class Conversion:
    """A network that has been lowered to PyTorch, and has passed the check."""

    def __init__(self, network: Network, inputs: list[Any], *, single: bool = False) -> None:
        """The result is float32, unless the network and the inputs are float64 and not `single`."""
        if not inputs:
            raise ExportError("an export needs an example of each input, or its shape")
        self.example, self.root = samples.traced(network, inputs)
        types = {x.dtype for x in leaves(self.example) if x.dtype.kind == "f"}
        is_double = types == {network.dtype} == {np.dtype(np.float64)} and not single
        dtype = np.dtype(np.float64 if is_double else np.float32)
        self.program = Program(lower(self.root), dtype, len(inputs) if self.root.spread else 0)
        network.lua["release"](self.root.module)
        self.check = check.Check(network, self.program, self.example)
        self.net = self.program.instantiate(self.program.source(), share=True)
        run = check.runner(self.net, dtype)
        self.base = self.check.trial({}) or check.Trial(self.example, network.run(self.example))
        self.check.require(run, self.base)
        self.check.explore(run, self.base)
        self.free = _named(list(self.check.free), self.example, self._is_time_first())
        self.notes = self.program.notes()
        self.notes += [
            f"{axis} is fixed at {axis.size}, because Lua treats other sizes differently"
            for axis in self.check.pinned
        ]
        if self.program.random:
            self.notes.append("it is random even when evaluating, so was checked layer by layer")

    def _is_time_first(self) -> bool:
        """Whether the first input's samples lie along its second axis, as rnn has them."""
        by_place = {place: axis for axis in self.check.free for place in axis.places}
        first, second = by_place.get((0, 0)), by_place.get((0, 1))
        if not (first and second) or leaves(self.example)[0].ndim > 3 or self.program.random:
            return False
        ignores_order = partial(self.check.ignores_order, base=self.base)
        return not ignores_order(first) and ignores_order(second)

    def _inputs(self) -> list[str]:
        described = []
        names = samples.labels(self.free)
        for number, array in enumerate(leaves(self.example)):
            sizes = " x ".join(str(names.get((number, d), n)) for d, n in enumerate(array.shape))
            dtype = self.program.dtype if array.dtype.kind == "f" else array.dtype
            described.append(f"{sizes}, {dtype}")
        return described

    def source(self) -> str:
        about = [f"A Torch7 {self.root.name}, as exported by mkltorch-lua."]
        about.append("\n".join(["It takes:", *(f"- {line}" for line in self._inputs())]))
        if self.notes:
            about.append("\n".join(["Notes:", *(f"- {note}" for note in self.notes)]))
        pins = samples.resized({axis: axis.size for axis in self.check.pinned})
        return self.program.source(about, pins)

    def module(self) -> torch.nn.Module:
        return self.program.instantiate(self.source(), share=False)

    def _report(self, files: list[str]) -> Report:
        error = self.check.largest
        return Report(files, self._inputs(), error.absolute, error.relative, self.notes)

    def write_pytorch(self, path: str) -> Report:
        weights, text = os.path.splitext(path)[0] + ".safetensors", self.source()
        state = {name: tensor.numpy() for name, tensor in self.net.state_dict().items()}
        with Drafts(path) as drafts:
            library = extras.require("safetensors.numpy", "export")
            # safetensors 0.4 writes a broken header for metadata without a tensor.
            metadata = {"format": "pt"} if state else None
            library.save_file(state, drafts.of(weights), metadata=metadata)
            with open(drafts.of(path), "w", encoding="utf-8") as file:
                file.write(text)
            drafts.commit([weights, path])
        return self._report([path, weights])

    def _fix(self, axes: list[samples.Axis], reason: str) -> None:
        for axis in axes:
            self.notes.append(f"ONNX has the {self.free.pop(axis)} fixed at {axis.size}: {reason}")

    def _onnx_trial(self) -> check.Trial:
        """Inputs with every free axis at another size, since the exporter fixes a size of 1."""
        while self.free:
            sizes = samples.resized({axis: self.check.free[axis] for axis in self.free})
            if trial := self.check.trial(sizes):
                return trial
            self._fix([*self.free][-1:], "it cannot change along with the others")
        return self.base

    def _attempt(self, run: check.Runner, trial: check.Trial) -> check.Difference:
        return check.attempt(run, trial, shapes_only=self.program.random)

    def _unrolled(self, run: check.Runner) -> list[samples.Axis]:
        """The axes that a file declares free, though it works at only one size of them."""
        written = {axis: self.check.free[axis] for axis in self.free}
        trials = {a: self.check.trial(samples.resized(written | {a: a.size})) for a in self.free}
        return [axis for axis, trial in trials.items() if trial and self._attempt(run, trial)]

    def _steps(self) -> dict[samples.Axis, int]:
        run = check.runner(self.net, self.program.dtype)
        return {axis: step for axis in self.free if (step := self.check.step(axis, run)) > 1}

    def _onnx_draft(self, draft: str, steps: dict[samples.Axis, int] | None = None) -> None:
        """Write and check a file, with as many axes free as the exporter gets right."""
        trials = [self._onnx_trial(), self.base] if self.free else [self.base]
        self.check.network.lua["collect"]()
        ranks = zip(trials[0].ranks, self.base.ranks, strict=False)
        squeezed = [number for number, (other, own) in enumerate(ranks) if other == own + 1]
        run = to_onnx.Draft(self.net, draft, trials[0].inputs, self.free, squeezed, steps)
        if not self.free:
            return self.check.require(run, self.base, to_onnx.ONNX)
        at_written_sizes = self._attempt(run, trials[0])
        found = at_written_sizes or max(at_written_sizes, self._attempt(run, self.base))
        if found and (reshaping := [axis for axis in self.free if axis in self.check.reshaping]):
            self._fix(reshaping, _SQUEEZED)
            return self._onnx_draft(draft, self._steps())
        if steps and (found or run.fixed):
            return self._onnx_draft(draft)
        wrong = run.fixed
        if found and not wrong:
            later = [axis for axis, name in self.free.items() if name != "batch"]
            wrong = ([] if at_written_sizes else self._unrolled(run)) or later or [*self.free]
        if wrong:
            self._fix(wrong, "PyTorch's exporter cannot keep it free")
            return self._onnx_draft(draft)
        self.check.largest = max(self.check.largest, found)
        for axis, step in (steps or {}).items():
            self.notes.append(f"the {self.free[axis]} must be a multiple of {step}")
        self.notes += [_DROPS_BATCH] * bool(squeezed)

    def write_onnx(self, path: str) -> Report:
        reshaping = [axis for axis in self.free if axis in self.check.reshaping]
        ones = [axis for axis in reshaping if axis.size == 1]
        self._fix([axis for axis in ones if self.free[axis] != "batch"], _SQUEEZED)
        self._fix([axis for axis in reshaping if axis.size > 1], _RESHAPED)
        with Drafts(path) as drafts:
            self._onnx_draft(drafts.of(path), self._steps())
            files = [name for name in (path, f"{path}.data") if os.path.exists(drafts.of(name))]
            drafts.commit(files[::-1])
        return self._report(files)
