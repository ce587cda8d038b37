"""`Model.as_module`: a Lua network as a `torch.nn.Module`, over the same memory."""

from typing import Any

import numpy as np
import torch

from mkltorch_lua.api import batches
from mkltorch_lua.api.passes import Modes, Pass, Turns
from mkltorch_lua.api.weights import Path, Weight, Weights
from mkltorch_lua.export.calls import each, leaves
from mkltorch_lua.values.arrays import Array


def _steps(array: Array) -> tuple[int, ...]:
    return tuple(stride // array.itemsize for stride in array.strides)


class _Shared:
    """One of Lua's tensors, however many layers hold it, and the PyTorch tensor over it."""

    def __init__(self, array: Array) -> None:
        self.array, self.memory = array, torch.from_numpy(array)
        self.tensor = self.memory.detach()
        self.sources: dict[int, Array] = {}
        self.paths: list[Path] = []

    def rejoin(self, held: torch.Tensor) -> None:
        """Take the values of a tensor that was given other memory, as by `vector_to_parameters`."""
        memory = self.memory
        if held is not self.tensor or (held.dtype, held.device) != (memory.dtype, memory.device):
            raise RuntimeError(
                f"{'.'.join(self.paths[0])} must stay Lua's own {memory.dtype} tensor on the CPU. "
                "Change its values in place, and its type with Model(dtype=...), or use to_torch"
            )
        if held.data_ptr() != memory.data_ptr():
            held.data = memory.copy_(held.detach())

    def gradient(self, gradients: list[Array]) -> torch.Tensor:
        """The sum for all its holders, each of which may see it under another shape."""
        total = torch.empty_strided(self.array.shape, _steps(self.array), dtype=self.memory.dtype)
        total.zero_()
        for place, source in self.sources.items():
            share = torch.from_numpy(gradients[place]).reshape(source.shape)
            total.as_strided(source.shape, _steps(source)).add_(share)
        return total


def _input_gradients(given: Any, gradient: Any, wanted: list[bool]) -> list[torch.Tensor | None]:
    """Lua's gradInput as a list, one for each array of the input."""
    if isinstance(given, np.ndarray):
        if not wanted.pop(0):
            return [None]
        if not isinstance(gradient, np.ndarray) or gradient.size != given.size:
            raise RuntimeError(
                f"the network gives no gradient for its input of shape {given.shape}; detach it"
            )
        return [torch.from_numpy(gradient.copy()).reshape(given.shape)]
    inputs = given if isinstance(given, dict) else dict(enumerate(given, 1))
    if isinstance(gradient, list):
        gradient = dict(enumerate(gradient, 1))
    parts = gradient if isinstance(gradient, dict) else {}
    return [
        found
        for key, entry in inputs.items()
        for found in _input_gradients(entry, parts.get(key), wanted)
    ]


class _Run:
    """One call of the module."""

    def __init__(self, module: "LuaModule", given: Any) -> None:
        self.turns, self.lent, self.modes = module._turns, module._lent, module._modes()
        self.trained = [shared for shared in module._shared if shared.sources]
        self.given, self.turn = given, Pass(self.turns.runtime)
        self.output: Any = None
        self.may_backward = torch.is_grad_enabled()

    def forward(self) -> list[torch.Tensor]:
        turns = self.turns
        with turns.take(self.modes, self.turn):
            output = turns.lua["forward"](
                self.turn.lua, turns.network, self.given, self.lent, self.may_backward
            )
            arrays = [x.copy() for x in leaves(output) if isinstance(x, np.ndarray)]
        # Keeping the outputs themselves would make a cycle through the graph.
        self.output = each(output, lambda x: Ellipsis if isinstance(x, np.ndarray) else x)
        return [torch.from_numpy(array) for array in arrays]

    def shaped(self, arrays: Any) -> Any:
        """The output's nest, with these for its arrays."""
        remaining = iter(arrays)
        return each(self.output, lambda x: next(remaining) if x is Ellipsis else x)

    def backward(
        self, gradients: Any, wanted: list[bool], again: bool
    ) -> list[torch.Tensor | None]:
        """`again` is PyTorch's `retain_graph`."""
        count = len(wanted) - len(self.trained)
        # Copies, because in-place layers write to their gradOutput.
        of_output = self.shaped(np.array(g.numpy(force=True), order="C") for g in gradients)
        if self.turn.lua is None:
            raise RuntimeError("this pass has had its backward; use retain_graph=True to repeat it")
        with self.turns.lock:
            of_input, of_weights = self.turns.lua["backward"](
                self.turn.lua, of_output, any(wanted[:count]), again
            )
            if not again:
                self.turn.lua = None
            results = _input_gradients(self.given, of_input, wanted[:count])
        pairs = zip(self.trained, wanted[count:], strict=True)
        return results + [shared.gradient(of_weights) if want else None for shared, want in pairs]


class _Function(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, run: _Run, *tensors: torch.Tensor | None) -> tuple[torch.Tensor, ...]:
        outputs = run.forward()
        ctx.run = run
        ctx.save_for_backward(*(shared.tensor for shared in run.trained))
        ctx.mark_non_differentiable(*(x for x in outputs if not x.is_floating_point()))
        return tuple(outputs)

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        # Reading these makes PyTorch refuse, if a weight has changed since the forward pass.
        _ = ctx.saved_tensors
        again = torch._C._autograd._get_current_graph_task_keep_graph()
        return None, *ctx.run.backward(gradients, list(ctx.needs_input_grad[1:]), again)


def _tensors_beside(given: Any, cast: Any) -> list[torch.Tensor | None]:
    """For each array of the input, the PyTorch tensor that it was made from, if any."""
    if isinstance(cast, np.ndarray):
        return [given if isinstance(given, torch.Tensor) else None]
    keys = cast.keys() if isinstance(cast, dict) else range(len(cast))
    return [found for key in keys for found in _tensors_beside(given[key], cast[key])]


class LuaModule(torch.nn.Module):  # type: ignore[misc]
    """Runs its passes in Lua. Its children only hold weights, and whether each layer trains."""

    def __init__(self, model: Any, turns: Turns) -> None:
        super().__init__()
        self._model, self._turns, self._lent = model, turns, turns.runtime.table()
        with turns.take():
            turns.lua["prepare"](turns.network, self._lent)
            weights = Weights(turns.runtime, turns.network)
        self._layers = [(self._holder(path), layer) for path, layer in weights.layers.items()][1:]
        self._shared = self._register(weights.all)
        self.eval()

    def _holder(self, path: Path) -> torch.nn.Module:
        holder: torch.nn.Module = self
        for name in path:
            if name not in holder._modules:
                holder.add_module(name, torch.nn.Module())
            holder = holder.get_submodule(name)
        return holder

    def _register(self, weights: list[Weight]) -> list[_Shared]:
        found: dict[object, _Shared] = {}
        for weight in weights:
            array = weight.array
            key = array.ctypes.data, array.shape, array.strides
            shared = found[key] = found.get(key) or _Shared(array)
            shared.sources |= weight.sources
            shared.paths.append(weight.path)
        for shared in found.values():
            if shared.sources:
                shared.tensor = torch.nn.Parameter(shared.tensor, shared.tensor.is_floating_point())
            for *path, name in shared.paths:
                holder = self._holder(tuple(path))
                if isinstance(shared.tensor, torch.nn.Parameter):
                    holder.register_parameter(name, shared.tensor)
                else:
                    holder.register_buffer(name, shared.tensor)
        return list(found.values())

    def _modes(self) -> Modes:
        modes = [(layer, holder.training) for holder, layer in self._layers]
        is_mixed = any(trains != self.training for _, trains in modes)
        return [(self._turns.network, self.training), *(modes if is_mixed else [])]

    def forward(self, batch: object, /, *more: object) -> Any:
        """Take what a `Model` takes, and give PyTorch tensors."""
        for shared in self._shared:
            *path, name = shared.paths[0]
            shared.rejoin(getattr(self.get_submodule(".".join(path)), name))

        def call(given: Any) -> Any:
            run = _Run(self, given)
            inputs = _tensors_beside((batch, *more) if more else batch, given)
            weights = [shared.tensor for shared in run.trained]
            return run.shaped(_Function.apply(run, *inputs, *weights))

        return batches.feed(call, (batch, *more), self._model.dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has a network of its own."""
        modes = [holder.training for holder in self.modules()]
        return _restored, (self._model, modes, [p.requires_grad for p in self.parameters()])

    def __repr__(self) -> str:
        return f"LuaModule({self._turns.network})"


def _restored(model: Any, modes: list[bool], trained: list[bool]) -> LuaModule:
    module: LuaModule = model.as_module()
    for holder, trains in zip(module.modules(), modes, strict=True):
        holder.training = trains
    for parameter, is_trained in zip(module.parameters(), trained, strict=True):
        parameter.requires_grad_(is_trained)
    return module
