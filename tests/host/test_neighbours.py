"""Right results beside PyTorch, after a fork, and without oneDNN. Each runs in its own process."""

import importlib.util
import os
import subprocess
import sys

import pytest
from support import PATIENCE, WINDOWS

# Every threaded back end, against sums and doubles that do not depend on it.
WORK = """
require 'nn'
torch.setnumthreads(2)
for _, name in ipairs{'torch.FloatTensor', 'torch.DoubleTensor'} do
   local a, b = torch.rand(300, 200):type(name), torch.rand(200, 250):type(name)
   assert(math.abs((a * b):sum() / a:sum(1):cmul(b:sum(2)):sum() - 1) < 1e-5, 'product')
   local x = torch.rand(500000):type(name)
   assert((torch.exp(x):log() - x):abs():max() < 1e-5, 'formula')
end
for _, size in ipairs{3, 4} do
   local exact = nn.Sequential():add(nn.SpatialConvolution(64, 64, size, size))
   exact:add(nn.SpatialAveragePooling(2, 2)):zeroGradParameters()
   local net, x = exact:clone():float(), torch.randn(4, 64, 16, 16)
   local y = exact:forward(x)
   local function agree(got, wanted) assert(got:double():dist(wanted) < 1e-4 * wanted:norm()) end
   agree(net:forward(x:float()), y)
   agree(net:backward(x:float(), y:float()), exact:backward(x, y))
   agree(net:get(1).gradWeight, exact:get(1).gradWeight)
end
local scores = torch.randn(512, 512)
local shares = nn.SoftMax():float():forward(scores:float())
assert(shares:double():dist(nn.SoftMax():forward(scores)) < 1e-5, 'softmax')
return jit.os ~= 'Windows' and io.open('/proc/self/maps'):read('*a'):find('libdnnl') ~= nil
"""

STEPS = f"""
import os, signal

def lua(uses_onednn={not WINDOWS}):
    import mkltorch_lua
    assert mkltorch_lua.run({WORK!r}) is uses_onednn

def pytorch():
    import torch
    torch.set_num_threads(2)
    a, b = torch.rand(300, 200).double(), torch.rand(200, 250).double()
    assert torch.isclose((a @ b).sum(), a.sum(0) @ b.sum(1))
    y = torch.conv2d(torch.ones(4, 16, 32, 32), torch.ones(16, 16, 3, 3))
    assert y.min() == y.max() == 144

def forked():
    if not hasattr(os, "fork"):
        return
    child = os.fork()
    if child == 0:
        signal.alarm(60)
        lua()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""

needs_pytorch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")


def run(steps):
    env = os.environ | {"MKLTORCH_BACKEND": "mkl", "OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2"}
    command = [sys.executable, "-W", "ignore", "-c", STEPS + steps]
    done = subprocess.run(command, capture_output=True, text=True, env=env, timeout=2 * PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_a_forked_child_computes_after_the_parent_used_threads():
    assert run("lua(); forked(); lua()") == ""


@needs_pytorch
def test_pytorch_imported_first():
    assert run("pytorch(); forked(); lua(); pytorch(); forked(); lua()") == ""


@needs_pytorch
def test_pytorch_imported_afterwards():
    assert run("lua(); pytorch(); lua(); forked()") == ""


def test_a_missing_onednn_warns_once_and_goes_on():
    warnings = run("""
from mkltorch_lua.host import libraries
libraries.onednn_path = lambda: os.fsencode(libraries.locate("no-such-package", "absent"))
lua(False); lua(False)""").splitlines()
    assert len(warnings) == 1
    assert "oneDNN did not load" in warnings[0]
