"""`load` and `save`, for Torch7's `.t7` files."""

import os
import threading
from typing import Any, Literal

from mkltorch_lua.api.runtime import FilePath, readable
from mkltorch_lua.api.session import Session
from mkltorch_lua.values.exchange import ForeignObjectError

_local = threading.local()


def _call(name: str, *arguments: object) -> Any:
    """Each thread has a state that runs nothing else, so files load in parallel."""
    if not hasattr(_local, "session"):
        _local.session = Session()
    try:
        return _local.session.call("library", "_app.embed.files", name, *arguments)
    finally:
        # The arrays must be the only holders of their memory.
        _local.session.call("run", "collectgarbage()")


def load(
    path: FilePath,
    mode: Literal["binary", "ascii", "b32", "b64"] | None = None,
    *,
    all: bool = False,
) -> Any:
    """Read a `.t7` file as dicts, lists, arrays and `Record`s, running no code from it.

    The encoding is found from the file unless `mode` names it. Of a file that holds several values,
    it gives the first; with `all`, it gives a list of the values, however many there are.
    """
    loaded = _call("load", readable(path), mode, bool(all))
    # A file that holds only nil comes as an empty table.
    return (loaded or [None]) if all else loaded


def save(path: FilePath, value: object, mode: Literal["binary", "ascii"] = "binary") -> None:
    """Write a `.t7` file that Torch7 reads. After a failure, an older file is as it was."""
    arguments = os.fsencode(path), value, mode
    try:
        _call("save", *arguments)
        return
    except ForeignObjectError as error:
        owner = error.session
    owner.call("library", "torch.t7.save", "save", *arguments)
