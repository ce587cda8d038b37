"""Projects that have a build of their own, and no rockspec."""

import shutil
import signal

import pytest
from support import WINDOWS

pytestmark = pytest.mark.skipif(WINDOWS, reason="needs a Unix shell")
needs_tools = pytest.mark.skipif(
    not (shutil.which("cc") and shutil.which("make")), reason="needs a C compiler and make"
)

TWICE = """#include <luaT.h>
#include <TH/TH.h>
double factor(void);
static int twice(lua_State *L) {
    THDoubleTensor *x = luaT_checkudata(L, 1, "torch.DoubleTensor");
    lua_pushnumber(L, factor() * THDoubleTensor_get1d(x, 0));
    return 1;
}
int luaopen_libtwice(lua_State *L) { lua_pushcfunction(L, twice); return 1; }
"""
FACTOR = "double factor(void) { return 2; }"


@needs_tools
def test_cmake_builds_libraries_where_the_program_looks(world):
    lists = """cmake_minimum_required(VERSION 2.6)
    find_package(Torch REQUIRED)
    add_subdirectory(core)
    add_torch_package(twice twice.c "")
    target_link_libraries(twice core luaT TH)
    find_package(CUDA REQUIRED)
    cuda_add_library(gpu MODULE gpu.cu)"""
    core = {"core/CMakeLists.txt": "add_library(core SHARED a.c)", "core/a.c": FACTOR}
    folder = world.write("paper", {"CMakeLists.txt": lists, "twice.c": TWICE} | core)
    world.rocks("run", "cmake", "-S.", "-B", "build", cwd=folder)
    world.rocks("run", "make", "-C", "build", cwd=folder)
    assert world.value("require('./build/libtwice')(torch.Tensor{21})", cwd=folder) == "42"
    assert "it needs CUDA" in world.value("(require('./build/libgpu').go())", cwd=folder)
    assert "Building" not in world.rocks("run", "make", "-C", "build", cwd=folder)
    assert "th-rocks make" in world.rocks("run", "make", "-Cbuild", "install", cwd=folder, status=2)


@needs_tools
def test_a_makefile_that_names_its_authors_torch7(world):
    flags = "-I/nowhere/torch/install/include -L/nowhere/torch/install/lib -lluaT -lTH"
    makefile = f"libtwice.so:\n\tgcc -shared -fPIC twice.c a.c {flags} -o $@\n"
    folder = world.write("paper", {"Makefile": makefile, "twice.c": TWICE, "a.c": FACTOR})
    world.rocks("run", "make", cwd=folder)
    assert world.value("require('libtwice')(torch.Tensor{4})", cwd=folder) == "8"


def test_a_script_finds_luarocks_and_th(world):
    folder = world.project(*world.plain("thing"))
    (folder / "setup").write_text("luarocks make && qlua -e \"io.write('got ', require 'thing')\"")
    (folder / "setup").chmod(0o755)
    assert "got 1.0-1" in world.rocks("run", "./setup", cwd=folder)
    world.rocks("run", f"--tree={world.root}/other", "./setup", cwd=folder)
    assert (world.root / "other/share/lua/5.1/thing.lua").exists()


def test_the_command_keeps_its_words_and_its_status(world):
    code = 'printf "%s|" "$GIVEN" "$@"; exit 7'
    words = ["--help", "A=1", "a b", "$(x)", ""]
    printed = world.rocks("run", "GIVEN=1", "sh", "-c", code, "sh", *words, status=7)
    assert printed == "1|--help|A=1|a b|$(x)||"
    world.rocks("run", "sh", "-c", "kill -PIPE $$", status=-signal.SIGPIPE)
    assert "no program absent" in world.rocks("run", "absent", status=1)
    assert "takes PROGRAM" in world.rocks("run", status=2)


def test_make_installs_a_package_that_only_cmake_describes(world):
    lists = """cmake_minimum_required(VERSION 2.6)
    find_package(Torch REQUIRED)
    ADD_TORCH_PACKAGE(Early "" "init.lua" "Old tools")"""
    folder = world.write("lua---early", {"CMakeLists.txt": lists, "init.lua": "return 2012"})
    assert "Installed early scm-1" in world.rocks("make", cwd=folder)
    assert world.value("require 'Early'") == "2012"
    (folder / "CMakeLists.txt").write_text("# add_torch_package(a)\nadd_library(b b.c)")
    assert "th-rocks run" in world.rocks("make", cwd=folder, status=1)


def test_a_bindings_rockspec_comes_before_what_cmake_implies(world):
    spec = "package = 'bound' version = '2.0-1' build = {type = 'none'}"
    files = {"CMakeLists.txt": "add_torch_package(a)", "binding/rocks/bound-2.0-1.rockspec": spec}
    assert "Installed bound 2.0-1" in world.rocks("make", cwd=world.write("library", files))
