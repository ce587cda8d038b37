"""LuaJIT compiles the paths that programs run most; see `hot_paths.lua`."""

from collections import namedtuple
from pathlib import Path

import pytest
from support import th

Run = namedtuple("Run", "own_traces traces bytes interpreted without_compiler")
# LuaJIT's counters collide by address and its penalties are random, so one run may be unlucky.
# What it cannot compile fails in every run.
ATTEMPTS = 5


def runs(path, attempts=ATTEMPTS):
    for _ in range(attempts):
        done = th(Path(__file__).with_name("hot_paths.lua"), path, backend="mkl")
        assert done.returncode == 0, done.stderr
        yield Run(*map(float, done.stdout.split()))


def is_whole(run):
    return run.own_traces > 0 and run.interpreted < 1


@pytest.mark.parametrize("path", ["elements", "views", "maths", "products", "pairs"])
def test_the_whole_loop_is_compiled(path):
    assert any(map(is_whole, runs(path)))


@pytest.mark.parametrize("path", ["views", "rows", "warmed"])
def test_views_are_compiled_away(path):
    assert any(run.bytes < 16 for run in runs(path))


def test_a_long_loop_is_compiled_in_parts():
    assert any(run.interpreted < 0.002 * run.without_compiler for run in runs("long"))


# These hold short loops of their own, which split them into traces with interpreted gaps.
@pytest.mark.parametrize(
    ("path", "share"), [("reshaping", 0.5), ("training", 0.05), ("layer", 0.006)]
)
def test_most_of_the_loop_is_compiled(path, share):
    assert any(run.traces and run.interpreted < share * run.without_compiler for run in runs(path))


def test_a_loop_that_cannot_be_compiled_is_noticed():
    assert not any(map(is_whole, runs("closures", attempts=1)))
