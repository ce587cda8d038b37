"""Each way by which a NaN with a payload can reach a runtime that has seen none before."""

import numpy as np
import pytest
from support import lua

import mkltorch_lua as mt

POISONS = [("u8", 0xFFFA000000000000), ("u8", 0x7FFFFFFFFFFFFFFF), ("u4", 0x7FFFFFFF)]
ALL_NAN = """
require 'nn'
local y = nn.SpatialUpSamplingBilinear(2):type(x:type()):forward(x:view(1, 8, -1))
for _, value in ipairs{x[1], -x[1], x:dot(x), -x:norm(), -x:sum(), -y:max(), -x:cumsum()[2]} do
   assert(type(value) == 'number' and value ~= value)
end
return y:nElement()
"""


def poisoned(word, bits):
    return np.full(8192, bits, word).view(word.replace("u", "f"))


@pytest.mark.parametrize(("word", "bits"), POISONS)
def test_an_array_is_read_as_nan_and_left_as_it_is(word, bits):
    x = poisoned(word, bits)
    with mt.Runtime() as runtime:
        assert runtime.run(ALL_NAN, x=x) == 4 * x.size
    assert (x.view(word) == bits).all()


def test_python_writes_to_a_result_after_lua_has_compiled_its_reads():
    with mt.Runtime() as runtime:
        runtime.run("x = torch.ones(8192) for _ = 1, 3 do x:cumsum() end")
        runtime.run("return x")[:] = poisoned(*POISONS[0])
        assert runtime.run(ALL_NAN) == 4 * 8192


@pytest.mark.parametrize(("word", "bits"), POISONS)
def test_a_python_scalar(word, bits):
    scalar = poisoned(word, bits)[0]
    with mt.Runtime() as runtime:
        for x in (scalar, float(scalar)):
            assert runtime.run("return type(x) == 'number' and type(-x) == 'number'", x=x)
            assert runtime.run("return t[1] ~= t[1] and type(-t[1]) == 'number'", t=[x])


@pytest.mark.parametrize(
    "source",
    [
        "x = torch.Tensor(torch.Storage('poison'))",
        "x = torch.Tensor(8192) ffi.copy(x:data(), bytes, #bytes)",
        "x = torch.Tensor(8192) ffi.copy(x:cdata().storage.data, bytes, #bytes)",
        "x = torch.Tensor(torch.Storage(8192, tonumber(ffi.cast('intptr_t', "
        "ffi.cast('const char *', bytes)))))",
    ],
)
def test_maps_and_pointers(source, tmp_path):
    poisoned(*POISONS[0]).tofile(tmp_path / "poison")
    start = "ffi = require 'ffi' bytes = io.open('poison', 'rb'):read('*a')"
    assert lua(f"{start} {source} io.write((function() {ALL_NAN} end)())", cwd=tmp_path) == "32768"
