"""`t7 summary` and `t7 convert --weights`."""

import sys

import numpy as np
import pytest
import safetensors.numpy

import mkltorch_lua as mt
from mkltorch_lua.t7tool import cli

OWN = """require 'nn'
local Own = torch.class('nn.Own', 'nn.Module')
function Own:updateOutput(x) return x end"""

CHECKPOINT = """local linear = nn.Linear(4, 4)
local x = nn.Identity()()
local graph = nn.gModule({x}, {linear(x):annotate{name = 'hidden'}})
torch.save(file, {model = nn.Sequential():add(nn.SpatialConvolution(3, 2, 3, 3))
   :add(nn.SpatialBatchNormalization(2)):add(nn.SpatialFullConvolution(2, 1, 2, 2))
   :add(nn.View(-1, 4)):add(graph):add(linear:clone('weight', 'bias')):add(nn.Own())})"""


@pytest.fixture
def t7(monkeypatch, capsys):
    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["t7", *map(str, arguments)])
        monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
        assert cli.main() == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    (folder / "Own.lua").write_text(OWN)
    with mt.Runtime() as runtime:
        runtime.run(f"require 'nngraph' {OWN} {CHECKPOINT}", file=folder / "net.t7")
        stored = "local net = nn.Tanh() net.updateOutput = function() os.exit(3) end"
        runtime.run(f"{stored} torch.save(file, net)", file=folder / "stored.t7")
    return folder


def options(folder):
    return "--field", "model", "--path", folder, "--setup", "require 'Own'"


def test_summary(t7, folder):
    assert t7("summary", folder / "net.t7", "--input", "2x3x5x5", *options(folder)) == (
        "layer       class                         output   parameters  operations\n"
        "(all)       nn.Sequential                 8x4\n"
        "1           nn.SpatialConvolution         2x2x3x3          56         972\n"
        "2           nn.SpatialBatchNormalization  2x2x3x3           4\n"
        "3           nn.SpatialFullConvolution     2x1x4x4           9         144\n"
        "4           nn.View                       8x4\n"
        "5           nn.gModule                    8x4\n"
        "5.1         nn.Identity                   8x4\n"
        "5.2 hidden  nn.Linear                     8x4              20         128\n"
        "6           nn.Linear                     8x4                         128\n"
        "7           nn.Own                        8x4                           ?\n"
        "\n"
        "input: 2x3x5x5\n"
        "parameters: 89\n"
        "operations: 1,372 multiply-adds in products and convolutions, without the layers "
        "marked ?\n"
    )


def test_errors_name_the_commands_own_options(t7, folder):
    summary = "summary", folder / "net.t7", "--input", "2x3x5x5"
    assert "choose one with --field 'model'" in t7(*summary, status=1)
    hint = t7(*summary, *options(folder)[:4], status=1)
    assert hint.endswith("""with --setup, as in --setup "require 'Own'"\n""")
    assert "need --weights" in t7("convert", folder / "net.t7", "x.npz", "--field", "a", status=1)


def test_summary_runs_no_stored_function(t7, folder):
    refusal = t7("summary", folder / "stored.t7", "--input", "2", status=1)
    assert "the updateOutput of an nn.Tanh is a function stored in the file" in refusal


@pytest.mark.parametrize("read", [np.load, safetensors.numpy.load_file])
def test_weights_are_the_state_dict(t7, folder, tmp_path, read):
    out = tmp_path / ("w.npz" if read is np.load else "w.safetensors")
    assert "12 arrays" in t7("convert", folder / "net.t7", out, "--weights", *options(folder))
    wanted, written = mt.Model(folder / "net.t7", field="model", setup=OWN).state_dict(), read(out)
    assert {"1.running_var", "4.hidden.weight"} < set(written) == set(wanted)
    for name, array in wanted.items():
        np.testing.assert_array_equal(written[name], array)
