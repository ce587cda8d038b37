"""The entries of earlier sessions."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from prompt_toolkit.history import FileHistory, History, InMemoryHistory


class _ForgivingHistory(FileHistory):
    def store_string(self, string: str) -> None:
        # A full disk, or a byte that is not text, must not cost the user the session.
        with suppress(OSError, UnicodeError):
            super().store_string(string)


def open_history() -> History:
    """The history file; or a history in memory, if there is to be no file or it is unusable."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    name = os.environ.get("MKLTORCH_HISTORY", os.path.join(state, "mkltorch-lua", "history"))
    if not name:
        return InMemoryHistory()
    path = Path(name).absolute()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
    except OSError as error:
        print(f"th: the history will not be saved: {path}: {error.strerror}", file=sys.stderr)
        return InMemoryHistory()
    return _ForgivingHistory(path)
