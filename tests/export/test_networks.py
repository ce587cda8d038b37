"""Whole networks in PyTorch: their source, their sizes, and how they train."""

import ast
import copy
import pickle

import numpy as np
import pytest
import torch
from export.examples import CONVNET, agree, sample
from safetensors.torch import load_file

from mkltorch_lua.export import ExportError, lowering
from mkltorch_lua.export.modules import stock

CELL = """
    local x, h = nn.Identity()():annotate{name = 'x'}, nn.Identity()():annotate{name = 'prev h'}
    local sums = nn.CAddTable(){nn.Linear(3, 8)(x):annotate{name = 'i2h'},
                                nn.Linear(4, 8)(h):annotate{name = 'forward'}}
    local gate, new = nn.SplitTable(2)(nn.Reshape(2, 4)(sums)):split(2)
    local out = nn.CMulTable(){nn.Sigmoid()(gate), nn.Tanh()(new)}
    return nn.gModule({x, h}, {out, nn.LogSoftMax()(out):annotate{name = '"); 1 / 0 #'}})
"""


def test_the_files_stand_alone(model, imported, tmp_path):
    lua, path = model(CONVNET), tmp_path / "ü net.py"
    report = lua.export(path, (1, 3, 9, 9))
    assert report.inputs == ["batch x 3 x height x width, float32"]
    assert report.error < 1e-5
    source = path.read_text()
    assert "nn.Conv2d(3, 4, kernel_size=(5, 3), stride=(1, 2), padding=(2, 1))," in source
    imports = [node for node in ast.walk(ast.parse(source)) if "Import" in type(node).__name__]
    packages = {getattr(node, "module", node.names[0].name).split(".")[0] for node in imports}
    assert packages == {"torch", "safetensors"}
    net = imported(path).load()
    assert not net.training
    assert load_file(tmp_path / "ü net.safetensors").keys() == net.state_dict().keys()
    assert {each.name for each in tmp_path.iterdir()} - {"__pycache__"} == {
        "model.t7",
        "ü net.py",
        "ü net.safetensors",
    }
    agree(net, lua, sample(3, 3, 14, 21))
    assert net[:2](torch.zeros(1, 3, 9, 9)).shape == (1, 4, 9, 5)


def test_training_leaves_the_model_alone(model):
    lua, x = model(CONVNET), sample(4, 3, 9, 9)
    before, net = lua(x), lua.to_torch(x).train()
    y = net(torch.tensor(x))
    assert 0.1 < (y == 0).float().mean() < 0.4
    y.sum().backward()
    torch.optim.SGD(net.parameters(), 0.1).step()
    assert net[1].running_mean.any()
    assert all(p.grad is not None for p in net.parameters())
    assert np.array_equal(lua(x), before)
    assert type(pickle.loads(pickle.dumps(net))[3]) is type(net[3])


def test_exporting_draws_no_random_numbers(model):
    lua = model("return nn.SpatialFractionalMaxPooling(2, 2, 3, 3)")
    runtime = lua._runtime
    states = runtime.eval("torch.getRNGState()").copy(), torch.get_rng_state()
    lua.to_torch((2, 1, 8, 8))
    assert np.array_equal(runtime.eval("torch.getRNGState()"), states[0])
    assert torch.equal(torch.get_rng_state(), states[1])


def test_a_graph_keeps_its_names(model, imported, tmp_path):
    lua = model(CELL)
    lua.export(tmp_path / "net.py", (2, 3), (2, 4))
    source = (tmp_path / "net.py").read_text()
    assert "def forward(self, x, prev_h):" in source
    assert "i2h = self.i2h(x)" in source
    assert "torch.sigmoid(split1[0]) * torch.tanh(split1[1])" in source
    agree(imported(tmp_path / "net.py").load(), lua, sample(5, 3), sample(5, 4))


def test_a_graph_inside_a_sequential_of_several_inputs(model):
    lua = model(f"return nn.Sequential():add((function() {CELL} end)()):add(nn.JoinTable(2))")
    agree(lua.to_torch((2, 3), (2, 4)), lua, sample(5, 3), sample(5, 4))


def test_shared_and_flattened_weights(model):
    lua = model("""
        local first, norm, back = nn.Linear(3, 3), nn.BatchNormalization(3), nn.Linear(3, 3)
        local net = nn.Sequential():add(first):add(norm):add(first:clone('weight', 'gradWeight'))
           :add(norm):add(back)
        net:getParameters()
        back.weight = first.weight:t()
        return net
    """)
    net = copy.deepcopy(lua.to_torch((2, 3)))
    assert net[0].weight is net[2].weight is net[4].weight
    assert net[0].bias is not net[2].bias
    assert net[1] is net[3]
    assert sum(p.numel() for p in net.parameters()) == 9 + 3 * 3 + 6
    agree(net, lua, sample(4, 3))


def test_shared_weights_that_are_rearranged(model):
    net = model("""
        local first = nn.SpatialDepthWiseConvolution(2, 2, 1, 1)
        return nn.ConcatTable():add(first):add(first:clone('weight', 'bias'))
    """).to_torch((2, 2, 3, 3))
    assert net[0] is net[1]


def test_weights_that_only_overlap_are_noted(model, tmp_path):
    lua = model("""
        local big, small = nn.Linear(3, 3), nn.Linear(3, 2)
        small.weight = big.weight:narrow(1, 2, 2)
        return nn.Sequential():add(big):add(small)
    """)
    assert "0.weight and 1.weight overlap" in str(lua.export(tmp_path / "net.py", (2, 3)))


@pytest.mark.parametrize("layer", ["nn.LeakyReLU(0.2, true)", "nn.MulConstant(3, true)"])
@pytest.mark.parametrize(
    "reader",
    [
        "nn.Concat(2):add(nn.Identity()):add(LAYER)",
        "nn.ConcatTable():add(LAYER):add(nn.Identity())",
        "(function(x) return nn.gModule({x}, {nn.CAddTable(){nn.Tanh()(LAYER(x)), x}}) end)"
        "(nn.Identity()())",
    ],
)
def test_overwriting_that_another_layer_sees(model, layer, reader):
    lua = model(
        f"return nn.Sequential():add(nn.Linear(3, 3)):add({reader.replace('LAYER', layer)})"
    )
    net = lua.to_torch(sample(2, 3))
    agree(net, lua, sample(4, 3))
    net(torch.ones(2, 3))[0].sum().backward()


def test_overwriting_that_nothing_sees_is_dropped(model):
    net = model("return nn.Sequential():add(nn.Tanh()):add(nn.ReLU(true))").to_torch((2, 3))
    net(torch.ones(2, 3, requires_grad=True)).sum().backward()
    assert not net[1].inplace


def test_a_view_that_drops_a_batch_of_one(model):
    lua = model("return nn.Sequential():add(nn.View(12)):add(nn.Linear(12, 2)):add(nn.SoftMax())")
    net = lua.to_torch((1, 3, 2, 2))
    for batch in 1, 4:
        agree(net, lua, sample(batch, 3, 2, 2))


def test_a_vector_splits_into_numbers(model):
    parts = model("return nn.SplitTable(1)").to_torch((3,))(torch.arange(3.0))
    assert [part.tolist() for part in parts] == [0, 1, 2]


def test_layers_that_were_frozen_with_empty_methods(model):
    net = model("""
        local block = nn.Sequential():add(nn.Linear(3, 3)):add(nn.BatchNormalization(3))
        block.parameters, block.training = function() end, function() end
        return nn.Sequential():add(block):add(nn.BatchNormalization(3))
    """).to_torch((4, 3))
    net.train()(torch.tensor(sample(4, 3)))
    assert [name for name, p in net.named_parameters() if p.requires_grad] == ["1.weight", "1.bias"]
    assert not net[0][1].running_mean.any()
    assert net[1].running_mean.any()


def test_a_size_at_which_lua_differs_is_refused(model, tmp_path, imported):
    lua = model("return nn.SpatialMaxPooling(1, 1, 3, 3):ceil()")
    assert "axis 2 of input 1 is fixed at 4" in str(lua.export(tmp_path / "net.py", (2, 1, 4, 4)))
    with pytest.raises(ValueError, match="axis 2 of input 1 must have the size 4"):
        imported(tmp_path / "net.py").load()(torch.zeros(2, 1, 5, 4))


def test_a_batch_that_comes_second_in_one_input(model, tmp_path):
    lua = model("""
        return nn.Sequential():add(nn.ParallelTable():add(nn.Sum(1)):add(nn.Identity()))
           :add(nn.CAddTable())
    """)
    report = lua.export(tmp_path / "net.py", (5, 2, 3), (2, 3))
    assert not {"5", "2", "3"} & set(report.inputs[0].partition(",")[0].split(" x "))
    assert report.inputs[0].split(" x ", 1)[1] == report.inputs[1]


def test_indices(model, tmp_path):
    lua = model("return nn.Sequential():add(nn.LookupTable(9, 3)):add(nn.Sum(2))")
    for example in (2, 5), "2x5:9", np.arange(1, 7).reshape(2, 3):
        agree(lua.to_torch(example), lua, np.array([[9, 1, 4]]))
    lua.export(tmp_path / "net.py", (2, 5))
    assert "count from 1" in ast.get_docstring(ast.parse((tmp_path / "net.py").read_text()))


@pytest.mark.parametrize(
    ("code", "inputs"),
    [
        ("nn.Index(1)", [(4, 3), "2:4"]),
        ("nn.Sequential():add(nn.JoinTable(1)):add(nn.Linear(4, 2))", [[1, 2], [3, 4]]),
        ("nn.SelectTable('b')", [{"a": (2,), "b": torch.ones(3, requires_grad=True)}]),
        ("nn.CriterionTable(nn.MarginRankingCriterion(0.1))", [[(9,), (9,)], [1.0, -1, 1] * 3]),
        ("nn.CriterionTable(nn.CosineEmbeddingCriterion(0.1))", [[(8, 3)] * 2, [1.0, -1] * 4]),
    ],
)
def test_forms_of_input(model, tmp_path, code, inputs):
    report = model(f"return {code}").export(tmp_path / "net.py", *inputs)
    assert report.error < 1e-5
    assert "fixed" not in str(report)


def test_the_type_is_float32_unless_all_is_float64(model):
    lua = model("return nn.Linear(3, 2)")
    assert lua.to_torch((2, 3)).weight.dtype == torch.float32
    assert lua.to_torch(np.ones((2, 3))).weight.dtype == torch.float64
    assert (
        model("return nn.Linear(3, 2):float()").to_torch(np.ones(3)).weight.dtype == torch.float32
    )


def test_mklnn(model):
    lua = model(f"return mklnn.convert((function() {CONVNET} end)(), 'mkl')", "require 'mklnn'")
    agree(lua.to_torch((2, 3, 9, 9)), lua, sample(1, 3, 12, 9))


@pytest.mark.parametrize(
    ("criterion", "target"),
    [
        *((f"{name}Criterion()", "real") for name in ("MSE", "Abs", "SmoothL1", "DistKLDiv")),
        ("BCECriterion(torch.rand(3), false)", "real"),
        ("MultiLabelSoftMarginCriterion()", "real"),
        ("MultiLabelSoftMarginCriterion(nil, 0)", "real"),
        ("MSECriterion(0)", "real"),
        ("SoftMarginCriterion()", "signs"),
        ("HingeEmbeddingCriterion(0.7)", "signs"),
        ("ClassNLLCriterion(torch.rand(3))", "classes"),
        ("CrossEntropyCriterion(torch.rand(3), false)", "classes"),
    ],
)
def test_a_criterion_in_a_graph(model, criterion, target):
    lua = model(f"""
        local x, target = nn.Identity()(), nn.Identity()()
        return nn.gModule({{x, target}}, {{nn.{criterion}{{nn.Sigmoid()(x), target}}}})
    """)
    x = sample(4, 3)
    wanted = {"real": abs(x) % 1, "signs": np.sign(x), "classes": np.float32([1, 3, 2, 3])}[target]
    agree(lua.to_torch(x, wanted), lua, x, wanted)


def test_a_mismatch_names_the_first_layer_and_writes_nothing(model, tmp_path, monkeypatch):
    lua = model("""
        local inner = nn.Sequential():add(nn.Abs()):add(nn.Tanh())
        return nn.Sequential():add(nn.Linear(3, 3)):add(inner):add(nn.Tanh())
    """)
    lua.to_torch((2, 3))
    monkeypatch.setitem(lowering.KNOWN, "nn.Tanh", lambda call: stock("nn.Sigmoid"))
    (tmp_path / "net.py").write_text("old")
    with pytest.raises(ExportError, match=r"first in layer 2\.2 \(nn\.Tanh\): it is off by"):
        lua.export(tmp_path / "net.py", (2, 3))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.t7", "net.py"]
    assert (tmp_path / "net.py").read_text() == "old"


def test_a_random_network_is_checked_layer_by_layer(model, monkeypatch):
    lua = model("return nn.Sequential():add(nn.Dropout(0.5, nil, nil, true)):add(nn.Tanh())")
    assert (lua.to_torch((4, 9))(torch.ones(4, 9)) == 0).any()
    monkeypatch.setitem(lowering.KNOWN, "nn.Tanh", lambda call: stock("nn.Sigmoid"))
    with pytest.raises(ExportError, match=r"layer 2 \(nn\.Tanh\)"):
        lua.to_torch((4, 9))


@pytest.mark.parametrize(
    ("setup", "code"),
    [
        ("", "local m = nn.Tanh(); m.updateOutput = TRIPLE; return m"),
        ("nn.Tanh.updateOutput = TRIPLE", "return nn.Tanh()"),
        ("torch.class('nn.Own', 'nn.Tanh').updateOutput = TRIPLE", "return nn.Own()"),
        ("torch.class('nn.Own', 'nn.Tanh').forward = TRIPLE", "return nn.Own()"),
    ],
)
def test_a_changed_forward_pass_is_not_taken_for_the_class(model, setup, code):
    triple = "function(self, x) self.output = x * 3; return self.output end"
    lua = model(code.replace("TRIPLE", triple), setup.replace("TRIPLE", triple))
    assert lua.to_torch((2, 3))(torch.ones(2, 3)).tolist() == [[3] * 3] * 2


def test_a_programs_namesake_of_a_known_class_is_not_taken_for_it(model):
    lua = model("return nn.CReLU():add(nn.Tanh())", "torch.class('nn.CReLU', 'nn.Sequential')")
    assert [type(each) for each in lua.to_torch((2, 3))] == [torch.nn.Tanh]


def test_a_subclass_of_a_container_keeps_its_children(model):
    lua = model(
        "return nn.Block():add(nn.Linear(3, 2)):add(nn.Tanh())",
        "torch.class('nn.Block', 'nn.Sequential')",
    )
    assert [type(each) for each in lua.to_torch((2, 3))] == [torch.nn.Linear, torch.nn.Tanh]
