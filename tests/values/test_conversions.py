"""PyTorch's special tensors, empty results, and what a Model makes of an untidy network."""

import numpy as np
import pytest

import mkltorch_lua as mt

LAYERS = """require 'nn'
local Wrapped = torch.class('nn.Wrapped', 'nn.Module')
function Wrapped:updateOutput(x) return x end
local Listed = torch.class('nn.Listed', 'nn.Module')
function Listed:parameters() return {self.banks[1], self.whole:narrow(1, 1, 2)}, {} end
local Widen = torch.class('nn.Widen', 'nn.Module')
function Widen:updateOutput(x) return self.output:resize(x:size()):copy(x) end"""


@pytest.fixture
def model_of(tmp_path):
    def build(code):
        with mt.Runtime() as runtime:
            runtime.run(f"{LAYERS}\n{code}\ntorch.save(path, net)", path=tmp_path / "net.t7")
        return mt.Model(tmp_path / "net.t7", setup=LAYERS)

    return build


def test_parameters_are_those_that_lua_lists(model_of):
    model = model_of("""
        local wrapped, listed = nn.Wrapped(), nn.Listed()
        wrapped.weight, wrapped.scratch = torch.ones(2), nn.Linear(2, 2)
        listed.banks, listed.whole = {torch.ones(3)}, torch.ones(4)
        net = nn.Sequential():add(wrapped):add(listed)""")
    shapes = {name: array.shape for name, array in model.parameters().items()}
    assert shapes == {"1.weight": (2,), "2.banks.1": (3,), "parameters.3": (2,)}


@pytest.mark.parametrize(
    "spoil",
    [
        "net:apply(function(m) m.output, m.gradInput = torch.Tensor(), torch.Tensor() end)",
        "net:get(1):double()",
        "net:get(3).running_var = torch.ones(1)",
    ],
)
def test_buffers_of_another_type_are_cast(model_of, spoil):
    model = model_of(f"""
        net = nn.Sequential():add(nn.SpatialAveragePooling(2, 2, 2, 2))
        net:add(nn.SpatialConvolution(1, 1, 2, 2)):add(nn.SpatialBatchNormalization(1, 0)):float()
        for i = 2, 3 do net:get(i).weight:fill(1); net:get(i).bias:zero() end
        {spoil}""")
    output = model(np.ones((1, 1, 4, 4)))
    assert output.dtype == np.float32
    assert output.ravel().tolist() == [4]


@pytest.mark.parametrize(
    "widen", ["nn.Widen()", "nn.Copy('torch.FloatTensor', 'torch.DoubleTensor')"]
)
def test_a_deliberate_change_of_type_is_kept(model_of, widen):
    model = model_of(
        f"net = nn.Sequential():add(nn.Linear(2, 2):float()):add({widen}):add(nn.Tanh())"
    )
    assert model(np.ones(2)).dtype == np.float64


def test_an_empty_result_is_filled(rt):
    result = rt.eval("torch.Tensor()")
    rt.require("torch").add(result, np.ones((2, 3)), 1)
    assert result.tolist() == [[2, 2, 2]] * 2
    nested, unused = np.empty(0, bool), np.empty((0, 3))
    rt.run("t.out:gt(torch.ByteTensor{0, 2}, 1)", t={"out": nested, "unused": unused})
    assert nested.tolist() == [False, True]
    assert unused.shape == (0, 3)


def test_an_empty_view_is_refused_as_a_result(rt):
    with pytest.raises(ValueError, match=r"result of shape \(2,\).*cannot be resized"):
        rt.run("torch.ones(out, 2)", out=np.zeros(4)[:0])


def test_a_result_that_is_too_small_warns(rt):
    small = np.zeros(2)
    with pytest.warns(RuntimeWarning, match="array of 2 elements to 6"):
        result = rt.require("torch").add(small, np.ones((2, 3)), 1)
    assert (result.tolist(), small.tolist()) == ([[2, 2, 2]] * 2, [0, 0])


def test_special_pytorch_tensors(rt, model_of):
    torch = pytest.importorskip("torch")
    model = model_of("net = nn.Identity()")
    values = torch.tensor([1.5, -2.0])
    negated = torch.complex(values, -values).conj().imag
    assert negated.is_neg()
    for tensor in values.bfloat16(), negated:
        assert rt.eval("x", x=tensor).tolist() == model(tensor).tolist() == [1.5, -2]
        assert rt.eval("x", x=tensor[0]) == model(tensor[0]) == 1.5
    tracked = values.clone().requires_grad_()
    assert model(tracked).tolist() == [1.5, -2]
    for tensor in tracked, tracked[0], tracked.bfloat16():
        with pytest.raises(BufferError, match="detach"):
            rt.eval("x", x=tensor)
    refused = {
        "complex64": torch.complex(values, values).conj(),
        "sparse": values.to_sparse(),
        "meta": values.to("meta"),
    }
    for name, tensor in refused.items():
        for convert in model, lambda x: rt.eval("x", x=x):
            with pytest.raises((TypeError, BufferError), match=name):
                convert(tensor)
    result = torch.empty(0)
    rt.run("torch.mul(out, x, 2)", out=result, x=values)
    assert result.tolist() == [3, -4]
