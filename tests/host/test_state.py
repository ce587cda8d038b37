"""The Lua state as a Python program that embeds it sees it."""

import sys
import types

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkltorch_lua.host.state import new_state


@pytest.fixture(scope="module")
def state():
    return new_state()


@pytest.fixture
def call_failing(state, monkeypatch):
    def call(error):
        def throw():
            raise error

        monkeypatch.setitem(sys.modules, "mkltorch_lua.probe", types.SimpleNamespace(throw=throw))
        return state.execute(b"require('_host.python').module('probe').throw()", name=b"=user")

    return call


@pytest.mark.parametrize(
    ("error", "text"),
    [
        (ValueError("100% wrong"), "100% wrong"),
        (FileNotFoundError(2, "No such file", b"a.t7"), "a.t7: No such file"),
        (MemoryError(), "not enough memory"),
        (AssertionError(), "AssertionError"),
    ],
)
def test_exceptions_become_lua_errors(call_failing, error, text):
    with pytest.raises(Exception, match=f"^user:1: {text}(\n|$)"):
        call_failing(error)


@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemExit])
def test_requests_to_stop_get_out(call_failing, error):
    with pytest.raises(error):
        call_failing(error())


def test_exit_leaves_the_host_alive(state):
    with pytest.raises(SystemExit) as raised:
        state.execute(b"os.exit(4)")
    assert raised.value.code == 4


def test_python_is_hidden(state):
    assert state.execute(b"return python, package.loaded.python") == (None, None)


def test_output_can_be_redirected(state):
    pieces = []
    redirect = state.eval(b"require('_host.output').redirect")
    redirect(pieces.append)
    state.execute(b"print('a'); io.write(1, 'b'):write('c'); print_old(2, 3)")
    redirect(None)
    assert b"".join(pieces) == b"a\t\n1bc2\t3\n"


# Each adds its count to `n`; the text in strings and comments is there to mislead the rewrite.
STATEMENTS = [
    (b"n = n + #object", 5),
    (b"n = n + #'\\'#\"--'", 5),
    (b'n = n + #"\\\\"+#"#"', 2),
    (b"n = n + #[==[]]#;;]==]", 5),
    (b"--[[ ' #\n]] n = n + 2^#{1, 2}", 4),
    (b'n = n - -#object --[ " #\n', 5),
    (b"if not#object then else n = n + 1 end", 1),
    (b"; ;", 0),
    (b"for _ = 1, 3 do ; n = n + 1; break; n = 0 end", 1),
    (b"n = n + math.abs -- (\n (-3)", 3),
    (b"n = n + #{(function(); return 1 end)\n(); 'break'}", 2),
    (b"do goto out; local _; ::out:: ; end", 0),
]


@given(st.lists(st.tuples(st.sampled_from(STATEMENTS), st.sampled_from([b" ", b"\n", b";"]))))
def test_the_rewrite_keeps_meaning_and_lines(state, program):
    body = b"".join(statement + gap for (statement, _), gap in program)
    source = b"local n, object = 0, ... " + body + b" return n, debug.getinfo(1).currentline"
    run = state.eval(
        b"""function(source)
           return assert(load(source))(setmetatable({}, {__len = function() return 5 end}))
        end"""
    )
    assert run(source) == (sum(count for (_, count), _ in program), body.count(b"\n") + 1)
