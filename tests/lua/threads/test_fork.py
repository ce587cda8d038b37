"""What a forked child can do with the pools and locks of its parent."""

import os
import subprocess
import sys

import pytest
from support import PATIENCE

PROGRAM = """
import os, signal, sys, mkltorch_lua as mt
mt.run('''
   threads = require 'threads'
   pool, queue = threads.Threads(1), threads.Queue(1, 'threads.serialize')
   free, taken, condition = threads.Mutex(), threads.Mutex(), threads.Condition()
   local taken = taken
   pool:addjob(function() taken:lock() end)
   pool:synchronize()
   pool:addjob(function() return 'parent' end, print)
''')
if not (child := os.fork()):
    signal.alarm(20)
    mt.run('''
       local function refused(...) print(select(2, pcall(...)):match('fork')) end
       refused(pool.addjob, pool, function() end)
       refused(pool.synchronize, pool)
       refused(queue.dojob, queue)
       free:lock()
       refused(condition.wait, condition, free)
       local fresh, queue = threads.Threads(1), queue
       refused(taken.lock, taken)
       fresh:addjob(function() queue:addjob(function() return 'child' end) end)
       print(queue:dojob())
    ''')
    sys.exit()
status = os.waitpid(child, 0)[1]
mt.run("pool:terminate()")
sys.exit(status != 0)
"""


@pytest.mark.skipif("QEMU_CPU" in os.environ, reason="qemu 7 aborts on a thread after a fork")
def test_a_child_works_or_is_refused_and_exits():
    command = [sys.executable, "-W", "ignore", "-c", PROGRAM]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=True)
    assert (done.stdout.split(), done.stderr) == (["fork"] * 5 + ["child", "parent"], "")
