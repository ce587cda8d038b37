"""Each kind of build, with and without a compiler."""

import os
import shutil
import subprocess

import pytest
from support import WINDOWS

needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")

TORCH_BUILD = """build = {type = 'command', install_command = 'cd build && $(MAKE) install',
build_command = [[cmake -E make_directory build; cd build;
cmake .. -DCMAKE_PREFIX_PATH="$(LUA_BINDIR)/.." -DCMAKE_INSTALL_PREFIX="$(PREFIX)"
$(MAKE) -j 2]]}"""

ON_TORCH = {
    "CMakeLists.txt": """CMAKE_MINIMUM_REQUIRED(VERSION 2.6 FATAL_ERROR)
        FIND_PACKAGE(Torch REQUIRED)
        FIND_PACKAGE(CUDA 6.5)
        FILE(GLOB luasrc *.lua)
        ADD_TORCH_PACKAGE(layers init.c "${luasrc};test/test.lua" "Layers")
        TARGET_LINK_LIBRARIES(layers luaT TH)
        INSTALL(DIRECTORY more DESTINATION "${Torch_INSTALL_LUA_PATH_SUBDIR}/layers")""",
    "init.c": """#include "absent.h"
        static const luaL_Reg all[] = {{"Needed_run", needed}, {"Optional_run", optional}};
        luaT_registeratname(L, all, "nn"); lua_setglobal(L, "layers");""",
    "init.lua": """require 'liblayers'
        function layers.needed(x) return x.nn.Needed_run(x) end
        function layers.optional(x) if x.nn.Optional_run then return 'C' end return 'Lua' end
        return require 'layers.test' .. require 'layers.more.deep'""",
    "test/test.lua": "return 'flat '",
    "more/deep.lua": "return 'deep'",
}

# It uses the structures whose layout must be LuaJIT's, and defines a function that LuaJIT has.
MODULE = """#include <lua.h>
#include <lauxlib.h>
static void luaL_setfuncs(lua_State *L, const luaL_Reg *list, int n) { luaL_register(L, 0, list); }
static int fill(lua_State *L) {
    luaL_Buffer buffer;
    lua_Debug frame;
    int count = luaL_checkint(L, 1);
    lua_getstack(L, 1, &frame);
    lua_getinfo(L, "Sl", &frame);
    luaL_buffinit(L, &buffer);
    while (count--) luaL_addchar(&buffer, LETTER);
    luaL_addstring(&buffer, frame.short_src);
    luaL_pushresult(&buffer);
    return 1;
}
static const luaL_Reg functions[] = {{"fill", fill}, {0, 0}};
int luaopen_fast_core(lua_State *L) { lua_newtable(L); luaL_setfuncs(L, functions, 0); return 1; }
"""
FAST = (
    "fast",
    {"core.c": MODULE, "fast.lua": "local core = require 'fast.core' core.fill(1) return core"},
    """build = {type = 'builtin', modules = {fast = 'fast.lua',
    ['fast.core'] = {sources = {'core.c'}, defines = {'LETTER=$(CODE)'}}}}""",
)


def test_a_builtin_build_lays_files_out(world):
    files = {"src/init.lua": "return 1", "b.lua": "return 2", "data/x.txt": "x"}
    files["run"] = "#!/usr/bin/env th\nio.write(torch.ones(3):sum(), arg[1])"
    fields = """build = {type = 'builtin', modules = {thing = 'src/init.lua'},
    install = {lua = {['thing.a.c'] = 'b.lua', ['thing.x'] = 'data/x.txt'}, bin = {'run'}},
    copy_directories = {'data'}}"""
    world.rocks("make", "rocks/thing-1.0-1.rockspec", cwd=world.project("thing", files, fields))
    lua = world.tree / "share/lua/5.1"
    found = sorted(path.relative_to(lua).as_posix() for path in lua.rglob("*.*"))
    assert found == ["thing/a/c.lua", "thing/init.lua", "thing/x.txt"]
    assert len(list(world.tree.glob(".store/*/data/x.txt"))) == 1
    command = os.path.normpath(world.tree / ("bin/run.cmd" if WINDOWS else "bin/run"))
    assert subprocess.check_output([command, "a b"], text=True) == "3a b"


@pytest.mark.parametrize(
    "tools", [False, pytest.param(True, marks=[needs_compiler, pytest.mark.slow])]
)
def test_the_lua_half_of_a_cmake_build_is_installed(world, tools):
    if not tools:
        world.without_tools()
    folder = world.project("layers", ON_TORCH, TORCH_BUILD)
    before = sorted(folder.rglob("*"))
    reason = "the header absent.h is not installed" if tools else "no compiler was found"
    assert f"compiled code (liblayers): {reason}" in world.rocks("make", cwd=folder)
    assert sorted(folder.rglob("*")) == before
    code = """local x, ffi = torch.ones(1), require 'ffi'
    print(require 'layers', layers.optional(x))
    print(select(2, pcall(layers.needed, x)))
    print(select(2, pcall(ffi.load(package.searchpath('liblayers', package.cpath)).run)))"""
    loaded, *errors = world.lua(code).splitlines()
    assert loaded.split() == ["flat", "deep", "Lua"]
    for name, error in zip(["Needed_run", "liblayers.run"], errors, strict=True):
        assert f"{name} is in a compiled part of layers that th-rocks skipped: {reason}" in error


@needs_compiler
@pytest.mark.parametrize(
    ("entry", "start", "reason"),
    [("init.cu", "", "it needs CUDA"), ("init.c", "#error too old", "error: #error too old")],
)
def test_a_cmake_build_says_why_it_lost_its_library(world, entry, start, reason):
    files = {
        "CMakeLists.txt": f"""CMAKE_MINIMUM_REQUIRED(VERSION 2.6)
        FIND_PACKAGE(Torch REQUIRED)
        MESSAGE(STATUS "Library fast: not found")
        ADD_TORCH_PACKAGE(flow "{entry};other.c" init.lua)""",
        entry: f'{start}\nlua_setglobal(L, "flow");',
        "other.c": "int other;",
        "init.lua": "require 'libflow' flow.half = 'Lua' return flow",
    }
    assert reason in world.rocks("make", cwd=world.project("flow", files, TORCH_BUILD))
    assert world.value("require('flow').half") == "Lua"


@needs_compiler
def test_a_c_module_is_compiled(world):
    world.rocks("install", world.project(*FAST), "CODE=97")
    assert world.lua("io.write((require('fast').fill(20000)))") == "a" * 20000 + "(command line)"


@needs_compiler
@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize("command", ["$(CC)", "cc"])
def test_c_that_only_old_compilers_took(world, command):
    source = """typedef int bool; int shared; static late();
    int luaopen_old(void *L) { int unused; lua_pushboolean(L, late(1)); return 1; }
    static late(int x) { return x; }"""
    makefile = f"all:\n\t{command} -Wall -Werror -fPIC -shared old.c -o old.so\n"
    makefile += "install:\n\tcp old.so $(TO)\n"
    fields = "build = {type = 'make', install_variables = {TO = '$(LIBDIR)'}}"
    world.rocks("install", world.project("old", {"Makefile": makefile, "old.c": source}, fields))
    assert world.value("require 'old'") == "true"


def test_without_a_compiler(world):
    world.without_tools()
    assert "no compiler was found" in world.rocks("install", world.project(*FAST))
    assert "fast.core.fill is in a compiled part" in world.value("(require('fast').fill(1))")

    only_c = "build = {type = 'builtin', modules = {cjson = 'a.c'}}"
    assert "own version" in world.rocks("install", world.project("lua-cjson", {"a.c": ""}, only_c))
    assert world.value("require('cjson').encode{1}") == "[1]"
    useless = world.project("other", {"a.c": ""}, only_c)
    assert "could not be compiled" in world.rocks("install", useless, status=1)


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_a_makefile_that_installs_into_torch7s_folder(world):
    makefile = "all:\n\t$(LUA) -e \"io.write('return ', $(N))\" > made.lua\n"
    makefile += "install:\n\tmkdir -p $(TO) && cp made.lua $(TO)\n"
    fields = """build = {type = 'make', build_variables = {LUA = '$(LUA)', N = '$(GIVEN) * 2'},
    install_variables = {TO = '$(PREFIX)/../../../../../share/lua/5.1'}}"""
    world.rocks("install", world.project("made", {"Makefile": makefile}, fields), "GIVEN=21")
    assert world.value("require 'made'") == "42"


@pytest.mark.slow
def test_a_cmake_build_written_in_the_rockspec(world):
    world.without_tools()
    fields = """build = {type = 'cmake', variables = {TO = '$(LUADIR)'},
    cmake = 'cmake_minimum_required(VERSION 2.8)\\ninstall(FILES a.lua DESTINATION ${TO}/net)'}"""
    world.rocks("install", world.project("net", {"a.lua": "return 'a'"}, fields))
    assert world.value("require 'net.a'") == "a"
