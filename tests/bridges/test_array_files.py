"""MATLAB's and numpy's files, against what scipy, h5py and numpy write and read."""

import os

import h5py
import numpy as np
import pytest
import scipy.io
from support import ROOT, lua

MATRIX = np.arange(6.0).reshape(2, 3)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    start = "local check, matio, npy = require 'check', require 'matio', require 'npy4th'\n"
    return lambda code: lua(start + code, env={"LUA_PATH": f"{ROOT}/tests/lua/?.lua;;"})


def write_version_7(path):
    people = np.array([[(1.0,), (2.0,)]], [("age", object)])
    variables = {
        "x": MATRIX,
        "big": np.array([[40000]], np.uint16),
        "flag": True,
        "name": "né",
        "none": np.empty((0, 0)),
        "cell": np.array([["a", 2.0]], object),
        "one": {"inner": MATRIX},
        "people": people,
    }
    scipy.io.savemat(path, variables, do_compression=True)


def write_version_7_3(path):
    def put(group, name, values, kind):
        dataset = group.create_dataset(name, data=np.atleast_2d(values).T)
        if kind:
            dataset.attrs["MATLAB_class"] = np.bytes_(kind)
        return dataset

    with h5py.File(path, "w", userblock_size=512) as file:
        hidden = file.create_group("#refs#")
        letter = put(hidden, "a", np.uint16([97]), "char").ref
        one, two = (put(hidden, str(n), float(n), "double").ref for n in (1, 2))
        put(file, "x", MATRIX, "double")
        put(file, "big", np.uint16(40000), "uint16")
        put(file, "flag", np.uint8(1), "logical")
        put(file, "name", np.uint16([110, 233]), "char")
        put(file, "none", np.uint64([0, 0]), "double").attrs["MATLAB_empty"] = 1
        put(file, "cell", np.array([letter, two], h5py.ref_dtype), "cell")
        put(file.create_group("one"), "inner", MATRIX, "double")
        put(file.create_group("people"), "age", np.array([one, two], h5py.ref_dtype), None)
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize("write", [write_version_7, write_version_7_3])
def test_every_version_gives_the_same_tables(run, write):
    write("é a.mat")
    output = run("""
        local matrix = {{0, 1, 2}, {3, 4, 5}}
        check.equal(matio.load('é a.mat', 'cell')[1]:type(), 'torch.CharTensor')
        check.equal(matio.load('é a.mat', {'x', 'absent'}), {x = matrix})
        matio.use_lua_strings = true
        check.equal(matio.load('é a.mat'), {
           x = matrix, big = {{40000}}, flag = {{1}}, name = 'né', cell = {'a', {{2}}}, none = {},
           one = {inner = matrix}, people = {{{age = {{1}}}, {age = {{2}}}}}})""")
    assert output.strip() == "Could not find variable with name: absent in file: é a.mat"


def test_matio_saves_and_refuses(run, tmp_path):
    scipy.io.savemat("complex.mat", {"z": 1j, "x": 1.0})
    (tmp_path / "words.mat").write_text("not a matrix" * 20)
    output = run("""
        matio.save('a.mat', {m = torch.range(0, 5):view(2, 3):t(), v = torch.IntTensor{1, 2},
                             info = {n = 3, yes = true, name = 'né'}})
        check.raises('names must be strings', matio.save, 'a.mat', {torch.ones(1)})
        check.raises("'_a' cannot be a name", matio.save, 'a.mat', {_a = 1})
        check.raises('complex numbers', matio.load, 'complex.mat')
        check.equal(matio.load('complex.mat', 'x'), {{1}})
        check.raises('not a MAT file', matio.load, 'words.mat')
        check.equal(matio.load('absent.mat'), nil)""")
    assert output.strip() == "File could not be opened: absent.mat"
    saved = scipy.io.loadmat("a.mat", mat_dtype=True)
    assert np.array_equal(saved["m"], MATRIX.T)
    assert (saved["v"].dtype, saved["v"].shape) == (np.int32, (2, 1))
    info = {name: saved["info"][name].item().item() for name in ("n", "yes", "name")}
    assert repr(info) == repr({"n": 3.0, "yes": True, "name": "né"})


@pytest.mark.parametrize("write", [write_version_7, write_version_7_3])
def test_mattorch_reverses_dimensions_and_facebooks_does_not(run, write):
    write("a.mat")
    run("""
        local matrix = torch.range(0, 5):view(2, 3)
        require 'mattorch'
        local reversed, plain = mattorch.load('a.mat'), require('fb.mattorch').load('a.mat')
        check.equal({reversed.x, reversed.one.inner, plain.x}, {matrix:t(), matrix:t(), matrix})
        check.truthy(reversed.x:isContiguous() and plain.x:isContiguous())
        check.raises('absent.mat', mattorch.load, 'absent.mat')""")


def test_mattorch_saves(run, tmp_path):
    run("""
        local mattorch, block = require 'mattorch', torch.range(0, 23):view(2, 3, 4)
        mattorch.save('a.mat', {block = block, line = torch.ones(2)})
        require('fb.mattorch').save('b.mat', block:int())
        check.raises("'n' is a number", mattorch.save, 'a.mat', {n = 1})
        mattorch.saveAscii('a.txt', torch.Tensor{{1, 2}, {0.5, 4}}:t())
        check.raises('1d or 2d', mattorch.saveAscii, 'a.txt', block)""")
    block, saved = np.arange(24).reshape(2, 3, 4), scipy.io.loadmat("a.mat")
    assert np.array_equal(saved["block"], block.T)
    assert saved["line"].shape == (2, 1)
    assert np.array_equal(scipy.io.loadmat("b.mat")["x"], block)
    assert (tmp_path / "a.txt").read_text() == "1 0.5\n2 4\n"


def test_npy4th(run):
    np.save("fortran.npy", np.asfortranarray(MATRIX.astype(">f4")))
    np.save("objects.npy", np.array([{}]))
    np.savez_compressed("both.npz", a=MATRIX, b=np.uint32([2**31]))
    run("""
        local matrix = npy.loadnpy('fortran.npy')
        check.equal({matrix:type(), matrix:view(6)}, {'torch.FloatTensor', {0, 1, 2, 3, 4, 5}})
        check.equal(npy.loadnpz('both.npz'), {a = matrix, b = {2 ^ 31}})
        check.raises('cannot read <objects.npy>', npy.loadnpy, 'objects.npy')
        check.raises('as .npz', npy.loadnpz, 'fortran.npy')
        npy.savenpy('out', matrix:t())
        npy.savenpy('out', matrix:t(), 'a')
        check.raises('cannot append', npy.savenpy, 'out', matrix, 'a')""")
    assert np.array_equal(np.load("out"), np.vstack([MATRIX.T] * 2))


def test_a_missing_library_is_named(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['scipy'] = None")
    path = f"{tmp_path}{os.pathsep}{ROOT}"
    output = lua("print(pcall(require('cephes').erf, 1))", env={"PYTHONPATH": path})
    assert "pip install scipy" in output
