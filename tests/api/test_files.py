"""`load`, `save` and `Model`, on files that Torch7 wrote and on new ones."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import PATIENCE, ROOT

import mkltorch_lua as mt

FILES = ROOT / "tests/conformance/t7"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.t7"


def test_objects_load_as_records():
    saved = mt.load(FILES / "convnet.t7")
    net = saved["model"]
    assert net.class_name == "nn.Sequential" and net["train"] is False
    assert net.modules[0].weight.dtype == saved["images"].dtype == np.float32
    assert pickle.loads(pickle.dumps(net)).modules[0].class_name == net.modules[0].class_name


def test_an_unknown_binary_layout_is_named():
    with pytest.raises(mt.LuaError, match=r"shop\.Till"):
        mt.load(FILES / "classes.t7")


def test_loading_runs_no_code(rt, path, capsys):
    code = """
        torch.class('Loud')
        function Loud:__init() self.hook = function() print('ran') end end
        torch.save(path, Loud())"""
    rt.run(code, path=path)
    record = mt.load(path)
    assert record.class_name == "Loud" and isinstance(record.hook, mt.SavedFunction)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("name", ["convnet", "graph", "cycles", "closures", "hooked_net", "types"])
def test_a_round_trip_is_stable(name, path):
    mt.save(path, mt.load(FILES / f"{name}.t7"))
    size = path.stat().st_size
    mt.save(path, mt.load(path))
    assert path.stat().st_size == size


def test_a_round_trip_keeps_networks_and_their_functions(rt, path):
    code = """
        local net = torch.load(path)
        return net:forward(torch.Tensor{1, -1, 0.5}):totable(), net:get(1).onEpoch()"""
    mt.save(path, mt.load(FILES / "hooked_net.t7"))
    assert rt.run(code, path=path) == rt.run(code, path=FILES / "hooked_net.t7")


def test_views_share_memory_after_a_round_trip(path):
    mt.save(path, mt.load(FILES / "views.t7"))
    saved = mt.load(path)
    assert saved["base"] is saved["again"] and isinstance(saved["storage"], mt.Storage)
    saved["storage"][:] = -1
    assert all((saved[name] == -1).all() for name in ("base", "transposed", "column", "windows"))


@pytest.mark.parametrize("mode", ["binary", "ascii"])
def test_saving_python_values(rt, path, mode):
    column = np.arange(1e5).reshape(4, -1)[:, 1]
    mt.save(path, {"x": column, "names": ["é", b"\xff"], "none": np.empty(0, "f4")}, mode)
    saved = rt.eval("torch.load(path, mode)", path=path, mode=mode)
    assert saved["x"].tolist() == column.tolist() and saved["names"] == ["é", b"\xff"]
    assert saved["none"].dtype == "f4" and path.stat().st_size < 1000


def test_failures_lose_nothing(path):
    with pytest.raises(FileNotFoundError):
        mt.load(path)
    mt.save(path, [1])
    for value, error in (({1}, TypeError), ([len], mt.LuaError)):
        with pytest.raises(error):
            mt.save(path, value)
    assert mt.load(path) == [1]
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(mt.LuaError, match="truncated"):
        mt.load(path)


def test_a_model_matches_lua_and_keeps_its_outputs(rt):
    source = FILES / "convnet.t7"
    images = mt.load(source)["images"]
    expected = rt.eval("torch.load(path).model:forward(x)", path=source, x=images)
    model = mt.Model(source, field="model")
    first = model(images.astype("f8"))
    model(images * 0)
    assert first.dtype == model.dtype == "f4" and np.allclose(first, expected)
    assert np.allclose(mt.Model(source, field="model", dtype="f8")(images), expected, atol=1e-4)
    with ThreadPoolExecutor(3) as pool:
        assert all(np.allclose(each, expected) for each in pool.map(model, [images] * 9))
    with pytest.raises(mt.LuaError, match="choose one with field='model'"):
        mt.Model(source)
    with pytest.raises(mt.LuaError, match=r"In 1 module of nn\.Sequential"):
        model(np.ones(3))


def test_parameters_are_live_and_travel_in_a_pickle(rt, path):
    nn = rt.require("nn")
    inner = nn.Sequential().add(nn.Dropout()).add(nn.Linear(2, 1))
    mt.save(path, nn.Sequential().add(nn.ReLU(True)).add(inner))
    model, batch = mt.Model(path), np.array([[-1.0, 2.0]])
    assert list(model.parameters()) == ["2.2.weight", "2.2.bias"]
    for parameter in model.parameters().values():
        parameter[:] = 1
    path.unlink()
    assert pickle.loads(pickle.dumps(model))(batch).tolist() == model(batch).tolist() == [[3]]
    assert batch.tolist() == [[-1, 2]]


def test_tables_and_custom_classes(path):
    setup = """
        require 'nn'
        local Swap = torch.class('nn.Swap', 'nn.Module')
        function Swap:updateOutput(x) return {x[2], x[1]} end"""
    with mt.Runtime() as rt:
        rt.run(setup + "; torch.save(path, nn.Swap():float())", path=path)
    model = pickle.loads(pickle.dumps(mt.Model(path, setup=setup)))
    for outputs in (model([1, 2], [3]), model([np.array([1, 2]), np.array([3])])):
        assert [(each.tolist(), each.dtype) for each in outputs] == [([3], "f4"), ([1, 2], "f4")]


def test_the_dask_example(tmp_path):
    pytest.importorskip("distributed")
    source, inputs, outputs = FILES / "convnet.t7", tmp_path / "x.npy", tmp_path / "y.npy"
    shape = mt.load(source)["images"].shape[1:]
    images = np.random.default_rng(0).normal(size=(50, *shape))
    np.save(inputs, images)
    options = ["--field", "model", "--batch", "8", "--workers", "2"]
    command = [sys.executable, ROOT / "examples/dask_inference.py", source, inputs, outputs]
    subprocess.run(command + options, check=True, timeout=PATIENCE, cwd=tmp_path)
    assert np.allclose(np.load(outputs), mt.Model(source, field="model")(images), atol=1e-5)
