"""Times the public programs of `programs.json` as whole processes, here and in Torch7.

Models have their authors' default sizes; only the length of a run is cut, and the data made up.
"""

import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from contest import HERE, OURS, TORCH7_THREADS, print_table

Case = dict[str, Any]
SETS = {"tuned": "The first five", "others": "The others"}
# Torch7 has been seen to spin in its collector without end.
MOST_PROCESSOR_SECONDS = 150 * (os.cpu_count() or 1)


class Run(NamedTuple):
    seconds: float
    megabytes: float
    numbers: list[float]


def shell(command: str, folder: Path, variables: dict[str, str]) -> tuple[float, float, str]:
    """Return a command's seconds, the peak megabytes of its largest process, and its output."""
    start = time.perf_counter()
    with subprocess.Popen(
        ["bash", "-e", "-o", "pipefail", "-c", f"ulimit -t {MOST_PROCESSOR_SECONDS}\n{command}"],
        cwd=folder,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as process:
        assert process.stdout
        text = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{text[-1000:]}\n{command} failed under {variables['TH']}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024, text


def run(case: Case, checkouts: Path, variables: dict[str, str]) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "program")
        ignored = shutil.ignore_patterns(".git")
        shutil.copytree(checkouts / case["repo"], copy, symlinks=True, ignore=ignored)
        shell(case.get("prepare", ""), copy, variables)
        seconds, megabytes, text = shell(case["command"], copy, variables)
    return Run(seconds, megabytes, list(map(float, re.findall(case["extract"], text))))


def agree(ours: list[float], theirs: list[float], tolerance: float) -> bool:
    return 0 < len(ours) == len(theirs) and all(
        math.isclose(a, b, rel_tol=tolerance) for a, b in zip(ours, theirs, strict=True)
    )


def report(checkouts: Path, torch7: str, names: Collection[str] = ()) -> list[str]:
    """Print the table, and return the programs whose printed numbers differ from Torch7's."""
    rows, wrong = [], []
    ratios: dict[str, list[float]] = {}
    for case in json.loads((HERE / "programs.json").read_text()):
        if names and case["name"] not in names:
            continue
        if not (checkouts / case["repo"]).is_dir():
            print(f"{case['name']} is left out: no {checkouts / case['repo']}", file=sys.stderr)
            continue
        pairs = [
            (run(case, checkouts, {"TH": OURS}), run(case, checkouts, threads | {"TH": torch7}))
            for threads in TORCH7_THREADS
        ]
        ours, theirs = map(min, zip(*pairs, strict=True))
        if not agree(ours.numbers, theirs.numbers, case["rtol"]):
            wrong.append(f"{case['name']} ({ours.numbers[:3]}, Torch7 {theirs.numbers[:3]})")
        ratio = theirs.seconds / ours.seconds
        ratios.setdefault(case["set"], []).append(ratio)
        seconds = f"{ours.seconds:.2f}", f"{theirs.seconds:.2f}"
        memory = f"{ours.megabytes:.0f}", f"{theirs.megabytes:.0f}"
        rows.append([case["name"], *seconds, f"{ratio:.1f}", *memory])
    for name, found in ratios.items():
        summary = f"**{statistics.geometric_mean(found):.1f}; {min(found):.1f}**"
        rows.append([f"**{SETS[name]}: geometric mean; least**", "", "", summary, "", ""])
    print_table(["program", "s", "Torch7, s", "speed-up", "peak MB", "Torch7, MB"], rows)
    return wrong
