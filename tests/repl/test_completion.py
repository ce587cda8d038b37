"""What Tab offers."""

import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

from mkltorch_lua.host.state import new_state
from mkltorch_lua.repl.completion import LuaCompleter
from mkltorch_lua.repl.language import Language


@pytest.fixture(scope="module")
def completer():
    lua = new_state()
    lua.execute(b"""
        require 'nn'
        x, net = torch.ones(2), nn.Sequential():add(nn.Linear(1, 1))
        trap = setmetatable({own = 1}, {__index = error, __pairs = error, __call = error})""")
    return LuaCompleter(Language(lua))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y = tor", ["torch"]),
        ("'a' ..tor", ["torch"]),
        ("x:narr", ["narrow"]),
        ("torch.rand(3):t():narr", ["narrow"]),
        ("net.modules[1].wei", ["weight"]),
        ("net.modules[1]:wei", []),
        ("nn.Linear(1, 2):forw", ["forward"]),
        ("trap.", ["own"]),
        ("trap.other.", []),
        ("trap().", []),
        ("-- tor", []),
        ("torch.load('da", ["data/"]),
        ('f("data/', ["net.t7"]),
        ("$ ls da", ["data/"]),
        ("require 'opti", ["optim"]),
        ("require('trepl.", ["colorize", "colors"]),
    ],
)
def test_completions(completer, text, expected, tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/net.t7").touch()
    monkeypatch.chdir(tmp_path)
    assert [c.text for c in completer.get_completions(Document(text), CompleteEvent())] == expected
