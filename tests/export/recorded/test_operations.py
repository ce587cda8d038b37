"""Operations that no class of nn reaches. An export compares itself with Lua."""

import pytest
import torch
from numpy.testing import assert_allclose

import mkltorch_lua as mt
from mkltorch_lua import export

# `x` is 3 x 3, and `s` is symmetric and positive definite.
EXPRESSIONS = [
    "torch.gesv(x, s)",
    "torch.potrf(s, 'L')",
    "torch.potrs(x, torch.potrf(s))",
    "torch.trtrs(x, s, 'L', 'T')",
    "torch.symeig(s)",
    "select(2, torch.svd(x))",
    "x:kthvalue(2, 1)",
    "x:median(2)",
    "x:cumprod(1) + x:prod(2):expandAs(x)",
    "x:histc(4, 0, 1)",
    "x:clone():maskedCopy(x:gt(0.5), s)",
    "x:maskedSelect(torch.eye(3):byte())",
    "x:clone():indexCopy(2, torch.LongTensor{3, 1}, s:narrow(2, 1, 2))",
    "x:clone():indexAdd(1, torch.LongTensor{2, 2, 1}, s):indexFill(2, torch.LongTensor{2}, 7)",
    "x:renorm(2, 1, 0.5):tril()",
    "torch.diag(x[1]) + torch.cross(x, s)",
    "torch.atan2(x, s) + torch.fmod(s, 0.7) + torch.remainder(-s, 0.7)",
    "(x * 20):long():div(3):typeAs(x)",
]
DRAWS = {
    "uniform(1, 3)": 2,
    "exponential(2)": 0.5,
    "geometric(0.75)": 4,
    "random(2, 5)": 3.5,
    "logNormal(0, 0.5)": 1.133,
}

LAYER = """
require 'nn'
local layer = nn.Module()
function layer:updateOutput(x)
   local s = x * x:t() + torch.eye(x:size(1))
   return (%s)
end
return layer
"""


@pytest.fixture(scope="module")
def network():
    with mt.Runtime() as runtime:
        yield lambda expression: export.Network(runtime, runtime.run(LAYER % expression))


@pytest.mark.slow
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_values(network, expression):
    lua = network(expression)
    x = torch.rand(3, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(5))
    assert_allclose(export.to_torch(lua, [x])(x), lua.run([x.numpy()]), rtol=1e-6, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(("draw", "mean"), DRAWS.items())
def test_distributions(network, draw, mean):
    lua, x = network(f"x:clone():{draw}"), torch.ones(100, 200, dtype=torch.float64)
    drawn = export.to_torch(lua, [x[:3, :4]])(x)
    assert_allclose([drawn.mean(), lua.run([x.numpy()]).mean()], mean, rtol=0.05)
