"""What entries mean, seen through a pipe."""

import os
import re
import subprocess
import sys

import pytest
from support import ROOT, lua, th

SHOW_FOLDER = "echo %CD%" if os.name == "nt" else "pwd"


def lines(text):
    return [line.rstrip() for line in text.splitlines() if line.strip()]


@pytest.mark.parametrize(
    ("entries", "shown"),
    [
        ("=1+1\n1,\n'a'\n3;\n_\n#'abcd'\nnothing", ["2", "1\ta", "3", "4", "nil"]),
        ("x = 2; x * 3\nio.write('a\\n')\ns = [[\n;]]\n#s", ["6", "a", "1"]),
        ("local n = 0\nfunction f() n = n + 1 end\nf()\nn, _G.n", ["1\tnil"]),
        ("local a = 1\nf = function() return a end\nlocal a = a + 1\nf(), a", ["1\t2"]),
        ("local a, b = 1, 2\nlocal a\nlocal function f() return f end\na, f() == f", ["nil\ttrue"]),
        ("local n = 5 error()\nerror({})\nx = = 1\n'open\nn", ["5"]),
        ("print, require, type, pairs = nil\n1 + 1\nexit\n3", ["2"]),
        ("require 'sys'\nrequire('sys').OS ~= nil", ["true"]),
        ("exit = 3\nexit\n$ cd /\n$ " + SHOW_FOLDER, ["3", os.path.abspath("/")]),
    ],
)
def test_entries(entries, shown):
    done = th("-i", input=entries)
    assert (lines(done.stdout), done.returncode) == (shown, 0)


@pytest.mark.parametrize(
    ("text", "shown", "status"),
    [
        ("1+1\n", ["2"], 0),
        ("torch.ones(3):sum()\n", ["3"], 0),
        ("local a = 1\n   + 2\nprint(a)\ntostring(a)\n", ["3"], 0),
        ("print(1)\nerror('x')\nprint(2)\n", ["1"], 1),
        ("print(1)\nx = = 2\n", [], 1),
        ("print(1)\nif x then\n", [], 1),
        ("local x = 4\nx\nerror('x')\nx + 1\n", ["4", "5"], 1),
    ],
)
def test_scripts_and_entries_without_an_option(text, shown, status):
    done = th(input=text)
    assert (lines(done.stdout), done.returncode, bool(done.stderr)) == (shown, status, status == 1)


def test_huge_values_are_abridged():
    entries = "x = torch.zeros(500, 500)\nx\nx:storage()\nx:view(-1):totable()"
    shown = th("-i", input=entries).stdout
    assert len(lines(shown)) < 40
    assert "size 500x500]" in shown and "size 250000]" in shown and "10 of 250000" in shown


def test_trepl_returns_to_the_script():
    assert lines(lua("x = 1; require 'trepl'(); print(x)", input="x = x + 1\nexit\n")) == ["2"]


def test_a_script_loads_nothing_of_the_prompt():
    code = "for name in pairs(package.loaded) do assert(not name:find('repl'), name) end"
    command = [sys.executable, "-X", "importtime", "-m", "mkltorch_lua"]
    done = subprocess.run(command, input=code, capture_output=True, text=True, check=True)
    assert not re.search(r"\.repl|prompt_toolkit|pygments", done.stderr)


def test_the_examples_in_the_manual():
    examples = re.findall(r"```console\n(.*?)```", (ROOT / "docs/repl.md").read_text(), re.S)
    assert examples
    for example in examples:
        typed = re.findall(r"^(?:th|\.\.)> (.*\n)", example, re.M)
        expected = re.sub(r"(?m)^(th|\.\.)> .*\n", "", example)
        assert lines(th("-i", input="".join(typed)).stdout) == lines(expected)


def test_everything_public_has_help():
    missing = lua("""
        require 'nn'
        local topics = require '_app.repl.help.topics'
        local function check(prefix, owner, wanted)
           for name, value in pairs(owner) do
              local topic = topics.find(prefix .. name)
              if not name:find('^_') and wanted(value, name) and not (topic and topic.forms[1]) then
                 print(prefix .. name)
              end
           end
        end
        check('torch.', torch, function() return true end)
        check('nn.', nn, function(_, name) return torch.getmetatable('nn.' .. name) end)
        for _, kind in ipairs{'Byte', 'Long', 'Half', 'Float', 'Double'} do
           local class = torch.getmetatable('torch.' .. kind .. 'Tensor')
           check('x:', class, function(value) return type(value) == 'function' end)
        end""")
    assert missing == ""


def test_help_by_value_and_for_unknown_names():
    shown = th("-i", input="help(torch.cat)\nnn.Linear?\n? maxpool").stdout
    assert "torch.cat([result" in shown and "nn.Linear(inputSize, outputSize" in shown
    assert "nn.SpatialMaxPooling" in shown


def test_the_reference_is_current():
    """The page's heading gives the command that renews it."""
    assert lua("require '_app.repl.help.reference'()") == (ROOT / "docs/reference.md").read_text()
