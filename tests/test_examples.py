"""The Lua examples run, and learn what they set out to. So do the Lua blocks in the manual."""

import re
import subprocess
import sys

import pytest
from support import ROOT, lua, th


def run_example(name, *arguments, **options):
    done = th(ROOT / "examples" / name, *arguments, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_tour(backend):
    printed = run_example("tour.lua", backend=backend)
    assert "1.9997 -0.9993  0.4996" in printed
    assert printed.count("true") == 2


def test_convnet(backend, tmp_path):
    printed = run_example("convnet.lua", "-save", tmp_path / "bars.t7", backend=backend)
    assert float(re.search(r"global correct: ([\d.]+)%", printed)[1]) > 95
    assert (tmp_path / "bars.t7").stat().st_size > 0


def test_characters(backend):
    printed = run_example("characters.lua", backend=backend)
    assert re.search(r"the (red|old|quiet) (fox|owl|heron) (sleeps|hunts|sings)\.", printed)
    assert float(re.findall(r"loss ([\d.]+)", printed)[-1]) < 0.4


@pytest.mark.parametrize(
    "page", ["README.md", "docs/mkltorch.md", "docs/nn.md", "docs/notebooks.md", "docs/t7.md"]
)
def test_lua_in_the_manual(page, tmp_path):
    blocks = re.findall(r"^```lua\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    assert blocks
    for block in blocks:
        done = th("-e", block, cwd=tmp_path, env={"TMPDIR": str(tmp_path)})
        assert done.returncode == 0, block + done.stderr


def test_python_in_the_readme(tmp_path):
    blocks = dict(
        re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "README.md").read_text(), re.S | re.M)
    )
    lua(blocks["lua"], cwd=tmp_path)
    program = blocks["python"] + "print(sums.tolist(), scores.shape)"
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert done.stdout.splitlines() == [b"[[3.0], [3.0]] (5, 2)"], done.stderr
