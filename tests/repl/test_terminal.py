"""The prompt on a pseudo-terminal. Expected texts are computed, so that no echo matches them."""

import os

import pexpect
import pytest
from support import TH

READY = "\x1b[?2004h"  # the editor asks for bracketed paste once it has the terminal


class Screen(pexpect.spawn):
    def type(self, keys, *expected):
        self.expect_exact(READY)
        self.send(keys)
        for text in expected:
            self.expect_exact(text)

    def leave(self, keys="\x04"):
        self.type(keys, pexpect.EOF)
        return self.wait()


@pytest.fixture
def start(tmp_path):
    screens = []
    env = os.environ | {"HOME": str(tmp_path), "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    for name in ("XDG_STATE_HOME", "MKLTORCH_HISTORY", "NO_COLOR"):
        env.pop(name, None)

    def spawn(*words):
        screens.append(Screen(TH[0], [*TH[1:], *words], env=env, encoding="utf-8", timeout=60))
        return screens[-1]

    yield spawn
    for screen in screens:
        screen.close(force=True)


def test_editing_and_history(start):
    screen = start()
    screen.type("function twice(n)\rreturn 2 * n\rend\r", "\x1b[0;32;1mfunction", "s]")
    screen.type("twi\t", "ce")
    screen.send("(4321)\r")
    screen.expect_exact("8642")
    screen.type("error('a' .. 'b')\r", ":1: ab")
    screen.type("\x1b[200~local k = 111\nk * 7\x1b[201~\r", "777")
    screen.type("('marker'):upper()\r", "MARKER")
    assert screen.leave() == 0

    screen = start()
    screen.type("\x1b[A", "marker")
    screen.send("\x03")
    screen.type("\x12k * ", "111")
    screen.send("\r\r")
    screen.expect_exact("777")
    assert screen.leave("exit\r") == 0


def test_the_debugger_on_a_terminal(start):
    code = "local n = 6 require('fb.debugger').enter() local m = n * 1111 error('a' .. 'b')"
    screen = start("--debug", "-e", code)
    screen.type("n = n + 1\r")
    screen.type("continue\r", ":1: ab")
    screen.type("m\r", "7777")
    assert screen.leave() == 1


def test_ctrl_c_stops_any_loop_and_keeps_the_variables(start):
    screen = start()
    for loop in (
        "while true do end",
        "while true do pcall(function() while true do end end) end",
        "while true do torch.ones(9):add(1) end",
        "sys.sleep(1000)",
    ):
        screen.type(f"local kept = 1234 print(kept + 1) {loop}\r", "1235")
        screen.sendintr()
        screen.expect_exact("Interrupted")
        screen.type("kept * 2\r", "2468")
    assert screen.leave("os.exit(3)\r") == 3


def test_the_prompt_follows_a_stopped_script(start):
    screen = start("-i", "-e", "x = 21 print('go') while true do end")
    screen.expect_exact("go")
    screen.sendintr()
    screen.type("x * 202\r", "4242")
    assert screen.leave() == 1


def test_trepl_opens_the_prompt_from_a_script(start):
    screen = start("-e", "x = 1 require 'trepl'() print(require('trepl.colorize').red(x))")
    screen.type("x = x + 41\r")
    screen.type("\x04", "\x1b[0;31m42\x1b[0m")
