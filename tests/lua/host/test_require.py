"""Where `require` looks, and what it says when it finds nothing."""

import glob
import os
import platform

import pytest
from support import lua, th

LPEG = glob.glob(f"/usr/lib/{platform.machine()}-*/lua/5.1/lpeg.so")


@pytest.fixture
def tree(tmp_path):
    def make(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path

    return make


def test_names_relative_to_the_calling_file(tree):
    folder = tree(
        {
            "app/main.lua": """
                io.write(require './lib/a', require('../top'), require './lib/b.lua')
                include 'lib/c.lua'
                io.write(paths.dofile('lib/b.lua'), (require 'package_here'))
                io.write(select(2, pcall(function() require './absent' end)))""",
            "app/lib/a.lua": "return 'a' .. require './b'",
            "app/lib/b.lua": "return 'b'",
            "app/lib/c.lua": "io.write('c')",
            "top/init.lua": "return 't'",
            "package_here/init.lua": "return 'p'",
        }
    )
    output = th("app/main.lua", cwd=folder).stdout
    assert output.startswith("abtbcbpapp/main.lua:5: module './absent' not found")


def test_who_wins_on_the_users_path(tree):
    folder = tree(
        {
            "torch/init.lua": "error 'the old Torch7'",
            "lfs.lua": "error 'the old lfs'",
            "pl/stringx.lua": "return {origin = 'real'}",
            "dpnn/init.lua": "return #setmetatable({}, {__len = function() return 9 end});",
        }
    )
    code = "require 'lfs'; io.write(stringx.origin, require 'dpnn', path.join('a', 'b'))"
    assert lua(code, env={"LUA_PATH": f"{folder}/?.lua;{folder}/?/init.lua"}) == "real9a/b"


def test_absent_packages_are_explained():
    code = """
    for _, name in ipairs{'cutorch', 'cunn', 'cudnn', 'lmdb', 'pl.seq', 'unheard_of'} do
       io.write(select(2, pcall(require, name)):match('module[^\\n]*'), '\\n')
    end
    table.insert(package.loaders, function() return function() return 'appended' end end)
    io.write(require 'lmdb')"""
    *gpu, lmdb, penlight, unknown, appended = lua(code).splitlines()
    assert ["needs a GPU" in line for line in gpu] == [True] * 3
    assert lmdb.endswith("it is not installed. Run `th-rocks install lmdb.torch`")
    assert "`th-rocks install penlight`" in penlight
    assert (unknown, appended) == ("module 'unheard_of' not found:", "appended")


def test_a_global_that_only_the_whole_of_penlight_has_is_explained():
    assert "`th-rocks install penlight`" in th("-e", "config.size = 1").stderr
    assert "penlight" not in th("-e", "settings.size = 1").stderr


def test_stand_ins_come_last(tree):
    code = "io.write(torch.packageLuaPath('display'), ' ', type(require 'display'))"
    assert "_standins" in lua(code)
    folder = tree({"share/lua/5.1/display/init.lua": "return 1"})
    found = lua(code, env={"MKLTORCH_ROCKS": str(folder)})
    assert found == f"{folder}/share/lua/5.1/display number"
    appended = "table.insert(package.loaders, function() return function() return 2 end end)"
    assert lua(appended + "io.write(require 'display')") == "2"


def test_a_package_that_is_present_is_not_called_absent(tree):
    done = th("-e", "require 'rnn'", cwd=tree({"rnn.lua": "require 'rnn.missing'"}))
    assert "module 'rnn.missing' not found:\n" in done.stderr


def test_a_syntax_error_names_the_module(tree):
    done = th("-e", "require 'broken'", cwd=tree({"broken.lua": "\nx = 1 #y"}))
    assert "error loading module 'broken'" in done.stderr
    assert "broken.lua:2: unexpected symbol near '#'" in done.stderr


def test_extensions_built_on_torch7_are_refused(tree):
    folder = tree({"libold.so": "\x7fELF\0libluaT.so.0\0"})
    assert "built on Torch7's C libraries" in th("-e", "require 'libold'", cwd=folder).stderr


@pytest.mark.skipif(not LPEG, reason="needs Debian's lua-lpeg")
def test_c_modules_load():
    code = "local lpeg = require 'lpeg'; io.write(lpeg.C(lpeg.R('az')^1):match('abc1'))"
    assert lua(code, env={"LUA_CPATH": os.path.dirname(LPEG[0]) + "/?.so"}) == "abc"


def test_our_modules_survive_overwritten_builtins():
    code = "next, pairs, ipairs, table, math = nil; io.write(xlua.table2string{1, a = 2})"
    assert lua(code) == "{1,a=2}"
