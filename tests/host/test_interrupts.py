"""Ctrl-C stops any loop. A child takes the signals, so that a failure cannot hang pytest."""

PRELUDE = """
import os, signal, sys, threading
import mkltorch_lua as mt
rt = mt.Runtime()
rt.run("kept = 42")
def send(number=signal.SIGINT):
    kill = signal.raise_signal if os.name == 'nt' else lambda n: os.kill(os.getpid(), n)
    threading.Timer(0.03, kill, (number,)).start()
rt.globals.send = send
"""

LOOPS = [
    "while true do end",
    "::again:: goto again",
    "local sum = 0; for i = 1, 1e18 do sum = sum + i % 7 end",
    "local function f() return f() end f()",
    "local function f(n) return n < 2 and n or f(n - 1) + f(n - 2) end f(100)",
    "while true do pcall(function() while true do end end) end",
    "while true do xpcall(sys.sleep, function() end, 100) end",
    "while true do pcall(nothing) end",
    "while true do coroutine.resume(coroutine.create(function() repeat until false end)) end",
    "local x = torch.ones(4); while true do x:add(1) end",
    "while true do torch.Tensor(2000) end",
    "torch.ones(1):expand(1e12):apply(math.sin)",
    "debug.sethook(type, 'c', 0); debug.sethook(); while true do end",
    "while true do pcall(nested) end",
    *["while true do jit.off() jit.on() end"] * 5,
    "debug.sethook(type, 'l'); while true do end",
    "debug.sethook(type, '', 1); while true do end",
]


def test_every_loop_stops_and_the_runtime_goes_on(python):
    code = """
rt.globals.nothing = lambda: None
rt.globals.nested = lambda: mt.run("while true do end")
mt.run("")
for loop in sys.argv[1:]:
    try:
        rt.run("send(); " + loop)
    except KeyboardInterrupt:
        print(rt.run("local n = 0; for i = 1, 1e5 do n = n + 1 end; return kept + n - 1e5"))
"""
    assert python(PRELUDE + code, *LOOPS).split() == ["42"] * len(LOOPS)


def test_a_scripts_hook_outlasts_an_interrupt(python):
    code = """
rt.run('''
    function note(event, line) if debug.getinfo(2, 'f').func == watched then seen = event end end
    function watched() return 1 end
    debug.sethook(note, 'l')''')
try:
    rt.run("send(); while true do end")
except KeyboardInterrupt:
    print(rt.run("watched(); local f, events = debug.gethook(); return seen, f == note, events"))
print(rt.run("debug.sethook(); return (debug.gethook())"))
"""
    assert python(PRELUDE + code) == "('line', True, 'l')\nNone\n"


def test_an_interrupt_does_not_break_a_package_that_is_loading(python):
    code = """
rt.run('''
    local define = torch.class
    function torch.class(...) torch.class = define; send(); return define(...) end''')
try:
    rt.run("require 'nn'; while true do end")
except KeyboardInterrupt:
    print(rt.require("nn").Linear(2, 3))
"""
    assert python(PRELUDE + code) == "nn.Linear(2 -> 3)\n"


def test_interrupts_and_the_profiler_take_turns(python):
    code = """
rt.run("profile, samples = require 'jit.profile', 0")
for step in ("", "profile.start('i5', function() samples = samples + 1 end)", "profile.stop()"):
    rt.run(f"{step} local start = os.clock() repeat until os.clock() > start + 0.2")
    try:
        rt.run("send(); while true do end")
    except KeyboardInterrupt:
        print(rt.eval("samples > 0"))
"""
    assert python(PRELUDE + code).split() == ["False", "True", "True"]


def test_the_programs_own_handlers_decide(python):
    code = """
import numpy as np
flag = np.zeros(1)
signal.signal(signal.SIGINT, lambda *_: flag.fill(1))
print(rt.run("send(); while flag[1] == 0 do end; return 'went on'", flag=flag))

def expire(*_):
    raise TimeoutError("expired")
signal.signal(signal.SIGALRM, expire)
try:
    rt.run("send(n); while true do end", n=signal.SIGALRM)
except TimeoutError as error:
    print(error, signal.set_wakeup_fd(-1))
"""
    assert python(PRELUDE + code) == "went on\nexpired -1\n"


def test_an_event_loop_still_hears_of_signals(python):
    code = """
import asyncio
async def main():
    heard = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, heard.set)
    rt.run("f()", f=lambda: signal.raise_signal(signal.SIGUSR1))
    print(await heard.wait())
asyncio.run(main())
"""
    assert python(PRELUDE + code) == "True\n"


def test_one_thread_interrupts_another(python):
    code = """
from concurrent.futures import ThreadPoolExecutor
started = threading.Event()
rt.interrupt()
future = ThreadPoolExecutor().submit(rt.run, "f(); while true do end", f=started.set)
started.wait()
rt.interrupt()
print(repr(future.exception()), rt.eval("kept"))
"""
    assert python(PRELUDE + code) == "KeyboardInterrupt() 42\n"


def test_repeated_interrupts_leave_the_answers_as_they_were(python):
    code = """
rt.run('''require 'nn'
    function step(size)
       torch.manualSeed(size)
       local net = nn.Sequential():add(nn.SpatialConvolution(8, 16, 3, 3)):add(nn.Tanh()):float()
       local x = torch.rand(2, 8, size, size):float()
       return net:backward(x, net:forward(x)):sum()
    end''')
expected = rt.eval("step(9)")
for _ in range(30):
    try:
        rt.run("send(); while true do step(math.random(6, 30)) end")
    except KeyboardInterrupt:
        print(rt.eval("step(9)") == expected)
"""
    assert python(PRELUDE + code).split() == ["True"] * 30
