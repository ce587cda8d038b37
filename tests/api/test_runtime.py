"""Errors, output, scripts, threads, forks and the end of a runtime."""

import contextlib
import gc
import io
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mkltorch_lua as mt


def test_an_error_has_the_lua_traceback(rt):
    with pytest.raises(mt.LuaError) as caught:
        rt.run("local function inner()\n x:add(torch.ones(3))\nend\ninner()", x=np.ones(2))
    error = caught.value
    assert error.message.startswith("(python):2: add: ")
    assert "(python):2: in function 'inner'\n\t(python):4: in main chunk" in error.traceback
    assert (
        str(pickle.loads(pickle.dumps(error)))
        == str(error)
        == f"{error.message}\n{error.traceback}"
    )


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("x = = 1", r"\(python\):1: unexpected symbol"),
        ("error()", "nil"),
        ("error('\\255', 0)", r"\\xff"),
        ("local function f() return 1 + f() end f()", "stack overflow"),
        ("require 'absent'", "module 'absent' not found"),
        ("local t = torch.ones(9); t:storage():resize(1); return t", "shrunk"),
    ],
)
def test_errors_leave_the_runtime_usable(rt, code, words):
    with pytest.raises(mt.LuaError, match=words):
        rt.run(code)
    assert rt.eval("1 + 1") == 2


def test_an_error_value_is_converted(rt):
    with pytest.raises(mt.LuaError) as caught:
        rt.run("error{code = 7}")
    assert caught.value.value == {"code": 7}


def test_a_callbacks_exception_comes_back_as_itself(rt):
    problem = LookupError("lost")

    def fail(*_):
        raise problem

    nn = rt.require("nn")
    net = nn.Sequential().add(nn.Identity())
    net.get(1).updateOutput = fail
    for action in (lambda: rt.run("f()", f=fail), lambda: net.forward(np.ones(1))):
        with pytest.raises(LookupError) as caught:
            action()
        assert caught.value is problem
    assert rt.eval("'caught ' .. select(2, pcall(f))", f=fail) == "caught LookupError: lost"


def test_endless_recursion_through_python(rt):
    def again():
        rt.run("f()", f=again)

    with pytest.raises((RecursionError, mt.LuaError)):
        again()
    assert rt.eval("1") == 1


@pytest.mark.parametrize(
    "code",
    [
        "os.exit(3)",
        "pcall(os.exit, 3)",
        "while true do pcall(pcall, os.exit, 3) end",
        "coroutine.resume(coroutine.create(function() os.exit(3) end))",
        "xpcall(function() os.exit(3) end, function() end)",
        "pcall(f)",
    ],
)
def test_exit_raises_system_exit_past_any_pcall(rt, code):
    with pytest.raises(SystemExit) as caught:
        rt.run(code + "; reached = true", f=lambda: rt.run("os.exit(3)"))
    assert caught.value.code == 3 and rt.eval("reached") is None


def test_a_failed_require_can_be_retried(rt, tmp_path):
    module = tmp_path / "mended.lua"
    module.write_text("error('broken')")
    rt.run("package.path = folder .. '/?.lua;' .. package.path", folder=tmp_path)
    with pytest.raises(mt.LuaError, match="broken"):
        rt.require("mended")
    module.write_text("return {answer = 42}")
    assert rt.require("mended").answer == 42


def test_output_goes_through_sys(rt):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        rt.run(
            r"""print(1, 'a'); f(); io.write('\195'); io.stdout:write('\169', 2)
            io.stderr:write('bad', 3); io.output(io.stderr); io.write('!'); io.output(io.stdout)""",
            f=lambda: print("python"),
        )
    assert (out.getvalue(), err.getvalue()) == ("1\ta\t\npython\né2", "bad3!")


def test_output_keeps_its_order_on_a_pipe(python):
    printed = python(r"""
import mkltorch_lua as mt
print(1)
mt.run("print(2); os.execute('echo 3'); io.write('4\\255\\n')")
print(5)
mt.run("os.exit(7)")""", status=7)  # fmt: skip
    assert printed == "1\n2\t\n3\n4\udcff\n5\n"


def test_a_failing_stream_ends_the_call(rt):
    closed = io.StringIO()
    closed.close()
    with contextlib.redirect_stdout(closed), pytest.raises(ValueError, match="closed file"):
        rt.run("while true do pcall(print, 1) end")


def test_run_file(rt, tmp_path):
    script, log = tmp_path / "script.lua", tmp_path / "log"
    script.write_text("""#!/usr/bin/env th
        local cmd = torch.CmdLine()
        cmd:option('-rate', 0); cmd:option('-log', '')
        local options = cmd:parse(arg)
        unclosed = io.open(options.log, 'w'):write('done')
        return options.rate, arg[0], unpack(arg)""")
    results = rt.run_file(script, ["-rate", 0.5, "-log", log])
    assert results == (0.5, str(script), "-rate", "0.5", "-log", str(log))
    assert log.read_text() == "done"
    with pytest.raises(TypeError, match="list"):
        rt.run_file(script, "-rate 1")
    with pytest.raises(FileNotFoundError):
        rt.run_file(tmp_path / "absent.lua")


def test_runtimes_are_independent(rt):
    with mt.Runtime() as other:
        other.run("only = 1; torch.setdefaulttensortype('torch.FloatTensor')")
        assert "only" in other.globals and "only" not in rt.globals
        assert (rt.eval("torch.ones(1)").dtype, other.eval("torch.ones(1)").dtype) == ("f8", "f4")


def test_threads_share_a_runtime_or_use_their_own(rt):
    def work(n):
        with mt.Runtime() as own:
            for _ in range(100):
                assert rt.run("total = total + 1; return f(x)", x=np.full(2, n), f=sum) == 2 * n
            return own.eval("(x * x):sum()", x=np.full((64, 64), float(n)))

    rt.globals.total = 0
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [64**3 * n * n for n in range(4)]
    assert rt.globals.total == 400


def test_closing():
    rt, finalized, array = mt.Runtime(), [], np.ones(3)
    alive = weakref.ref(array)
    code = "kept, proxy = x, newproxy(true); getmetatable(proxy).__gc = function() f(1) end"
    rt.run(code, x=array, f=finalized.append)
    timer = rt.eval("torch.Timer()")
    with pytest.raises(RuntimeError, match="inside one of its calls"):
        rt.run("f()", f=rt.close)
    del array
    rt.close()
    rt.close()
    gc.collect()
    assert rt.closed and finalized == [1] and alive() is None and "closed" in repr(timer)
    for action in (lambda: rt.eval("1"), lambda: timer.time()):
        with pytest.raises(RuntimeError, match="closed"):
            action()


def test_a_runtime_lives_as_long_as_its_objects():
    array = np.ones(3)
    alive = weakref.ref(array)
    total = mt.Runtime().eval("function() return x:sum() end", x=array)
    del array
    assert total() == 3
    del total
    assert alive() is None


def test_the_default_runtime_is_replaced_once_closed():
    mt.run("remembered = 1")
    assert mt.default_runtime().globals.remembered == 1
    mt.default_runtime().close()
    assert mt.run("return remembered") is None


def test_mkl_outlives_a_runtime(python):
    code = """
import mkltorch_lua as mt
for _ in range(3):
    with mt.Runtime() as rt:
        print(rt.run("local x = torch.ones(300, 300); return (x * x):sum()"))"""
    assert python(code, OMP_NUM_THREADS="2", MKL_NUM_THREADS="2").split() == ["27000000"] * 3


def test_fork(python):
    code = """
import os, signal, threading, mkltorch_lua as mt
idle, busy, inside, done = mt.Runtime(), mt.default_runtime(), threading.Event(), threading.Event()
idle.run("x = 5")
thread = threading.Thread(target=lambda: busy.run("f(); g()", f=inside.set, g=done.wait))
thread.start()
inside.wait()
if os.fork() == 0:
    try:
        busy.eval("1")
    except RuntimeError as error:
        print(error)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        idle.run("while true do end")
    except KeyboardInterrupt:
        print(idle.eval("x"), mt.run("return 6"), flush=True)
    os._exit(0)
os.wait()
done.set()"""
    assert python(code) == "the process forked while another thread was using this runtime\n5 6\n"


def test_importing_the_package_loads_nothing(python):
    code = """
import sys
before = set(sys.modules)
import mkltorch_lua as mt
print(*set(sys.modules) - before, all(getattr(mt, name) for name in dir(mt)), hasattr(mt, "x"))"""
    assert python(code) == "mkltorch_lua True False\n"
