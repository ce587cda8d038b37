import importlib.util

import pytest
import torch

import mkltorch_lua as mt


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """The tensors are tiny, and idle threads spin."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def saved(tmp_path):
    """Runs Lua that returns a network, and gives the file in which it is saved."""

    def save(code, setup="", **options):
        path = str(tmp_path / "model.t7")
        with mt.Runtime(**options) as runtime:
            runtime.run(f"require 'nngraph'; torch.manualSeed(1); {setup}")
            runtime.run(f"torch.save(path, (function() {code} end)())", path=path)
        return path

    return save


@pytest.fixture
def model(saved):
    def load(code, setup=""):
        return mt.Model(saved(code, setup), setup=f"require 'nn'; {setup}")

    return load


@pytest.fixture
def imported():
    """Imports an exported file, as its user would."""

    def load(path):
        spec = importlib.util.spec_from_file_location("net", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load
