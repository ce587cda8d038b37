"""`th-rocks check`: reading a repository, and installing what it lacks."""

import sys
from pathlib import Path

import pytest
from support import WINDOWS

from mkltorch_lua.rocks import check, requires
from mkltorch_lua.rocks.requires import Need
from mkltorch_lua.rocks.tree import Tree

ALWAYS, SOMETIMES, OPTIONAL = Need.ALWAYS, Need.SOMETIMES, Need.OPTIONAL


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("require'a' require \"b\" require[[c]] require(\n[=[d]=])", dict.fromkeys("abcd", ALWAYS)),
        ("x = _G.require('a').y; import 'b'", {"a": ALWAYS, "b": ALWAYS}),
        ("-- require 'a'\n--[==[ ]] \nrequire 'b' ]==] require 'c'", {"c": ALWAYS}),
        ("x = \"\\\" require 'a'\" y = [[require 'b']] z = '--' require 'c'", {"c": ALWAYS}),
        ("t.require 'a' t:require 'b' required 'c' f().require 'd'", {}),
        ("pcall(require, 'a') require 'b'", {"a": OPTIONAL, "b": ALWAYS}),
        ("xpcall(function() require 'a' end, f) require 'b'", {"a": OPTIONAL, "b": ALWAYS}),
        ("assert(pcall(require, 'a'))", {"a": ALWAYS}),
        ("if pcall(require, 'a') then require 'a' end", {"a": OPTIONAL}),
        ("xlua.require('a', true) if xrequire 'b' then end", {"a": SOMETIMES, "b": OPTIONAL}),
        (
            "if x then for i = 1, 2 do end require 'a' end require 'b'",
            {"a": SOMETIMES, "b": ALWAYS},
        ),
        ("function f() require 'a' end do require 'b' end", {"a": SOMETIMES, "b": ALWAYS}),
        ("x = y and require 'a'", {"a": SOMETIMES}),
        ("for _, n in ipairs{'a', 'b'} do require(n) end", {"a": ALWAYS, "b": ALWAYS}),
        ("end ) x = 'open\nrequire 'a' require(", {"a": ALWAYS}),
    ],
)
def test_spellings(code, expected):
    assert {load.name: load.need for load in requires.read(code.encode()).loads} == expected


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_a_file_as_people_save_it(ending):
    lines = [b"\xef\xbb\xbf#!/bin/th require 'no'", b"-- caf\xe9", b"require 'a'"]
    assert requires.read(ending.join(lines)).loads == [requires.Load("a", 3, ALWAYS)]


@pytest.fixture
def survey(tmp_path, capsys, monkeypatch):
    def run(files, place="."):
        for name, text in files.items():
            path = tmp_path / "a repository é" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        monkeypatch.setenv("MKLTORCH_ROCKS", str(tmp_path / "tree"))
        monkeypatch.chdir(tmp_path / "a repository é")
        status = check.check(Path(place), lambda: Tree(tmp_path / "tree"), None)
        return status, capsys.readouterr().out

    return run


def command(output):
    return output.splitlines()[-1].strip()


def test_everything_missing_is_in_one_command(survey):
    status, output = survey(
        {
            "main.lua": "require 'nn' require 'socket.tp' require 'mime' require 'lib.a'\n"
            "pcall(require, 'posix') os.remove('main.lua')",
            "lib/a.lua": "if x then require 'optnet' require 'clnn' end require 'pl.seq'",
            "test/a.lua": "require 'totem'",
        }
    )
    assert (status, command(output)) == (1, "th-rocks install luasocket optnet penlight")
    optional = output.partition("but optional")[2]
    assert all(name in optional for name in ("posix", "clnn", "totem", "main.lua:2"))
    assert "--cuda-on-cpu is not needed" in output
    assert Path("main.lua").exists()


def test_own_modules_are_not_missing(survey):
    status, output = survey(
        {
            "src/main.lua": "package.path = package.path .. ';' ..\n root .. '/third/?.lua'\n"
            "require 'json' require 'util.a' require 'util/b' require './c' require 'far'\n"
            "package.preload['made'] = f require 'made' require 'display' require 'torchffi'",
            **dict.fromkeys(["third/json.lua", "util/a.lua", "src/util/b/init.lua"], ""),
            **dict.fromkeys(["src/c.lua", "some/where/far.lua"], ""),
        }
    )
    assert (status, "Missing" in output) == (0, False)
    assert "Stand-ins will serve for display" in output


def test_a_file_named_like_a_rock_does_not_hide_it(survey):
    files = {"main.lua": "require 'models.moses'", "models/moses.lua": "require 'moses'"}
    assert command(survey(files)[1]) == "th-rocks install moses"


def test_the_flag_is_judged_for_each_program(survey):
    files = {
        "train.lua": "paths.dofile('parts/model.lua')",
        "parts/model.lua": "require 'cunn'",
        "sample.lua": "require('nets/' .. name)",
        "nets/big.lua": "require 'cudnn'",
        "plain.lua": "require 'nn'",
    }
    status, output = survey(files)
    assert status == 0
    assert "--cuda-on-cpu is needed by train.lua (cunn, at parts/model.lua:1)" in output
    assert "may be needed by sample.lua (cudnn, at nets/big.lua:1)" in output
    assert "--cuda-on-cpu is not needed" in survey({}, "plain.lua")[1]


def test_what_cannot_be_installed_is_not_in_the_command(survey):
    modules = ("fb.thrift", "fb.editline", "libmine", "gone/a", "nn.Nothing")
    code = " ".join(f"require '{name}'" for name in modules)
    status, output = survey({"main.lua": code})
    assert (status, "th-rocks install" in output) == (1, False)
    for remark in ("Facebook's", "a compiled library", "not in the repository", "not in the nn"):
        assert remark in output


def test_a_library_to_build_or_a_file_in_another_case_is_no_rock(survey):
    status, output = survey({"a.lua": "require './build/libx' require 'Model'", "model.lua": ""})
    assert (status, "th-rocks install" in output) == (1, False)
    assert "th-rocks run" in output
    assert ("only model.lua is here" in output) != Path("Model.lua").exists()


def test_c_with_no_rockspec_is_pointed_out_until_it_is_built(survey):
    files = {"a.lua": "", "c/CMakeLists.txt": "FIND_PACKAGE(Torch REQUIRED)", "c/src/a.cpp": ""}
    files |= {"gpu/Makefile": "all:\n\tnvcc a.cu -lluaT", "gpu/a.cu": ""}
    assert "There is C to build in c/; put `th-rocks run`" in survey(files)[1]
    assert "to build" not in survey({"c/build/liba.so": ""})[1]


def test_files_that_do_not_parse_are_named_and_still_read(survey):
    files = {"a.lua": "require 'moses'\nx = = 1", "b.lua": "require 'nn'".encode("utf-16")}
    output = survey(files)[1]
    assert "a.lua will not load: line 2" in output
    assert "UTF-16" in output
    assert command(output) == "th-rocks install moses"


def test_the_repository_says_where_modules_come_from(survey):
    files = {
        "main.lua": "require 'csvfast' require 'moses' require 'warp' require(opt.framework)",
        "README.md": "`luarocks install --local lua-csvfast`\r\nluarocks install moses 1.4.0-1\n"
        "git clone https://github.com/deepmind/alewrap.git",
        "my extras/rocks/w-1-1.rockspec": "package = 'w' version = '1-1'",
        "my extras/CMakeLists.txt": "ADD_TORCH_PACKAGE(warp a b)",
    }
    folder = '"./my extras"' if WINDOWS else "'./my extras'"
    expected = f"th-rocks install lua-csvfast moses 1.4.0-1 {folder} alewrap"
    assert command(survey(files)[1]) == expected


@pytest.mark.parametrize(
    ("code", "is_earlier"),
    [
        ("nn.Sequencer(m)", False),
        ("nn.rnn.recursiveCopy(a, b)", True),
        ("require 'dpnn'", True),
        ("nn.RecLSTM(1, 1):maskZero()", False),
    ],
)
def test_the_rnn_that_a_program_was_written_for(survey, code, is_earlier):
    output = survey({"main.lua": f"require 'rnn' {code}"})[1]
    assert command(output).endswith("Element-Research/rnn" if is_earlier else "install rnn")


def test_a_missing_extra_is_in_the_command(survey, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    output = survey({"main.lua": "require 'hdf5' require 'moses'"})[1]
    assert command(output).endswith("-m pip install h5py && th-rocks install moses")


def test_install_gives_a_missing_extra_to_pip(world):
    hide = "import sys\nsys.modules['h5py'] = None"
    pip = "import sys\nopen('asked', 'w').write(' '.join(sys.argv[1:]))"
    hooks = world.write("hooks", {"sitecustomize.py": hide, "pip.py": pip})
    world.env["PYTHONPATH"] = str(hooks)
    folder = world.write("repository", {"main.lua": "require 'hdf5'"})
    assert "Python's h5py" in world.rocks("check", "--install", cwd=folder, status=1)
    assert (folder / "asked").read_text() == "install h5py"


def test_install_brings_what_rocks_require_without_declaring(world):
    world.publish(*world.plain("first", code="require 'second' require 'cutorch'"))
    world.publish(*world.plain("second"))
    folder = world.write("repository", {"main.lua": "require 'first'"})
    assert command(world.rocks("check", folder, status=1)) == "th-rocks install first"
    assert not world.tree.exists()
    output = world.rocks("check", "--install", cwd=folder)
    assert "Nothing needs installing" in output
    assert "--cuda-on-cpu is needed by main.lua (cutorch, at first.lua:1)" in output
    assert world.value("require 'second'") == "1.0-1"


def test_failures(world):
    folder = world.write("repository", {"main.lua": "require 'unheard'"})
    assert "found no rock 'unheard'" in world.rocks("check", folder, "--install", status=1)
    assert "no folder or script" in world.rocks("check", "absent", status=1)
    assert "no Lua files" in world.rocks("check", "index", status=1)


def test_a_submodule_is_not_taken_for_a_rock(survey):
    files = {"main.lua": "require 'talk.misc'", ".gitmodules": "[submodule]\r\n\tpath = talk\r\n"}
    output = survey(files)[1]
    assert "git submodule update" in output
    assert "th-rocks install" not in output


def test_the_clock_of_luasocket_needs_no_install(survey, world):
    assert survey({"main.lua": "require 'socket' socket.gettime()"})[0] == 0
    output = survey({"main.lua": "require 'socket' socket.tcp()"})[1]
    assert command(output) == "th-rocks install luasocket"
    assert world.value("math.abs(require('socket').gettime() - os.time()) < 60") == "true"
    for code in ("require('socket').tcp()", "require 'socket.http'"):
        assert "th-rocks install luasocket" in world.value(code)
    world.publish(
        "luasocket",
        {"a.lua": "return 7"},
        "build = {modules = {socket = 'a.lua'}, type = 'builtin'}",
    )
    world.rocks("install", "luasocket")
    assert world.value("require 'socket'") == "7"


def test_a_dead_address_gives_way_to_the_rocks_name(world):
    world.publish(*world.plain("rlenvs"))
    address = f"{world.url}/gone/rlenvs-scm-1.rockspec"
    files = {"main.lua": "require 'rlenvs'", "README.md": f"luarocks install {address}"}
    folder = world.write("repository", files)
    assert command(world.rocks("check", folder, status=1)).endswith(address)
    assert "Installed rlenvs" in world.rocks("check", folder, "--install")
