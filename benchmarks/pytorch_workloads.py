"""The workloads of `workloads.lua` in eager PyTorch, on the same random numbers.

Usage: pytorch_workloads.py GROUP [PATTERN]. Prints what `workloads.lua` prints. Workloads that
time Lua itself or Torch7's random streams have no counterpart here.
"""

import math
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

Workload = Callable[[], Any]

_stream = np.random.RandomState()


def rand(*sizes: int, bound: float | None = None) -> Tensor:
    """Torch7's next uniform numbers: in [0, 1), or in [-bound, bound)."""
    uniform = _stream.randint(0, 2**32, sizes, dtype=np.uint32) / 2**32
    return torch.from_numpy(uniform if bound is None else (2 * uniform - 1) * bound).float()


def seeded(layer: nn.Module) -> nn.Module:
    """Give a layer the weights that Torch7's constructor draws."""
    if isinstance(layer, nn.BatchNorm2d):
        layer.weight.data = rand(layer.num_features)
    elif isinstance(layer, nn.Linear | nn.Conv2d):
        bound = 1 / math.sqrt(layer.weight[0].numel())
        layer.weight.data = rand(*layer.weight.shape, bound=bound)
        layer.bias.data = rand(*layer.bias.shape, bound=bound)
    return layer


def in_place_16() -> Workload:
    a, b = rand(16), rand(16)

    def run() -> Tensor:
        y = torch.zeros(16)
        for _ in range(50000):
            y.mul_(0.5).add_(a, alpha=0.1).mul_(b)
        return y

    return run


def operators_16() -> Workload:
    a, b, m = rand(16), rand(16), rand(16, 16)

    def run() -> Tensor:
        for _ in range(20000):
            y = m @ (a + b * 2) - a
        return y

    return run


def views() -> Workload:
    m = rand(64, 64)
    return lambda: sum(m.narrow(0, i % 32, 8).t().select(1, 2).size(0) for i in range(20000))


def bulk(operation: Callable[[Tensor, Tensor, Tensor], Any]) -> Workload:
    return partial(operation, torch.empty(0), rand(1024, 1024), rand(1024, 1024))


_doubles = torch.empty(1024, 1024, dtype=torch.float64)
BULK = {
    "add": lambda r, a, b: torch.add(a, b, alpha=2, out=r),
    "addcmul": lambda r, a, b: torch.addcmul(a, a, b, value=0.5, out=r),
    "add_strided": lambda r, a, b: torch.add(a[:, :512], b[:, 8:520], out=r),
    "add_expanded": lambda r, a, b: torch.add(a, b[:1], out=r),
    "exp": lambda r, a, b: torch.exp(a, out=r),
    "tanh": lambda r, a, b: torch.tanh(a, out=r),
    "sigmoid": lambda r, a, b: torch.sigmoid(a, out=r),
    "clamp": lambda r, a, b: torch.clamp(a, 0.2, 0.7, out=r),
    "compare": lambda r, a, b: a > b,
    "sum": lambda r, a, b: a.sum().item(),
    "sum_rows": lambda r, a, b: torch.sum(a, 0, out=r),
    "sum_columns": lambda r, a, b: torch.sum(a, 1, out=r),
    "max_columns": lambda r, a, b: a.max(1).values,
    "transpose_copy": lambda r, a, b: r.resize_as_(a).copy_(a.t()),
    "to_double": lambda r, a, b: _doubles.copy_(a),
    "sort": lambda r, a, b: a.sort(1).values,
    "gemm": lambda r, a, b: torch.mm(a, b.t(), out=r),
}


def round_trip(value: Any, pick: Callable[[Any], Tensor]) -> Tensor:
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "saved")
        torch.save(value, path)
        return pick(torch.load(path))


def many_small_tensors() -> Workload:
    rows = [{"name": f"row{i}", "data": rand(8)} for i in range(10000)]
    return partial(round_trip, rows, lambda loaded: loaded[-1]["data"])


def convnet(*layers: int | tuple[int, int, int, int], norm: bool = False) -> nn.Sequential:
    """A number is a max pooling; a tuple is a convolution's planes, size, stride and padding."""
    net, planes = nn.Sequential(), 3
    for layer in layers:
        if isinstance(layer, int):
            net.append(nn.MaxPool2d(layer, 2))
            continue
        net.append(seeded(nn.Conv2d(planes, *layer)))
        planes = layer[0]
        if norm:
            net.append(seeded(nn.BatchNorm2d(planes)))
        net.append(nn.ReLU(inplace=True))
    return net


def training_step(net: nn.Module, batch: Tensor) -> Workload:
    # Torch7's backward always computes the gradient of the input too.
    batch.requires_grad_()

    def run() -> Tensor:
        net.zero_grad()
        batch.grad = None
        output = net(batch)
        output.backward(output.detach())
        return output.detach()

    return run


def online_mlp() -> Workload:
    net = nn.Sequential(seeded(nn.Linear(4, 20)), nn.Tanh(), seeded(nn.Linear(20, 1)))
    inputs, targets, parameters = rand(2000, 4), rand(2000, 1), list(net.parameters())

    def run() -> Tensor:
        for x, y in zip(inputs, targets, strict=True):
            output = net(x)
            gradients = torch.autograd.grad(nn.functional.mse_loss(output, y), parameters)
            for parameter, gradient in zip(parameters, gradients, strict=True):
                parameter.data.add_(gradient, alpha=-0.01)
        return output.detach()

    return run


def lstm_cell_train() -> Workload:
    linears = nn.ModuleList([seeded(nn.Linear(128, 512)), seeded(nn.Linear(128, 512))])
    x, h, c = (rand(50, 128).requires_grad_() for _ in range(3))

    def run() -> Tensor:
        for _ in range(50):
            linears.zero_grad()
            forget, admit, candidate, show = (linears[0](x) + linears[1](h)).chunk(4, 1)
            cell = forget.sigmoid() * c + admit.sigmoid() * candidate.tanh()
            hidden = show.sigmoid() * cell.tanh()
            torch.autograd.backward([cell, hidden], [cell.detach(), hidden.detach()])
        return hidden.detach()

    return run


def same(planes: int) -> tuple[int, int, int, int]:
    return planes, 3, 1, 1


def small_convnet_train() -> Workload:
    net = convnet(same(32), same(32), 2, same(64), 2, norm=True)
    net.extend([nn.Flatten(), seeded(nn.Linear(4096, 10)), nn.LogSoftmax(1)])
    return training_step(net, rand(64, 3, 32, 32))


def alexnet_features_train() -> Workload:
    net = convnet((64, 11, 4, 2), 3, (192, 5, 1, 2), 3, same(384), same(256), same(256), 3)
    return training_step(net, rand(16, 3, 224, 224))


def vgg_a_features_infer() -> Workload:
    wide = [same(512), same(512), 2]
    net = convnet(same(64), 2, same(128), 2, same(256), same(256), 2, *wide, *wide).eval()
    return partial(torch.inference_mode()(net), rand(2, 3, 224, 224))


def by_name(*setups: Callable[[], Workload]) -> dict[str, Callable[[], Workload]]:
    return {setup.__name__: setup for setup in setups}


GROUPS = {
    "script": by_name(in_place_16, operators_16, views),
    "bulk": {name: partial(bulk, operation) for name, operation in BULK.items()},
    "io": {"one_large_tensor": lambda: partial(round_trip, rand(25000000), lambda t: t)}
    | by_name(many_small_tensors),
    "nn": by_name(online_mlp, lstm_cell_train, small_convnet_train)
    | by_name(alexnet_features_train, vgg_a_features_infer),
}


def checksum(result: Tensor | float) -> float:
    if not isinstance(result, Tensor):
        return result
    weights = torch.arange(1, result.numel() + 1, dtype=torch.float64).sin()
    return weights.dot(result.double().flatten()).item()


def main(group: str, pattern: str = "") -> None:
    for name, setup in GROUPS[group].items():
        if pattern not in name:
            continue
        _stream.seed(1)
        run = setup()
        total, times = checksum(run()), []
        while len(times) < 3 or sum(times) < 0.3:
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
        print(f"{name} {min(times):.6f} {total:.8g}")


if __name__ == "__main__":
    main(*sys.argv[1:])
