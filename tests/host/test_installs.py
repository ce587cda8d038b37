"""Other installs than the default: a light one, another LuaJIT or none, and pipx's and uv's."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import lupa
import numpy
import pytest
from support import ROOT

from mkltorch_lua.host import extras

pytestmark = pytest.mark.skipif(os.name == "nt", reason="builds environments from symbolic links")

COMMANDS = {"th": "mkltorch_lua", "t7": "mkltorch_lua.t7tool", "th-rocks": "mkltorch_lua.rocks"}
LUPA = Path(lupa.__file__).parent
MUSL = next(Path("/lib").glob("ld-musl-*.so.1"), None)

# Gives one of lupa's own libraries the name that a build against a separate Lua has.
RENAMED = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("lupa.{0}", {1!r})
sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
del sys.modules["lupa.{0}"]
"""


def environment(folder, *, bundled="*", separate=None):
    """One that holds only us, numpy and lupa. Return a function that runs a command in it."""
    venv.create(folder / "env", symlinks=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": folder / "env"}))
    (site / "checkout.pth").write_text(str(ROOT))
    packages = Path(numpy.__file__).parent.parent
    for part in [*packages.glob("numpy*"), *packages.glob("lupa.libs")]:
        (site / part.name).symlink_to(part)
    (site / "lupa").mkdir()
    for file in {*LUPA.glob("*.py"), *LUPA.glob(f"{bundled}.*.so")}:
        (site / "lupa" / file.name).symlink_to(file)
    if separate:
        library = str(next(LUPA.glob(f"{separate}.*.so"), "")) or pytest.skip("needs lupa's wheel")
        (site / "lupa/lua.py").write_text(RENAMED.format(separate, library))

    def run(name, *words, **options):
        start = ["-m", COMMANDS[name]] if name in COMMANDS else []
        env = os.environ | {"MKLTORCH_BACKEND": "", "PYTHONPATH": "", "PATH": str(folder)}
        env["MKLTORCH_ROCKS"] = str(folder / "rocks")
        options.setdefault("stdin", subprocess.DEVNULL)
        command = [folder / "env/bin/python", *start, *words]
        return subprocess.run(
            command, cwd=folder, env=env, capture_output=True, text=True, timeout=120, **options
        )

    return run


def test_the_documented_light_command_has_our_requirements():
    needed = {text for text in metadata.requires("mkltorch-lua") if re.match("lupa|numpy", text)}
    command = re.search(r"pip install --no-deps \. .*", (ROOT / "README.md").read_text("utf-8"))[0]
    assert command.partition("#")[0].strip() in (ROOT / "docs/platforms.md").read_text("utf-8")

    def terms(texts):
        return {frozenset(re.findall(r"[a-z]+|[<>=]+[\d.]+", text)) for text in texts}

    assert terms(re.findall(r'"(.*?)"', command)) == terms(needed)


def test_a_light_install_computes_and_converts_in_silence(tmp_path):
    run = environment(tmp_path)
    code = """require 'nn'
    local net = nn.SpatialConvolution(8, 8, 4, 4):float()
    net.weight:fill(1); net.bias:zero(); torch.save('net.t7', net)
    print(net:forward(torch.ones(2, 8, 40, 40):float()):mean(),
          torch.inverse(torch.eye(99)):sum())"""
    done = run("th", "-e", code)
    assert (done.stdout.split(), done.stderr) == (["128", "99"], "")
    done = run("t7", "convert", "net.t7", "net.npz")
    assert (done.returncode, done.stderr) == (0, "")
    assert numpy.load(tmp_path / "net.npz")["weight"].sum() == 1024
    done = run("th", "--info")
    assert re.search("MKL +not in use: the mkl package is not installed\n", done.stdout)
    assert done.stderr == ""


@pytest.mark.parametrize("words", [(), ("-i", "-e", "x = 1")])
def test_a_light_install_says_what_the_prompt_needs(tmp_path, words):
    keyboard, terminal = os.openpty()
    done = environment(tmp_path)("th", *words, stdin=terminal)
    os.close(keyboard), os.close(terminal)
    assert done.returncode == 1
    assert re.fullmatch(
        r"th: .*the prompt needs .* install prompt_toolkit pygments`\n", done.stderr
    )


def test_a_light_install_says_what_a_build_needs(tmp_path):
    spec = "package = 'a'; version = '1-1'; source = {url = '.'}; build = {type = 'cmake'}"
    (tmp_path / "a-1-1.rockspec").write_text(spec)
    assert "install cmake ninja`" in environment(tmp_path)("th-rocks", "make").stderr


@pytest.mark.skipif(not (MUSL and shutil.which("nm")), reason="needs Debian's musl and binutils")
def test_alpines_c_library_has_the_functions_that_we_call():
    sources = "".join(file.read_text("utf-8") for file in (ROOT / "lua").rglob("*.lua"))
    here = ctypes.CDLL(None)
    called = {name for name in re.findall(r'asm\("(\w+)"\)', sources) if hasattr(here, name)}
    called = {name for name in called if not re.match("lua|omp_|__", name)}
    offered = subprocess.check_output(["nm", "-D", MUSL], text=True).split()
    assert "mmap" in called and called - set(offered) == set()


@pytest.mark.parametrize("separate", [None, "lua54"])
def test_without_luajit_only_help_and_version_work(tmp_path, separate):
    run = environment(tmp_path, bundled="lua51", separate=separate)
    uses = {"th": ["-e", "x=1"], "t7": ["inspect", "a.t7"], "th-rocks": ["list"]}
    for name, words in uses.items():
        if not separate:
            assert name in run(name, "--help").stdout
            assert run(name, "--version").stdout.startswith("mkltorch-lua ")
        done = run(name, *words)
        assert done.returncode == 1
        first, *_, last = done.stderr.splitlines()
        assert first.startswith(f"{name}: mkltorch-lua needs LuaJIT 2.1")
        assert re.fullmatch(r"  LUPA_NO_BUNDLE=true .*pip install .*--no-binary lupa .*", last)
    done = run("python", "-c", "from mkltorch_lua import load")
    assert "ModuleNotFoundError: mkltorch-lua needs LuaJIT 2.1" in done.stderr
    assert done.stderr.count("Traceback") == 1


def test_a_separate_luajit_serves(tmp_path):
    run = environment(tmp_path, bundled="none", separate="luajit21")
    assert run("th", "-e", "print(torch.ones(3):sum())").stdout.split() == ["3"]
    # More tables than LuaJIT allows a function, as in the manifest of luarocks.org.
    program = """
import mkltorch_lua as mt
from mkltorch_lua.rocks.sandbox import evaluate
rocks = (b'r%d = {["1-1"] = {%s}},' % (i, b'{ arch = "src" },' * 10) for i in range(7000))
found = evaluate(b"repository = {%s}" % b"".join(rocks), "manifest")["repository"]
print(mt.run("return 1 + 1"), len(found), found["r5"]["1-1"][10])
evaluate(b"while true do end", "loop")"""
    done = run("python", "-c", program)
    assert done.stdout == "2 7000 {'arch': 'src'}\n", done.stderr
    assert "loop: it runs for too long" in done.stderr


@pytest.mark.parametrize(
    ("marker", "command"),
    [
        ("pipx_metadata.json", "pipx runpip tool install pillow"),
        ("uv-receipt.toml", "uv pip install --python '/a b/python' pillow"),
    ],
)
def test_hints_suit_the_installer(tmp_path, monkeypatch, marker, command):
    (tmp_path / "tool").mkdir()
    (tmp_path / "tool" / marker).touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "tool"))
    monkeypatch.setattr(sys, "executable", "/a b/python")
    assert str(extras.absence("PIL", "image")) == f"pillow is not installed. Run `{command}`"
