"""`th --profile`, `jit.p` and `jit.profile`. Each program has one hot line."""

import json
import re
import signal
import sys

import pytest
from support import PATIENCE, th

from mkltorch_lua.bridges.profiler import report
from mkltorch_lua.bridges.profiler.stacks import Collector, Layer, Line, Operation
from mkltorch_lua.host import system

FROM_A_TIMER = -2


@pytest.fixture
def run(tmp_path):
    def run(code, *options):
        (tmp_path / "main.lua").write_text(code)
        return th(*options, "main.lua", cwd=tmp_path)

    return run


def program(work):
    count = 20_000 if "math" in work else 100
    return f"""local a, t, n, start = torch.rand(200, 200), {{}}, 0, os.clock()
repeat for i = 1, {count} do
   n = n + 1
   {work}
   n = n + 2
end until os.clock() > start + 0.3
"""


def hottest(text):
    assert "VM handler failed" not in text
    return re.search(r"% +[\d.]+ s  (\S+)", text)[1]


@pytest.mark.parametrize(
    "work",
    [
        "a:tanh()",
        "n = n + math.sin(n) * math.cos(n) + math.tan(n) ^ 0.3",
        "t[1] = math.sin(n) * math.cos(n) + math.tan(n) ^ 0.3",
        "string.find(('a'):rep(300), '.-b')",
    ],
)
def test_time_goes_to_the_line_that_spent_it(run, work):
    assert hottest(run(program(work), "--profile").stderr) == "main.lua:4"


@pytest.mark.parametrize(("ending", "status"), [("os.exit(3)", 3), ("error('x')", 1)])
def test_waiting_counts_and_every_ending_reports(run, ending, status):
    done = run(f"local n = 1\nsys.sleep(0.5)\n{ending}", "--profile")
    assert (done.returncode, hottest(done.stderr)) == (status, "main.lua:2")


def test_layers_operations_and_the_flame_graph(run, tmp_path):
    code = """require 'nn'
local net = nn.Sequential():add(nn.Identity()):add(nn.Sequential():add(nn.Linear(300, 300)))
local x, start = torch.rand(300, 300), os.clock()
repeat net:backward(x, net:forward(x)) until os.clock() > start + 0.5
"""
    said = run(code, "--profile=é x.json").stderr
    assert re.search(r"s  nn.Sequential, run at main.lua:4\n", said)
    assert re.search(r"s      \(1\) nn.Linear\(300 -> 300\)\n", said)
    assert re.search(r"blas.gemm +(simd|mkl|numpy)\n", said)
    document = json.loads((tmp_path / "é x.json").read_text())
    names = [frame["name"] for frame in document["shared"]["frames"]]
    (profile,) = document["profiles"]
    assert len(profile["samples"]) == len(profile["weights"])
    stacks = [[names[number] for number in stack] for stack in profile["samples"]]
    for direction in ("forward", "backward"):
        layer = f"(1) nn.Linear(300 -> 300), {direction}"
        assert any(stack[:1] == ["main chunk main.lua:4"] and layer in stack for stack in stacks)


def test_a_network_with_members_that_are_not_layers(run):
    code = """require 'nn'
local net = nn.Sequential():add{updateOutput = function(_, x) return x end}:add(nn.Linear(300, 300))
net.modules[2].modules = {net, 'a note'}
local x, start = torch.rand(300, 300), os.clock()
repeat net:forward(x) until os.clock() > start + 0.3
"""
    said = run(code, "--profile").stderr
    assert re.search(r"s  nn.Sequential, run at main.lua:5\n", said)
    assert "blas.gemm" in said


def test_a_bad_file_is_refused_before_the_run(run):
    done = run("print('ran')", "--profile=absent/graph.json")
    assert (done.returncode, done.stdout) == (1, "")
    assert "absent/graph.json" in done.stderr


def test_advice_needs_a_notable_share():
    def advice(weights, seconds):
        product = [Layer("nn.Linear", "forward", weights), Operation("blas.gemm", "simd")]
        samples = [(product, seconds), ([Line("f", "a.lua", "1")], 4), ([Collector("gc")], 0.1)]
        return report.compose(samples, 2**20).partition("Advice")[2]

    assert "save about 3.00 s" in advice("torch.DoubleTensor", 6)
    assert advice("torch.DoubleTensor", 0.5) == advice("torch.FloatTensor", 6) == ""


def test_jit_p(run, tmp_path, monkeypatch):
    monkeypatch.setenv("LUA_PATH", "./?.lua")  # a separate LuaJIT's own `jit.p` would come first
    run(f"require('jit.p').start('l', 'out.txt') {program('a:tanh()')} require('jit.p').stop()")
    assert hottest((tmp_path / "out.txt").read_text()) == "main.lua:4"


def test_jit_profile_shows_only_the_users_frames(run):
    start = """local profile = require 'jit.profile' profile.start('li2', function(thread)
        print(profile.dumpstack(thread, 'lZ;', 5)) end) """.replace("\n", " ")
    places = run(f"{start}{program('a:tanh()')} profile.stop()").stdout.split()
    assert max(places, key=places.count) == "main.lua:4"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such timer")
def test_jit_profile_signals_no_other_thread(run):
    code = """local profile, pool, samples = require 'jit.profile', require('threads').Threads(1), 0
profile.start('i10', function(_, count) samples = samples + count end)
pool:addjob(function() local start = os.clock() repeat until os.clock() > start + 0.5 end)
pool:synchronize()
profile.stop()
io.write(samples)"""
    assert int(run(code).stdout) < 15


def test_a_script_may_stop_luajits_profiler(run):
    done = run("require('jit.profile').stop() sys.sleep(0.1) print('alive')", "--profile")
    assert (done.returncode, done.stdout.strip()) == (0, "alive")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such timer")
def test_the_system_sends_the_signals_until_it_is_stopped():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPROF])
    try:
        stop = system.start_profiler_timer(0.001)
        senders = [signal.sigtimedwait([signal.SIGPROF], PATIENCE).si_code for _ in range(3)]
        stop()
        signal.sigtimedwait([signal.SIGPROF], 0)
        assert signal.sigtimedwait([signal.SIGPROF], 0.02) is None
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    assert senders == [FROM_A_TIMER] * 3
