"""Every class of nn is exported with the cases of its own tests, and compared with Lua."""

import numpy as np
import pytest
import torch
from support import ROOT

import mkltorch_lua as mt
from mkltorch_lua import export
from mkltorch_lua.export.calls import each, leaves
from mkltorch_lua.export.lowering import lowering_of

# Their backward passes in Lua are not the derivatives of their outputs.
OWN_GRADIENTS = {
    "nn.CriterionTable": "it ignores gradOutput",
    "nn.IndexLinear": "its gradients are lists of entries",
    "nn.Kmeans": "it moves the centres",
    "nn.SparseLinear": "its gradInput is dense",
}
IN_ONNX_QUICKLY = {"nn.LookupTable", "nn.SpatialMaxUnpooling"}


@pytest.fixture(scope="module")
def lua():
    with mt.Runtime() as runtime:
        folders = f"{ROOT}/tests/lua/?.lua;{ROOT}/tests/export/?.lua;"
        runtime.run("package.path = folders .. package.path", folders=folders)
        yield runtime


def cases(lua):
    """The suites of nn have a layer of their own."""
    names = lua.require("passes").names()
    return [(number, name) for number, name in enumerate(names, 1) if name != "nn.Toy"]


def network_of(lua, number):
    module, given = lua.require("passes").make(number)
    return export.Network(lua, module), [given]


def near(got, wanted, what):
    got = got.detach().numpy() if isinstance(got, torch.Tensor) else got
    np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5, err_msg=what)


def in_order(arrays):
    """Weights may be laid out differently. The outputs show that they are in the right places."""
    return np.sort(np.concatenate([[], *(np.ravel(array) for array in arrays)]))


def compare(net, given, wanted, with_gradients):
    arrays = each(given, torch.tensor)
    variables = [x.requires_grad_() for x in leaves(arrays) if x.is_floating_point()]
    outputs = leaves(net(each(arrays, torch.clone)))
    assert [y.shape for y in outputs] == [np.shape(y) for y in leaves(wanted["output"])]
    if wanted["isRandom"]:
        again = (leaves(net(each(arrays, torch.clone)))[0] for _ in range(20))
        assert not all(torch.equal(outputs[0], y) for y in again)
        return
    for y, lua_y in zip(outputs, leaves(wanted["output"]), strict=True):
        near(y, lua_y, "output")
    statistics = [tensor for name, tensor in net.named_buffers() if "running" in name]
    near(in_order(statistics), in_order(leaves(wanted["statistics"] or [])), "statistics")
    if not (with_gradients and outputs[0].requires_grad) or wanted["gradInput"] is False:
        return

    pairs = zip(outputs, leaves(wanted["gradOutput"]), strict=True)
    loss = sum((y * torch.tensor(g)).sum() for y, g in pairs) + 0 * sum(x.sum() for x in variables)
    parameters = [parameter for parameter in net.parameters() if parameter.requires_grad]
    found = torch.autograd.grad(loss, variables + parameters, materialize_grads=True)
    by_input = zip(leaves(given), leaves(wanted["gradInput"]), strict=False)
    lua_gradients = [gradient for x, gradient in by_input if x.dtype.kind == "f"]
    for got, lua_gradient in zip(found[: len(variables)], lua_gradients, strict=True):
        near(got.ravel(), lua_gradient.ravel(), "gradInput")
    shared = {gradient.ctypes.data: gradient for gradient in wanted.get("gradients") or []}
    got, lua_gradients = in_order(found[len(variables) :]), in_order(shared.values())
    near(got[abs(got) > 1e-9], lua_gradients[abs(lua_gradients) > 1e-9], "gradients")


def failures(lua, attempt, chosen):
    found = []
    for number, name in chosen:
        try:
            attempt(number, name)
        except Exception as error:
            found.append(f"case {number}, {name}: {' '.join(str(error).split())[:300]}")
    return "\n".join(found)


def test_outputs_and_gradients(lua):
    def attempt(number, name):
        network, inputs = network_of(lua, number)
        can_train = network.module["train"] is not False
        net = export.to_torch(network, inputs)
        for mode in ["evaluate", "training"][: 1 + can_train]:
            wanted = lua.require("passes").run(number, mode)
            compare(net.train(mode == "training"), inputs[0], wanted, name not in OWN_GRADIENTS)

    problems = failures(lua, attempt, cases(lua))
    assert not problems, problems


def test_every_class_is_known(lua):
    export.to_torch(*network_of(lua, 1))
    lineages = lua.run("""
        require 'nngraph'; require 'mklnn'; require 'nn'
        local lineages, known = {}, require '_app.export.known'
        for name, class in pairs(debug.getregistry()) do
           local instance = type(name) == 'string' and torch.getmetatable(name) == class
              and setmetatable({}, class)
           if instance and torch.isTypeOf(instance, 'nn.Module') then
              lineages[name] = known.lineage(instance)
           end
        end
        return lineages
    """)
    unknown = {
        name for name, lineage in lineages.items() if lineage and not any(map(lowering_of, lineage))
    }
    assert len(lineages) > 150
    assert unknown == {"nn.Module", "nn.Container"}


def in_onnx(lua, folder, chosen):
    def attempt(number, _):
        network, inputs = network_of(lua, number)
        export.export(network, str(folder / "net.onnx"), inputs)

    problems = failures(lua, attempt, chosen)
    assert not problems, problems


def test_a_few_in_onnx(lua, tmp_path):
    chosen = {name: number for number, name in cases(lua) if name in IN_ONNX_QUICKLY}
    assert chosen
    in_onnx(lua, tmp_path, [(number, name) for name, number in chosen.items()])


@pytest.mark.slow
def test_all_in_onnx(lua, tmp_path):
    in_onnx(lua, tmp_path, cases(lua))
