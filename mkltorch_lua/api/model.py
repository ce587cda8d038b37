"""`Model`: a saved network as a function of numpy batches."""

import os
import textwrap
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from mkltorch_lua.api import batches
from mkltorch_lua.api.passes import Turns
from mkltorch_lua.api.runtime import FilePath, Runtime, readable
from mkltorch_lua.host import extras
from mkltorch_lua.values.arrays import Array
from mkltorch_lua.values.objects import LuaObject

if TYPE_CHECKING:
    import torch

    from mkltorch_lua.export.conversion import Report


def folders(path: FilePath | Iterable[FilePath]) -> list[bytes]:
    """Return the folders of a `path` option, made absolute so that they outlive a `chdir`."""
    given = [path] if isinstance(path, str | bytes | os.PathLike) else list(path)
    for folder in given:
        os.scandir(folder).close()
    return [os.path.abspath(os.fsencode(folder)) for folder in given]


class Model:
    """A saved network in evaluation mode, in a runtime of its own. It pickles with its weights.

    `field` finds the network in a saved table, as in `"protos.rnn"`. `dtype` casts it to float32
    or float64. `setup` is Lua code that runs first, to define the classes that the file needs;
    well-known ones need none. `path` is a folder, or several, in which its `require` looks first.
    Unlike `load`, this runs the functions in the file, so use files that you trust.
    """

    def __init__(
        self,
        file: FilePath | None = None,
        *,
        field: str | None = None,
        dtype: DTypeLike | None = None,
        setup: str = "",
        path: FilePath | Iterable[FilePath] = (),
        cuda_on_cpu: bool | int = False,
    ) -> None:
        if file is None:
            # `path` was once the name of the first argument.
            if not isinstance(path, str | bytes | os.PathLike):
                raise TypeError("Model needs the file that holds the network")
            file, path = path, ()
        wanted = None if dtype is None else np.dtype(dtype)
        if wanted is not None and wanted not in (np.float32, np.float64):
            raise ValueError(f"a network runs in float32 or float64, not {wanted}")
        code = None if wanted is None else f"f{wanted.itemsize}"
        self._start("network", readable(file), setup, cuda_on_cpu, folders(path), field, code)

    def _start(
        self,
        loader: str,
        source: bytes,
        setup: str,
        cuda_on_cpu: bool | int,
        path: Sequence[bytes] = (),
        field: str | None = None,
        dtype: str | None = None,
    ) -> None:
        if not isinstance(setup, str):
            raise TypeError(f"setup must be Lua code in a str, not a {type(setup).__name__}")
        self._settings, self._path = (setup, cuda_on_cpu), path
        self._runtime = Runtime(cuda_on_cpu=cuda_on_cpu)
        self._lua = self._runtime.require("_app.embed.model")
        options = {"setup": setup, "path": list(path), "field": field, "dtype": dtype}
        self._network: LuaObject = self._runtime.require("_app.model.load")[loader](source, options)
        self._forward = partial(self._lua.forward, self._network)
        self._turns = Turns(self._runtime, self._network)
        self._dtype: np.dtype[Any] = np.dtype(self._lua.dtype(self._network))

    def __call__(self, batch: object, /, *more: object, as_torch: bool = False) -> Any:
        """Return the output as new arrays, or with `as_torch` as PyTorch tensors.

        Several arguments, or a list of arrays, make a table.
        """
        with self._turns.take():
            output = batches.copied(batches.feed(self._forward, (batch, *more), self._dtype))
        return batches.as_tensors(output) if as_torch else output

    def activations(
        self,
        batch: object,
        /,
        *more: object,
        layers: str | Iterable[str] | None = None,
        as_torch: bool = False,
    ) -> dict[str, Any]:
        """Run the network, and return copies of the outputs of `layers`, or of every layer.

        A layer is a path, as `"2.1"` is `net:get(2):get(1)`, or the name of a graph's node. One
        that runs several times gives a tuple of its outputs.
        """
        names = [layers] if isinstance(layers, str) else layers
        wanted = None if names is None else dict.fromkeys(map(str, names), True)
        with self._turns.take():
            collect = self._runtime.require("_app.model.activations")
            made = batches.feed(
                lambda given: collect(self._network, given, wanted), (batch, *more), self._dtype
            )
        runs: dict[str, list[Any]] = {}
        for name, *output in made:
            runs.setdefault(name, []).extend(batches.as_tensors(output) if as_torch else output)
        for name in wanted or ():
            if name not in runs:
                known = textwrap.shorten(", ".join(runs), 1000) or "none"
                raise ValueError(f"no layer or node called {name!r} ran; those that did: {known}")
        chosen = {name: runs[name] for name in (runs if wanted is None else wanted)}
        return {name: run[0] if len(run) == 1 else tuple(run) for name, run in chosen.items()}

    def forget(self) -> None:
        """Clear what recurrent layers remember from earlier calls."""
        with self._turns.take():
            self._lua.forget(self._network)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type to which input is cast."""
        return self._dtype

    @property
    def network(self) -> LuaObject:
        """The `nn.Module` itself."""
        return self._network

    def parameters(self) -> dict[str, Array]:
        """Return the live parameters by name: `"2.1.weight"` is `net:get(2):get(1).weight`."""
        return dict(self._lua.parameters(self._network))

    def state_dict(self, *, as_torch: bool = False) -> dict[str, Any]:
        """Return the weights and running statistics, named and shaped as `to_torch` has them.

        Those names count from 0, as PyTorch does: `"1.0.weight"` is `net:get(2):get(1).weight`.
        The arrays are live, except those of an LSTM or RNN, whose gates had to be rearranged.
        """
        from mkltorch_lua.api.weights import Weights

        with self._turns.lock:
            arrays = Weights(self._runtime, self._network).by_name()
        return dict(batches.as_tensors(arrays)) if as_torch else arrays

    def as_module(self) -> "torch.nn.Module":
        """Return a PyTorch module, in evaluation mode, that runs this network and trains it.

        Its parameters are Lua's own memory, so an optimiser's steps change this model.
        """
        extras.require("torch", "export")
        from mkltorch_lua.api.autograd import LuaModule

        return LuaModule(self, self._turns)

    def export(self, path: FilePath, example: object, /, *more: object) -> "Report":
        """Write `net.py` with `net.safetensors`, or `net.onnx`, after checking it against Lua.

        Each example is an input as a call takes it, or its shape as a tuple.
        """
        from mkltorch_lua import export

        with self._turns.take():
            network = export.Network(self._runtime, self._network)
            return export.export(network, os.fsdecode(path), [example, *more])

    def to_torch(self, example: object, /, *more: object) -> "torch.nn.Module":
        """Return the PyTorch module that `export` would write, with a copy of the weights."""
        from mkltorch_lua import export

        with self._turns.take():
            return export.to_torch(export.Network(self._runtime, self._network), [example, *more])

    def close(self) -> None:
        """Free the network. Arrays that came from it stay valid."""
        self._runtime.close()

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> tuple[Any, ...]:
        with self._turns.take():
            return *self._settings, self._lua.serialize(self._network).tobytes(), self._path

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        # Older pickles have no path.
        setup, cuda_on_cpu, network, *path = state
        self._start("serialized", network, setup, cuda_on_cpu, *path)

    def __repr__(self) -> str:
        return f"<Model, {'closed' if self._runtime.closed else f'{self._dtype}: {self._network}'}>"
