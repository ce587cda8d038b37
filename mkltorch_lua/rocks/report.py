"""What `th-rocks` tells its user."""

import sys


class RockError(Exception):
    """A failure whose message is all that the user needs."""


def say(text: str) -> None:
    print(text, flush=True)


def notice(text: str) -> None:
    print(f"th-rocks: {text}", file=sys.stderr, flush=True)
