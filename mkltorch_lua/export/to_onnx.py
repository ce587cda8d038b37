"""ONNX, through PyTorch's exporter."""

import contextlib
import io
import itertools
import logging
import os
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from mkltorch_lua.export import check, onnx_forms, samples
from mkltorch_lua.export.calls import leaves
from mkltorch_lua.host import extras, system

FLOAT = np.dtype(np.float32)
# Protocol buffers are built in memory, so larger weights go in a file of their own.
MOST_INSIDE = 256 * 2**20
# The optimiser compares every two slices, which for a few thousand of them outlasts all the rest.
MOST_SLICES_OPTIMISED = 1000


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter reports on its own internals, which a user can do nothing about."""
    disabled = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(), contextlib.redirect_stderr(io.StringIO()):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(disabled)


class _Flat(torch.nn.Module):  # type: ignore[misc]
    """ONNX takes and gives lists of tensors, without nesting."""

    def __init__(self, net: torch.nn.Module, inputs: list[Any]) -> None:
        super().__init__()
        self.net, self.nesting = net, samples.like(inputs, [None] * len(leaves(inputs)))

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        with onnx_forms.Operations():
            outputs = check.ordered(self.net(*samples.like(self.nesting, list(inputs))))
        # An output that is an input, or another output, could not have a name of its own.
        return tuple(y.clone() if torch.is_tensor(y) else torch.tensor(y) for y in outputs)


def _name(values: Sequence[Any], stem: str) -> None:
    for number, value in enumerate(values, 1):
        value.name = stem if len(values) == 1 else f"{stem}{number}"


def _drop_batch_of_one(graph: Any, number: int) -> None:
    """Have an output lose its first axis when that has the size 1, and declare it so."""
    ir, batch = extras.require("onnxscript", "export").ir, graph.outputs[number]
    name, serial = batch.name, itertools.count()

    def node(kind: str, *inputs: Any, **attributes: Any) -> Any:
        graph.append(made := ir.node(kind, inputs, attributes))
        made.outputs[0].name = f"{name}_step{next(serial)}"
        return made.outputs[0]

    is_one = node("Equal", node("Shape", batch, end=1), node("Constant", value_ints=[1]))
    first = node("Cast", is_one, to=int(ir.DataType.INT64))
    kept = node("Slice", node("Shape", batch), first, node("Constant", value_ints=[2**31]))
    result = graph.outputs[number] = node("Reshape", batch, kept)
    batch.name = f"{name}_batch"
    result.name, result.type, result.shape = name, batch.type, ir.Shape(batch.shape[1:])


def _dimensions(axis: samples.Axis, name: str, step: int) -> dict[tuple[int, int], Any]:
    if step == 1 and not axis.multiples:
        return dict.fromkeys(axis.places, torch.export.Dim.AUTO)
    unit = torch.export.Dim(f"{name}_steps")
    counts = samples.resized({axis: step})
    return {place: count * unit if count > 1 else unit for place, count in counts.items()}


def _write(
    net: torch.nn.Module,
    path: str,
    inputs: list[Any],
    free: Mapping[samples.Axis, str],
    squeezed: Sequence[int],
    steps: Mapping[samples.Axis, int],
) -> None:
    flat, arrays = _Flat(net, inputs).eval(), check.tensors(leaves(inputs), FLOAT)
    names = samples.labels(free)
    dynamic: tuple[dict[int, Any], ...] = tuple({} for _ in arrays)
    for axis, name in free.items():
        for (number, dim), size in _dimensions(axis, name, steps.get(axis, 1)).items():
            dynamic[number][dim] = size
    with _quietly(), onnx_forms.in_use(net):
        program = torch.onnx.export(
            flat,
            tuple(arrays),
            dynamo=True,
            dynamic_shapes=(dynamic,) if free else None,
            optimize=False,
            verbose=False,
        )
        assert program
        if sum(node.op_type == "Slice" for node in program.model.graph) <= MOST_SLICES_OPTIMISED:
            program.optimize()
        graph = program.model.graph
        _name(graph.inputs, "input")
        _name(graph.outputs, "output")
        symbols = [(graph.inputs[number].shape[dim], name) for (number, dim), name in names.items()]
        program.rename_axes({s.value: name for s, name in symbols if not isinstance(s, int)})
        for number in squeezed:
            _drop_batch_of_one(graph, number)
        for node in graph.all_nodes():
            node.metadata_props.clear()  # stack traces, with this machine's paths
        size = sum(tensor.nbytes for tensor in net.state_dict().values())
        program.save(path, external_data=size > MOST_INSIDE)
    extras.require("onnx", "export").checker.check_model(path)


def _session(path: str) -> Any:
    # glibc keeps what the earlier trials freed, and the runtime is about to map the weights again.
    if trim := getattr(system.c_library(), "malloc_trim", None):
        trim(0)
    library = extras.require("onnxruntime", "export")
    options = library.SessionOptions()
    options.log_severity_level = 4
    # Each of these would keep another copy of the weights, or of the activations.
    options.graph_optimization_level = library.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.add_session_config_entry("session.disable_prepacking", "1")
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    return library.InferenceSession(path, options, ["CPUExecutionProvider"])


class Draft:
    """Runs a module in ONNX Runtime. The first call writes the file, and raises what that does.

    `free` names the axes that may have any size. In `inputs`, none of them has the size 1.
    `squeezed` numbers the outputs that have no batch axis for a batch of one.
    `steps` gives the number of which an axis is a multiple, if the exporter must be told.
    """

    def __init__(
        self,
        net: torch.nn.Module,
        path: str,
        inputs: list[Any],
        free: Mapping[samples.Axis, str],
        squeezed: Sequence[int] = (),
        steps: Mapping[samples.Axis, int] | None = None,
    ) -> None:
        self._write = partial(_write, net, path, inputs, free, squeezed, steps or {})
        self._path, self._free, self._session = path, free, None
        # The axes that the exporter gave one size after all.
        self.fixed: list[samples.Axis] = []

    def _open(self) -> Any:
        self._write()
        session = _session(self._path)
        shapes = [each.shape for each in session.get_inputs()]
        for axis in self._free:
            if any(isinstance(shapes[number][dim], int) for number, dim in axis.places):
                self.fixed.append(axis)
        return session

    def __call__(self, inputs: list[Any]) -> Any:
        session = self._session = self._session or self._open()
        names = [each.name for each in session.get_inputs()]
        arrays = [tensor.numpy() for tensor in check.tensors(leaves(inputs), FLOAT)]
        return session.run(None, dict(zip(names, arrays, strict=True)))


def _runner(net: torch.nn.Module, dtype: np.dtype[Any]) -> check.Runner:
    def run(inputs: list[Any]) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            return Draft(net, os.path.join(folder, "layer.onnx"), inputs, {})(inputs)

    return run


ONNX = check.Side("ONNX", _runner)
