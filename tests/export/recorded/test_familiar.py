"""Well-known layers, against what their real classes computed in Torch7."""

import gzip

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from support import ROOT

import mkltorch_lua as mt
from mkltorch_lua import export
from mkltorch_lua.export.calls import each, leaves

RECORDS = ROOT / "tests" / "api" / "equals"
LOAD = """return require('torch.t7.load').fromPath(file, {
   policy = require('_app.model.classes').policy(require 'torch.t7.live')})"""


@pytest.fixture
def cases(tmp_path):
    with mt.Runtime() as runtime:

        def load(project):
            file = tmp_path / "cases.t7"
            file.write_bytes(gzip.decompress((RECORDS / f"{project}.t7.gz").read_bytes()))
            found = runtime.run(LOAD, file=file)
            return {n: (export.Network(runtime, c["network"]), c) for n, c in found.items()}

        yield load


def kinds(net):
    return {type(module) for module in net.modules()}


@pytest.mark.slow
@pytest.mark.parametrize("project", sorted(p.name[:-6] for p in RECORDS.glob("*.t7.gz")))
def test_every_recorded_network(cases, project):
    for name, (network, case) in cases(project).items():
        net = export.to_torch(network, [case["input"]])
        got = leaves(net(each(case["input"], torch.tensor)))
        is_random = name in ("filled", "generated")
        for ours, theirs in zip(got, leaves(network.run([case["input"]])), strict=True):
            assert ours.shape == theirs.shape, name
            if not is_random:
                assert_allclose(ours.detach(), theirs, rtol=1e-6, atol=1e-8, err_msg=name)


@pytest.mark.parametrize(
    ("project", "name", "kind"),
    [
        ("torch-rnn", "lstmFromBoth", torch.nn.LSTM),
        ("torch-rnn", "normalised", torch.nn.RNN),
        ("rnn", "stacked", torch.nn.LSTM),
        ("rnn", "seqBoth", torch.nn.LSTM),
        ("fast-neural-style", "instance", torch.nn.InstanceNorm2d),
    ],
)
def test_the_usual_pytorch_layer_is_used(cases, project, name, kind):
    network, case = cases(project)[name]
    assert kind in kinds(export.to_torch(network, [case["input"]]))


def test_a_language_model_carries_the_state_that_it_is_given(cases):
    network, case = cases("torch-rnn")["language"]
    net = export.to_torch(network, [case["input"]])
    text, state = torch.tensor([[1, 3, 2, 2, 1, 3, 1]]), []
    parts = [net(text[:, :3], state), net(text[:, 3:], state)]
    assert_allclose(torch.cat(parts, 1).detach(), network.run([text.numpy()]), rtol=1e-6)


@pytest.mark.slow
def test_a_language_model_takes_any_length_in_onnx(cases, tmp_path):
    network, case = cases("torch-rnn")["language"]
    report = export.export(network, str(tmp_path / "net.onnx"), [case["input"]])
    assert not any(size.isdigit() for size in report.inputs[0].split(",")[0].split(" x "))


@pytest.mark.slow
def test_a_loop_over_time_leaves_the_batch_free_in_onnx(model, tmp_path):
    setup = """
        torch.class('nn.Running', 'nn.Module').updateOutput = function(_, x)
           return torch.cumsum(x, 1):tanh()
        end
    """
    layers = "nn.Running()", "nn.SplitTable(1)", "nn.CAddTable()"
    net = model("return nn.Sequential()" + "".join(f":add({each})" for each in layers), setup)
    assert net.export(tmp_path / "net.py", (5, 2, 3)).inputs[0].startswith("length x batch x ")
    assert net.export(tmp_path / "net.onnx", (5, 2, 3)).inputs[0].startswith("5 x batch x ")


def test_total_variation_keeps_its_penalty(cases):
    network, case = cases("fast-neural-style")["variation"]
    x = torch.tensor(case["input"], requires_grad=True)
    export.to_torch(network, [case["input"]])(x).backward(torch.tensor(case["gradOutput"]))
    assert_allclose(x.grad, case["gradInput"], rtol=1e-6)


@pytest.mark.parametrize(
    ("code", "kind"),
    [("BLSTM(3, 4, 2, true)", torch.nn.LSTM), ("GRU(3, 4, 1)", torch.nn.GRU)],
)
def test_cudnn_layers(code, kind):
    with mt.Runtime() as runtime:
        layer = runtime.run(f"require 'nn'; return require('_app.cuda.rnn').{code}")
        network, x = export.Network(runtime, layer), np.random.default_rng(0).random((7, 5, 3))
        net = export.to_torch(network, [(2, 2, 3)])
        assert kind in kinds(net)
        assert_allclose(net(torch.tensor(x).float()).detach(), network.run([x]), atol=1e-5)


def test_a_namesake_is_recorded_instead(model):
    setup = """
        local Own = torch.class('nn.InstanceNormalization', 'nn.Module')
        function Own:updateOutput(x) return x * self.nOutput end
    """
    net = model("local m = nn.InstanceNormalization(); m.nOutput = 2; return m", setup)
    x = torch.ones(1, 2, 3, 3, dtype=torch.float64)
    assert torch.equal(net.to_torch(x)(x), 2 * x)


def test_the_sampler_of_stn_whose_c_cannot_be_recorded(model):
    setup = """
        local bilinear = require 'nn.bilinear'
        torch.class('nn.BilinearSamplerBHWD', 'nn.Module').updateOutput = function(self, input)
           local images, grid = input[1], input[2]
           local function places(dim)
              return bilinear.places(grid:select(4, dim), images:size(dim + 1))
           end
           grid:data()
           self.output:resize(grid:size(1), grid:size(2), grid:size(3), images:size(4))
           bilinear.sample(self.output, images, places(1), places(2))
           return self.output
        end
    """
    net, random = model("return nn.BilinearSamplerBHWD()", setup), np.random.default_rng(0)
    images, grid = random.random((2, 4, 5, 3)), random.uniform(-1.2, 1.2, (2, 3, 6, 2))
    got = net.to_torch(images, grid)(torch.tensor(images), torch.tensor(grid))
    assert_allclose(got, net([images, grid]), atol=1e-12)


def test_the_batch_is_the_axis_that_the_inputs_share(model, tmp_path):
    branches = "nn.Linear(3, 4)", "nn.Sum(1)", "nn.Sum(2)"
    parallel = "nn.ParallelTable()" + "".join(f":add({each})" for each in branches)
    net = model(f"return nn.Sequential():add({parallel}):add(nn.CAddTable())")
    report = net.export(tmp_path / "net.py", (2, 3), (5, 2, 4), (2, 7, 4))
    sizes = [line.partition(",")[0] for line in report.inputs]
    assert sizes == ["batch x 3", "length x batch x 4", "batch x length2 x 4"]


@pytest.mark.parametrize(("places", "is_noted"), [("x", True), ("(x * 0.5):floor() + 1", False)])
def test_only_indices_that_are_given_are_said_to_count_from_one(model, tmp_path, places, is_noted):
    setup = f"""
        torch.class('nn.Pick', 'nn.Module').updateOutput = function(_, x)
           return torch.range(1, 9):sin():index(1, ({places}):long())
        end
    """
    report = model("return nn.Pick()", setup).export(tmp_path / "net.py", np.array([1.0, 4, 3]))
    assert any("count from 1" in note for note in report.notes) == is_noted
