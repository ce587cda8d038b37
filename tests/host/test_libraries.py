"""The choice of back end, and what happens when MKL is not there."""

import subprocess
import sys

import numpy
import pytest
from support import lua, th

from mkltorch_lua.host import libraries, openblas

WORK = "local x = torch.ones(100, 100); print((x * x):sum(), x:erf():exp():sum() > 0)"


def test_info_names_the_back_end(backend):
    lines = th("--info", backend=backend).stdout.splitlines()
    assert [line.split()[-1] for line in lines if line.startswith("back end")] == [backend]


@pytest.mark.parametrize(("backend", "loaded"), [("mkl", "true"), ("numpy", "false")])
def test_mkl_is_loaded_only_when_wanted(backend, loaded):
    maps = "print(io.open('/proc/self/maps'):read('*a'):find('libmkl') ~= nil)"
    assert lua(f"{maps}; {WORK}; {maps}", backend=backend).split() == [
        "false",
        "1000000",
        "true",
        loaded,
    ]


def test_a_missing_mkl_warns_once_and_goes_on():
    program = f"""
import sys
from mkltorch_lua.th import cli
from mkltorch_lua.host import libraries, openblas
libraries._in_folder = libraries._from_metadata = lambda *_: None
sys.argv = ["th", "-e", {WORK!r}, "-e", {WORK!r}]
cli.main()"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["1000000", "true"] * 2
    assert done.stderr.count("the mkl package is not installed") == 1
    assert len(done.stderr.splitlines()) == 1


def test_mkl_is_found_outside_the_prefix(tmp_path, monkeypatch):
    usual = libraries.locate("mkl", "mkl_rt")
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert libraries.locate("mkl", "mkl_rt") == usual


def test_openblas_is_found_if_numpy_was_built_on_it():
    blas = numpy.show_config("dicts")["Build Dependencies"]["blas"]["name"]
    assert (openblas.path() is not None) == (blas == "scipy-openblas")


def test_an_unknown_back_end_is_refused():
    done = th("-e", "x = 1", backend="cuda")
    assert done.returncode == 1
    assert "MKLTORCH_BACKEND is 'cuda'" in done.stderr
    assert "Traceback" not in done.stderr


def test_thread_counts_come_from_the_environment_and_from_scripts():
    show = "print(torch.getnumthreads())"
    code = f"{show}; torch.setnumthreads(3); {WORK}; {show}"
    printed = lua(code, env={"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": ""})
    assert printed.split() == ["1", "1000000", "true", "3"]
