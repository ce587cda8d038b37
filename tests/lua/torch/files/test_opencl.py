"""Checkpoints from cltorch and clnn, whose tensors are laid out as Float ones."""

import struct

import numpy as np

import mkltorch_lua as mt


def counted(text):
    return struct.pack("<i", len(text)) + text


def test_a_network_loads_as_float_and_runs(tmp_path):
    path = tmp_path / "net.t7"
    with mt.Runtime() as runtime:
        runtime.globals.path = str(path)
        expected = runtime.run("""require 'nn'
            local net = nn.Sequential():add(nn.SpatialConvolutionMM(1, 2, 3, 3))
               :add(nn.SpatialMaxPooling(2, 2)):add(nn.Tanh()):float()
            input = torch.rand(1, 6, 6):float()
            local output = net:forward(input)
            net:get(2).indices = net:get(2).indices:float()
            torch.save(path, net)
            return output""")
        data = path.read_bytes()
        for sort in (b"Tensor", b"Storage"):
            data = data.replace(counted(b"torch.Float" + sort), counted(b"torch.Cl" + sort))
        path.write_bytes(data)
        kind, output = runtime.run("net = torch.load(path); return net:type(), net:forward(input)")
    assert kind == "torch.FloatTensor"
    np.testing.assert_array_equal(output, expected)
    assert mt.load(path).modules[0].fields["weight"].dtype == np.float32


def test_the_temporal_convolution_of_clnn(tmp_path):
    path = tmp_path / "layer.t7"
    weight = np.random.default_rng(0).random((4, 3, 2, 1))
    with mt.Runtime() as runtime:
        code = """require 'nn'
            torch.class('nn.TemporalConvolution2', 'nn.Module')
            local layer = nn.TemporalConvolution2()
            layer.sconv = nn.SpatialConvolution(3, 4, 1, 2)
            layer.sconv.weight:copy(weight)
            layer.sconv.bias:zero()
            torch.save(path, layer)"""
        runtime.run(code, path=str(path), weight=weight)
    x = np.random.default_rng(1).random((2, 5, 3))
    with mt.Runtime() as runtime:
        output = runtime.run("return torch.load(path):forward(x)", path=str(path), x=x)
    expected = sum(x[:, k : k + 4] @ weight[:, :, k, 0].T for k in range(2))
    np.testing.assert_allclose(output, expected)
