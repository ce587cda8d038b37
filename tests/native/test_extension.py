"""Extensions that are compiled against our headers."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import lua, th

from mkltorch_lua.native import cache, interface

HERE = Path(__file__).parent
pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


def compiled(folder, name, source, *flags):
    """Build `lib<name>.so` by hand, as a paper's Makefile would."""
    asking = [sys.executable, "-m", "mkltorch_lua.native", "include"]
    includes = subprocess.check_output(asking, cwd=folder, text=True)
    (folder / f"{name}.c").write_text(source)
    command = f"cc -shared -fPIC -w -std=gnu89 {includes} {name}.c -o lib{name}.so"
    subprocess.run([*command.split(), *flags], cwd=folder, check=True)


def test_each_c_library_gets_its_own_build(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("mkltorch_lua.native.compiling.compile_library", lambda *_: None)
    paths = set()
    for libc in [("glibc", "2.28"), ("glibc", "2.39"), ("", "")]:
        monkeypatch.setattr(platform, "libc_ver", lambda libc=libc: libc)
        paths.add(cache.library())
    assert len(paths) == 3


def test_both_styles(sample):
    done = th(str(HERE / "extension.lua"), env=sample)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_valgrind_finds_nothing_in_our_c(sample, tmp_path):
    log = tmp_path / "log"
    checker = f"valgrind --leak-check=full --show-leak-kinds=definite --log-file={log}"
    options = "--undef-value-errors=no --smc-check=all-non-file --num-callers=6"
    program = [sys.executable, "-m", "mkltorch_lua", str(HERE / "extension.lua"), "200"]
    env = os.environ | sample | {"MKLTORCH_BACKEND": "numpy", "OMP_WAIT_POLICY": "passive"}
    subprocess.run([*checker.split(), *options.split(), *program], env=env, check=True)
    reports = re.split(r"(?m)^==\d+== $", log.read_text())
    invalid = [text for text in reports if "Invalid" in text and "ld-linux" not in text]
    invalid = [text for text in invalid if "_dl_" not in text]
    lost = [text for text in reports if "are definitely lost" in text and "libmtth" in text]
    assert "ERROR SUMMARY" in reports[-1]
    assert invalid + [text for text in lost if "_dl_" not in text] == []


def test_the_functions_give_what_torch7s_do(tmp_path):
    header = interface.headers()["TH/mkltorch_functions.h"]
    declarations = re.findall(r"TH_API ([^(]*\bTH(?!Set)\w+\(.*)", header)
    (tmp_path / "functions.h").write_text("\n".join(declarations))
    done = th(str(HERE / "functions.lua"), str(tmp_path / "functions.h"))
    assert done.returncode == 0, done.stderr
    wanted = (HERE / "functions.out").read_text().splitlines()
    for got, line in zip(done.stdout.splitlines(), wanted, strict=True):
        number = r"(?<=[ =])-?[\d.]+(?:e[-+]\d+)?(?= |$)"
        assert re.sub(number, "", got) == re.sub(number, "", line)
        values = [list(map(float, re.findall(number, text))) for text in (got, line)]
        assert values[0] == pytest.approx(values[1], rel=2e-6), line


@pytest.mark.parametrize("opening", ["require 'libodd'", "require 'ffi'.load './libodd.so'"])
def test_a_missing_function_is_named_on_loading(tmp_path, opening):
    source = "#include <TH.h>\nint luaopen_libodd(void *L) { return THFloatTensor_imagined(); }"
    compiled(tmp_path, "odd", source)
    problem = th("-e", opening, cwd=tmp_path).stderr
    assert "needs THFloatTensor_imagined, a function of Torch7's" in problem


def test_c_takes_the_pointers_of_a_generator_and_a_storage(tmp_path):
    source = """#include <TH.h>
    double draw(THGenerator *g) { return THRandom_random(g); }
    int length(THFloatStorage *s) { return s->size; }"""
    compiled(tmp_path, "kit", source)
    code = """local ffi = require 'ffi'
    local kit, generator = ffi.load './libkit.so', ffi.cast('void *', torch.pointer(torch._gen))
    ffi.cdef 'double draw(void *); int length(THFloatStorage *);'
    torch.manualSeed(5)
    local words = {kit.draw(generator), torch.random(), kit.draw(generator)}
    torch.manualSeed(5)
    for _, word in ipairs(words) do assert(word == torch.random()) end
    local storage = torch.FloatStorage(7)
    io.write(kit.length(ffi.cast('void *', torch.pointer(storage))))"""
    assert th("-e", code, cwd=tmp_path).stdout == "7"


def test_torch_finds_a_plain_metatable_of_c(tmp_path):
    source = """#include <TH.h>
    int luaopen_libmap(lua_State *L) { return luaL_newmetatable(L, "my.Map"); }"""
    compiled(tmp_path, "map", source)
    code = "print(require 'libmap' == torch.getmetatable 'my.Map', torch.getmetatable 'my.List')"
    assert th("-e", code, cwd=tmp_path).stdout.split() == ["true", "nil"]


def test_a_missing_function_is_named_on_building(tmp_path):
    source = "#include <TH.h>\nvoid f(void) { THFloatTensor_imagined(); THDiskFile_new(); }"
    (tmp_path / "odd.c").write_text(source)
    (tmp_path / "odd-1-1.rockspec").write_text(
        "package = 'odd' version = '1-1' build = {type = 'builtin', modules = {odd = 'odd.c'}}"
    )
    command = [sys.executable, "-m", "mkltorch_lua.rocks", "make", "--tree", "tree"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "needs THDiskFile_new, THFloatTensor_imagined" in done.stderr


@pytest.mark.parametrize("opening", ["require 'libold'", "require 'ffi'.load './libold.so'"])
def test_a_library_for_the_real_torch7_is_refused(tmp_path, opening):
    compiled(tmp_path, "old", "int luaopen_libold(void *L) { return luaT_checkudata(L); }")
    problem = th("-e", opening, cwd=tmp_path).stderr
    assert "built on Torch7's C libraries" in problem
    assert "th-rocks install --force old" in problem


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs MKL")
def test_what_torch7_had_loaded_is_found(tmp_path):
    """A rock's other library, OpenMP and BLAS; and an error while the module opens."""
    compiled(tmp_path, "core", "int core(void) { return 5; }", "-Wl,-soname,libcore.so")
    source = """#include <TH.h>
    double ddot_(int *, double *, int *, double *, int *);
    int luaopen_libtop(lua_State *L) {
        int one = 1; double x = core();
        THError("%g %d", ddot_(&one, &x, &one, &x, &one), omp_get_thread_num());
    }"""
    compiled(tmp_path, "top", source, "-L.", "-lcore")
    assert "25 0 at top.c" in th("-e", "require 'libtop'", cwd=tmp_path).stderr


def test_a_state_that_c_makes_inherits_the_pretend_gpu(sample):
    inner = "require 'cutorch' return (...):cuda():type()"
    code = f"io.write(require('sample').elsewhere({inner!r}, torch.ones(1)))"
    assert th("--cuda-on-cpu", "-e", code, env=sample).stdout == "torch.CudaTensor"


def test_memory_that_c_allocates_is_collected(sample):
    code = """local sample = require 'sample'
    for _ = 1, 400 do sample.filled(2 ^ 19, 1) end
    for _ = 1, 400 do sample.C.sample_grow(torch.Tensor():cdata(), 2 ^ 19) end
    io.write(io.open('/proc/self/status'):read('*a'):match('VmHWM:%s*(%d+)'))"""
    assert int(lua(code, env=sample)) < 500_000  # of 3,200,000 kB


def test_without_a_compiler_the_library_says_so(tmp_path):
    code = "local ffi = require 'ffi' ffi.cdef 'void *THAlloc(long);' ffi.C.THAlloc(1)"
    done = th("-e", code, env={"PATH": "", "CC": "", "XDG_CACHE_HOME": str(tmp_path)})
    assert "no C compiler was found" in done.stderr


def test_an_array_outlives_a_resize_in_c(sample):
    code = """import numpy as np, mkltorch_lua as mt
with mt.Runtime() as lua:
    mine = np.ones(3)
    made = lua.run("sample = require 'sample' x = sample.filled(900, 2) return x")
    lua.run("x[1] = 5 sample.C.sample_axpy(y:cdata(), 1, y:cdata())", y=mine)
    lua.run("sample.C.sample_grow(x:cdata(), 5000) x:fill(0) x = nil collectgarbage()")
print(mine.sum(), made.sum())"""
    done = subprocess.check_output([sys.executable, "-c", code], env=os.environ | sample, text=True)
    assert done == "6.0 1803.0\n"


def test_growing_an_array_in_c_warns_as_it_does_in_lua(sample):
    code = """import numpy as np, mkltorch_lua as mt
with mt.Runtime() as lua:
    growing = "require('sample').C.sample_grow(x:cdata(), 50) return x:sum()"
    print(lua.run(growing, x=np.ones(3)))"""
    command = [sys.executable, "-W", "always", "-c", code]
    done = subprocess.run(
        command, env=os.environ | sample, capture_output=True, text=True, check=True
    )
    assert done.stdout == "53\n"
    assert done.stderr.count("grew an array of 3 elements to 50") == 1
