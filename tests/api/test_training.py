"""`Model.as_module`, against PyTorch's own layers and against finite differences."""

import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

import mkltorch_lua as mt

MLP = """nn.Sequential():add(nn.Linear(3, 4)):add(nn.BatchNormalization(4)):add(nn.ReLU(true))
   :add(nn.Linear(4, 3))"""
CELL = """(function()
   local x, h = nn.Identity()(), nn.Identity()()
   local sum = nn.CAddTable(){nn.Linear(3, 4)(x):annotate{name = 'i2h'}, nn.Linear(4, 4)(h)}
   local state = nn.Tanh()(sum)
   return nn.gModule({x, h}, {state, nn.Linear(4, 2)(nn.Dropout(0.5)(state))})
end)()"""


@pytest.fixture(scope="module")
def model_of(tmp_path_factory):
    file = tmp_path_factory.mktemp("training") / "net.t7"
    with mt.Runtime() as runtime:
        runtime.run("require 'nngraph'")

        def make(expression, edit=""):
            code = f"torch.manualSeed(1) local net = {expression} {edit} torch.save(file, net)"
            runtime.run(code, file=file)
            return mt.Model(file)

        yield make


def values(*shape):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, dtype=torch.float64, generator=generator, requires_grad=True)


def assert_derivatives(module, function, *inputs):
    """Parameters are perturbed in place, where Lua sees them."""
    arguments = (*inputs, *module.parameters())
    assert torch.autograd.gradcheck(lambda *_: function(*inputs), arguments, fast_mode=True)


def test_training_follows_pytorch_when_called_twice_for_each_step(model_of):
    model = model_of(MLP)
    ours = model.as_module().train()
    theirs = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.ReLU(), nn.Linear(4, 3)).double()
    theirs.load_state_dict(model.state_dict(as_torch=True))
    x = values(5, 3)
    for module in ours, theirs:
        optimiser = torch.optim.SGD(module.parameters(), lr=0.1, momentum=0.9)
        for _ in range(3):
            optimiser.zero_grad()
            (module(module(x)).square().mean() + module(x[:2] * 2).sum()).backward()
            optimiser.step()
    for name, value in model.state_dict(as_torch=True).items():
        assert_close(value, theirs.state_dict()[name])
    # The model itself still evaluates, with what was learnt.
    assert_close(model(x, as_torch=True), theirs.eval()(x))
    assert list(ours.state_dict()) == list(model.state_dict())


def test_an_unrolled_graph_with_dropout(model_of):
    model = model_of(CELL)
    module = model.as_module().train()

    def unrolled(xs, h):
        model._runtime.run("torch.manualSeed(5)")
        total = 0
        for x in xs:
            h, scores = module(x, h)
            total = total + scores
        return total

    assert_derivatives(module, unrolled, values(4, 2, 3), values(2, 4))


@pytest.mark.parametrize(
    "second",
    [
        "first:clone('weight', 'bias')",
        "first:clone('weight', 'bias', 'gradWeight', 'gradBias')",
        "nn.Linear(3, 3) second.weight = first.weight:t()",
        "nn.Linear(3, 3) second.weight, second.gradWeight = first.weight:t(), first.gradWeight:t()",
    ],
)
def test_shared_weights_are_one_parameter(model_of, second):
    edit = f"local first = net:get(1) local second second = {second} net:add(second)"
    module = model_of("nn.Sequential():add(nn.Linear(3, 3)):add(nn.Tanh())", edit).as_module()
    assert module.get_parameter("0.weight") is module.get_parameter("2.weight")
    assert_derivatives(module, lambda x: module(module(x)), values(2, 3))


def test_layers_that_insist_on_indices_and_masks(model_of):
    x, rows = values(3, 2), torch.tensor([3, 1, 3])
    model = model_of("nn.Index(1)")
    assert_close(model(x, rows, as_torch=True), x[rows - 1])
    module = model.as_module()
    assert_derivatives(module, lambda x: module(x, rows), x)
    assert_close(model_of("nn.MaskedSelect()")(x, x > 0, as_torch=True), x[x > 0])


def test_a_recurrent_layer_that_keeps_its_steps_only_in_training(tmp_path):
    setup = """require 'nn'
        local Steps = torch.class('nn.AbstractRecurrent', 'nn.Container')
        function Steps:updateOutput(x)
           self.step, self.kept = 2, self.train ~= false and x:clone() or x * 0
           return self:get(1):forward(torch.cmul(x, x))
        end
        function Steps:backward(_, gradOutput) return torch.cmul(self.kept, gradOutput) * 2 end
    """
    with mt.Runtime() as runtime:
        save = "torch.save(file, nn.AbstractRecurrent():add(nn.Dropout(0.5)))"
        runtime.run(setup + save, file=tmp_path / "net.t7")
    model, x = mt.Model(tmp_path / "net.t7", setup=setup), values(2, 3)
    y = model.as_module()(x)
    y.sum().backward()
    assert_close((y, x.grad), (x * x, 2 * x))
    assert model.network["train"] is False


def test_nested_inputs_and_outputs_with_indices(model_of):
    module = model_of("""nn.ParallelTable():add(nn.LookupTable(5, 2))
       :add(nn.ParallelTable():add(nn.Tanh()):add(nn.TemporalConvolution(2, 3, 2)))""").as_module()

    def run(a, b):
        words, (squashed, frames) = module(torch.tensor([1, 5, 5]), (a, b))
        return words, squashed, frames

    assert_derivatives(module, run, values(2), values(4, 2))


def test_a_checkpoint_without_gradient_buffers_trains(model_of):
    module = model_of(
        "nn.Sequential():add(nn.SpatialConvolutionMM(1, 2, 3, 2)):add(nn.SpatialMaxPooling(2, 2))",
        "local conv = net:get(1) conv.gradWeight, conv.gradBias, conv.gradInput = torch.Tensor()",
    ).as_module()
    assert_derivatives(module, lambda x: module(x) + module(-x), values(2, 1, 5, 4))


def test_other_uses_of_the_model_leave_a_waiting_pass_intact(model_of):
    model, x = model_of(MLP), values(5, 3)
    module = model.as_module().train()
    (wanted,) = torch.autograd.grad(module(x).square().sum(), x)
    loss = module(x).square().sum()
    model(np.ones((2, 3)))
    for _ in range(2):
        assert_close(torch.autograd.grad(loss, x, retain_graph=True)[0], wanted)
    loss = module(x).square().sum()
    loss.backward(retain_graph=True)
    twin = copy.deepcopy(module)
    assert_close(torch.autograd.grad(loss, x)[0], wanted)
    assert_close(twin(x), module(x))


def test_mkl_tensors_are_kept_for_a_waiting_pass(model_of):
    layers = """nn.Sequential():add(nn.SpatialConvolution(16, 16, 3, 3))
       :add(nn.SpatialBatchNormalization(16)):add(nn.ReLU()):add(nn.SpatialMaxPooling(2, 2))"""
    x, found = values(2, 16, 8, 8), []
    for edit in "", "net = require('mklnn').convert(net, 'mkl')":
        module = model_of(f"{layers}:float()", edit).as_module().train()
        loss = module(x).square().sum() + module(x.flip(2) + 1).sum()
        found.append(torch.autograd.grad(loss, (x, *module.parameters())))
    assert_close(*found, rtol=1e-3, atol=1e-3)


def test_a_backward_pass_that_undoes_its_layers_work_can_be_repeated(model_of):
    module = model_of("nn.Sequential():add(nn.Tanh()):add(nn.AddConstant(3, true))").as_module()
    x = values(4)
    loss = module(x).sum()
    for again in True, False:
        assert_close(torch.autograd.grad(loss, x, retain_graph=again)[0], 1 - x.tanh() ** 2)
    with pytest.raises(RuntimeError, match="retain_graph"):
        loss.backward()


def test_a_plain_loop_never_copies_the_network(model_of):
    model, x = model_of(MLP), values(5, 3)
    model._runtime.run("require('_app.model.passes').setAside = error")
    module = model.as_module()
    for _ in range(2):
        loss = module(x).sum()
        loss.backward()
        with torch.no_grad():
            assert module(x).sum() == loss


def test_one_layer_can_stay_in_evaluation_mode(model_of):
    model = model_of(MLP)
    module = model.as_module().train()
    module.get_submodule("1").eval()
    module(values(5, 3))
    assert not model.state_dict()["1.running_mean"].any()
    module.train()(values(5, 3))
    assert model.state_dict()["1.running_mean"].all()


def test_parameters_that_leave_luas_memory_come_back_or_are_refused(model_of):
    model, x = model_of("nn.Linear(3, 1)"), values(2, 3)
    module = model.as_module()
    nn.utils.vector_to_parameters(torch.ones(4, dtype=torch.float64), module.parameters())
    assert_close(module(x), x.sum(1, keepdim=True) + 1)
    assert model.parameters()["bias"] == 1
    with pytest.raises(RuntimeError, match=r"weight must stay Lua's own torch\.float64"):
        module.float()(x)
    module = model.as_module()
    model.network.getParameters()
    with pytest.raises(mt.LuaError, match="call as_module again"):
        module(x)


def test_a_step_between_forward_and_backward_is_refused(model_of):
    module = model_of("nn.Linear(3, 1)").as_module()
    loss = module(values(2, 3)).sum()
    with torch.no_grad():
        module.weight.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
