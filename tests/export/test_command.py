"""`t7 export`, and its promise that no function in the file runs."""

import re
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from support import ROOT

from mkltorch_lua import Runtime
from mkltorch_lua.t7tool import cli

NETWORK = "local net = nn.Sequential():add(nn.Linear(3, 3)):add(nn.Tanh())"
# What real Torch7's nn.Copy stores when its two types are the same.
COPY = """
    local copy = nn.Copy()
    copy.passesThrough = nil
    copy.updateOutput = function(self, input) self.output:set(input) return input end
    copy.updateGradInput = function(self, input, gradOutput)
       self.gradInput:set(gradOutput)
       return gradOutput
    end
"""


@pytest.fixture
def t7(monkeypatch, capfd, tmp_path):
    """Runs the command in this process, which has already paid for importing PyTorch."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["t7", "export", *map(str, words)])
        return cli.main(), "".join(capfd.readouterr())

    return run


def test_inputs_from_files_and_shapes(t7, saved, imported):
    path = saved("return {epoch = 3, parts = {sum = nn.CAddTable()}}")
    np.save("x é.npy", np.ones((2, 3), ">f4"))
    status, said = t7(
        path, "net.py", "--field", "parts.sum", "--input", "x é.npy", "--input", "2x3"
    )
    assert status == 0, said
    assert "largest error against Lua" in said
    assert imported("net.py").load()(torch.ones(4, 1), torch.ones(4, 1)).tolist() == [[2]] * 4


@pytest.mark.parametrize(
    ("out", "given", "message"),
    [
        ("net.pt", "2x3", "must end in .py or .onnx"),
        ("absent/net.py", "2x3", "absent: No such folder"),
        ("torch.py", "2x3", "would hide the package torch"),
        ("net.py", "2x4", "nn.Sequential: nn.Linear: size mismatch"),
        ("net.py", "2,3", "neither a .npy file nor a shape"),
        ("net.py", "0x3", "must have from 1 to"),
        ("net.py", "99999x99999x99999", "must have from 1 to"),
        ("net.py", "absent.npy", "absent.npy: No such file"),
        ("net.py", "model.t7", "as a .npy file"),
    ],
)
def test_bad_arguments(t7, saved, tmp_path, out, given, message):
    status, said = t7(saved(f"{NETWORK} return net"), out, "--input", given)
    assert status == 1
    assert message in said
    assert [path.name for path in tmp_path.iterdir()] == ["model.t7"]


def test_a_folder_in_the_way_leaves_the_old_weights(t7, saved, tmp_path):
    (tmp_path / "net.py").mkdir()
    (tmp_path / "net.safetensors").write_text("old")
    status, said = t7(saved(f"{NETWORK} return net"), "net.py", "--input", "2x3")
    assert (status, said) == (1, "t7: net.py: Is a directory\n")
    assert (tmp_path / "net.safetensors").read_text() == "old"


@pytest.mark.parametrize(
    "method", ["updateOutput", "updateGradInput", "evaluate", "training", "parameters"]
)
def test_a_stored_method_is_refused_by_name(t7, saved, tmp_path, method):
    code = f"{NETWORK} net:get(2).{method} = function() io.open('ran', 'w') end return net"
    status, said = t7(saved(code), "net.py", "--input", "2x3")
    assert status == 1
    assert f"the {method} of an nn.Tanh is a function stored in the file" in said
    assert [path.name for path in tmp_path.iterdir()] == ["model.t7"]


def test_a_stored_function_that_a_layer_calls(t7, saved, tmp_path):
    setup = """torch.class('nn.Own', 'nn.Module').updateOutput = function(self, x)
       pcall(self:clone().f)
       return x
    end"""
    path = saved("local m = nn.Own() m.f = function() io.open('ran', 'w') end return m", setup)
    status, said = t7(path, "net.py", "--input", "2x3", "--setup", setup)
    assert status == 1
    assert "the f of an nn.Own is a function stored" in said
    assert not (tmp_path / "ran").exists()


def test_a_setup_that_needs_the_gpu_packages(t7, imported, tmp_path):
    setup = """require 'cudnn'
    local Block, parent = torch.class('nn.Block', 'nn.Container')
    function Block:__init() parent.__init(self) self:add(cudnn.ReLU()) end
    function Block:updateOutput(x) return self:get(1):forward(x) * 0.9 + x end"""
    with Runtime(cuda_on_cpu=True) as runtime:
        runtime.run(f"{setup} torch.save('gpu.t7', nn.Block():cuda())")
    status, said = t7("gpu.t7", "net.py", "--input", "2x3", "--setup", setup)
    assert status == 0, said
    result = imported("net.py").load()(torch.tensor([[-1.0, 0, 10]]))
    assert result.tolist() == [[-1, 0, 19]]
    assert "* 0.9 +" in (tmp_path / "net.py").read_text()


def test_stored_functions_that_change_nothing(t7, saved, imported, tmp_path):
    path = saved(f"""
        {NETWORK} {COPY}
        net:get(1).accGradParameters = function() end
        net:get(1).reset = function() io.open('ran', 'w') end
        net:add(copy):add(nn.MapTable(net:get(1):clone())):insert(nn.SplitTable(1), 4)
        return {{model = net, hook = net:get(1).reset}}
    """)
    status, said = t7(path, "net.py", "--input", "2x3", "--field", "model")
    assert status == 0, said
    assert not imported("net.py").load()[0].weight.requires_grad
    assert not (tmp_path / "ran").exists()


def test_a_copy_with_another_function_is_refused(t7, saved):
    path = saved(f"{COPY.replace('return input', 'return input * 2')} return copy")
    status, said = t7(path, "net.py", "--input", "2x3")
    assert status == 1
    assert "of an nn.Copy is a function stored" in said


@pytest.mark.slow
def test_the_example():
    printed = subprocess.check_output([sys.executable, ROOT / "examples/fine_tune.py"], text=True)
    scores = [int(score) for score in re.findall(r"classes: (\d+)%", printed)]
    assert len(scores) == 2
    assert min(scores) > 90
