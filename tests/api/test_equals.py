"""Well-known layers without their source, against what `equals/record.lua` saved in Torch7."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import mkltorch_lua as mt
from mkltorch_lua.export.calls import leaves

RECORDS = Path(__file__).parent / "equals"
PROJECTS = sorted(path.name.removesuffix(".t7.gz") for path in RECORDS.glob("*.t7.gz"))

LOAD = """
local policy = require('_app.model.classes').policy(require 'torch.t7.live')
local cases, results = require('torch.t7.load').fromPath(file, {policy = policy}), {}
local nests = require '_app.model.equals.nests'
local clone = nests.clone
"""

REPLAY = """
for name, case in pairs(cases) do
   case.network:evaluate()
   local recorded, direct = case.network:clone(), case.network
   local ok, recording = pcall(require('_ops.recorder').record,
      function(input) return recorded:forward(input) end, clone(case.input))
   assert(ok, name .. ': ' .. tostring(recording))
   local other = nests.map(case.input, function(t)
      return t:index(1, torch.range(t:size(1), 1, -1):long())
   end)
   torch.manualSeed(1)
   results[name] = {clone(require('_ops.replay')(recording, clone(other), torch._gen._state))}
   torch.manualSeed(1)
   results[name][2] = direct:forward(other)
end
return results
"""

CHECK = """
for name, case in pairs(cases) do
   local ok, problem = pcall(function()
      local network, result = case.network:clone(), {outputs = {}}
      results[name] = result
      network:evaluate()
      torch.manualSeed(2)
      for i = 1, 2 do result.outputs[i] = clone(network:forward(clone(case.input))) end
      if case.text then
         torch.manualSeed(3)
         result.text = network:sample{length = 30, start_text = 'ab', temperature = 0.7}
      end
      if not case.gradOutput then return end
      network = case.network
      network:training()
      network:zeroGradParameters()
      torch.manualSeed(2)
      result.trained = clone(network:forward(case.input))
      result.gradInput = network:backward(case.input, case.gradOutput)
      result.gradients = select(2, network:parameters()) or {}
   end)
   assert(ok, name .. ': ' .. tostring(problem))
end
return results
"""


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("equals")
    for project in PROJECTS:
        data = gzip.decompress((RECORDS / f"{project}.t7.gz").read_bytes())
        (folder / f"{project}.t7").write_bytes(data)
    return lambda project: folder / f"{project}.t7"


def assert_same(got, wanted, label=""):
    for ours, theirs in zip(leaves(got), leaves(wanted), strict=True):
        assert ours.shape == theirs.shape, label
        assert_allclose(ours, theirs, rtol=1e-7, atol=1e-9, err_msg=label)


@pytest.mark.parametrize("project", PROJECTS)
def test_passes_give_what_the_real_layers_gave(unpacked, project):
    with mt.Runtime() as runtime:
        results = runtime.run(LOAD + CHECK, file=unpacked(project))
    for name, case in mt.load(unpacked(project)).items():
        for what in case.keys() & {"outputs", "trained", "gradInput", "gradients"}:
            assert_same(results[name][what], case[what], f"{name} {what}")
        assert results[name].get("text") == case.get("text")


@pytest.mark.slow
@pytest.mark.parametrize("project", PROJECTS)
def test_a_recording_replays_on_other_input(unpacked, project):
    with mt.Runtime() as runtime:
        results = runtime.run(LOAD + REPLAY, file=unpacked(project))
    for name, (replayed, direct) in results.items():
        assert_same(replayed, direct, name)


@pytest.mark.parametrize(
    ("project", "name"),
    [("rnn", "stacked"), ("torch-rnn", "lstm"), ("dpnn", "inception"), ("CycleGAN", "instance")],
)
def test_a_model_opens_casts_and_pickles_with_no_setup(unpacked, project, name):
    case = mt.load(unpacked(project))[name]
    model = mt.Model(unpacked(project), field=f"{name}.network", dtype="float32")
    for each in model, pickle.loads(pickle.dumps(model)):
        assert_allclose(each(case["input"]), case["outputs"][0], atol=1e-5)


@pytest.mark.parametrize(
    ("project", "name"),
    [
        ("texture_nets", "circular"),
        ("rnn", "stacked"),
        ("rnn", "masked"),
        ("rnn", "seqGru"),
        ("CycleGAN", "instance"),
    ],
)
def test_evaluation_mode_gives_the_derivative_too(unpacked, project, name):
    x = mt.load(unpacked(project))[name]["input"]
    model = mt.Model(unpacked(project), field=f"{name}.network")
    random = np.random.default_rng(0)
    direction, weights = random.normal(size=x.shape) * (x != 0), random.normal(size=model(x).shape)
    slope = ((model(x + 1e-6 * direction) - model(x - 1e-6 * direction)) * weights).sum() / 2e-6
    model.network.forward(x)
    assert (model.network.backward(x, weights) * direction).sum() == pytest.approx(slope, 1e-6)


def test_inception_takes_one_picture(unpacked):
    case = mt.load(unpacked("dpnn"))["inception"]
    model = mt.Model(unpacked("dpnn"), field="inception.network")
    assert_allclose(model(case["input"][0]), case["outputs"][0][0])


def test_a_language_model_says_how_to_change_its_batch_size(unpacked):
    model = mt.Model(unpacked("torch-rnn"), field="language.network")
    with pytest.raises(mt.LuaError, match="forget it"):
        model(np.ones((3, 2)))
    model.forget()
    assert model(np.ones((3, 2))).shape == (3, 2, 4)


def test_a_lone_step_refuses_to_go_back_through_time(unpacked):
    model = mt.Model(unpacked("rnn"), field="step.network")
    network, x, gradient = model.network, np.ones((2, 3)), np.ones((2, 2))
    network.forward(x)
    network.backward(x, gradient)
    with pytest.raises(mt.LuaError, match="last step only"):
        network.backward(x, gradient)
    module = model.as_module()
    model.forget()
    module(x).sum().backward()
    with pytest.raises(mt.LuaError, match="cannot reach its earlier calls"):
        module(x).sum().backward()


@pytest.mark.parametrize(("name", "twin"), [("lstm", "LSTM"), ("vanilla", "RNN")])
def test_the_state_dict_of_a_recurrent_layer_fits_its_twin(unpacked, name, twin):
    model, x = mt.Model(unpacked("torch-rnn"), field=f"{name}.network"), torch.randn(2, 5, 3)
    holder = torch.nn.ModuleDict({"rnn": getattr(torch.nn, twin)(3, 4, batch_first=True)})
    holder.load_state_dict(model.state_dict(as_torch=True))
    assert_allclose(holder.rnn(x)[0].detach(), model(x), atol=1e-6)
