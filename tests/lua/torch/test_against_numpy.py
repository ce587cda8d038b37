"""Random operations on random views give what numpy gives."""

import json
import os
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import BACKENDS, TH

DTYPES = {"Byte": "u1", "Char": "i1", "Short": "i2", "Int": "i4", "Long": "i8"}
DTYPES |= {"Float": "f4", "Double": "f8"}

SERVER = """
local json = require 'cjson'
for line in io.lines() do
   local result = assert(loadstring(line))()
   local data = result:clone():view(-1):totable()
   io.write(json.encode{size = result:size():totable(), data = data}, '\\n')
   io.flush()
end
"""

# Lua over the views `x` and `y`, and the same in numpy.
ANY_TYPE = {
    "torch.add(x, 3, y)": lambda x, y: x + 3 * y,
    "x - y": lambda x, y: x - y,
    "x:cmul(y)": lambda x, y: x * y,
    "x:copy(y:double())": lambda x, y: y,
    "torch.cmax(x, y)": np.maximum,
    "torch.clamp(x, 2, 5)": lambda x, y: np.clip(x, 2, 5),
    "torch.remainder(x, 3)": lambda x, y: x % 3,
    "torch.lt(x, y)": np.less,
    "x:sum(x:dim())": lambda x, y: x.sum(-1, keepdims=True).astype(x.dtype),
    "x:max(1)": lambda x, y: x.max(0, keepdims=True),
    "x:cumsum(1)": lambda x, y: x.cumsum(0).astype(x.dtype),
    "x:sort(1)": lambda x, y: np.sort(x, 0),
    "torch.cat(x, y, 1)": lambda x, y: np.concatenate([x, y]),
    "x:index(1, torch.LongTensor{x:size(1), 1})": lambda x, y: x[[-1, 0]],
    "x:maskedFill(y:gt(4), 9)": lambda x, y: np.where(y > 4, 9, x),
}
FLOATING = {
    "torch.sigmoid(x)": lambda x, y: 1 / (1 + np.exp(-x)),
    "x:atan2(y)": np.arctan2,
    "x:mean(1)": lambda x, y: x.mean(0, keepdims=True, dtype="f8"),
    "x:norm(2, x:dim())": lambda x, y: np.linalg.norm(x, axis=-1, keepdims=True),
}


@pytest.fixture(scope="module", params=BACKENDS)
def evaluate(request):
    env = os.environ | {"MKLTORCH_BACKEND": request.param}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*TH, "-e", SERVER], env=env, text=True, **pipes) as server:

        def run(code):
            print(code, file=server.stdin, flush=True)
            result = json.loads(server.stdout.readline())
            return np.reshape(result["data"], result["size"])

        yield run


@st.composite
def views(draw, name, shape):
    """Lua for a view of this shape with any order, steps and offset, and the same array."""
    strides, span = [0] * len(shape), 1
    for axis in draw(st.permutations(range(len(shape)))):
        strides[axis] = span * draw(st.sampled_from([1, 1, 2]))
        span = strides[axis] * shape[axis]
    offset, factor = draw(st.integers(0, 3)), draw(st.integers(1, 10))
    data = (np.arange(1, offset + span + 1) * factor % 11).astype(DTYPES[name])
    array = np.lib.stride_tricks.as_strided(
        data[offset:], shape, np.multiply(strides, data.itemsize)
    )
    storage = f"torch.range(1, {data.size}):mul({factor}):fmod(11):{name.lower()}():storage()"
    pairs = ", ".join(f"{size}, {stride}" for size, stride in zip(shape, strides, strict=True))
    return f"torch.{name}Tensor({storage}, {offset + 1}, {pairs})", array


@settings(max_examples=300)
@given(data=st.data())
def test_operation_on_views(evaluate, data):
    name = data.draw(st.sampled_from(sorted(DTYPES)))
    operations = ANY_TYPE | (FLOATING if name in ("Float", "Double") else {})
    operation = data.draw(st.sampled_from(sorted(operations)))
    shape = data.draw(st.lists(st.integers(1, 5), min_size=1, max_size=3))
    shape.insert(data.draw(st.integers(0, len(shape))), data.draw(st.sampled_from([1, 9, 700])))
    (x_code, x), (y_code, y) = data.draw(views(name, shape)), data.draw(views(name, shape))

    got = evaluate(f"local x, y = {x_code}, {y_code} return {operation}")
    wanted = operations[operation](x, y)
    assert got.shape == wanted.shape
    np.testing.assert_allclose(got, wanted, rtol=1e-6)
