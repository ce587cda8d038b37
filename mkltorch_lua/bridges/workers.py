"""Threads that each run a Lua state of their own, for `lua/threads`."""

import threading
import time
from contextlib import suppress

from mkltorch_lua.bridges import waiting
from mkltorch_lua.host.hooks import prepare_hooks
from mkltorch_lua.host.interrupts import Interrupts
from mkltorch_lua.host.state import new_state
from mkltorch_lua.host.streams import Stream

# One long call into C cannot be interrupted, and is not waited for.
_PATIENCE = 1.0
_NO_JOB = 0


class Worker(waiting.Stoppable):
    """Runs a function of `threads/worker.lua`, and reports to `results` if that ends badly."""

    def __init__(self, index: int, results: waiting.Queue, *arguments: object) -> None:
        super().__init__(name=f"mkltorch-worker-{index}", daemon=True)
        self._index, self._results, self._arguments = index, results, arguments
        self._interrupts: Interrupts | None = None

    def run(self) -> None:
        try:
            self._run_lua()
        except SystemExit as leaving:
            self._report(b"exit", leaving.code)
        except BaseException as error:
            self._report(b"crash", str(error).encode(errors="replace"))

    def _report(self, outcome: bytes, detail: object) -> None:
        with suppress(waiting.Stopped):
            waiting.put(self._results, 0, _NO_JOB, self._index, outcome, detail)

    def _run_lua(self) -> None:
        lua = new_state()
        try:
            self._interrupts = Interrupts(lua)
            if not self.stopping:
                main = lua.eval(b"require('_app.worker').main")
                self._interrupts.run(main, self._index, self._results, *self._arguments)
        finally:
            self._interrupts = None

    def interrupt(self) -> None:
        if interrupts := self._interrupts:
            # This waits for the state to notice, which a sleeping one does not.
            threading.Thread(target=interrupts.interrupt, daemon=True).start()


class Crew:
    """Workers and their queues. Idle workers leave when it is dropped."""

    def __init__(self, size: int) -> None:
        self.jobs, self.results = waiting.CrewQueue(size), waiting.CrewQueue(size)
        self.workers: list[Worker] = []

    def __del__(self) -> None:
        self.jobs.close()


def start(size: int, settings: bytes, code: bytes | None = None) -> tuple[object, ...]:
    """Start workers that serve jobs, or run `code`. Returns the crew and its two queues."""
    prepare_hooks()
    crew = Crew(size)
    for index in range(1, size + 1):
        worker = Worker(index, crew.results, crew.jobs, settings, code)
        worker.start()
        crew.workers.append(worker)
    return crew, crew.jobs, crew.results


def is_inherited(crew: Crew) -> bool:
    """Whether the workers belong to a process that this one was forked from."""
    return crew.jobs.is_inherited()


def join(crew: Crew) -> None:
    """Let the workers finish what they are running, and wait for them."""
    if is_inherited(crew):
        return
    crew.jobs.close()
    for worker in crew.workers:
        worker.join()


def stop(crew: Crew, busy: bool) -> None:
    """Drop the queued jobs and end the workers, interrupting them if they may be busy."""
    if is_inherited(crew):
        return
    crew.jobs.close()
    crew.results.close()
    for worker in crew.workers:
        worker.stopping = True
        if busy:
            worker.interrupt()
    deadline = time.monotonic() + _PATIENCE
    for worker in crew.workers:
        worker.join(max(0.0, deadline - time.monotonic()))


def stream(name: bytes) -> tuple[object, object]:
    """The `write` and `flush` of one of Python's standard streams."""
    target = Stream(name.decode())
    return target.write, target.flush
