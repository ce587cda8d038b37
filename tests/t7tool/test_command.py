"""`t7 inspect` and `t7 convert`, as a user runs them."""

import json
import os
import struct
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
from support import PATIENCE, ROOT, lua

import mkltorch_lua as mt
from mkltorch_lua.t7tool.terminal import Progress

FILES = ROOT / "tests" / "conformance" / "t7"
T7 = [sys.executable, "-m", "mkltorch_lua.t7tool"]


def t7(*arguments, status=0):
    done = subprocess.run(
        [*T7, *map(str, arguments)], capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr if status else done.stdout


@pytest.fixture
def saved(tmp_path):
    def save(code):
        lua(f"require 'nn'; torch.save('in.t7', (function() {code} end)())", cwd=tmp_path)
        return tmp_path / "in.t7"

    return save


def entries(node):
    return {entry["key"]: entry for entry in node["entries"]}


def test_inspect_shows_classes_shapes_and_parameters():
    printed = t7("inspect", FILES / "convnet_cuda.t7")
    assert "  model: nn.Sequential (357 parameters)" in printed
    assert "1: cudnn.SpatialConvolution (40 parameters) dH=1" in printed
    assert "weight: torch.CudaTensor 4x1x3x3" in printed
    assert "weight" not in t7("inspect", "--depth", 3, FILES / "convnet_cuda.t7")


def test_shared_weights_count_once_and_cycles_end(saved):
    path = saved("""local a = nn.Linear(3, 2)
        local all = {net = nn.Sequential():add(a):add(a:clone('weight')):add(a), nan = 0 / 0}
        all.self = all
        return all""")
    root = json.loads(t7("inspect", "--json", path))
    assert root["parameters"] == 6 + 2 + 2
    assert entries(root)["self"] == {"key": "self", "type": "reference", "path": ""}
    assert entries(root)["nan"]["value"] == "nan"
    modules = entries(entries(entries(root)["net"])["modules"])
    assert modules["3"]["path"] == "net.modules.1"
    assert entries(modules["1"])["weight"]["shape"] == [2, 3]


def test_long_tables_are_cut_unless_all_is_asked(saved):
    path = saved("return torch.range(1, 2000):totable()")
    assert t7("inspect", path).splitlines()[-2:] == ["  24: 24", "  ... 1,976 more"]
    assert t7("inspect", "--all", path).splitlines()[-1] == "  2000: 2000"


def test_a_deep_chain_is_printed_to_a_limit(saved):
    path = saved("local t = {} for _ = 1, 5000 do t = {t} end return t")
    assert t7("inspect", path).splitlines()[-1].endswith("table of 1 ...")
    assert json.loads(t7("inspect", "--json", path))["type"] == "table"


def test_control_characters_are_escaped(tmp_path):
    nasty = "\x1b[2J\x07\u009b\u202e"
    mt.save(tmp_path / "in.t7", {nasty: mt.Record(f"a.{nasty}", {"text": nasty, "é": b"\xff"})})
    for options in ([], ["--all"], ["--json"]):
        printed = t7("inspect", *options, tmp_path / "in.t7")
        assert printed.replace("\n", "").isprintable()
    assert 'text="\\x1b[2J\\x07\\x9b\\u202e" é="\\xff"' in t7("inspect", tmp_path / "in.t7")


@pytest.mark.parametrize("out", [None, "out.npz", "out.safetensors", "out.t7"])
def test_nothing_in_the_file_runs(saved, tmp_path, out):
    path = saved(f"""local layer = nn.Linear(2, 2)
        local function trap() io.open('{tmp_path}/ran', 'w') end
        layer.evaluate, layer.type, layer.parameters, layer.__tostring__ = trap, trap, trap, trap
        return layer""")
    assert t7("convert", path, tmp_path / out) if out else t7("inspect", path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("extension", ["npz", "safetensors"])
def test_arrays_keep_their_values_types_and_paths(saved, tmp_path, extension):
    path = saved("""local m = torch.range(1, 6):view(2, 3)
        return {m:t():float(), ['1'] = m:half(), ['../x'] = torch.LongStorage{7}, none = m.new(),
                file = {column = m:select(2, 2), wide = m:narrow(1, 1, 1):expand(2, 3)}}""")
    out = tmp_path / f"out.{extension}"
    assert "wrote 5 arrays" in t7("convert", path, out)
    arrays = dict(np.load(out)) if extension == "npz" else safetensors.numpy.load_file(out)
    assert {name: (array.dtype.name, array.tolist()) for name, array in arrays.items()} == {
        "1": ("float32", [[1, 4], [2, 5], [3, 6]]),
        "1#2": ("float16", [[1, 2, 3], [4, 5, 6]]),
        ".._x": ("int64", [7]),
        "file.column": ("float64", [2, 5]),
        "file.wide": ("float64", [[1, 2, 3], [1, 2, 3]]),
    }
    assert out.stat().st_mode == path.stat().st_mode


@pytest.mark.parametrize("name", ["convnet_cuda", "convnet_long4"])
def test_a_repaired_file_is_a_plain_cpu_one(tmp_path, name):
    out = tmp_path / "out.t7"
    t7("convert", FILES / f"{name}.t7", out)
    assert b"Cuda" not in out.read_bytes()
    assert b"cudnn" not in out.read_bytes()
    images = mt.load(out, "b64")["images"]
    original = mt.Model(FILES / "convnet.t7", field="model")
    np.testing.assert_array_equal(mt.Model(out, field="model")(images), original(images))


def test_old_bytecode_is_translated(tmp_path):
    t7("convert", FILES / "closures_gc32.t7", tmp_path / "out.t7")
    two_slot_frames = 8
    assert mt.load(tmp_path / "out.t7")["factorial"].bytecode[4] & two_slot_frames
    assert lua("print(torch.load('out.t7').factorial(5))", cwd=tmp_path).split() == ["120"]


def test_failures_name_the_cause_and_keep_the_old_output(saved, tmp_path):
    out = tmp_path / "out.npz"
    out.write_text("old")
    (tmp_path / "cut.t7").write_bytes((FILES / "convnet.t7").read_bytes()[:3000])
    assert "at byte" in t7("convert", tmp_path / "cut.t7", out, status=1)
    assert "<shop.Till>" in t7("convert", FILES / "classes.t7", out, status=1)
    assert "No such file" in t7("inspect", tmp_path / "absent.t7", status=1)
    assert "must end in" in t7("convert", FILES / "types.t7", tmp_path / "out.pt", status=1)
    assert "holds no tensor" in t7("convert", FILES / "cycles.t7", out, status=1)
    assert "no room" in t7("convert", saved("return torch.ones(1):expand(2^45)"), out, status=1)
    assert out.read_text() == "old"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["cut.t7", "in.t7", "out.npz"]


def test_inspecting_two_gigabytes_takes_little_memory(tmp_path):
    count, name = 2**29, b"torch.FloatStorage"
    header = struct.pack("<iii3si18sq", 4, 1, 3, b"V 1", len(name), name, count)
    path = tmp_path / "sparse.t7"
    path.write_bytes(header)
    os.truncate(path, len(header) + 4 * count)
    program = """from mkltorch_lua.t7tool.cli import main
from mkltorch_lua.host.system import peak_memory
main()
print(peak_memory())"""
    command = [sys.executable, "-c", program, "inspect", path]
    printed = subprocess.run(command, capture_output=True, text=True).stdout.split()
    assert printed[:2] == ["torch.FloatStorage", str(count)]
    assert int(printed[2]) < 200e6


def test_only_long_work_shows_progress(capsys, monkeypatch):
    monkeypatch.setattr(Progress, "QUIET_SECONDS", 3600)
    Progress("reading a.t7", 4e6).update(1e6)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(Progress, "QUIET_SECONDS", 0)
    Progress("reading a.t7", 4e6).update(1e6)
    assert capsys.readouterr().err == "reading a.t7: 1 MB (25%)\n"
