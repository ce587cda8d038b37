"""A script's collectgarbage() is put off only while nothing could tell."""

import shutil
import subprocess

import pytest
from support import WINDOWS, lua

# `collects()` says whether a call has run. The witness is hidden from the search for weak tables.
PRELUDE = """
local weak = setmetatable({}, {['__' .. 'mode'] = 'v'})
local function collects(action)
   weak[1] = {}
   action()
   return weak[1] == nil
end
local function tire()
   for _ = 1, 10000 do
      if not collects(collectgarbage) then return true end
   end
   return false
end
assert(collects(collectgarbage) and tire())
"""


def after_many_calls(code, **options):
    return lua(PRELUDE + code, **options).split()


@pytest.mark.parametrize(
    "look",
    [
        "collectgarbage('count')",
        "collectgarbage('stop')",
        "os.execute('exit')",
        "io.open('/proc/self/status')",
        "io.tmpfile():close()",
        "local t = torch.FloatTensor(2e7)",
        "local s = ('x'):rep(3e7) .. 'y' s = {s}",
    ],
)
def test_a_call_that_waits_is_made_before_it_matters(look):
    assert after_many_calls(f"print(collects(function() {look} end))") == ["true"]


@pytest.mark.parametrize(
    "cause",
    [
        "load('return {__' .. 'mode = 1}')",
        "load('local set = setmetatable set({}, {__' .. 'mode = \"k\"})')()",
        "load('return {__g' .. 'c = 1}')",
        "load('f' .. 'fi.g' .. 'c(x, y)')",
        "load('f' .. 'fi[\"g' .. 'c\"](x, y)')",
        "load('lib = require [[f' .. 'fi]]') load('lib.g' .. 'c(x, y)')",
        "require('_host.finalisers').scan(string.dump(function() return ffi['\\103c'] end))",
        "held = io.open('file', 'w') require('lfs').lock(held, 'w')",
        "held = torch.DiskFile('file', 'w')",
        "held = io.popen('exit')",
        "held = require('lfs').lock_dir('.')",
    ],
)
def test_every_call_is_made_once_it_could_show(cause, tmp_path):
    code = f"{cause} for _ = 1, 20 do print(collects(collectgarbage)) end"
    assert after_many_calls(code, cwd=tmp_path) == ["true"] * 20


@pytest.mark.skipif(WINDOWS or not shutil.which("cc"), reason="needs C modules")
@pytest.mark.parametrize("name", ["sum", "__gc", "__mode", "FILE*"])
def test_a_module_in_c_matters_only_if_it_names_a_way_to_tell(name, tmp_path):
    source = f'const char *name = "{name}"; int luaopen_digest(void *state) {{ return 0; }}'
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", tmp_path / "digest.so"]
    subprocess.run(command, input=source, text=True, check=True)
    code = "require 'digest' for _ = 1, 20 do print(collects(collectgarbage)) end"
    assert ("false" in after_many_calls(code, cwd=tmp_path)) == (name == "sum")


def test_a_dropped_file_is_written_out_and_a_closed_one_is_forgotten(tmp_path):
    code = """
    (function() io.open('file', 'w'):write('text') end)()
    collectgarbage()
    print(require('lfs').attributes('file', 'size'))
    held = io.open('file')
    held:close()
    print(tire())"""
    assert after_many_calls(";" + code, cwd=tmp_path) == ["4", "true"]


@pytest.mark.parametrize(
    "code", ["local opt = {gc = 1, gc_interval = 2} opt.gc = 3", "require 'ffi' -- to prevent gc"]
)
def test_a_name_like_gc_matters_only_as_a_field_beside_the_ffi(code):
    assert after_many_calls(f"{code}\nprint(tire())") == ["true"]


def test_a_weak_table_does_not_matter_until_it_is_made():
    code = """
    local make = load('return setmetatable({}, {__' .. 'mode = "kv"})')
    print(getmetatable(setmetatable({}, string)) == string, tire())
    local _, problem = pcall(function() setmetatable(3, {}) end)
    assert(problem:find("^%(command line%):%d+: bad argument #1 to 'setmetatable'"), problem)
    make()
    print(collects(collectgarbage))"""
    assert after_many_calls(code) == ["true"] * 3


def test_a_log_is_written_out_by_a_call_that_waits(tmp_path):
    code = """
    log = io.open('file', 'w')
    print(collects(collectgarbage), tire())
    log:write('text')
    log = nil
    collectgarbage()
    print(require('lfs').attributes('file', 'size'))"""
    assert after_many_calls(code, cwd=tmp_path) == ["true", "true", "4"]


def test_dropped_tensors_are_freed_by_the_next_call():
    code = """
    for _ = 1, 20 do
       torch.FloatTensor(1e7)
       collectgarbage()
       print(require('_tensor.blocks').liveBytes() < 1e7)
    end"""
    assert after_many_calls(code) == ["true"] * 20


def test_costly_calls_wait_for_more_garbage_than_the_heap_holds():
    code = "print(collects(function() torch.FloatTensor(3e6) collectgarbage() end))"
    tiring = "for _ = 1, 50 do collectgarbage() collectgarbage('count') end "
    assert after_many_calls(tiring + code) == ["false"]
