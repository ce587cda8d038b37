"""Damaged files load or are refused with an offset: never a signal, a hang or a huge allocation."""

import re
import subprocess
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import PATIENCE, TH

PATCHES = st.one_of(
    st.binary(max_size=4),
    st.sampled_from([b"\xff" * 8, b"\xff\xff\xff\x7f", b"\0" * 4, b"9" * 12, b"-", b"\r", b"\n"]),
)
# Where; what is put there; and whether it overwrites or is inserted.
EDITS = st.lists(st.tuples(st.integers(0, 10**6), PATCHES, st.booleans()), min_size=1, max_size=3)


class Loader:
    def __init__(self, process):
        self.process = process
        self.samples = [bytes.fromhex(word) for word in self.answer().split()]

    def answer(self):
        watchdog = threading.Timer(PATIENCE, self.process.kill)
        watchdog.start()
        line = self.process.stdout.readline()
        watchdog.cancel()
        assert line, f"the loader hung, or ended with status {self.process.wait()}"
        return line.decode("latin-1").rstrip("\n")

    def outcomes(self, data):
        self.process.stdin.write(data.hex().encode() + b"\n")
        self.process.stdin.flush()
        return self.answer().split("\t")


@pytest.fixture(scope="module")
def loader():
    command = [*TH, Path(__file__).with_name("damage_worker.lua")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Loader(process)
        process.kill()


def test_the_samples_are_sound(loader):
    assert [loader.outcomes(sample)[0] for sample in loader.samples] == ["ok"] * 6
    assert b"CudaTensor" in loader.samples[-1]


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(which=st.integers(0, 5), edits=EDITS)
def test_random_damage(loader, which, edits):
    data = bytearray(loader.samples[which])
    for place, patch, overwrites in edits:
        start = place % len(data)
        data[start : start + (len(patch) or 1) * overwrites] = patch
    for outcome in loader.outcomes(data):
        assert re.search(r"^ok$| byte \d+|not a Torch7 file: it is", outcome), outcome
        assert "memory" not in outcome
