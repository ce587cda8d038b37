"""What Windows does in its own way must look to a script as it does elsewhere."""

import os
import shutil

import pytest
from support import ROOT, WINDOWS, lua, th

windows_only = pytest.mark.skipif(not WINDOWS, reason="They are about Windows")


def test_names_arguments_and_variables_are_utf8(tmp_path):
    folder = tmp_path / "ü 日本"
    folder.mkdir()
    (folder / "é.lua").write_text("return 'found'")
    (folder / "main.lua").write_text("""
        torch.save(arg[1], torch.LongTensor{2 ^ 40})
        assert(os.rename(arg[1], os.getenv('TARGET')))
        io.write(dofile(paths.thisfile('\\195\\169.lua')), ' ', torch.load(os.getenv('TARGET'))[1])
    """)
    target = folder / "ж.t7"
    target.write_text("to be replaced")
    done = th(folder / "main.lua", folder / "λ.t7", env={"TARGET": str(target)})
    assert (done.stdout, done.stderr) == (f"found {2**40}", "")
    assert sorted(os.listdir(folder)) == ["main.lua", "é.lua", "ж.t7"]


def test_bytes_are_never_translated(tmp_path):
    code = r"io.open('f', 'w'):write('a\n\26\r\n'):close() io.write(io.open('f'):read('*a'))"
    done = th("-e", code, cwd=tmp_path, text=False)
    assert done.stdout == (tmp_path / "f").read_bytes() == b"a\n\x1a\r\n"


def test_a_dropped_file_or_mapping_is_in_nobodys_way(tmp_path):
    code = """
        torch.save('a', torch.ones(100))
        ;(function() torch.ByteStorage('a') end)()
        torch.save('a', 1)
        ;(function() io.open('a'):read(1) end)()
        io.write(torch.load('a'), tostring(os.remove('a')))"""
    assert lua(code, cwd=tmp_path) == "1true"
    assert not os.listdir(tmp_path)


def test_a_file_of_torch7s_is_written_back_byte_for_byte(tmp_path):
    shutil.copy(ROOT / "tests/windows/longs.t7", tmp_path / "in.t7")
    code = "local t = torch.load('in.t7') torch.save('out.t7', t) io.write(t[1][2])"
    assert lua(code, cwd=tmp_path) == str(2**40 + 10)
    assert (tmp_path / "out.t7").read_bytes() == (tmp_path / "in.t7").read_bytes()


def test_nans_are_spelled_alike():
    code = """
        local text = torch.serialize(torch.FloatStorage{math.abs(0/0), -math.abs(0/0)}, 'ascii')
        io.write(text, torch.serialize(torch.deserialize(text, 'ascii'), 'ascii'))"""
    assert lua(code).count("\nnan -nan\n") == 2


def test_files_are_listed_and_copied_with_no_program(tmp_path):
    (tmp_path / "b").write_text("x")
    code = "require('pl.file').copy('b', 'a') io.write(sys.ls('.'), ' ', sys.ls('a*'))"
    assert lua(code, cwd=tmp_path, env={"PATH": ""}) == "a\nb a"


@windows_only
def test_lines_lose_their_carriage_returns(tmp_path):
    (tmp_path / "f").write_bytes(b"a\r\nb\r\n")
    code = """
        for line in io.lines('f') do io.write(#line) end
        local first, rest = io.open('f'):read('*l', '*a')
        io.write(#first, #rest, #io.popen('echo abc'):read())"""
    assert lua(code, cwd=tmp_path) == "11133"


@windows_only
def test_paths_know_drives_shares_and_backslashes():
    answers = {
        r"paths.concat([[C:\a\b]], [[..\c]])": "C:/a/c",
        r"paths.concat([[C:\a]], [[D:\b]], '/c', '../..')": "D:/",
        r"paths.concat([[\\host\share\a]], '../../b')": "//host/share/b",
        r"paths.dirname([[C:\a]])": "C:/",
        r"paths.dirname('C:/')": "C:/",
        r"paths.basename([[C:\a\b.t7]], 't7')": "b",
        r"path.normpath([[C:\a\..\..\b]])": "C:/b",
        r"path.join('a', 'C:/b')": "C:/b",
    }
    code = "local path = require 'pl.path'" + "".join(f" io.write({a}, '|')" for a in answers)
    assert lua(code).split("|")[:-1] == list(answers.values())


@windows_only
def test_what_cannot_work_says_so():
    code = """
        print(pcall(package.loadlib, 'lpeg.dll', 'luaopen_lpeg'))
        print(pcall(os.date, '%Q'), os.execute('exit 3'))"""
    refusal, survived = lua(code).splitlines()
    assert "does not offer Lua's C interface" in refusal
    assert survived.split()[-2:] == ["exit", "3"]


@windows_only
def test_a_rock_of_lua_is_installed_with_or_without_cmake(tmp_path, python):
    builds = {
        "plain": "type = 'builtin', modules = {plain = 'init.lua', fast = 'fast.c'}",
        "torchy": "type = 'command', build_command = 'cmake -E make_directory build && make'",
    }
    rocks = str(tmp_path / "rocks ü")
    for name, build in builds.items():
        folder = tmp_path / name
        folder.mkdir()
        (folder / "init.lua").write_text(f"return '{name}'")
        (folder / "CMakeLists.txt").write_text(
            "CMAKE_MINIMUM_REQUIRED(VERSION 2.6 FATAL_ERROR)\nFIND_PACKAGE(Torch REQUIRED)\n"
            'FILE(GLOB luasrc *.lua)\nADD_TORCH_PACKAGE(torchy "fast.c" "${luasrc}" "About")\n'
        )
        (folder / f"{name}-scm-1.rockspec").write_text(
            f"package, version, source, build = '{name}', 'scm-1', {{url = '.'}}, {{{build}}}"
        )
        code = (
            "import os, sys, mkltorch_lua.rocks.cli as c; os.chdir(sys.argv.pop()); exit(c.main())"
        )
        python(code, "make", folder, MKLTORCH_ROCKS=rocks)
    code = "print(require 'plain', require 'torchy', pcall(require('libtorchy').anything))"
    printed = lua(code, env={"MKLTORCH_ROCKS": rocks})
    assert printed.split()[:3] == ["plain", "torchy", "false"]
    assert "cannot be loaded on Windows" in printed
