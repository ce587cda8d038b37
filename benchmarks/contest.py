"""What the benchmarks that race Torch7 have in common."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
OURS = str(Path(sys.executable).with_name("th"))
# Torch7's OpenMP and OpenBLAS pools compete, so it gets the better of two settings.
TORCH7_THREADS = ({}, {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": str(os.cpu_count())})


def print_table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    header = list(header)
    for cells in [header, ["---"] + ["--:"] * (len(header) - 1), *rows]:
        print("|", " | ".join(cells), "|", flush=True)
    print()
