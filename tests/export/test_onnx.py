"""Whole networks in ONNX Runtime, at other sizes than their examples."""

import numpy as np
import onnx
import onnxruntime
import pytest
from export.examples import CONVNET, sample
from support import ROOT

from mkltorch_lua.export import to_onnx


@pytest.mark.parametrize("most_inside", [2**20, pytest.param(0, marks=pytest.mark.slow)])
def test_onnx_keeps_sizes_free(model, tmp_path, monkeypatch, most_inside):
    monkeypatch.setattr(to_onnx, "MOST_INSIDE", most_inside)
    lua, path, x = model(CONVNET), tmp_path / "net.onnx", sample(3, 3, 14, 21)
    assert len(lua.export(path, (1, 3, 9, 9)).files) == (1 if most_inside else 2)
    session = onnxruntime.InferenceSession(path)
    assert session.get_inputs()[0].shape == ["batch", 3, "height", "width"]
    np.testing.assert_allclose(session.run(None, {"input": x})[0], lua(x), atol=1e-5)
    assert str(ROOT).encode() not in path.read_bytes()


@pytest.mark.slow
def test_a_graph_of_many_slices_is_not_optimised(model, tmp_path, monkeypatch):
    lua, x, counts = model(CONVNET), sample(3, 3, 14, 21), []
    for most in 1000, -1:
        monkeypatch.setattr(to_onnx, "MOST_SLICES_OPTIMISED", most)
        lua.export(path := tmp_path / f"{most}.onnx", (1, 3, 9, 9))
        got = onnxruntime.InferenceSession(path).run(None, {"input": x})[0]
        np.testing.assert_allclose(got, lua(x), atol=1e-5)
        counts.append(len(onnx.load(path).graph.node))
    assert counts[0] < counts[1]


HOURGLASS = """
local net = nn.Identity()
for _ = 1, 2 do
   local low = nn.Sequential():add(nn.SpatialMaxPooling(2, 2)):add(net)
   local both = nn.ConcatTable():add(nn.Tanh()):add(low:add(nn.SpatialUpSamplingNearest(2)))
   net = nn.Sequential():add(both):add(nn.CAddTable())
end
net:insert(nn.SpatialConvolution(1, 2, 3, 3, 2, 2, 1, 1), 1)
return net
"""


def test_onnx_keeps_a_size_free_that_must_be_a_multiple(model, tmp_path):
    lua, path, x = model(HOURGLASS), tmp_path / "net.onnx", sample(3, 1, 8, 40)
    report = lua.export(path, (2, 1, 16, 32))
    assert report.notes == [f"the {side} must be a multiple of 8" for side in ("height", "width")]
    session = onnxruntime.InferenceSession(path)
    assert session.get_inputs()[0].shape == ["batch", 1, "height", "width"]
    np.testing.assert_allclose(session.run(None, {"input": x})[0], lua(x), atol=1e-5)


PYRAMID = """
local coarse = nn.Sequential():add(nn.SpatialConvolution(1, 1, 3, 3, 1, 1, 1, 1))
local both = nn.ParallelTable():add(nn.Tanh()):add(coarse:add(nn.SpatialUpSamplingNearest(2)))
return nn.Sequential():add(both):add(nn.CAddTable())
"""


def test_the_sizes_of_a_pyramid_are_free_together(model, tmp_path):
    lua, path = model(PYRAMID), tmp_path / "net.onnx"
    report = lua.export(path, (2, 1, 8, 8), (2, 1, 4, 4))
    shapes = [["batch", 1, "2*height", "2*width"], ["batch", 1, "height", "width"]]
    assert report.inputs == [" x ".join(map(str, shape)) + ", float32" for shape in shapes]
    session = onnxruntime.InferenceSession(path)
    assert [each.shape for each in session.get_inputs()] == shapes
    fine, coarse = sample(3, 1, 6, 14), sample(3, 1, 3, 7)
    (y,) = session.run(None, {"input1": fine, "input2": coarse})
    np.testing.assert_allclose(y, lua(fine, coarse), atol=1e-5)


def test_the_batch_stays_free_after_such_a_view(model, tmp_path):
    lua = model("return nn.Sequential():add(nn.View(12)):add(nn.Maxout(12, 2, 3))")
    for name in "net.py", "net.onnx":
        assert lua.export(tmp_path / name, (1, 3, 2, 2)).inputs == ["batch x 3 x 2 x 2, float32"]
    session = onnxruntime.InferenceSession(tmp_path / "net.onnx")
    for x in sample(1, 3, 2, 2), sample(5, 3, 2, 2):
        (y,) = session.run(["output"], {"input": x})
        assert y.shape == lua(x).shape
        np.testing.assert_allclose(y, lua(x), atol=1e-5)


@pytest.mark.parametrize("view", ["(-1):setNumInputDims(1)", "(2, -1):setNumInputDims(1)"])
def test_a_view_that_joins_batch_axes_leaves_them_free_in_onnx(model, tmp_path, view):
    lua, path = model(f"return nn.View{view}"), str(tmp_path / "net.onnx")
    assert lua.export(path, (2, 3, 4)).inputs == ["batch x height x width, float32"]
    x = sample(5, 2, 4)
    (y,) = onnxruntime.InferenceSession(path).run(None, {"input": x})
    np.testing.assert_array_equal(y, lua(x))


@pytest.mark.slow
def test_the_input_a_size_and_a_number_can_be_outputs(model, tmp_path):
    path, x = str(tmp_path / "net.onnx"), sample(4, 5)
    setup = """local Counting = torch.class('nn.Counting', 'nn.Module')
    function Counting:updateOutput(x) self.output = {x, x:size(1), 7} return self.output end"""
    model("return nn.Counting()", setup).export(path, (2, 3))
    same, rows, seven = onnxruntime.InferenceSession(path).run(None, {"input": x})
    np.testing.assert_array_equal(same, x)
    assert (rows, seven) == (4, 7)


def test_squeezing_a_longer_axis_in_onnx(model, tmp_path):
    path, x = str(tmp_path / "net.onnx"), sample(4, 5)
    model("return nn.Squeeze(2)").export(path, (2, 3))
    (y,) = onnxruntime.InferenceSession(path).run(None, {"input": x})
    np.testing.assert_array_equal(y, x)
