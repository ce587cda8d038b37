"""Files that hold several values, one after another."""

import json
import subprocess
import sys

import numpy as np
import pytest
from support import PATIENCE, lua

import mkltorch_lua as mt


def t7(*arguments):
    command = [sys.executable, "-m", "mkltorch_lua.t7tool", *arguments]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE, check=True
    ).stdout


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_log(encoding="binary"):
    lua(f"""local file, first = torch.DiskFile('log.t7', 'w'), torch.ones(2)
        file:{encoding}()
        for _, value in ipairs{{first, false, {{w = torch.zeros(3)}}, first}} do
           file:writeObject(value)
        end
        file:close()""")


@pytest.mark.parametrize("encoding", ["binary", "ascii"])
def test_load_gives_the_first_or_all(encoding):
    write_log(encoding)
    assert mt.load("log.t7").tolist() == [1, 1]
    first, flag, table, again = mt.load("log.t7", all=True)
    assert (flag, table["w"].tolist()) == (False, [0, 0, 0])
    assert np.shares_memory(first, again)


@pytest.mark.parametrize("value", [None, 3, [1, 2]])
def test_all_gives_a_list_for_one_value_too(value):
    mt.save("one.t7", value)
    assert mt.load("one.t7", all=True) == [value]


def test_t7_shows_and_converts_them_all():
    write_log()
    assert t7("inspect", "log.t7").startswith("file of 4 values\n  1: torch.DoubleTensor 2\n")
    assert json.loads(t7("inspect", "--json", "log.t7"))["type"] == "values"
    t7("convert", "log.t7", "log.npz")
    assert {"1", "3.w"} <= set(np.load("log.npz"))
    t7("convert", "log.t7", "copy.t7")
    with open("log.t7", "rb") as original, open("copy.t7", "rb") as copy:
        assert original.read() == copy.read()


def test_values_appended_by_later_runs(tmp_path):
    parts = []
    for epoch in (1, 2, 3):
        mt.save("part.t7", {"epoch": epoch, "w": np.full(2, epoch)})
        parts.append((tmp_path / "part.t7").read_bytes())
    (tmp_path / "log.t7").write_bytes(b"".join(parts))
    assert [value["w"][0] for value in mt.load("log.t7", all=True)] == [1, 2, 3]


@pytest.mark.parametrize("tail", [b"junk", bytes(64), b"\1\0\0\0\0", b"\n"])
def test_what_is_not_a_whole_value_is_damage(tmp_path, tail):
    write_log()
    whole = (tmp_path / "log.t7").read_bytes()
    (tmp_path / "log.t7").write_bytes(whole + tail)
    with pytest.raises(mt.LuaError, match=f"follows the object that ends at byte {len(whole)}"):
        mt.load("log.t7")
