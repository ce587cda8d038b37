"""The stacks that `_app/profile` sends: frames between zero bytes, with fields between ones."""

from typing import NamedTuple


class Line(NamedTuple):
    function: str
    file: str
    number: str

    def __str__(self) -> str:
        return f"{self.file}:{self.number}" if self.number else self.file


class Layer(NamedTuple):
    title: str
    direction: str
    weight_type: str  # of a large layer only

    def __str__(self) -> str:
        return f"{self.title}, {self.direction}"


class Operation(NamedTuple):
    name: str
    back_end: str

    def __str__(self) -> str:
        return f"{self.name} [{self.back_end}]"


class Collector(NamedTuple):
    title: str

    def __str__(self) -> str:
        return self.title


Frame = Line | Layer | Operation | Collector
# A stack, outermost first, and its seconds.
Sample = tuple[list[Frame], float]

_KINDS = {"line": Line, "layer": Layer, "operation": Operation, "collector": Collector}


def parse(stack: bytes) -> list[Frame]:
    frames = (frame.split("\1") for frame in stack.decode(errors="replace").split("\0") if frame)
    return [_KINDS[kind](*fields) for kind, *fields in frames]


def of_place(place: bytes) -> bytes:
    """The stack for a `file:line` whose callers are not known."""
    file, _, number = place.rpartition(b":")
    if not number.isdigit():
        file, number = place, b""
    return b"\1".join([b"line", b"interrupted", file, number])
