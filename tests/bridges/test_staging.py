"""A save that is stopped leaves the old file, and no draft for good."""

import os
import signal
import subprocess
import sys

import pytest
from support import th

import mkltorch_lua as mt
from mkltorch_lua.bridges import staging

SAVE = """torch.class('Stopper')
function Stopper:write() %s end
torch.save('model.t7', {torch.ones(1e5), Stopper()})"""


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mt.save("model.t7", "old")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_killed_save(name):
    number = getattr(signal, name)
    kill = f"local ffi = require 'ffi'; ffi.cdef 'int raise(int);'; ffi.C.raise({number:d})"
    assert th("-e", SAVE % kill).returncode == -number
    assert mt.load("model.t7") == "old"
    try:
        os.close(os.open(".", os.O_WRONLY | os.O_TMPFILE))
    except (OSError, AttributeError):
        mt.save("model.t7", "new")
    assert os.listdir() == ["model.t7"]


def test_an_unwound_save_holds_nothing():
    with mt.Runtime() as runtime, pytest.raises(SystemExit):
        runtime.run(SAVE % "os.exit(1)")
    assert (os.listdir(), mt.load("model.t7"), staging._held) == (["model.t7"], "old", {})


def test_the_next_save_removes_a_named_draft_unless_it_is_in_use():
    code = """from mkltorch_lua.bridges import staging
print(staging.begin(b'model.t7', named=True), flush=True); input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as writer:
        writer.stdout.readline()
        mt.save("model.t7", "new")
        assert len(os.listdir()) == 2
        writer.kill()
    mt.save("model.t7", "newer")
    assert (os.listdir(), mt.load("model.t7")) == (["model.t7"], "newer")
