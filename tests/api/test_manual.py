"""The examples of docs/python.md, the magic in a real IPython, and the benchmark."""

import doctest
import json
import re
import runpy

import pytest
from support import ROOT

import mkltorch_lua as mt

MANUAL = (ROOT / "docs/python.md").read_text()

SHELL = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance(colors="nocolor")
sys.stderr = sys.stdout
for cell in json.loads(sys.argv[1]):
    shell.run_cell(cell)
"""


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.M | re.S)


def test_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest("\n".join(blocks("pycon")), {}, "python.md", None, 0)
    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test)
    assert result.attempted > 20 and not result.failed


def test_the_magic(python, tmp_path):
    pytest.importorskip("IPython")
    cells = [
        *blocks("ipython"),
        "print(y.tolist())",
        "%lua #{y, '$x'} + y[2]",
        "%%lua\nlocal a = 1\nerror('boom')",
        "%%lua -i absent\nz = 1",
        "%%lua -o z\nlocal z = 1",
        "%%lua --wrong\nz = 1",
        "%%lua\nprint('hello'); return 'last'",
    ]
    printed = python(SHELL, json.dumps(cells), IPYTHONDIR=str(tmp_path))
    expected = [
        r"\[0\.0, 2\.0, 4\.0\]",
        r"Out\[\d+\]: 4\n",
        r"LuaError: \[cell \d+\]:2: boom",
        "-i absent: Python has no variable",
        "-o z: Lua has no global",
        "unrecognized arguments",
        r"hello\s+Out\[\d+\]: 'last'",
    ]
    assert re.search(".*".join(expected), printed, re.S) and "session.py" not in printed, printed


def test_many_calls_leave_memory_flat():
    benchmark = runpy.run_path(str(ROOT / "benchmarks/python_calls.py"))
    with mt.Runtime() as rt:
        assert len(benchmark["times"](rt, 2**20, 1)) == 3
        heaps = []
        for _ in range(3):
            benchmark["footprints"](rt, 1500)
            heaps.append(rt.run("collectgarbage(); collectgarbage(); return gcinfo()"))
    assert heaps[2] - heaps[1] < 100
