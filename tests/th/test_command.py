"""`th` as a Unix command: options, errors, exit statuses, signals and odd files."""

import os
import signal
import subprocess
import sys

import pexpect
import pytest
from support import TH, WINDOWS, lua, th

from mkltorch_lua.host.interpreter import luajit21
from mkltorch_lua.th.options import UsageError, parse
from mkltorch_lua.version import __version__


@pytest.fixture
def script(tmp_path):
    def write(text, name="main.lua"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


def test_words_after_the_script_are_its_own(script):
    path = script("io.write(arg[0], '|', table.concat(arg, '|'), '|', select('#', ...))")
    assert th(path, "-e", "a b", "", "--help").stdout == f"{path}|-e|a b||--help|0"


def test_libraries_statements_and_script_run_in_order(script, tmp_path):
    script("order = 'l'", "first.lua")
    path = script("io.write(order)")
    done = th("-e", "order = order .. 1", "-lfirst", "-eorder = order .. 2", path, cwd=tmp_path)
    assert done.stdout == "l12"


def test_a_missing_library_is_skipped_with_a_warning():
    done = th("-l", "cunn", "-e", "io.write('on')")
    assert (done.returncode, done.stdout) == (0, "on")
    assert "could not load cunn, skipping" in done.stderr


def test_script_on_standard_input():
    assert th(input="io.write(#'abc')").stdout == "3"
    assert th("-", "x", input="io.write(arg[1])").stdout == "x"


@pytest.mark.parametrize(
    ("words", "terminal", "interactive", "script"),
    [
        ([], True, True, None),
        ([], False, False, None),
        (["-lnn"], True, True, None),
        (["-e", "x=1"], True, False, None),
        (["-i", "a.lua"], False, True, "a.lua"),
        (["--", "-odd.lua"], True, False, "-odd.lua"),
    ],
)
def test_when_the_prompt_opens(words, terminal, interactive, script):
    options = parse(words, terminal=terminal)
    assert (options.interactive, options.script) == (interactive, script)


def test_usage():
    assert th("--version").stdout == f"mkltorch-lua {__version__}\n"
    assert th("-h").stdout.startswith("Usage: th")
    done = th("--nonsense")
    assert done.returncode == 2
    assert "unknown option --nonsense" in done.stderr
    with pytest.raises(UsageError, match="-e needs a value"):
        parse(["-e"], terminal=False)


def test_info():
    labels = [line.split()[0] for line in th("--info").stdout.splitlines()]
    assert labels[:4] == ["mkltorch-lua", "Python", "lupa", "LuaJIT"]
    assert "surveys" in labels


def test_globals_are_monitored():
    code = "require 'lfs'; path.join('a', 'b'); fresh = 1; fresh = nil; local _ = fresh or unknown"
    assert th("-g", "-e", code).stdout.splitlines() == [
        "created global variable: fresh @ (command line):1\t",
        "attempt to read undeclared variable: unknown @ (command line):1\t",
    ]
    done = th("-gg", "-e", code)
    assert done.returncode == 1
    assert "created global variable: fresh" in done.stderr


def test_an_error_shows_the_users_frames_only(script, tmp_path):
    script("local function inner()\n  paths.concat({})\nend\nprint('before')\ninner()\n")
    done = th("main.lua", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "before\t\n")
    assert done.stderr == (
        "th: main.lua:2: bad argument #1 to 'concat' (string expected, got table)\n"
        "stack traceback:\n"
        "\t[library]: in function 'concat'\n"
        "\tmain.lua:2: in function 'inner'\n"
        "\tmain.lua:5: in main chunk\n"
    )
    assert "paths.lua" in th("main.lua", cwd=tmp_path, env={"MKLTORCH_TRACEBACK": "full"}).stderr


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("error()", "th: (error object is a nil value)\nstack traceback:"),
        ("error{code = 7}", "th: {\n  code : 7\n}\nstack traceback:"),
        ("error(setmetatable({}, {__tostring = function() return 'own' end}))", "th: own\n"),
        ("error(setmetatable({}, {__tostring = error}))", "(error object is a table value)"),
        ("x = = #y", "th: (command line):1: unexpected symbol near '='\n"),
        ("local function f() return 1 + f() end f()", "stack overflow\nstack traceback:"),
        ("dofile 'absent.lua'", "cannot open absent.lua: No such file or directory"),
        ("type, tostring, string, pairs, io = nil; error 'still'", ":1: still\nstack traceback:"),
    ],
)
def test_any_error_exits_with_one(code, message):
    done = th("-e", code)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert done.stderr.count("\n") < 80


@pytest.mark.parametrize(("argument", "status"), [("", 0), ("false", 1), ("7", 7), ("-1", 255)])
def test_exit_flushes_every_buffer(argument, status, tmp_path):
    code = (
        f"f = io.open('out', 'w'); f:write('kept'); io.write('shown'); pcall(os.exit, {argument})"
    )
    done = th("-e", code.replace(", )", ")") + "; print('late')", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (status, "shown")
    assert (tmp_path / "out").read_text() == "kept"


def test_exit_runs_pythons_handlers():
    host = "import atexit, mkltorch_lua.th.cli as cli; atexit.register(print, 'bye'); cli.main()"
    command = [sys.executable, "-c", host, "-e", "io.write('lua '); os.exit(3)"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (3, "lua bye\n")


def test_the_end_runs_finalizers_waits_for_pipes_and_removes_temporary_files(tmp_path):
    slowly = f'"{sys.executable}" -c "import time; time.sleep(0.1); print(end=input())" > piped'
    code = f"""
    proxy = newproxy(true); getmetatable(proxy).__gc = function() io.write(name) end
    pipe = io.popen([[cd . && {slowly}]], 'w'):write('data')
    name = paths.tmpname(); assert(io.open(name, 'w')):close()"""
    assert lua(code, cwd=tmp_path, env={"TMPDIR": str(tmp_path)}).startswith(str(tmp_path))
    assert os.listdir(tmp_path) == ["piped"]
    assert (tmp_path / "piped").read_text() == "data"


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*TH, "-e", "print(1)"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"th: could not write to standard output\n")


def start(code):
    """Start `th` as a shell would, and wait until it runs the code."""
    process = subprocess.Popen(
        [*TH, "-e", f"print('ready'); {code}"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert process.stdout.readline() == b"ready\t\n"
    return process


@pytest.mark.parametrize(
    "code", ["while true do end", "while true do pcall(sys.sleep, 60) end"], ids=["loop", "pcall"]
)
def test_interrupt(code):
    with start(code) as process:
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == -signal.SIGINT
        assert b"th: interrupted" in process.stderr.read()


def test_closed_pipe():
    with start("while true do print('more') end") as process:
        process.stdout.close()
        assert process.wait(20) == -signal.SIGPIPE
        assert process.stderr.read() == b""


BODY = b"local text = 'caf\xe9' -- \xe9 #\nio.write(#text, ' ', debug.getinfo(1).currentline)\n"


@pytest.mark.parametrize(
    ("text", "output"),
    [
        (b"\xef\xbb\xbf" + BODY, "4 2"),
        (BODY.replace(b"\n", b"\r\n"), "4 2"),
        (BODY.replace(b"\n", b"\r"), "4 2"),
        (b"\xef\xbb\xbf#!/usr/bin/env th 'x\r\n;" + BODY, "4 3"),
    ],
    ids=["bom", "crlf", "cr", "shebang"],
)
def test_odd_files(script, text, output):
    name = "my résumé;/run é.lua" if WINDOWS else "my résumé?;/run \udce9.lua"
    assert th(script(text, name)).stdout == output


def test_unreadable_scripts_name_the_cause(script, tmp_path):
    assert "it is UTF-16" in th(script("print(1)".encode("utf-16"))).stderr
    assert "Is a directory" in th(tmp_path).stderr


@pytest.mark.parametrize(
    ("no_color", "shown"), [("", b"\x1b[0;36m1\x1b[0m\t\r\n"), ("1", b"1\t\r\n")]
)
def test_colours_on_a_terminal(no_color, shown):
    env = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    assert pexpect.spawn(TH[0], [*TH[1:], "-e", "print(1)"], env=env).read() == shown


def test_start_up_imports_nothing_heavy():
    def imported(*words):
        command = [sys.executable, "-X", "importtime", *words]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return {line.split("|")[-1].strip() for line in report.splitlines()}

    lupas = imported("-c", f"import {luajit21.__name__}")
    ours = imported("-m", "mkltorch_lua", "-e", "x=1") - lupas
    assert "mkltorch_lua.host.state" in ours
    assert not ours & {"numpy", "argparse", "typing", "re", "pathlib", "subprocess", "enum"}


def test_a_method_called_with_a_dot_blames_the_caller():
    done = th("-e", "local t = torch.ones(2)\nt.size(1)")
    assert done.returncode == 1
    assert "th: (command line):2: 'size' cannot take these arguments; a method" in done.stderr


def test_input_is_read_in_blocks_whatever_python_is_told(tmp_path):
    path = tmp_path / "lines.txt"
    path.write_bytes(b"first\nsecond\n")
    # Another handle of the same open file shows how far the child has read.
    with path.open("rb", buffering=0) as file:
        code = "io.write(io.read())"
        assert lua(code, stdin=file, env={"PYTHONUNBUFFERED": "1"}) == "first"
        assert file.tell() == path.stat().st_size


def test_a_pointer_is_cast_to_a_struct_with_no_declaration():
    code = """local ffi, storage = require 'ffi', torch.IntStorage(3)
    io.write(tonumber(ffi.cast('THIntStorage*', torch.pointer(storage)).size))"""
    assert th("-e", code).stdout == "3"
