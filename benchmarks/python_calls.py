"""What a call from Python costs: by the size of its array, and in memory over many calls."""

import argparse
import resource
import time
import timeit
from functools import partial

import numpy as np

import mkltorch_lua as mt

ROUNDS = 15


def times(runtime: mt.Runtime, large_bytes: int, number: int) -> dict[str, float]:
    """Microseconds of CPU for each call, the best of several interleaved rounds."""
    calls = {
        "no array": partial(runtime.run, "return 1"),
        "a 128-byte array": partial(runtime.run, "return x", x=np.zeros(16)),
        f"a {large_bytes / 2**30:g} GB array": partial(
            runtime.run, "return x", x=np.zeros(large_bytes // 8)
        ),
    }
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(ROUNDS):
        for name, call in calls.items():
            seconds = timeit.timeit(call, number=number, timer=time.process_time)
            best[name] = min(best[name], 1e6 * seconds / number)
    return best


def resident_megabytes() -> float:
    with open("/proc/self/statm") as figures:
        return int(figures.read().split()[1]) * resource.getpagesize() / 2**20


def footprints(runtime: mt.Runtime, calls: int) -> list[float]:
    """Resident memory after each fifth of the calls; each has new arrays and a new callback."""
    sizes = []
    for _ in range(5):
        for _ in range(calls // 5):
            runtime.run("return x * f(), {1, 'a'}, torch.Timer()", x=np.ones(128), f=lambda: 2)
        sizes.append(resident_megabytes())
    return sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000)
    calls = parser.parse_args().calls
    with mt.Runtime() as runtime:
        for name, cost in times(runtime, 2**30, max(calls // 200, 1)).items():
            print(f"a call with {name}: {cost:.1f} µs")
        sizes = " ".join(f"{size:.1f}" for size in footprints(runtime, calls))
        print(f"resident MB after each fifth of {calls:,} calls: {sizes}")


if __name__ == "__main__":
    main()
