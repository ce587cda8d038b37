"""Networks that were saved on a GPU."""

import numpy as np
import pytest
import torch
from export.examples import agree, sample

import mkltorch_lua as mt
from mkltorch_lua.export import ExportError


@pytest.mark.parametrize("cuda_on_cpu", [False, True])
def test_cudnn(saved, cuda_on_cpu):
    code = """
        return nn.Sequential():add(cudnn.SpatialConvolution(4, 6, 3, 3, 1, 1, 1, 1, 2))
           :add(cudnn.SpatialBatchNormalization(6)):add(cudnn.ClippedReLU(0.5, true))
           :add(cudnn.SpatialFullConvolution(6, 2, 2, 2, 2, 2, 0, 0, 0, 0, 2)):add(cudnn.Tanh(true))
           :add(cudnn.SpatialAveragePooling(3, 3, 2, 2, 1, 1):ceil()):add(cudnn.LogSoftMax()):cuda()
    """
    path = saved(code, "require 'cudnn'", cuda_on_cpu=True)
    net = mt.Model(path, cuda_on_cpu=cuda_on_cpu).to_torch((2, 4, 5, 5))
    agree(net, mt.Model(path), sample(3, 4, 6, 7))


def test_a_layer_that_counts_on_the_gpu(saved):
    setup = """require 'cunn'
    local Best = torch.class('nn.Best', 'nn.Module')
    function Best:updateOutput(x)
       assert(torch.type(x) == 'torch.CudaTensor')
       self.top, self.place = self.top or x.new(), self.place or x.new()
       torch.max(self.top, self.place, x, 2)
       self.output = x:gt(0):cmul(x):gather(2, self.place) + self.place
       return self.output
    end
    function Best:updateGradInput(x, g)
       assert(torch.type(g) == 'torch.CudaTensor')
       self.gradInput:resizeAs(x):zero():scatter(2, self.place, g)
       return self.gradInput
    end"""
    path = saved("return nn.Sequential():add(nn.Best()):cuda()", setup, cuda_on_cpu=True)
    lua, x = mt.Model(path, setup=setup, cuda_on_cpu=True), np.float32([[1, 5, 2], [-1, -3, -2]])
    assert lua.activations(x)["1"].tolist() == lua(x).tolist() == [[7], [1]]
    agree(lua.to_torch(x), lua, sample(4, 6))
    leaf = torch.tensor(x, requires_grad=True)
    lua.as_module()(leaf).sum().backward()
    assert leaf.grad.tolist() == [[0, 1, 0], [1, 0, 0]]
    with pytest.raises(ExportError, match="add require 'cunn' to the setup"):
        mt.Model(path, setup=setup.replace("cunn", "nn")).to_torch(x)
