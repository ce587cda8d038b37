"""Layers that no table knows are exported from their recordings."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import mkltorch_lua as mt
from mkltorch_lua import export
from mkltorch_lua.export import samples
from mkltorch_lua.export.calls import leaves

LAYERS = Path(__file__).with_name("layers.lua")

# The sizes that a layer is exported at, others that it must take, and code that it must have.
FREE = {
    "Gram": ("2x3x40x50", "1x5x2x7", "/ (channels * height * width)"),
    "Mixing": ("2x16x4x4", "3x16x5x7", "x.flatten(2)"),
    "Gate": ("2x4x5x5", "3x4x2x9", "torch.sigmoid(x[:, :2]) * x[:, 2:]"),
    "Shuffle": ("1x8x3x3", "2x4x5x2", "channels // 4"),
    "Interleave": ("2x3", "5x1", "torch.stack([torch.sin(x), torch.cos(x)], 2)"),
    "Border": ("1x2x3x3", "2x1x6x4", "F.pad(x, (2, 2, 1, 1), value=-1)"),
    "Differences": ("2x2x4x4", "1x3x9x2", "x[:, :, 1:, :-1]"),
    "Centre": ("1x2x8x8", "2x1x37x3", "height // 4"),
    "Windows": ("2x7", "3x12", "x.unfold(1, 3, 2)"),
    "Affine": ("3x2", "4x2", "x[:, 1]"),
    "Halves": ("2x6", "1x14", "x[:, :features // 2]"),
    "Attention": ("2x3x4 2x5x4 2x5x6", "3x1x9 3x7x9 3x7x2", "x1 @ x2.transpose(1, 2)"),
    "Causal": ("2x4x4", "1x7x7", ".triu(1)"),
    "LayerNorm": ("2x5", "7x5", "x.mean(1, keepdim=True)"),
    "Dense": ("1x5", "4x5", "x @ self.weight.t()"),
    "Masked": ("2x5 2x5", "3x2 3x2", "~(x2 < 0.5)"),
    "Native": ("2x5", "3x8", "(x * 2).softmax(1)"),
    "NativeImages": ("2x3x5x5", "3x3x5x5", "conv2d"),
    "Ranked": ("2x5", "3x8", "x.sort(1, descending=True)"),
    "Hot": ("4:6", "9:6", "index_select"),
    "Reverse": ("2x4", "3x9", "torch.arange(features, 0, -1"),
    "Coordinates": ("1x2x3x4", "2x1x5x9", "torch.cat([x, "),
    "Blur": ("3x4x4", "3x6x5", "F.conv2d("),
    "Solve": ("3x4", "5x2", "torch.linalg.inv("),
    "Rescale": ("2x5", "4x3", "x[0, 1]"),
    "Angle": ("2x5", "4x3", "torch.acos("),
    "Asserting": ("2x5", "3x3", "return x * 2"),
    "Monitor": ("2x5", "3x3", "return x * 3"),
    "EachRow": ("2x5", "7x5", "torch.vmap("),
    "Boxes": ("2x4", "5x4", "torch.vmap("),
    "Highway": ("2x5", "3x5", "self.net(x)"),
    "Flattening": ("1x3x9x9", "2x3x14x5", "self.net(x)"),
    "Resizing": ("2x3x5", "4x1x5", "self.net_2("),
    "Overwriting": ("2x5", "3x5", "self.net_1("),
    "Tapping": ("2x5", "3x5", "net_1_out]"),
    "Hyper": ("3x5", "6x5", "self.net_bias"),
}
QUICK = {"Angle", "Dense", "EachRow", "Gate", "Halves", "Highway", "Hot", "Masked"}
QUICK |= {"Asserting", "Boxes", "Mixing", "Overwriting", "Rescale"}


@pytest.fixture(scope="module")
def make():
    with mt.Runtime() as runtime:
        makers = runtime.run("return dofile(path)", path=str(LAYERS))
        yield lambda name: export.Network(runtime, makers[name]())


def drawn(shapes):
    given = [samples.parse(shape).draw(None).astype(float) for shape in shapes.split()]
    return [x + 0.1 * i * (x % 1 != 0) for i, x in enumerate(given)]


def exported(network, shapes):
    return export.to_torch(network, drawn(shapes))


def assert_same(net, network, inputs):
    got, wanted = net(*map(torch.tensor, inputs)), network.run(inputs)
    for ours, theirs in zip(leaves(got), leaves(wanted), strict=True):
        assert ours.shape == theirs.shape
        assert_allclose(ours.detach(), theirs, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in FREE]
)
def test_sizes_stay_free_in_readable_code(make, name):
    first, other, code = FREE[name]
    network = make(name)
    net = exported(network, first)
    assert_same(net, network, drawn(other))
    source = inspect.getsource(inspect.getmodule(net))
    assert code in source
    assert "as_strided" not in source


@pytest.mark.slow
@pytest.mark.parametrize("name", [*sorted(FREE.keys() - {"Solve"}), "Trace", "Decay", "Reversal"])
def test_in_onnx(make, name, tmp_path):
    shapes = FREE[name][0] if name in FREE else {"Decay": "2x4x3"}.get(name, "3x3")
    report = export.export(make(name), str(tmp_path / "net.onnx"), drawn(shapes))
    assert report.error < 1e-4


@pytest.mark.parametrize(
    ("name", "first", "free", "refused", "note"),
    [
        ("Decay", "2x4x3", "5x4x1", "2x5x3", "batch x 4 x features, because Lua loops over it"),
        ("Tabulated", "2x4", "3x4", "2x5", "fixes the size at batch x 4"),
        ("Resampled", "2x3x4x3", "1x2x4x3", "2x3x5x3", "at batch x channels x 4 x 3"),
        ("Halves", "2x6", "2x2", "2x5", "needs features to be a multiple of 2"),
    ],
)
def test_a_fixed_size_is_told_and_others_are_refused(make, name, first, free, refused, note):
    network = make(name)
    net = exported(network, first)
    assert note in " ".join(inspect.getmodule(net).__doc__.split())
    assert_same(net, network, drawn(free))
    with pytest.raises(ValueError, match=name):
        net(*map(torch.tensor, drawn(refused)))


def test_onnx_has_running_products_and_broadcasts_an_inner_slice(make, tmp_path):
    report = export.export(make("Compounding"), str(tmp_path / "net.onnx"), drawn("3x4"))
    assert report.inputs == ["batch x length, float32"]
    assert report.error < 1e-5


def test_gradients_pass_through_partial_writes(make):
    net, x = exported(make("Gate"), "2x4x3x3"), torch.tensor(drawn("1x4x2x2")[0])
    assert list(dict(net.named_parameters())) == ["weight"]
    assert torch.autograd.gradcheck(net, x.requires_grad_())


def test_a_parameter_read_as_a_number_trains(make):
    net = exported(make("Rescale"), "2x5")
    net(torch.tensor(drawn("2x5")[0])).square().sum().backward()
    assert net.weight.grad.item() != 0


def test_recording_leaves_the_weights_as_they_were(make):
    network = make("Clipping")
    before = network.module["weight"].copy()
    lua = network.runtime.require("_app.export.recorded")
    lua["record"](network.module, "training", "forward", drawn("2x5")[0], [])
    assert abs(before).max() > 0.5
    assert_allclose(network.module["weight"], before)


def test_noise_is_drawn_only_in_training(make):
    net, x = exported(make("Noisy"), "2x5"), torch.ones(50, 40, dtype=torch.float64)
    assert net(x).unique().tolist() == [0.5]
    noisy = net.train()(x)
    assert noisy.unique().tolist() == [0, 1]
    assert 0.4 < noisy.mean() < 0.6


def test_a_sampler_draws_in_evaluation(make):
    net, ones = exported(make("Sampler"), "2x3 2x3"), torch.ones(100, 100, dtype=torch.float64)
    draws = net(3 * ones, np.log(4) * ones)
    assert_allclose([draws.mean(), draws.std()], [3, 2], atol=0.15)


def test_running_statistics_move_in_training(make):
    network, (x,) = make("Centring"), drawn("4x5")
    net = exported(network, "2x5").train()
    network.module.training()
    assert_allclose(net(torch.tensor(x)), network.module.forward(x))
    assert_allclose(net.running, network.module["running"])
    assert_same(net.eval(), network, [x])


def test_each_call_starts_without_state_unless_it_is_passed(make):
    net, x = exported(make("Remembering"), "2x5"), torch.ones(3, 5, dtype=torch.float64)
    assert [net(x)[0, 0], net(x)[0, 0], net(x, last_total=x[:1])[0, 0]] == [6, 6, 8]


@pytest.mark.parametrize(
    ("name", "wanted", "is_noted"),
    [("Reversal", [-0.5, -0.5], True), ("Binarise", [1, 0], True), ("Cube", [0.75, 12], False)],
)
def test_a_backward_pass_of_its_own_is_kept(make, name, wanted, is_noted):
    net = exported(make(name), "2x5")
    x = torch.tensor([[0.5, -2.0]], dtype=torch.float64, requires_grad=True)
    net(x).sum().backward()
    assert x.grad[0].tolist() == wanted
    assert ("backward pass" in inspect.getmodule(net).__doc__) == is_noted


@pytest.mark.parametrize(("weight", "factor"), [(0.5, 2), (4, -0.25), (0.1, 4)])
def test_a_test_of_the_weights_goes_as_it_does_for_the_saved_ones(make, weight, factor):
    network = make("Floored")
    network.module["weight"][:] = weight
    net = exported(network, "2x5")
    assert net(torch.ones(1, 3, dtype=torch.float64)).tolist() == [[factor] * 3]
    assert "tests its weights in Lua" in " ".join(inspect.getmodule(net).__doc__.split())


def test_a_backward_pass_that_is_lost_is_told(make):
    net = exported(make("Swapping"), "2x3 2x3")
    assert "has a backward pass in Lua that is not" in inspect.getmodule(net).__doc__


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("Branching", "path depends on the data"),
        ("Comparing", "path depends on the data"),
        ("AfterAsserting", "path depends on the data"),
        ("Weighing", "path depends on the data"),
        ("Applying", "apply"),
        ("Selecting", "maskedSelect"),
        ("Counting", "needs its value"),
        ("Factoring", "no PyTorch code for the operation lapack.geqrf"),
    ],
)
def test_a_refusal_names_the_layer_and_the_line(make, name, reason):
    lines = LAYERS.read_text().splitlines()
    line = next(i for i, text in enumerate(lines, 1) if text.endswith(f"refused: {name}"))
    with pytest.raises(
        export.ExportError, match=rf"nn\.{name}: .*lua:{line}: .*{re.escape(reason)}"
    ):
        exported(make(name), "3x3")
