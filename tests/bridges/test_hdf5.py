"""`hdf5` against files that h5py writes and reads."""

import numpy as np
import pytest
from support import lua, th

from mkltorch_lua import LuaError, Runtime

h5py = pytest.importorskip("h5py")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with h5py.File("in.h5", "w") as file:
        file["grid"] = np.arange(12, dtype=">f4").reshape(3, 4)
        file["small"], file["large"] = np.uint32([1, 300]), np.uint32([1, 2**32 - 1])
        file["huge"], file["signed"] = np.uint64([2**63]), np.int8([-3])
        file["half"], file["flags"] = np.float16([1.5]), np.array([True, False])
        file["nan"] = np.uint64([0xFFFA_0000_0000_0001]).view("f8")
        file["group/scalar"], file["group/name"] = 2.5, "caf\u00e9"
        file["words"], file["complex"] = np.array([b"a:1", b"", b"bc"]), np.array([1j])
        file["ids"], file["names"] = np.array([7, 40000], ">u2"), [["a", "b"], ["c", "\u00e9"]]
        file.create_dataset("vast_ids", (10**6, 10**6), "u2", chunks=(8, 8), fillvalue=7)
        file["none"] = np.empty((0, 3))
        file["loop/self"] = file.create_group("loop")
        file.create_dataset("vast", (10**6, 10**6), "f8", chunks=(8, 8), fillvalue=7)
    with Runtime() as runtime:
        runtime.run("require 'hdf5'; f, out = hdf5.open('in.h5', 'r'), hdf5.open('out.h5', 'w')")
        yield runtime.run


@pytest.mark.parametrize(
    ("read", "kind", "values"),
    [
        ("'grid'):partial({2, 3}, 4", "Float", [[7], [11]]),
        ("'/vast'):partial(999999, {1, 2}", "Double", [[7, 7]]),
        ("'small'):all(", "Int", [1, 300]),
        ("'large'):all(", "Long", [1, 2**32 - 1]),
        ("'large'):partial(1", "Long", [1]),
        ("'ids'):partial(1", "Int", [7]),
        ("'ids'):partial(2", "Int", [40000]),
        ("'vast_ids'):partial(1, 1", "Int", [[7]]),
        ("'signed'):all(", "Char", [-3]),
        ("'half'):all(", "Float", [1.5]),
        ("'flags'):all(", "Byte", [1, 0]),
        ("'group'):read({'scalar'}):all(", "Double", [2.5]),
        ("'none'):all(", "Double", []),
    ],
)
def test_reads_the_right_values(run, read, kind, values):
    name, tensor = run(f"local t = f:read({read}); return t:type(), t")
    assert (name, tensor.tolist()) == (f"torch.{kind}Tensor", values)


def test_strings_groups_and_sizes(run):
    assert run("return f:read('group'):all().name") == "caf\u00e9"
    assert run("return table.concat(f:read('words'):all(), '|')") == "a:1||bc"
    assert run("return f:read('words'):partial({3, 3})[1]") == "bc"
    assert run("return unpack(f:read('names'):all()[2])") == ("c", "\u00e9")
    assert run("return unpack(f:read('names'):partial({1, 2}, 2)[1])") == "b"
    assert run("return f:read('ids'):getTensorFactory()():type()") == "torch.IntTensor"
    assert run("return unpack(f._rootGroup._children.grid:dataspaceSize())") == (3, 4)
    assert run("return f:read('grid'):getTensorFactory()():type()") == "torch.FloatTensor"
    assert run("return tostring(f:read('nan'):all()[1])") == "nan"
    assert run("return f:read('grid'):all():resize(1000)[12]") == 11


def test_an_open_file_can_be_serialised_for_a_thread(run):
    assert run("return torch.deserialize(torch.serialize(f)):read('small'):all()[2]") == 300


def test_writes_tables_chunks_and_appended_rows(run):
    run("""
        for _, kind in ipairs{'Byte', 'Char', 'Short', 'Int', 'Long', 'Float', 'Double'} do
           out:write('/types/' .. kind, torch[kind .. 'Tensor']{{1, 2}, {3, 4}}:t())
        end
        out:write('/', {a = {torch.ones(1), b = {}}})
        out:write('rows', torch.ones(1, 2), hdf5.DataSetOptions():setChunked(8, 8):setDeflate())
        out:append('rows', torch.Tensor{{2, 4}, {3, 5}}:t())
        out:close()
    """)
    with h5py.File("out.h5") as file:
        written = file["types"].values()
        assert [each.dtype.str[1:] for each in written] == [
            "u1",
            "i1",
            "f8",
            "f4",
            "i4",
            "i8",
            "i2",
        ]
        assert all(each[:].tolist() == [[1, 3], [2, 4]] for each in written)
        assert list(file["a"]) == ["1", "b"]
        rows = file["rows"]
        assert rows[:].tolist() == [[1, 1], [2, 3], [4, 5]]
        assert (rows.chunks, rows.compression, rows.compression_opts) == ((1, 2), "gzip", 6)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("hdf5.open('absent.h5', 'r')", "absent.h5> in mode r: No such file"),
        ("hdf5.open('in.h5', 'w-')", "cannot open <in.h5>"),
        ("hdf5.open('in.h5', 'rw')", "unknown mode"),
        ("f:read('grid/x')", "no such child '/grid/x'"),
        ("f:read('grid'):partial({1, 4}, 1)", "within {1, 3}, got {1, 4}"),
        ("f:read('grid'):partial(1)", "dimension mismatch"),
        ("f:read('huge'):all()", "too large for a Long"),
        ("f:read('complex'):all()", "holds complex128"),
        ("f:read('loop'):all()", "contains itself"),
        ("f:write('x', torch.ones(1))", "reading only"),
        ("local d = f:read('grid'); f:close(); d:all()", "the file is closed"),
        ("out:write('/', {a = torch.ones(1), b = 'text'})", "'/b' must be a tensor"),
        ("out:write('/', {a = torch.ones(1), x = torch.ones(1)})", "'/x' already exists"),
        ("out:append('x', torch.ones(1, 2))", "its size is"),
        ("out:append('x', torch.Tensor{0.5})", "would change"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(run, code, message):
    run("out:write('x', torch.IntTensor{1}, hdf5.DataSetOptions():setChunked(1))")
    with pytest.raises(LuaError) as caught:
        run(code)
    assert message in str(caught.value)
    assert run("return out:all().a, out:all().x:nElement()") == (None, 1)


@pytest.mark.parametrize("ending", ["", "error('stop')", "os.exit(3)"])
def test_a_file_left_open_is_whole(tmp_path, ending):
    th("-e", f"require('hdf5').open('a.h5'):write('x', torch.range(1, 3)); {ending}", cwd=tmp_path)
    with h5py.File(tmp_path / "a.h5") as file:
        assert file["x"][:].tolist() == [1, 2, 3]


def test_without_h5py_opening_gives_the_install_command(tmp_path):
    (tmp_path / "h5py.py").write_text("raise ModuleNotFoundError(name='h5py')")
    code = "print(pcall(require('hdf5').open, 'a.h5'))"
    assert "pip install h5py" in lua(code, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)})
