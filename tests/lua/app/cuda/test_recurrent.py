"""cudnn's recurrent layers against PyTorch's, whose parameters are cudnn's blocks."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from support import lua

import mkltorch_lua as mt

torch = pytest.importorskip("torch")

INPUTS, HIDDEN, LAYERS, LENGTHS = 3, 5, 3, [4, 2, 2, 1]
TWINS = {
    "RNN": ("RNN", {"nonlinearity": "relu"}),
    "RNNReLU": ("RNN", {"nonlinearity": "relu"}),
    "RNNTanh": ("RNN", {}),
    "LSTM": ("LSTM", {}),
    "BLSTM": ("LSTM", {"bidirectional": True}),
    "GRU": ("GRU", {}),
    "BGRU": ("GRU", {"bidirectional": True}),
}


@pytest.fixture(scope="module")
def runtime():
    with mt.Runtime(cuda_on_cpu=True) as gpu:
        gpu.run("require 'cudnn'")
        yield gpu


def twin_of(name, **options):
    torch.manual_seed(1)
    kind, settings = TWINS[name]
    return getattr(torch.nn, kind)(INPUTS, HIDDEN, LAYERS, **settings, **options).double()


def flat(twin, take=lambda parameter: parameter):
    named = sorted(twin.named_parameters(), key=lambda pair: pair[0].startswith("bias"))
    return torch.cat([take(parameter).flatten() for _, parameter in named]).detach().numpy()


def plain(tensor):
    return tensor.detach().numpy().copy()


@pytest.mark.parametrize("form", ["steps", "batchFirst", "packed"])
@pytest.mark.parametrize("name", TWINS)
def test_both_passes_equal_pytorch(runtime, name, form):
    twin = twin_of(name, batch_first=form == "batchFirst")
    x = torch.randn((sum(LENGTHS), INPUTS) if form == "packed" else (4, 4, INPUTS)).double()
    h, c, dh, dc = torch.randn(4, LAYERS * (1 + twin.bidirectional), 4, HIDDEN).double()
    x, h, c = (tensor.clone().requires_grad_() for tensor in (x, h, c))
    sizes = [4, 3, 1, 1]
    given = torch.nn.utils.rnn.PackedSequence(x, torch.tensor(sizes)) if form == "packed" else x
    has_cell = "LSTM" in name
    y, last = twin(given, (h, c) if has_cell else h)
    y, last = y.data if form == "packed" else y, last if has_cell else (last,)
    dy = torch.randn_like(y)
    torch.autograd.backward([y, *last], [dy, dh, dc][: 1 + len(last)])

    layer = runtime.run(f"return cudnn.{name}({INPUTS}, {HIDDEN}, {LAYERS}):double()")
    layer.batchFirst = form == "batchFirst"
    layer.weight[:] = flat(twin)
    layer.hiddenInput, layer.cellInput = plain(h), plain(c)
    layer.gradHiddenOutput, layer.gradCellOutput = plain(dh), plain(dc)
    ours = [plain(x), sizes] if form == "packed" else plain(x)
    pairs = [(layer.forward(ours), y), (layer.backward(ours, plain(dy), 0.5), x.grad)]
    pairs += [(layer.hiddenOutput, last[0]), (layer.gradHiddenInput, h.grad)]
    pairs += [(layer.cellOutput, last[1]), (layer.gradCellInput, c.grad)] if has_cell else []
    for got, wanted in pairs:
        np.testing.assert_allclose(got, plain(wanted), atol=1e-12)
    np.testing.assert_allclose(2 * layer.gradWeight, flat(twin, lambda p: p.grad), atol=1e-12)


def test_a_checkpoint_runs_without_the_flag(runtime, tmp_path):
    twin, x = twin_of("BLSTM"), torch.randn(6, 2, INPUTS).double()
    saved, converted = tmp_path / "gpu.t7", tmp_path / "cpu.t7"
    layer = runtime.run(f"return cudnn.BLSTM({INPUTS}, {HIDDEN}, {LAYERS}):cuda()")
    layer.weight[:] = flat(twin)
    runtime.eval("torch.save")(str(saved), layer)
    assert b"torch.CudaTensor" in saved.read_bytes()
    command = [sys.executable, "-m", "mkltorch_lua.t7tool", "convert", saved, converted]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "in Torch7 it needs cudnn" in done.stdout + done.stderr
    assert b"torch.CudaTensor" not in converted.read_bytes()
    for path in (saved, converted):
        model = pickle.loads(pickle.dumps(mt.Model(path)))
        np.testing.assert_allclose(model(plain(x)), plain(twin(x)[0]), atol=1e-6)
    shown = "io.write(torch.type(torch.load('gpu.t7')), ' ', tostring(rawget(_G, 'cudnn')))"
    assert lua(shown, cwd=tmp_path) == "cudnn.BLSTM nil"
