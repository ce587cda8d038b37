"""Runs each `tests/lua/**/*_test.lua`; see `tests/lua/check.lua` for how they are written."""

import re

import pytest
from support import BACKENDS, ROOT, th

FOLDER = ROOT / "tests" / "lua"
# The packages in these folders never reach a kernel, so one back end is enough.
WITHOUT_KERNELS = {
    "argcheck",
    "bit32",
    "cjson",
    "csvigo",
    "host",
    "lua-utf8",
    "paths",
    "pl",
    "tds",
    "xlua",
}

RUNS = [
    pytest.param(suite, backend, id=f"{suite.relative_to(FOLDER).as_posix()[:-4]}-{backend}")
    for suite in sorted(FOLDER.rglob("*_test.lua"))
    for backend in (BACKENDS[:1] if suite.parent.name in WITHOUT_KERNELS else BACKENDS)
]


@pytest.mark.parametrize(("suite", "backend"), RUNS)
def test_suite(suite, backend, tmp_path):
    done = th(suite, backend=backend, cwd=tmp_path, env={"LUA_PATH": f"{FOLDER}/?.lua;;"})
    assert done.returncode == 0, done.stdout + done.stderr
    if done.stdout.startswith("skipped: "):
        pytest.skip(done.stdout.removeprefix("skipped: "))
    assert re.search(r"^[1-9]\d* checks pass$", done.stdout, re.MULTILINE), done.stdout
