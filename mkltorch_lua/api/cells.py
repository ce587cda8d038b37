"""What the `itorch` kernel and `%%lua` share: cells' names, their tracebacks, and their end."""

import os
import re
import sys

from mkltorch_lua.api.runtime import Runtime
from mkltorch_lua.bridges import display
from mkltorch_lua.host.state import MOST_DEVICES

CUDA_VARIABLE = "MKLTORCH_CUDA_ON_CPU"

_FRAME = re.compile(r"\t(\[cell \d+\]):(\d+): ")


class Cells:
    """The text of the cells that have run, since their functions can fail much later."""

    def __init__(self) -> None:
        self._lines: dict[str, list[str]] = {}

    def name(self, number: int, code: str) -> str:
        name = f"[cell {number}]"
        self._lines[name] = re.split(r"\r\n|\n|\r", code)
        return name

    def annotate(self, report: str) -> list[str]:
        """The lines of an error's report, with its code under each frame of a cell."""
        annotated = []
        for line in report.split("\n"):
            annotated.append(line.replace("\t", "  ", 1))
            if frame := _FRAME.match(line):
                number = int(frame[2])
                code = self._lines.get(frame[1], [])[number - 1 : number]
                annotated += ["      " + text.strip() for text in code]
        return annotated


def devices(setting: object) -> int:
    """How many devices a `--cuda-on-cpu` setting asks for."""
    text = str(setting)
    if not text.isdecimal() or int(text) > MOST_DEVICES:
        raise ValueError(f"cuda-on-cpu takes 0 to {MOST_DEVICES} devices, not '{text}'")
    return int(text)


def pretend_cuda(runtime: Runtime, setting: object = None) -> None:
    """Turn on `--cuda-on-cpu` if the setting, or else the environment, asks for any device."""
    if count := devices(os.environ.get(CUDA_VARIABLE) or 0 if setting is None else setting):
        runtime.require("_app.cuda").enable(count)


def end_cell() -> None:
    """Show the frames that wait for their turn, or they would land in the next cell."""
    if frames := sys.modules.get("mkltorch_lua.bridges.screen.frames"):
        frames.flush()
    display.end_cell()
