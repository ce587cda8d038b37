"""What conda, clusters and containers do to MKL and its threads. Each case is a process."""

import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import lua, th

from mkltorch_lua.host import libraries
from mkltorch_lua.host.system import linux

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not libraries.is_installed("mkl"), reason="needs Linux and MKL"
)

# Threaded work for oneDNN, BLAS, LAPACK and VML.
WORK = """
require 'nn'
local layer = nn.SpatialConvolution(17, 33, 4, 4):float()
local x = torch.ones(4, 17, 30, 30):float()
layer:zeroGradParameters()
layer:backward(x, layer:forward(x):clone():fill(1))
assert(layer.gradBias[1] == 2916 and torch.ones(300):dot(torch.ones(300)) == 300)
assert(torch.inverse(torch.eye(200) * 2):sum() == 100 and torch.zeros(3e5):cos():sum() == 3e5)
"""
REPORT = "print(require('_backend.mkl').available(), torch.getnumthreads())"

STEPS = f"""
import ctypes, os, signal, sys
import mkltorch_lua as mt
from mkltorch_lua.host import libraries

def work():
    mt.run({WORK!r})
    return mt.run("return require('_backend.mkl').available()")

def forked():
    if not (child := os.fork()):
        signal.alarm(60)
        work()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0

def neighbour():
    ctypes.CDLL(libraries.locate("intel-openmp", "iomp5"), os.RTLD_GLOBAL)
    ctypes.CDLL(libraries.locate("mkl", "mkl_rt")).MKL_Get_Max_Threads()
"""


def variables(text):
    return dict(word.split("=", 1) for word in f"MKLTORCH_BACKEND= {text}".split())


def run(steps, settings=""):
    """Return the lines of warning."""
    command = [sys.executable, "-W", "ignore", "-c", STEPS + steps]
    env = os.environ | variables(f"MKL_NUM_THREADS=2 {settings}")
    done = subprocess.run(command, capture_output=True, text=True, env=env, timeout=120)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    return done.stderr.splitlines()


@pytest.mark.parametrize(
    ("settings", "threads"),
    [
        ("MKL_INTERFACE_LAYER=LP64,GNU MKL_THREADING_LAYER=TBB OMP_NESTED=TRUE", 5),
        ("MKL_INTERFACE_LAYER=ILP64 MKL_THREADING_LAYER=GNU OMP_DYNAMIC=TRUE", 5),
        ("MKL_THREADING_LAYER=sequential OMP_PROC_BIND=true OMP_PLACES=cores", 5),
        ("OMP_THREAD_LIMIT=2 MKL_DYNAMIC=FALSE", 2),
        ("KMP_DEVICE_THREAD_LIMIT=1", 1),
        ("OMP_MAX_ACTIVE_LEVELS=0", 1),
        ("KMP_LIBRARY=serial", 1),
    ],
)
def test_variables_change_no_result(settings, threads):
    done = th("-e", f"torch.setnumthreads(5) {WORK} {REPORT}", env=variables(settings))
    assert (done.stdout.split(), done.stderr) == (["true", str(threads)], "")


def test_other_programs_keep_the_users_variables():
    code = f"{WORK} os.execute('echo $MKL_INTERFACE_LAYER $MKL_THREADING_LAYER $KMP_WARNINGS')"
    assert lua(code, env=variables("MKL_INTERFACE_LAYER=LP64,GNU")) == "LP64,GNU\n"


@pytest.mark.parametrize("first", ["", "neighbour(); "])
def test_a_fork_after_scikit_learn(first):
    steps = f"{first}assert work(); forked(); work()"
    assert run(steps, "KMP_INIT_AT_FORK=FALSE OMP_DYNAMIC=TRUE") == []


def test_an_mkl_that_was_started_for_gnu_is_left_alone():
    (warning,) = run("neighbour(); assert not work()", "MKL_INTERFACE_LAYER=LP64,GNU")
    assert "(another package started it with a different MKL_INTERFACE_LAYER)" in warning


@pytest.fixture
def lib(tmp_path):
    """The `lib` of another prefix, with links to MKL. Only its entry point is a copy."""
    mkl = Path(libraries.locate("mkl", "mkl_rt"))
    folder = tmp_path / "lib"
    folder.mkdir()
    for file in mkl.parent.glob("lib*"):
        if file == mkl:
            shutil.copy(file, folder)
        else:
            (folder / file.name).symlink_to(file)
    return folder


@pytest.mark.parametrize(
    ("part", "kept", "reason"),
    [
        ("libmkl_core", None, "libmkl_core is missing"),
        ("libmkl_vml_def", 0, "is damaged"),
        ("libmkl_intel_thread", 100_000, "is damaged"),
        ("libiomp5.so", 100_000, "is damaged"),
    ],
)
def test_a_spoilt_part_is_one_warning(lib, part, kept, reason):
    file = min(lib.glob(f"{part}*"))
    with file.open("rb") as whole:
        start = whole.read(kept or 0)
    file.unlink()
    if kept is not None:
        file.write_bytes(start)
    only_there = f"sys.prefix = {str(lib.parent)!r}; libraries._from_metadata = lambda *_: None"
    (warning,) = run(f"{only_there}; assert not work()")
    assert part in warning
    assert reason in warning


def test_an_older_mkl_in_the_prefix_is_passed_over(lib):
    (entry,) = lib.glob("libmkl_rt*")
    entry.write_bytes(entry.read_bytes().replace(b"vdExp_64", b"vdExp_32"))
    check = f"assert {str(lib)!r} not in libraries.start_mkl()[1].decode()"
    assert run(f"sys.prefix = {str(lib.parent)!r}; assert work(); {check}") == []


def test_two_releases_are_never_mixed(tmp_path):
    other = shutil.copy(libraries.locate("intel-openmp", "iompstubs5"), tmp_path / "libmkl_core.so")
    (warning,) = run(f"ctypes.CDLL({str(other)!r}); assert not work()")
    assert f"already uses {other}" in warning


def test_a_missing_libgomp_is_one_warning():
    # What the loader says when the library is absent.
    fail = "error('libgomp.so.1: cannot open shared object file: No such file or directory')"
    code = f"""local ffi = require 'ffi'; require('_backend.mkl').available()
    ffi.load = function() {fail} end
    assert(not require('_backend.dnnl.library').available()) {WORK} {REPORT}"""
    done = th("-e", code, env=variables(""))
    assert done.stdout.split()[0] == "true"
    (warning,) = done.stderr.splitlines()
    assert "libgomp.so.1 is missing; install libgomp1" in warning


def test_affinity_sets_the_number_of_threads():
    one = {min(os.sched_getaffinity(0))}
    env = variables("OMP_NUM_THREADS= MKL_NUM_THREADS=")
    printed = lua(REPORT, env=env, preexec_fn=lambda: os.sched_setaffinity(0, one))
    assert printed.split() == ["true", "1"]


V1 = "cgroup cgroup rw,cpu,cpuacct", "4:cpu,cpuacct:/job/step\n3:cpuset:/\n0::/"
V2 = "cgroup2 cgroup2 rw", "0::/job/step"


@pytest.mark.parametrize(
    ("version", "top", "files", "cores"),
    [
        (V2, "/", {"job/step/cpu.max": "150000 100000"}, 2),
        (V2, "/", {"job/cpu.max": "300000 100000", "job/step/cpu.max": "max 100000"}, 3),
        (V2, "/job/step", {"cpu.max": "20000 100000"}, 1),
        (V2, "/", {"job/step/cpu.max": "max 100000"}, None),
        (V1, "/job", {"step/cpu.cfs_quota_us": "400000", "step/cpu.cfs_period_us": "100000"}, 4),
        (V1, "/", {"cpu.cfs_quota_us": "-1", "cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_quotas_of_control_groups(tmp_path, version, top, files, cores):
    kind, groups = version
    mounts = f"37 36 0:33 {top} {tmp_path} rw shared:9 - {kind}"
    for name, text in (files | {"mountinfo": mounts, "cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert linux.cpu_quota(str(tmp_path)) == cores


def test_a_quota_caps_the_cores(monkeypatch):
    monkeypatch.setattr(linux, "cpu_quota", lambda: 1)
    assert libraries.core_count() == 1


SET_MDWE, GET_MDWE = 65, 66
NO_EXECUTABLE_MEMORY = f"ctypes.CDLL(None).prctl({SET_MDWE}, *map(ctypes.c_long, (1, 0, 0, 0)))"


def test_a_system_that_forbids_executable_memory():
    if ctypes.CDLL(None).prctl(GET_MDWE, *[ctypes.c_long(0)] * 4) < 0:
        pytest.skip("needs Linux 6.3")
    steps = f"""{NO_EXECUTABLE_MEMORY}
assert work()
assert mt.run("jit.on(); local n = 0; for i = 1, 1e5 do n = n + 1 end; return n") == 1e5
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.2)
try:
    mt.run("while true do end")
except KeyboardInterrupt:
    pass
rows = mt.run("return require('_backend.settings').describe()")
assert sum("forbids executable memory" in row[1] for row in rows) == 4, rows
"""
    assert run(steps) == []
