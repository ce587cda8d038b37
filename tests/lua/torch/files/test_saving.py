"""What `torch.save` and `torch.load` do to the file system, the process and stderr."""

import os
import stat
import subprocess

import pytest
from support import PEAK, lua, th

ONE = b"\1\0\0\0\0\0\0\0\0\0\xf0\x3f"


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def limit_file_size():
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))


@pytest.mark.parametrize("old", [b"good", b"", None])
@pytest.mark.parametrize(
    ("value", "cause"),
    [("{torch.ones(999), io.stdout}", "Unwritable"), ("torch.ones(9999)", "File too large")],
)
def test_a_failed_save_leaves_what_was_there(tmp_path, old, value, cause):
    if old is not None:
        (tmp_path / "a.t7").write_bytes(old)
    done = th("-e", f"torch.save('a.t7', {value})", preexec_fn=limit_file_size)
    assert done.returncode == 1
    assert cause in done.stderr
    left = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    assert left == ({} if old is None else {"a.t7": old})


def test_links_and_permissions_survive(tmp_path):
    (tmp_path / "real").write_bytes(b"old")
    (tmp_path / "real").chmod(0o640)
    (tmp_path / "soft").symlink_to("real")
    (tmp_path / "dangling").symlink_to("new")
    (tmp_path / "hard").write_bytes(b"a much longer old file")
    (tmp_path / "twin").hardlink_to(tmp_path / "hard")
    lua("for _, name in ipairs{'soft', 'dangling', 'hard'} do torch.save(name, 1) end", umask=0o22)
    assert (tmp_path / "soft").is_symlink()
    assert (tmp_path / "dangling").is_symlink()
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [ONE] * 6
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o640
    assert stat.S_IMODE((tmp_path / "new").stat().st_mode) == 0o644


def test_standard_streams_and_fifos(tmp_path):
    code = "io.write('a'); torch.save('/dev/stdout', torch.load('/dev/stdin')); io.write('z')"
    assert th("-e", code, input=b"1\r\n1\r\n", text=False).stdout == b"a" + ONE + b"z"
    os.mkfifo("fifo")
    with subprocess.Popen(["timeout", "60", "cat", "fifo"], stdout=subprocess.PIPE) as reader:
        lua("torch.save('fifo', 1)")
        assert reader.stdout.read() == ONE
    assert (tmp_path / "fifo").is_fifo()


def test_bad_places_are_named():
    printed = lua("""
        print(pcall(torch.save, 'no/a.t7', 1))
        print(pcall(torch.save, '.', 1))
        print(pcall(torch.load, '.'))""").splitlines()
    assert "cannot open <no/a.t7> in mode w: No such file" in printed[0]
    assert "Is a directory" in printed[1]
    assert "Is a directory" in printed[2]


def test_gpu_tensors_of_every_type_load_with_one_note():
    names = ["Byte", "Char", "Short", "Int", "Long", "Float", "Double", "Half"]
    done = th(
        "-e",
        """
        local all = {}
        for name in ('NAMES'):gmatch('%a+') do
           all[#all + 1] = torch.Tensor{1, 2}:type('torch.' .. name .. 'Tensor')
        end
        local text = torch.serialize(all, 'ascii'):gsub('%d+\\ntorch%.(%a+)', function(class)
           class = 'torch.Cuda' .. class:gsub('Float', '')
           return #class .. '\\n' .. class
        end)
        for _, t in ipairs(torch.deserialize(text)) do io.write(t:type(), t[2], ' ') end
        """.replace("NAMES", " ".join(names)),
    )
    assert done.stdout.split() == [f"torch.{name}Tensor2" for name in names]
    assert done.stderr.count("\n") == 1
    assert "GPU tensors were loaded as CPU tensors" in done.stderr


@pytest.mark.parametrize(
    ("package", "value"),
    [
        ("nn", "nn.Identity()"),
        ("nngraph", "nn.Identity()()"),
        ("nngraph", "(function(x) return nn.gModule({x}, {nn.Tanh()(x)}) end)(nn.Identity()())"),
        ("graph", "graph.Graph()"),
        ("optim", "optim.ConfusionMatrix(2)"),
        ("mkltorch", "torch.ones(2):mkl()"),
        ("tds", "require('tds').Vec(1)"),
    ],
)
def test_a_class_loads_its_package(package, value):
    saved = lua(f"require '{package}'; local v = {value}; torch.save('a', v); print(torch.type(v))")
    assert lua("print(torch.type(torch.load('a')))") == saved


def test_loading_takes_little_more_memory_than_the_file():
    lua("torch.save('a', {torch.ByteTensor(6e7):fill(1), torch.IntTensor(1e7):fill(1)})")
    growth = lua(f"local before = {PEAK}; torch.load('a'); print({PEAK} - before)")
    assert 90e6 < float(growth) < 115e6
