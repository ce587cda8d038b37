"""`--debug`, `--check-nan`, and what Ctrl-C says."""

import signal
import subprocess
import sys
import time

import pytest
from support import TH, th


@pytest.fixture
def run(tmp_path):
    def run(code, *options, **more):
        (tmp_path / "main.lua").write_text(code)
        return th(*options, "main.lua", cwd=tmp_path, **more)

    return run


FAILING = """local rate = 0.25
local function inner(x)
   local doubled = x * 2 + rate
   error('no good')
end
for i = 20, 21 do inner(i) end
"""


def test_debug_moves_through_the_frames(run):
    entries = "doubled + rate\nlocals\nup\ni + 100\ndoubled\nup\ndown\nwhere\nc\nprint('unread')"
    done = run(FAILING, "--debug", input=entries)
    assert done.returncode == 1
    assert "main.lua:4: no good" in done.stderr
    lines = [line.strip() for line in done.stdout.splitlines()]
    assert lines[:2] == ["#1 main.lua:4: in function 'inner'", ">    4     error('no good')"]
    for line in ("40.5", "rate     0.25  (upvalue)", "120", "nil", "#2 main.lua:6: in main chunk"):
        assert line in lines
    assert "There is no frame 3: they go from 1 to 2." in lines
    assert "unread" not in lines


def test_debug_reaches_a_layer_inside_containers(run):
    code = """require 'nn'
local Mine = torch.class('nn.Mine', 'nn.Module')
function Mine:updateOutput(input)
   local count = input:nElement()
   error('bad ' .. count)
end
local net = nn.Sequential():add(nn.Sequential():add(nn.Mine()))
pcall(net.forward, net, torch.ones(2))
net:forward(torch.ones(7))
"""
    done = run(code, "--debug", input="count * 11")
    assert done.stdout.startswith("#1 main.lua:5:")
    assert done.stdout.split()[-1] == "77"


def test_debug_sees_the_dead_locals_of_a_hot_loop(run):
    code = "for i = 1, 5000 do\nlocal unused = i * 2\nif i == 5000 then error('x') end\nend"
    assert run(code, "--debug", input="unused").stdout.split()[-1] == "10000"


def test_a_breakpoint_changes_variables_and_goes_on(run):
    code = """local total = 1
local function f(n)
   require('fb.debugger').enter()
   print(n + total)
end
f(2)
"""
    done = run(code, "--debug", input="n = n * 100\ntotal = 5\ncontinue")
    assert (done.returncode, done.stdout.split()[-1]) == (0, "205")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x:log()", "'log(x)' made an infinity from finite operands, in 'log'"),
        ("x:fill(-math.huge):mul(0)", "made a NaN from an infinity, in 'mul'"),
        ("x:fill(1e200):dot(x)", "made an infinity from finite operands"),
        (
            "nn.Sequential():add(nn.Tanh()):add(nn.Sequential():add(nn.Log())):forward(x)",
            "in the forward pass of nn.Sequential > (2) nn.Sequential > (1) nn.Log",
        ),
        (
            "local net = nn.Sequential():add(nn.Power(0.5)) net:forward(x) net:backward(x, x + 1)",
            "in the backward pass of nn.Sequential > (1) nn.Power",
        ),
    ],
)
def test_check_nan(run, code, message):
    done = run(f"require 'nn' local x = torch.zeros(3)\n{code}\nprint('after')", "--check-nan")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("th: main.lua:2: ")
    assert message in done.stderr


def test_check_nan_lets_training_and_masks_pass(run):
    code = """require 'nn' require 'optim'
local net = nn.Sequential():add(nn.SpatialConvolution(1, 2, 3, 3)):add(nn.ReLU())
   :add(nn.SpatialMaxPooling(2, 2)):add(nn.View(8)):add(nn.Linear(8, 3)):add(nn.LogSoftMax())
local loss, x = nn.ClassNLLCriterion(), torch.randn(2, 1, 6, 6)
local w, g = net:getParameters()
optim.adam(function()
   local y = torch.ones(2)
   return loss:forward(net:forward(x), y), net:backward(x, loss:backward(net.output, y)) and g
end, w)
print(nn.SoftMax():forward(torch.Tensor{1, -math.huge})[1])
"""
    done = run(code, "--check-nan")
    assert (done.stderr, done.stdout.strip()) == ("", "1")


@pytest.mark.skipif(sys.platform == "win32", reason="there Ctrl-C only ends the process")
@pytest.mark.parametrize(
    ("work", "options"),
    [
        ("while true do n = n + 1 end", []),
        ("jit.off() while true do n = n + 1 end", []),
        ("for i = 1, 1e15 do if i % 3 == 0 then n = n + 1 else n = n - 1 end end", []),
        ("while true do pcall(sys.sleep, 60) end", []),
        ("while true do pcall(torch.mm, c, a, a) end", []),
        ("coroutine.wrap(function() while true do n = n + 1 end end)()", []),
        ("while true do n = n + 1 end", ["--profile"]),
        ("sys.sleep(60)", ["--profile"]),
    ],
)
def test_ctrl_c_says_where(tmp_path, work, options):
    (tmp_path / "main.lua").write_text(f"""local a, n = torch.ones(900, 900), 0
local c = a:narrow(1, 1, 9) * a; c:resizeAs(a) sys.sleep(0)
local function work()
   print('ready') io.flush() {work}
end
work()
""")
    with subprocess.Popen(
        [*TH, *options, "main.lua"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            process.stdout.readline()
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == -signal.SIGINT
        finally:
            process.kill()
        said = process.stderr.read()
    assert "th: interrupted at main.lua:4\n" in said
    assert "coroutine" in work or "main.lua:6: in main chunk" in said
    assert ("Profile: " in said) == bool(options)
