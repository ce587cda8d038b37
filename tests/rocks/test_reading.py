"""Versions, rockspecs and archives."""

import io
import tarfile
import zipfile

import pytest
from support import WINDOWS

from mkltorch_lua.host import system
from mkltorch_lua.rocks import archives, download, git, rockspec, sandbox
from mkltorch_lua.rocks.report import RockError
from mkltorch_lua.rocks.versions import Dependency, rank


def test_the_order_of_versions():
    order = ["0.9-1", "1.0alpha-1", "1.0rc1-1", "1.0rc2-1", "1.0-0", "1.0-2", "1.0.1-1", "1.9-1"]
    order += ["1.10-1", "scm-1", "dev-1"]
    assert sorted(reversed(order), key=rank) == order


@pytest.mark.parametrize(
    ("text", "accepted"),
    [
        ("Moses", "1.3-1 1.6.1-1 1.6.1-2 2.0-1 scm-1"),
        ("moses >= 1.6, < 2", "1.6.1-1 1.6.1-2"),
        ("moses>=2 ", "2.0-1 scm-1"),
        ("moses ~> 1.6", "1.6.1-1 1.6.1-2"),
        ("moses 1.6.1-1", "1.6.1-1"),
        ("someone/moses == 2", "2.0-1"),
        ("moses scm", "scm-1"),
    ],
)
def test_constraints(text, accepted):
    wanted = Dependency.parse(text)
    versions = ["1.3-1", "1.6.1-1", "1.6.1-2", "2.0-1", "scm-1"]
    assert (wanted.name, list(filter(wanted.accepts, versions))) == ("moses", accepted.split())
    assert Dependency.parse(str(wanted)) == wanted


def test_a_rockspec_is_a_program_with_platform_overrides(tmp_path):
    text = """\ufeffpackage = 'Lua-Thing'\r\nversion = ('1.0-1'):lower()\r\n
    local function needs(...) return {...} end
    dependencies = needs('a', 'b >= 1')
    build = {modules = {x = 'x.lua', y = 'y.lua'},
             platforms = {unix = {modules = {y = 'u.lua'}}, win32 = {modules = {x = 'w.lua'}}}}"""
    (tmp_path / "a.rockspec").write_bytes(text.encode())
    spec = rockspec.read(tmp_path / "a.rockspec")
    assert (str(spec), list(map(str, spec.dependencies))) == ("lua-thing 1.0-1", ["a", "b >= 1"])
    override = {"x": "w.lua"} if WINDOWS else {"y": "u.lua"}
    assert spec.build == {"modules": {"x": "x.lua", "y": "y.lua"} | override}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("io.open('x', 'w')", r"a.rockspec:1: attempt to index global 'io'"),
        ("while true do end", "runs for too long"),
        ("x = ('x'):rep(2^30)", "memory"),
        ("x = {} x.x = x", "contains itself"),
        ("\x1bLua", "compiled Lua"),
        ("<html>", "a.rockspec:1: unexpected symbol"),
        ("package = '../x' version = '1-1'", "`package` is missing or malformed"),
        ("package = 'x' version = '1-1' build = 3", "`build` must be a table"),
    ],
)
def test_bad_rockspecs(tmp_path, text, message):
    (tmp_path / "a.rockspec").write_text(text)
    with pytest.raises(RockError, match=message):
        rockspec.read(tmp_path / "a.rockspec")


def test_a_slow_pattern_is_stopped(monkeypatch):
    monkeypatch.setattr(sandbox, "_SECONDS", 0.3)
    with pytest.raises(ValueError, match="runs for too long"):
        sandbox.evaluate(b"x = ('a'):rep(9999):find('.-.-.-.-b')", "a")


def test_a_manifest_may_have_more_constants_than_luajit_allows():
    pytest.importorskip("lupa.lua51")  # on LuaJIT, only the form that LuaRocks writes may
    rows = ",".join(f"r{i} = {{'v{i}'}}" for i in range(40_000))
    assert sandbox.evaluate(f"all = {{{rows}}}".encode(), "m")["all"]["r39999"] == {1: "v39999"}


def test_old_addresses():
    assert git.modernised("git://github.com/a/b") == "https://github.com/a/b"
    assert git.modernised("git+https://github.com/a/b.git") == "https://github.com/a/b.git"
    for old in ("raw.github.com/a/b", "github.com/a/b/blob"):
        new = download.modernised(f"https://{old}/master/x.rockspec")
        assert new == "https://raw.githubusercontent.com/a/b/master/x.rockspec"


@pytest.mark.parametrize(
    "members",
    [
        {"../escaped": None},
        {"a/../../escaped": None},
        {"{outside}/escaped": None},
        {"link": "..", "link/escaped": None},
        {"link": "{outside}"},
        {"a/link": "..", "up": "a/link/.."},
    ],
)
@pytest.mark.parametrize("has_links", sorted({False, system.HAS_SYMBOLIC_LINKS}))
def test_an_archive_stays_in_its_folder(tmp_path, monkeypatch, members, has_links):
    monkeypatch.setattr(system, "HAS_SYMBOLIC_LINKS", has_links)
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        for name, link in members.items():
            entry = tarfile.TarInfo(name.format(outside=tmp_path))
            if link:
                entry.type, entry.linkname = tarfile.SYMTYPE, link.format(outside=tmp_path)
            archive.addfile(entry, io.BytesIO())
    with pytest.raises(RockError, match="outside its folder"):
        archives.unpack(tmp_path / "a.tar", tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tar", "out"]


@pytest.mark.skipif(not WINDOWS, reason="elsewhere these are plain names")
@pytest.mark.parametrize("name", [r"..\a", r"a\..\..\b", "D:a", r"\a", "/a", ".. /a"])
def test_paths_of_windows_stay_in_their_folder(tmp_path, name):
    with pytest.raises(RockError, match="outside its folder"):
        archives.inside(tmp_path, name)


def test_without_links_a_linked_file_is_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(system, "HAS_SYMBOLIC_LINKS", False)
    links = {"first": "folder/second", "folder": "a", "a/second": "../a/file", "loop": "loop"}
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        for name, link in links.items():
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, link
            archive.addfile(entry)
        entry = tarfile.TarInfo("a/file")
        entry.size = 4
        archive.addfile(entry, io.BytesIO(b"text"))
    out = archives.unpack(tmp_path / "a.tar", tmp_path / "out")
    found = {file.name: file.read_text() for file in out.rglob("*") if file.is_file()}
    assert found == dict.fromkeys(["first", "second", "file"], "text")
    monkeypatch.setattr(archives, "_MOST_BYTES", 11)
    with pytest.raises(RockError, match="it holds over"):
        archives.unpack(tmp_path / "a.tar", tmp_path / "again")


@pytest.mark.parametrize(("ending", "codec"), [("xz", "_lzma"), ("bz2", "_bz2")])
def test_a_python_without_a_codec_unpacks_the_rest(tmp_path, python, ending, codec):
    pytest.importorskip(codec)
    for how in ("gz", ending):
        with tarfile.open(tmp_path / f"a.{how}", f"w:{how}") as archive:
            archive.add(__file__, "member")
    program = f"""
import pathlib, sys
sys.modules["{codec}"] = None
sys.modules.pop("{codec[1:]}", None)
from mkltorch_lua.rocks import archives, cli
for file in map(pathlib.Path, sys.argv[1:]):
    try:
        print(next(archives.unpack(file, file.with_name(file.suffix)).iterdir()).name)
    except archives.RockError as error:
        print(error)"""
    printed = python(program, tmp_path / "a.gz", tmp_path / f"a.{ending}")
    assert printed == f"member\ncannot unpack a.{ending}: this Python lacks {codec}\n"


def test_bad_zip_files(tmp_path, monkeypatch):
    file = tmp_path / "a.zip"
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("../escaped", "12345")
    with pytest.raises(RockError, match="outside its folder"):
        archives.unpack(file, tmp_path / "1")
    monkeypatch.setattr(archives, "_MOST_BYTES", 4)
    with pytest.raises(RockError, match="it holds over"):
        archives.unpack(file, tmp_path / "2")
    file.write_bytes(file.read_bytes()[:40])
    with pytest.raises(RockError, match="damaged"):
        archives.unpack(file, tmp_path / "3")
