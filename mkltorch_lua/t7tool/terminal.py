"""Text that is safe to show, and progress."""

import sys
import time


def escaped(text: str | bytes) -> str:
    """Spell out control characters, which could otherwise command the terminal."""
    if isinstance(text, bytes):
        text = text.decode(errors="backslashreplace")
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


class Progress:
    """Reports on stderr once work has taken a while: in place on a terminal, else in lines."""

    QUIET_SECONDS = 0.5

    def __init__(self, label: str, total: int | None = None) -> None:
        self._label, self._total = escaped(label), total
        self._in_place = sys.stderr.isatty()
        self._due = time.monotonic() + self.QUIET_SECONDS
        self._shown = False

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._shown and self._in_place:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def update(self, done: float) -> None:
        """Note that `done` bytes are done."""
        if time.monotonic() < self._due:
            return
        self._due, self._shown = time.monotonic() + (0.1 if self._in_place else 5), True
        share = f" ({min(done / self._total, 1):.0%})" if self._total else ""
        line = f"{self._label}: {done / 1e6:,.0f} MB{share}"
        sys.stderr.write(f"\r{line}\x1b[K" if self._in_place else f"{line}\n")
        sys.stderr.flush()
