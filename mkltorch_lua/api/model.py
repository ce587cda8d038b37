"""`Model`: a saved network as a function of numpy batches."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from mkltorch_lua.api.runtime import FilePath, Runtime, readable
from mkltorch_lua.values.arrays import Array, from_dlpack, is_pytorch
from mkltorch_lua.values.objects import LuaObject

if TYPE_CHECKING:
    import torch

    from mkltorch_lua.export.conversion import Report


def _is_tensor(value: object) -> bool:
    return hasattr(type(value), "__dlpack__") and getattr(value, "ndim", 1) > 0


def _is_table(value: object) -> bool:
    """A list of arrays is a table of tensors; a list of numbers is one tensor."""
    if not isinstance(value, list | tuple) or not value:
        return False
    return _is_tensor(value[0]) or isinstance(value[0], Mapping) or _is_table(value[0])


def _cast(value: Any, dtype: np.dtype[Any]) -> object:
    """Always a copy, because in-place layers write to their input."""
    if isinstance(value, Mapping):
        return {key: _cast(item, dtype) for key, item in value.items()}
    if _is_table(value):
        return [_cast(item, dtype) for item in value]
    if is_pytorch(value):
        value = value.detach()
    is_foreign = hasattr(type(value), "__dlpack__") and not isinstance(value, np.ndarray)
    array = from_dlpack(value) if is_foreign else np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"a network takes arrays of real numbers, not of {array.dtype}")
    if array.size == 0:
        raise ValueError(f"a network cannot take an empty array, of shape {array.shape}")
    # A float would round a large index to its neighbour.
    if array.dtype.kind in "iu" and int(array.max()) > 2 ** (np.finfo(dtype).nmant + 1):
        return np.array(array, np.int64, order="C", ndmin=1)
    return np.array(array, dtype, order="C", ndmin=1)


def _copy(output: Any) -> Any:
    if isinstance(output, dict):
        return {key: _copy(item) for key, item in output.items()}
    if isinstance(output, list):
        return [_copy(item) for item in output]
    return output.copy() if isinstance(output, np.ndarray) else output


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
        self._settings, self._path, self._lock = (setup, cuda_on_cpu), path, threading.RLock()
        self._runtime = Runtime(cuda_on_cpu=cuda_on_cpu)
        self._lua = self._runtime.require("_app.embed.model")
        options = {"setup": setup, "path": list(path), "field": field, "dtype": dtype}
        self._network: LuaObject = self._runtime.require("_app.model.load")[loader](source, options)
        self._forward = self._network.forward
        self._dtype: np.dtype[Any] = np.dtype(self._lua.dtype(self._network))

    def __call__(self, batch: object, /, *more: object) -> Any:
        """Return the output as new arrays. Several arguments, or a list of arrays, make a table."""
        inputs = [_cast(value, self._dtype) for value in (batch, *more)]
        with self._lock:
            return _copy(self._forward(inputs if more else inputs[0]))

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

    def export(self, path: FilePath, example: object, /, *more: object) -> "Report":
        """Write `net.py` with `net.safetensors`, or `net.onnx`, after checking it against Lua.

        Each example is an input as a call takes it, or its shape as a tuple.
        """
        from mkltorch_lua import export

        with self._lock:
            network = export.Network(self._runtime, self._network)
            return export.export(network, os.fsdecode(path), [example, *more])

    def to_torch(self, example: object, /, *more: object) -> "torch.nn.Module":
        """Return the PyTorch module that `export` would write, with a copy of the weights."""
        from mkltorch_lua import export

        with self._lock:
            return export.to_torch(export.Network(self._runtime, self._network), [example, *more])

    def close(self) -> None:
        """Free the network. Arrays that came from it stay valid."""
        self._runtime.close()

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> tuple[Any, ...]:
        with self._lock:
            return *self._settings, self._lua.serialize(self._network).tobytes(), self._path

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        # Older pickles have no path.
        setup, cuda_on_cpu, network, *path = state
        self._start("serialized", network, setup, cuda_on_cpu, *path)

    def __repr__(self) -> str:
        return f"<Model, {'closed' if self._runtime.closed else f'{self._dtype}: {self._network}'}>"
