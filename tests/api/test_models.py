"""Opening a `Model` whose classes are elsewhere, and looking inside one."""

import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import mkltorch_lua as mt
from mkltorch_lua.export.names import RESERVED

DOUBLE = """require 'nn'
local Double = torch.class('nn.Double', 'nn.Module')
function Double:updateOutput(x) return x * 2 end"""

GRAPH = """local x = nn.Identity()()
local features = nn.Sequential():add(nn.SpatialConvolutionMM(2, 3, 2, 3))
   :add(nn.SpatialBatchNormalization(3)):add(nn.PReLU(3))
   :add(nn.Concat(2):add(nn.SpatialFullConvolution(3, 1, 1, 1)):add(nn.Identity()))
   :add(nn.View(4, 6))
local frames = nn.TemporalConvolution(6, 3, 4)(features(x):annotate{name = 'train'})
local a, b = nn.ConcatTable():add(nn.Linear(3, 2)):add(nn.Linear(3, 2))(nn.View(3)(frames)):split(2)
b:annotate{name = 'second half'}
local sum = nn.CAddTable(){nn.Linear(2, 2)(a), nn.Linear(2, 2)(nn.ReLU(true)(b))}
return nn.gModule({x}, {sum})"""


@pytest.fixture
def saved(tmp_path):
    def save(code):
        with mt.Runtime() as runtime:
            runtime.run("require 'nngraph' torch.manualSeed(1)")
            runtime.run(f"torch.save(file, (function() {code} end)())", file=tmp_path / "net.t7")
        return tmp_path / "net.t7"

    return save


def test_every_missing_class_is_listed_at_once(saved):
    file = saved("""torch.class('nn.First', 'nn.Container') torch.class('Second', 'nn.Module')
       torch.class('nn.LSTM', 'nn.Module') torch.class('nn.Loss', 'nn.Criterion')
       local x = nn.Identity()()
       local inner = nn.gModule({x}, {Second()(x)})
       return {net = nn.Sequential():add(nn.First():add(inner)):add(nn.LSTM()), loss = nn.Loss(),
               fine = nn.Tanh()}""")
    with pytest.raises(mt.LuaError) as caught:
        mt.Model(file, field="net")
    assert (
        "classes <Second>, <nn.First>, <nn.LSTM> (its fields are not those that it has in "
        "torch-rnn or rnn): require" in caught.value.message
    )
    assert "`setup`" in caught.value.message
    assert mt.Model(file, field="fine")([0.0]) == 0


@pytest.mark.parametrize("body", ["file:writeInt(77)", "file:writeObject{} file:writeInt(77)"])
def test_a_missing_class_with_its_own_layout_is_named(saved, body):
    file = saved(f"""local Odd = torch.class('nn.Odd', 'nn.Module')
       function Odd:write(file) {body} end
       return nn.Sequential():add(nn.Odd()):add(nn.Tanh())""")
    with pytest.raises(mt.LuaError, match=r"unknown Torch class <nn\.Odd>.*setup"):
        mt.Model(file)


def test_a_class_from_setup_wins_over_its_equal(saved):
    source = DOUBLE.replace("nn.Double", "nn.ShaveImage")
    file = saved(f"{source} local net = nn.ShaveImage() net.size = 1 return net")
    x = np.ones((1, 1, 3, 3))
    assert_array_equal(mt.Model(file, setup=source)(x), 2 * x)
    assert mt.Model(file)(x).shape == (1, 1, 1, 1)


def test_path_suggests_a_setup_and_survives_pickling(saved, tmp_path, monkeypatch):
    (tmp_path / "dépôt 1" / "layers").mkdir(parents=True)
    (tmp_path / "dépôt 1" / "layers" / "Double.lua").write_text(DOUBLE)
    file = saved(f"{DOUBLE} return nn.Double()")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mt.LuaError, match=r"""setup="require 'layers\.Double'" *$"""):
        mt.Model(file, path="dépôt 1")
    pickled = pickle.dumps(mt.Model(file, path="dépôt 1", setup="require 'layers.Double'"))
    monkeypatch.chdir("/")
    assert pickle.loads(pickled)([1.5]) == 3
    with pytest.raises(FileNotFoundError):
        mt.Model(file, path=[tmp_path, "absent"])


def test_path_alone_is_still_the_file(saved):
    assert mt.Model(path=saved("return nn.Abs()"))([-1.0]) == 1


def test_pytorch_tensors_come_out_on_request(saved):
    model, x = mt.Model(saved("return nn.SplitTable(1)")), torch.eye(2)
    assert isinstance(model(x)[0], np.ndarray)
    torch.testing.assert_close(torch.stack(model(x, as_torch=True)), x.double())


def test_activations_are_copied_before_an_in_place_layer(saved):
    model = mt.Model(
        saved("""local twice = nn.MulConstant(-2)
           return nn.Sequential():add(nn.Sequential():add(twice)):add(nn.ReLU(true)):add(twice)""")
    )
    found = {name: list(x) for name, x in model.activations([1.0, -1.0]).items()}
    assert found == {"1.1": [-2, 2], "1": [-2, 2], "2": [0, 2], "3": [0, -4]}
    assert list(model.activations([1.0], layers=["2", "1.1"])) == ["2", "1.1"]
    with pytest.raises(ValueError, match=r"'4' ran; those that did: 1\.1, 1, 2, 3"):
        model.activations([1.0], layers="4")


def test_activations_of_a_graphs_nodes(saved):
    model, x = mt.Model(saved(GRAPH)), np.random.default_rng(0).normal(0, 99, (5, 2, 4, 4))
    found = model.activations(x)
    assert_array_equal(found["train"], found["2"])
    assert_array_equal(found["second half"], found["5"][1])
    assert (found["second half"] < 0).any()


def test_a_layer_that_runs_twice_gives_both_outputs(saved):
    model = mt.Model(saved("return nn.Sequential():add(nn.Abs())"))
    model._runtime.run(
        "function net:updateOutput(x) return self:get(1):forward(self:get(1):forward(x) - 5) end",
        net=model.network,
    )
    assert model.activations([-1.0]) == {"1": (1, 4)}


def test_state_dict_is_that_of_the_export(saved):
    model = mt.Model(saved(GRAPH))
    exported = model.to_torch((2, 2, 4, 4)).state_dict()
    ours = model.state_dict()
    assert set(exported) - set(ours) == {"train1.1.num_batches_tracked"}
    for name, array in ours.items():
        assert array.shape == exported[name].shape
        assert_allclose(array, exported[name], rtol=1e-6)
    ours["train1.0.weight"][:] = 7
    assert (model.parameters()["2.1.weight"] == 7).all()


def test_the_state_dict_of_a_cudnn_layer_fits_its_twin(tmp_path):
    with mt.Runtime(cuda_on_cpu=True) as runtime:
        runtime.run("torch.save(file, require('cudnn').BLSTM(3, 4, 2))", file=tmp_path / "net.t7")
    model, x = mt.Model(tmp_path / "net.t7"), torch.randn(5, 2, 3)
    holder = torch.nn.ModuleDict({"rnn": torch.nn.LSTM(3, 4, 2, bidirectional=True)})
    holder.load_state_dict(model.state_dict(as_torch=True))
    assert_allclose(holder.rnn(x)[0].detach(), model(x), atol=1e-6)


def test_no_name_hides_an_attribute_of_a_module():
    assert {name for name in dir(torch.nn.Module()) if not name.startswith("_")} <= RESERVED


def test_state_dict_reaches_what_a_custom_layer_keeps_in_fields(saved):
    source = """require 'nn' local Own = torch.class('nn.Own', 'nn.Module')
       function Own:parameters() return {self.gains[1]}, {} end"""
    file = saved(f"""{source} local net = nn.Own()
       net.gains, net.norm, net.scratch = {{torch.ones(2)}}, nn.BatchNormalization(2), torch.ones(9)
       return net""")
    assert set(mt.Model(file, setup=source).state_dict()) == {
        "gains.1",
        *(f"norm.{name}" for name in ("weight", "bias", "running_mean", "running_var")),
    }


def test_nns_one_hot_runs_char_rnns_fields_and_refuses_others(saved):
    fields = "{output = torch.Tensor(), gradInput = torch.Tensor(), _eye = torch.eye(3), %s = 3}"
    code = f"return torch.setmetatable({fields}, 'nn.OneHot')"
    assert_array_equal(mt.Model(saved(code % "outputSize"))([3, 1]), np.eye(3)[[2, 0]])
    with pytest.raises(mt.LuaError, match=r"nn\.OneHot.*outputSize"):
        mt.Model(saved(code % "classes"))([3, 1])
