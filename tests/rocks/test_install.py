"""What `th-rocks` can be told to install, and where programs then find it."""

import io
import shutil
import socket
import zipfile

import pytest

import mkltorch_lua as mt
from mkltorch_lua.rocks import catalogue

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def test_install_list_show_and_remove(world):
    for version in ("1.0-1", "1.10-1", "2.0-1"):
        world.publish(*world.plain("base", "dependencies = {'top'}", version=version))
    needs = "dependencies = {'lua >= 5.1', 'torch >= 7.0', 'cunn', 'luafilesystem', 'base < 2'}"
    world.publish(*world.plain("top", needs, "return require 'base'"))
    assert "Installed top 1.0-1" in world.rocks("install", "--local", "top")
    assert world.value("require 'top'") == "1.10-1"
    assert world.rocks("list").splitlines()[1:] == ["  base 1.10-1", "  top 1.0-1"]
    assert "Modules: top" in world.rocks("show", "top")
    assert "top needs base" in world.rocks("remove", "base", status=1)
    world.rocks("install", "base", "1.0-1")
    assert world.value("require 'top'") == "1.0-1"
    world.rocks("remove", "base", "top")
    assert "run `th-rocks install top`" in world.value("require 'top'")


def test_what_is_bundled_needs_no_server(world):
    address = f"{world.url}/cudnn-scm-1.rockspec"
    lines = world.rocks("install", "nn", "cutorch", "scm-1", "luafilesystem", address).splitlines()
    assert [line.split()[0] for line in lines] == ["nn", "cutorch", "luafilesystem", "cudnn"]
    assert "is part of mkltorch-lua" in lines[0] and "--cuda-on-cpu" in lines[1]
    assert not world.tree.exists()


def test_a_stand_in_counts_as_present(tmp_path, monkeypatch):
    catalogue.entries()
    monkeypatch.setattr(catalogue, "LUA_ROOT", tmp_path)
    assert [catalogue.supply("stnbhwd"), catalogue.supply("inn")] == [None, catalogue.Supply.NO_GPU]
    (tmp_path / "_standins/stn").mkdir(parents=True)
    (tmp_path / "_standins/inn.lua").touch()
    assert catalogue.supply("stnbhwd") is catalogue.supply("inn") is catalogue.Supply.STAND_IN


def test_the_first_server_wins_and_a_packed_rock_brings_its_source(world):
    world.publish(*world.plain("thing", version="9.0-1"))
    _, files, fields, _ = world.plain("thing")
    spec = f"package = 'thing' version = '1.0-1' source = {{url = '{world.url}/gone.tgz'}} {fields}"
    manifest = "repository = {thing = {['1.0-1'] = {{arch = 'rockspec'}, {arch = 'src'}}}}"
    packed = zipped({"thing-1.0-1.rockspec": spec, "gone.tgz": world.tar(files)})
    listing = zipped({"manifest-5.1": manifest})
    world.write("index/first", {"manifest-5.1.zip": listing, "thing-1.0-1.src.rock": packed})
    world.rocks(f"--server={world.url}/first/", "install", "thing")
    assert world.value("require 'thing'") == "1.0-1"
    missing = world.rocks("install", "thing", "3", status=1)
    assert "found no rock 'thing 3'" in missing and "Its versions are 9.0-1" in missing


@needs_git
def test_a_git_source_with_a_tag_a_folder_a_submodule_and_a_patch(world):
    world.commit("inner", {"part.lua": "return 'part'"})
    world.commit("outer", {"lua/main.lua": "return 'old '\n.. require 'part'\n"})
    world.git("outer", "submodule", "add", "https://example.invalid/inner", "lua/inner")
    world.git("outer", "commit", "-m", "inner")
    world.git("outer", "tag", "v1")
    world.commit("outer", {"lua/main.lua": "return 'later'"})
    spec = """package = 'outer' version = '1-1'
    source = {url = 'git://example.invalid/outer', tag = 'v1', dir = 'outer/lua'}
    build = {type = 'builtin', modules = {outer = 'main.lua', part = 'inner/part.lua'},
    patches = {['a.diff'] = [[
--- a/main.lua
+++ b/main.lua
@@ -1,2 +1,2 @@
-return 'old '
+return 'patched '
 .. require 'part'
]]}}"""
    world.write("index", {"outer-1-1.rockspec": spec})
    world.rocks("install", f"{world.url}/outer-1-1.rockspec")
    assert world.value("require 'outer'") == "patched part"


@needs_git
def test_a_git_url_without_dependencies(world):
    world.project(*world.plain("thing", "dependencies = {'absent'}"))
    world.commit("projects/thing", {})
    world.rocks("install", "git://example.invalid/projects/thing", "--deps-mode=none")
    assert world.value("require 'thing'") == "1.0-1"


def test_every_way_in_finds_rocks_after_the_users_files(world, monkeypatch):
    world.rocks("install", world.project(*world.plain("thing")))
    job = """local pool = require('threads').Threads(1)
    pool:addjob(function() return require 'thing' end, io.write) pool:terminate()"""
    assert world.lua(job) == "1.0-1"
    own = world.write("own", {"thing.lua": "return 'own'"})
    assert world.value("require 'thing'", cwd=own) == "own"
    monkeypatch.setenv("MKLTORCH_ROCKS", str(world.tree))
    with mt.Runtime() as runtime:
        assert runtime.run("return require 'thing'") == "1.0-1"


def test_a_whole_penlight_replaces_all_of_ours(world):
    world.publish(*world.plain("user", "dependencies = {'penlight'}"))
    assert "supplied in part" in world.rocks("install", "user")
    for version in ("1.5.4-1", "1.14.0-1"):
        fields = "build = {type = 'builtin', modules = {['pl.utils'] = 'utils.lua'}}"
        world.publish("penlight", {"utils.lua": f"return '{version}'"}, fields, version)
    world.rocks("install", "penlight")
    assert world.value("utils") == "1.5.4-1"
    assert "module 'pl.path' not found:\n" in world.value("require 'pl.path'")


def test_a_wrong_checksum(world):
    world.publish(*world.plain("thing", "source.md5 = '00'"))
    assert "MD5 sum" in world.rocks("install", "thing", status=1)


def test_a_proxy_is_used_and_a_silent_server_times_out(world):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        world.env |= {"http_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}", "no_proxy": ""}
        assert "timed out after 0.2 s" in world.rocks("install", "x", "--timeout=0.2", status=1)
        proxy.settimeout(5)
        with proxy.accept()[0] as connection:
            assert connection.recv(200).startswith(f"GET {world.url}/manifest".encode())
