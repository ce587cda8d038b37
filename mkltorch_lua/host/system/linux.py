"""Questions that only Linux answers. Elsewhere they find no limit and no fault."""

import math
import os
import struct
from collections.abc import Iterator

_ELF_HEADER = struct.Struct("<4s36xQ10xHH")  # the mark, and where the table of sections lies


def _text(*path: str) -> str:
    try:
        with open(os.path.join(*path), "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _cpu_groups(process: str) -> Iterator[str]:
    """The folders of the control groups that hold a process, and of all above them."""
    places = {}
    for line in _text(process, "cgroup").splitlines():
        _, controllers, place = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            places["cgroup" if controllers else "cgroup2"] = place
    for line in _text(process, "mountinfo").splitlines():
        fields = line.split(" ")
        kind, options = fields[-3], fields[-1].split(",")
        if kind in places and (kind == "cgroup2" or "cpu" in options):
            # A container is shown only its own part of the hierarchy, from `top` down.
            top, folder = fields[3:5]
            yield folder
            if places[kind].startswith(top):
                for step in filter(None, places[kind].removeprefix(top).split("/")):
                    folder = os.path.join(folder, step)
                    yield folder


def cpu_quota(process: str = "/proc/self") -> int | None:
    """How many cores' time the process's control groups allow, rounded up."""
    quotas = []
    for folder in _cpu_groups(process):
        files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        words = [word for file in files for word in _text(folder, file).split()]
        if len(words) == 2 and all(word.isdecimal() and int(word) for word in words):
            quotas.append(math.ceil(int(words[0]) / int(words[1])))
    return min(quotas, default=None)


def is_damaged(library: str) -> bool:
    """Whether a shared object is cut short, or is none. Loading the first kind is a bus error."""
    if ".so" not in os.path.basename(library):
        return False
    with open(library, "rb") as file:
        header = file.read(_ELF_HEADER.size).ljust(_ELF_HEADER.size)
    mark, sections, section_bytes, count = _ELF_HEADER.unpack(header)
    return bool(mark != b"\x7fELF" or os.path.getsize(library) < sections + section_bytes * count)


def mapped_files() -> set[str]:
    """The files in this process's memory, which include its libraries."""
    return {line[line.find("/") :] for line in _text("/proc/self/maps").splitlines() if "/" in line}
