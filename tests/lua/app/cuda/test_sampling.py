"""The GPU half of stn against PyTorch's `grid_sample`."""

import numpy as np
import pytest

import mkltorch_lua as mt

torch = pytest.importorskip("torch")

BOTH_PASSES = """
    require 'libcustn'
    local layer, x, grid, dy = {output = dy:cuda()}, x:cuda(), grid:cuda(), dy:cuda()
    local dx, dgrid = x:clone():zero(), grid:clone()
    x.nn.BilinearSamplerBHWD_updateOutput(layer, x, grid, layer.output)
    x.nn.BilinearSamplerBHWD_updateGradInput(layer, x, grid, dx, dgrid, dy)
    return layer.output, dx, dgrid
"""


@pytest.mark.parametrize("takes_flow", [False, True])
def test_both_passes_equal_pytorch(takes_flow):
    torch.manual_seed(1)
    x, grid = torch.randn(2, 4, 5, 3).requires_grad_(), torch.randn(2, 4, 5, 2).requires_grad_()
    points = grid.flip(3)
    if takes_flow:
        pixels = torch.stack(torch.meshgrid(torch.arange(5), torch.arange(4), indexing="xy"), 2)
        # A flow that stops at the border still gets the slope there.
        places = (grid.detach() + pixels).clamp(torch.zeros(2), torch.tensor([4.0, 3.0]))
        points = (places + (grid - grid.detach())) / torch.tensor([2, 1.5]) - 1
    y = torch.nn.functional.grid_sample(
        x.permute(0, 3, 1, 2), points, "bilinear", "zeros", True
    ).permute(0, 2, 3, 1)
    dy = torch.randn(y.shape)
    y.backward(dy)
    with mt.Runtime(cuda_on_cpu=True) as gpu:
        gpu.run("package.loaded['stn.ScaleBHWD'] = fork or nil", fork=takes_flow)
        results = gpu.run(BOTH_PASSES, x=x.detach(), grid=grid.detach(), dy=dy)
    for got, wanted in zip(results, (y.detach(), x.grad, grid.grad), strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-4)
