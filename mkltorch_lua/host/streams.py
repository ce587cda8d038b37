"""Sends Lua's standard output and error through `sys.stdout` and `sys.stderr`."""

import codecs
import sys


class Stream:
    """Looks its stream up at each write, because notebooks and `redirect_stdout` replace it."""

    def __init__(self, name: str) -> None:
        self._name = name
        # A script may write a character one byte at a time.
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def write(self, data: bytes) -> None:
        stream = getattr(sys, self._name)
        if stream is None:
            return
        if not hasattr(stream, "buffer"):
            stream.write(self._decoder.decode(data))
            return
        try:
            stream.write(data.decode())
        except UnicodeError:
            stream.flush()
            stream.buffer.write(data)

    def flush(self) -> None:
        stream = getattr(sys, self._name)
        # Jupyter's streams flush on a timer. A message for each line would be slow, and its server
        # drops output that comes in more than a thousand messages a second.
        if stream is not None and not hasattr(stream, "flush_interval"):
            stream.flush()
