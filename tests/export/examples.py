"""A network, inputs and a comparison that the tests of whole networks share."""

import numpy as np
import torch

CONVNET = """
    local branches = nn.ConcatTable():add(nn.Identity()):add(nn.SpatialConvolution(4, 4, 1, 1))
    return nn.Sequential():add(nn.SpatialConvolution(3, 4, 3, 5, 2, 1, 1, 2))
       :add(nn.SpatialBatchNormalization(4)):add(nn.ReLU(true)):add(branches):add(nn.CAddTable(true))
       :add(nn.SpatialMaxPooling(3, 3, 2, 2):ceil()):add(nn.Dropout(0.25)):float()
"""


def sample(*shape):
    return np.random.default_rng(7).normal(size=shape).astype(np.float32)


def agree(net, model, *inputs):
    got, wanted = net(*(torch.tensor(x) for x in inputs)), model(*inputs)
    pairs = zip(got, wanted, strict=True) if isinstance(wanted, list) else [(got, wanted)]
    for y, lua_y in pairs:
        assert y.shape == lua_y.shape
        np.testing.assert_allclose(y.detach(), lua_y, rtol=1e-4, atol=1e-5)
