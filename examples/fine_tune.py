"""From a checkpoint that was saved on a GPU to fine-tuning in PyTorch.

The checkpoint here tells horizontal bars from vertical ones. It is exported, given a new last
layer, and taught a third class. Needs the `export` extra.
"""

import argparse
import importlib
import subprocess
import sys
import tempfile

import torch
from torch import nn

# Stands in for a download: a table of cudnn layers and CudaTensors, as a training script saves it.
CHECKPOINT = """
require 'cudnn'
torch.manualSeed(1)
local net = nn.Sequential()
   :add(cudnn.SpatialConvolution(1, 8, 3, 3, 1, 1, 1, 1))
   :add(cudnn.SpatialBatchNormalization(8)):add(cudnn.ReLU(true))
   :add(cudnn.SpatialMaxPooling(8, 8))
   :add(nn.View(8):setNumInputDims(3)):add(nn.Dropout(0.1)):add(nn.Linear(8, 2)):cuda()
local criterion = nn.CrossEntropyCriterion():cuda()
for _ = 1, 100 do
   local pictures, labels = torch.randn(16, 1, 8, 8):mul(0.1), torch.Tensor(16):random(2)
   for i = 1, 16 do pictures[i][1]:select(labels[i], torch.random(8)):add(1) end
   pictures, labels = pictures:cuda(), labels:cuda()
   criterion:forward(net:forward(pictures), labels)
   net:zeroGradParameters()
   net:backward(pictures, criterion:backward(net.output, labels))
   net:updateParameters(0.1)
end
torch.save('checkpoint.t7', {model = net, epoch = 1})
"""


def batch(size: int, classes: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Horizontal, vertical and diagonal bars. PyTorch numbers classes from 0, and Lua from 1."""
    pictures, labels = 0.1 * torch.randn(size, 1, 8, 8), torch.randint(classes, (size,))
    for picture, label in zip(pictures[:, 0], labels, strict=True):
        place = int(torch.randint(8, ()))
        (picture[place], picture[:, place], picture.diagonal(place % 3))[label].add_(1)
    return pictures, labels


def accuracy(net: nn.Module, classes: int) -> float:
    pictures, labels = batch(500, classes)
    with torch.no_grad():
        return float((net.eval()(pictures).argmax(1) == labels).float().mean())


def fine_tune(folder: str) -> None:
    th = [sys.executable, "-m", "mkltorch_lua"]
    subprocess.run([*th, "--cuda-on-cpu", "-e", CHECKPOINT], cwd=folder, check=True)

    # t7 export checkpoint.t7 bars.py --field model --input 1x1x8x8
    t7 = [sys.executable, "-m", "mkltorch_lua.t7tool"]
    export = ["export", "checkpoint.t7", "bars.py", "--field", "model", "--input", "1x1x8x8"]
    subprocess.run([*t7, *export], cwd=folder, check=True)

    # From here on it is plain PyTorch.
    sys.path.insert(0, folder)
    net = importlib.import_module("bars").load()
    torch.manual_seed(1)
    print(f"as exported, on two classes: {accuracy(net, 2):.0%}")

    net[-1] = nn.Linear(net[-1].in_features, 3)
    optimiser = torch.optim.Adam(net.parameters(), lr=0.02)
    net.train()
    for _ in range(150):
        pictures, labels = batch(32, 3)
        optimiser.zero_grad()
        nn.functional.cross_entropy(net(pictures), labels).backward()
        optimiser.step()
    print(f"fine-tuned, on three classes: {accuracy(net, 3):.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", metavar="FOLDER", help="leave the files in this existing folder")
    with tempfile.TemporaryDirectory() as scratch:
        fine_tune(parser.parse_args().keep or scratch)
