"""How workers start, print and end."""

import signal
import subprocess
import threading

import pytest
from support import PEAK, TH, lua, th

import mkltorch_lua

POOL = "threads = require 'threads' threads.serialization('threads.sharedserialize') "
POOL += "pool = threads.Threads(2) "
SPIN = POOL + "pool:addjob(function() while true do end end) "


@pytest.mark.parametrize(("ending", "status"), [("", 0), ("error('x')", 1), ("os.exit(3)", 3)])
def test_a_busy_worker_does_not_hold_up_the_end(ending, status):
    assert th("-e", SPIN + ending, timeout=30).returncode == status


def test_the_end_finishes_short_jobs():
    assert lua(POOL + "pool:addjob(function() return 'late' end, io.write)") == "late"


def test_a_worker_can_end_the_program():
    code = POOL + "pool:addjob(function() os.exit(4) end) pool:synchronize()"
    assert th("-e", code).returncode == 4


def test_ctrl_c_ends_synchronize():
    code = SPIN + "print('ready') io.flush() pool:synchronize()"
    with subprocess.Popen([*TH, "-e", code], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT


def test_printed_lines_stay_whole():
    job = "function() for i = 1, 5000 do print('a', 'b', 'c') end end"
    lines = lua(POOL + f"for _ = 1, 2 do pool:addjob({job}) end pool:terminate()").splitlines()
    assert [line.split() for line in lines] == [["a", "b", "c"]] * 10000


def test_workers_inherit_options():
    code = POOL + "pool:addjob(function() require 'cutorch' return torch.ones(1):cuda() end, "
    code += "function(x) io.write(x:type()) end) pool:terminate()"
    assert th("--cuda-on-cpu", "-l", "cutorch", "-e", code).stdout == "torch.CudaTensor"


def test_fresh_results_are_freed():
    code = """for _ = 1, 300 do
      pool:addjob(function() return torch.FloatTensor(2^20):fill(1) end, function() end)
    end
    pool:terminate()"""
    assert int(lua(f"{POOL} {code} io.write({PEAK})")) < 600 * 2**20


def test_closing_a_runtime_stops_its_workers(capsys):
    with mkltorch_lua.Runtime() as runtime:
        runtime.run(POOL + "pool:addjob(function() print('hello') end) pool:synchronize()")
        runtime.run("pool:addjob(function() while true do end end)")
    assert capsys.readouterr().out.split() == ["hello"]
    assert not [t for t in threading.enumerate() if t.name.startswith("mkltorch-worker")]


def test_ctrl_c_in_a_runtime_leaves_the_pool_usable():
    with mkltorch_lua.Runtime() as runtime:
        runtime.run(POOL + "gate = threads.Mutex() gate:lock()")
        runtime.run("local gate = gate pool:addjob(function() gate:lock() end)")
        main = threading.main_thread().ident
        threading.Timer(0.3, signal.pthread_kill, (main, signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            runtime.run("pool:synchronize()")
        assert runtime.run("gate:unlock() pool:synchronize() return pool:hasjob()") is False
