"""Passes on what commands and C code write to the process's standard output and error.

ipykernel can do that too, but cannot be asked to catch up, so a command's last lines would come
after what the cell prints next, or land in another cell.
"""

import os
import threading

from mkltorch_lua.host import system
from mkltorch_lua.host.streams import Stream

# As much as a pipe can hold, so one read takes all that was written before it.
_CHUNK = 1 << 20


class Relay:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._streams: dict[int, Stream] = {}
        for descriptor, name in ((1, "stdout"), (2, "stderr")):
            incoming, outgoing = os.pipe()
            os.dup2(outgoing, descriptor)
            os.close(outgoing)
            self._streams[incoming] = Stream(name)
        threading.Thread(target=self._watch, name="mkltorch-relay", daemon=True).start()

    def catch_up(self) -> None:
        with self._lock:
            for incoming, stream in list(self._streams.items()):
                if data := system.read_ready(incoming, _CHUNK):
                    stream.write(data)
                elif data is not None:
                    del self._streams[incoming]

    def _watch(self) -> None:
        while self._streams:
            system.wait_for_pipes(list(self._streams))
            self.catch_up()
