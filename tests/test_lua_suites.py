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

# These call the fallback kernels themselves. Other suites run on them too in `make test-slow`.
QUICK_ON_NUMPY = re.compile(r"torch/(?!compiled|files/|recording)|ops/(back_ends|formulas)")


def run_of(suite, backend):
    name = suite.relative_to(FOLDER).as_posix().removesuffix(".lua")
    is_quick = backend == BACKENDS[0] or QUICK_ON_NUMPY.match(name)
    marks = [] if is_quick else [pytest.mark.slow]
    return pytest.param(suite, backend, id=f"{name}-{backend}", marks=marks)


RUNS = [
    run_of(suite, backend)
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
