"""Cells, and the other requests of Jupyter's protocol."""

import json
import os
import subprocess
import sys

import pytest
from support import ROOT


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("1 + 1", "2"),
        ("local a = 3\r\na * 2 -- twice", "6"),
        ("'é', nil", "é\tnil"),
        ("'\\255'", "\ufffd"),
        ("#torch.ones(2)", " 2\n[torch.LongStorage of size 1]\n"),
        ("1 + 1;", None),
        ("x = 1\nrequire 'sys'", None),
        ("-- nothing", None),
        ("", None),
        ("itorch ~= nil and image ~= nil", "true"),
    ],
)
def test_a_trailing_expression_shows(notebook, code, result):
    cell = notebook.run(code)
    assert (cell.result, cell.stream()) == (result, "")


def test_locals_last(notebook):
    notebook.run("local total = 1; function bump() total = total + 1 end")
    assert notebook.run("bump(); total, _G.total").result == "2\tnil"


def test_a_class_can_be_edited_and_run_again(notebook):
    for answer in "12":
        code = f"local C = torch.class('Edited'); function C:f() return {answer} end; Edited():f()"
        assert notebook.run(code).result == answer
    assert "does not exist" in notebook.run("torch.class('Edited', 'No')", "error").traceback
    assert notebook.run("torch.type(Edited())").result == "Edited"


def test_output_keeps_its_order_and_comes_in_few_messages(notebook):
    cell = notebook.run("""io.write('a') os.execute('echo b&& echo e>&2') io.stderr:write('f')
                           for i = 1, 5000 do print(i) end""")
    assert cell.stream() == "ab\n" + "".join(f"{i}\t\n" for i in range(1, 5001))
    assert cell.stream("stderr") == "e\nf"
    assert len(cell.all("stream")) < 500
    assert notebook.run("$ echo hello").stream() == "hello\n"
    assert "\b" not in notebook.run("xlua.progress(1, 2) xlua.progress(2, 2)").stream()


def test_a_traceback_names_cells_and_lines(notebook):
    first = notebook.run("function fails(x)\n  local y = x:add('a', {})\nend")
    cell = notebook.run("local one = torch.ones(1)\n\nfails(one)", "error")
    a, b = first.reply["execution_count"], cell.reply["execution_count"]
    assert cell.reply["evalue"].startswith(f"[cell {a}]:2: ")
    assert f"[cell {a}]:2: in function 'fails'\n      local y = x:add" in cell.traceback
    assert f"[cell {b}]:3: in main chunk" in cell.traceback
    assert ".py" not in cell.traceback and ".lua" not in cell.traceback
    assert cell.all("error")[0]["traceback"] == cell.reply["traceback"]
    assert f"[cell {b + 1}]:2: " in notebook.run("x = 1\nx = = 2", "error").traceback
    assert f"[cell {b + 2}]:1: " in notebook.run("error{code = 1}", "error").traceback


@pytest.mark.parametrize(
    "wait", ["while true do end", "repeat pcall(sys.sleep, 100) until false", "io.read()"]
)
def test_an_interrupt_stops_only_the_cell(notebook, wait):
    cell = notebook.run(f"kept = 7 print('go')\n{wait}", "error", answers=[], interrupt=True)
    assert cell.reply["ename"] == "KeyboardInterrupt"
    assert f"[cell {cell.reply['execution_count']}]:" in cell.traceback
    assert notebook.run("kept").result == "7"
    if wait == "io.read()":
        while notebook.client.stdin_channel.msg_ready():
            notebook.client.get_stdin_msg()


def test_an_interrupted_command_stops_the_cell(notebook):
    code = "os.execute('echo go; exec sleep 100') print('after')"
    cell = notebook.run(code, "error", interrupt=True)
    assert (cell.reply["ename"], cell.stream()) == ("KeyboardInterrupt", "go\n")


def test_exit_ends_only_the_cell(notebook):
    cell = notebook.run("step = 1 pcall(os.exit, 3) step = 2", "error")
    assert "os.exit(3)" in cell.reply["evalue"]
    assert notebook.run("step").result == "1"


def test_standard_input(notebook):
    code = "io.read(), io.stdin:read('*n'), io.read('*n'), io.read(2), io.lines()(), io.read()"
    cell = notebook.run(code, answers=["né", "1.5 -2e1 rest", "\x04"])
    assert cell.result == "né\t1.5\t-20\t r\test\tnil"
    assert "nobody is there" in notebook.run("io.read()", "error").traceback


def test_help_completion_and_inspection(notebook):
    assert "torch.cmul(" in notebook.run("?torch.cmul").stream()
    notebook.run("local picture = torch.ones(1)")
    found = notebook.ask("complete", "é = 1\npicture:narr + 1", 18)
    assert (found["matches"], found["cursor_start"], found["cursor_end"]) == (["narrow"], 14, 18)
    assert notebook.ask("complete", "dofile 'kern")["matches"] == ["kernels/"]
    for code, cursor in (("y = torch.cmul", 11), ("y = torch.cmul(f(1), ", 21)):
        assert "torch.cmul(" in notebook.ask("inspect", code, cursor)["data"]["text/plain"]
    assert not notebook.ask("inspect", "nothing_of_the_kind", 3)["found"]


def test_is_complete(notebook):
    answers = [notebook.ask("is_complete", code) for code in ("1 + 1", "if x then", "x = = 1")]
    assert [answer["status"] for answer in answers] == ["complete", "incomplete", "invalid"]
    assert answers[1]["indent"] == "   "


def test_cuda_on_cpu_from_a_cell(notebook):
    assert "itorch.cudaOnCpu()" in notebook.run("require 'cutorch'", "error").traceback
    assert "0 to 64 devices" in notebook.run("itorch.cudaOnCpu('many')", "error").traceback
    assert notebook.run("itorch.cudaOnCpu(2); require('cutorch').getDeviceCount()").result == "2"


def test_cuda_on_cpu_from_the_environment_and_a_clean_end(open_notebook):
    with open_notebook(MKLTORCH_CUDA_ON_CPU="3") as notebook:
        assert notebook.run("require('cutorch').getDeviceCount()").result == "3"
        notebook.run("log = io.open('log', 'w'); log:write('kept')")
        assert (notebook.folder / "log").read_text() == "kept"
        notebook.client.shutdown()
        assert notebook.manager.provisioner.process.wait(60) == 0


def test_the_magic_in_pythons_kernel(open_notebook):
    with open_notebook("python3") as notebook:
        notebook.run("%load_ext mkltorch_lua")
        assert notebook.run("%%lua\nlocal a = 2\na * 3").result == "6"
        assert notebook.run("%%lua\nio.write('')").result is None
        assert notebook.run("%%lua\nlocal b = 1\nreturn a == nil;").result == "True"
        assert "torch.cmul(" in notebook.run("%%lua\n? torch.cmul").stream()
        code = "%%lua --cuda-on-cpu=2\nrequire 'cutorch'\ncutorch.getDeviceCount()"
        assert notebook.run(code).result == "2"
        cell = notebook.run("%%lua\nlocal a\nerror('boom')", "error")
        assert f"[cell {cell.reply['execution_count']}]:2: boom" in cell.traceback
        assert ".py" not in cell.traceback
        code = "%%lua\nrequire 'itorch'; image.display(torch.rand(4, 4)); itorch.html('<b>');"
        picture, page = notebook.run(code).shown
        assert picture["image/png"].startswith("iVBOR") and page["text/html"] == "<b>"


def test_install_names_this_python(tmp_path):
    code = "from mkltorch_lua.notebook.cli import main; raise SystemExit(main())"
    command = [sys.executable, "-c", code, "install", "--cuda-on-cpu"]
    subprocess.run(command, env=os.environ | {"JUPYTER_DATA_DIR": str(tmp_path)}, check=True)
    spec = json.loads((tmp_path / "kernels/itorch/kernel.json").read_text())
    assert (spec["argv"][0], spec["env"]) == (sys.executable, {"MKLTORCH_CUDA_ON_CPU": "1"})


def test_the_example(notebook):
    example = json.loads((ROOT / "examples/notebook.ipynb").read_text())
    assert example["metadata"]["kernelspec"]["name"] == "itorch"
    sources = ["".join(cell["source"]) for cell in example["cells"] if cell["cell_type"] == "code"]
    cells = [notebook.run(source) for source in sources]
    assert sum(len(cell.shown) for cell in cells) == 4
    assert float(cells[-1].result) > 0.9
