"""Plain values, callbacks and Lua objects."""

import gc
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mkltorch_lua as mt

TEXT = st.text("a1 \0é😀", max_size=4)
LEAVES = st.booleans() | st.integers(-(2**53), 2**53) | st.floats(allow_nan=False) | TEXT
NESTED = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner | st.none(), max_size=4) | st.dictionaries(TEXT, inner, max_size=4)
    ),
    max_leaves=8,
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(NESTED)
def test_values_come_back_equal(rt, value):
    assert rt.eval("x", x=value) == value


@pytest.mark.parametrize(
    ("value", "kind", "back"),
    [
        (None, "nil", None),
        (2.0, "number", 2),
        (2**64, "number", 2.0**64),
        (np.float32(0.5), "number", 0.5),
        (np.uint64(3), "number", 3),
        (np.array(1.5), "number", 1.5),
        (np.True_, "boolean", True),
        (b"\xff\x00", "string", b"\xff\x00"),
        (bytearray(b"ab"), "string", "ab"),
        (np.str_("é"), "string", "é"),
        (Path("a/b"), "string", "a/b"),
        ((1, 2), "table", [1, 2]),
        (range(2), "table", [0, 1]),
        ({2: "b", 1: "a"}, "table", ["a", "b"]),
        ({0: "a", 1.5: "b"}, "table", {0: "a", 1.5: "b"}),
        (len, "function", len),
    ],
)
def test_conversions(rt, value, kind, back):
    seen, result = rt.eval("type(x), x", x=value)
    assert (seen, result, type(result)) == (kind, back, type(back))


def test_special_numbers(rt):
    zero, nan, big = rt.eval("x, y, -9007199254740993LL", x=-0.0, y=math.nan)
    assert math.copysign(1, zero) == -1 and math.isnan(nan) and big == -(2**53) - 1


@pytest.mark.parametrize(
    ("value", "error", "words"),
    [
        (2**53 + 1, OverflowError, "exactly"),
        ({1}, TypeError, "cannot pass a set"),
        ([1j], TypeError, "complex"),
        (np.complex64(1), TypeError, "complex64"),
        ({None: 1}, ValueError, "key None"),
        ({math.nan: 1}, ValueError, "key nan"),
        ({(1, 2): 1}, TypeError, "identity"),
    ],
)
def test_what_lua_cannot_hold_is_refused(rt, value, error, words):
    with pytest.raises(error, match=words):
        rt.run("", x=value)


def test_several_results_make_a_tuple(rt):
    assert rt.run("local a = 1") is None
    assert rt.run("return 1, nil, 'a', nil") == (1, None, "a", None)


def test_cycles_and_sharing(rt):
    loop = {"list": [1]}
    loop["self"], loop["again"] = loop, loop["list"]
    same, back = rt.eval("x.self == x and x.list == x.again, x", x=loop)
    assert same and back["self"] is back and back["again"] is back["list"]


def test_depth_and_width_have_no_limit(rt):
    deep = []
    for _ in range(5000):
        deep = [deep]
    back, depth = rt.eval("x", x=deep), 0
    while back:
        back, depth = back[0], depth + 1
    assert depth == 5000
    assert rt.eval("f(x)", x=list(range(9000)), f=lambda wide: wide) == list(range(9000))


def test_keys_that_python_cannot_hash(rt):
    table = rt.eval("{'one', [true] = 'yes', [{5}] = 'list'}")
    assert [getattr(key, "value", key) for key in table] == [1, True, [5]]
    assert rt.eval("t[1], t[true]", t=table) == ("one", "yes")


def test_variables_do_not_leak(rt):
    rt.globals["shadowed"] = "global"
    assert rt.run("x = x + 1; made = x; return shadowed", x=1, shadowed=None) is None
    assert rt.eval("x, made, shadowed") == (None, 2, "global")
    first, second = (rt.eval("function() return code end", code=n) for n in (1, 2))
    assert (first(), second()) == (1, 2)


@pytest.mark.parametrize("name", ["end", "é", "a b", "x = 1 --"])
def test_variable_names_are_checked(rt, name):
    with pytest.raises(ValueError, match="name of a Lua variable"):
        rt.run("", **{name: 1})


def test_callbacks(rt):
    assert rt.eval("f(torch.ones(2), 'a')", f=lambda t, s: (t * 2, s + "b"))[1] == "ab"
    assert rt.eval("coroutine.wrap(function() return f(2) end)()", f=lambda n: rt.eval(f"{n}")) == 2

    def factorial(n):
        return rt.eval("n == 0 and 1 or n * f(n - 1)", n=n, f=factorial)

    assert factorial(10) == math.factorial(10)


def test_methods_and_functions(rt):
    nn = rt.require("nn")
    net = nn.Sequential().add(nn.Linear(4, 2))
    layer, batch = net.get(1), np.ones((3, 4))
    layer.weight[:], layer.bias = 1, np.array([1.0, 2.0])
    assert net.forward(batch).tolist() == nn.Module.forward(net, batch).tolist() == [[5, 6]] * 3
    assert len(net) == 1 and net.modules == [layer] and len({layer, net.get(1)}) == 1
    assert str(layer) == "nn.Linear(4 -> 2)" and {"forward", "weight"} <= set(dir(layer))
    assert callable(nn.utils.clear) and not hasattr(layer, "missing") and layer["missing"] is None
    assert rt.require("torch").view(np.ones(4), 2, 2).shape == (2, 2)
    with pytest.raises(TypeError, match="no length"):
        len(layer)


def test_a_plain_table_with_methods(rt):
    rt.run("""
        counter = {n = 0, twice = function(x) return 2 * x end}
        function counter:step(options) self.n = self.n + options.by; return self.n end""")
    counter = rt.globals.counter
    assert (counter.step(by=2), counter.step(by=3), counter.twice(4)) == (2, 5, 8)


def test_a_table_that_stays_in_lua(rt):
    state = rt.table({1: "a"}, count=0)
    for _ in range(2):
        rt.run("s.count = s.count + 1", s=state)
    assert state.count == 2 and list(state) == [1, "count"] and "count" in state
    del state["count"]
    assert list(state) == [1]


def test_coroutines_files_and_cdata_keep_their_identity(rt):
    values = rt.run("kept = {coroutine.create(print), io.stdin, 1i}; return kept")
    same = "rawequal(a, kept[1]) and rawequal(b[2], kept[2]) and b[1] == a and type(b[3])"
    assert rt.eval(same, a=values[0], b=values) == "cdata"


def test_dropping_an_object_lets_lua_collect_it(rt):
    held = rt.run("weak = setmetatable({setmetatable({}, {})}, {__mode = 'v'}); return weak[1]")
    assert rt.run("collectgarbage(); return weak[1] ~= nil")
    del held
    gc.collect()
    assert rt.run("collectgarbage(); return weak[1] == nil")


def test_objects_stay_in_their_runtime(rt):
    timer = rt.eval("torch.Timer()")
    with pytest.raises(ValueError, match="runtime that it came from"):
        mt.run("", x=timer)
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(timer)
