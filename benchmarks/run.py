"""Times the workloads here, in Torch7 and in PyTorch, in one run, and prints Markdown tables.

Exits 1 if the results of the three disagree.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import contest
import programs
from contest import HERE, TORCH7_THREADS, print_table

OURS = [contest.OURS]
GROUPS = ("script", "bulk", "io", "nn", "uneven", "image", "corners")
IN_PYTORCH = {"script", "bulk", "io", "nn"}
# LuaJIT compiles these away, so they do no work, and count in no mean.
IDLE = {"views"}

# The batch and the passes; then each convolution's side, planes in and out, and kernel size.
ALEXNET = "55 3 64 11, 27 64 192 5, 13 192 384 3, 13 384 256 3, 13 256 256 3"
VGG_A = """224 3 64 3, 112 64 128 3, 56 128 256 3, 56 256 256 3,
    28 256 512 3, 28 512 512 3, 14 512 512 3, 14 512 512 3"""
CONVNETS = {
    "small_convnet_train": (64, 3, "32 3 32 3, 32 32 32 3, 16 32 64 3"),
    "alexnet_features_train": (16, 3, ALEXNET),
    "vgg_a_features_infer": (2, 1, VGG_A),
}

Timings = dict[str, tuple[float, float]]


def output(command: list[str], env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, env=os.environ | (env or {}), capture_output=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr.decode()}")
    return done.stdout.decode()


def time_group(group: str, torch7: list[str] | None) -> dict[str, Timings]:
    """Return each contender's best seconds and checksum for each workload."""
    own = HERE / f"{group}.lua"
    workloads = [str(own)] if own.exists() else [str(HERE / "workloads.lua"), group]
    best: dict[str, Timings] = {}
    for threads in TORCH7_THREADS:
        runs = {"ours": (OURS + workloads, {})}
        if torch7:
            runs["Torch7"] = torch7 + workloads, threads
        if find_spec("torch") and group in IN_PYTORCH:
            runs["PyTorch"] = [sys.executable, str(HERE / "pytorch_workloads.py"), group], {}
        for contender, (command, env) in runs.items():
            timings = best.setdefault(contender, {})
            for name, seconds, checksum in map(str.split, output(command, env).splitlines()):
                timing = float(seconds), float(checksum)
                timings[name] = min(timings.get(name, timing), timing)
    return best


def speedups(best: dict[str, Timings], peer: str) -> dict[str, float]:
    timings = ((name, seconds) for name, (seconds, _) in best[peer].items() if name not in IDLE)
    return {name: seconds / best["ours"][name][0] for name, seconds in timings}


def report_group(group: str, best: dict[str, Timings]) -> list[str]:
    """Print a group's table, and return the workloads whose results disagree."""
    ratios = {peer: speedups(best, peer) for peer in best if peer != "ours"}
    rows = [
        [name, f"{seconds * 1e3:.3g}" if seconds < 1 else f"{seconds * 1e3:.0f}"]
        + [f"{peer[name]:.1f}" if name in peer else "" for peer in ratios.values()]
        for name, (seconds, _) in best["ours"].items()
    ]
    means = [
        f"**{statistics.geometric_mean(peer.values()):.1f}; {min(peer.values()):.1f}**"
        for peer in ratios.values()
    ]
    header = [group, "ms", *(f"speed-up over {peer}" for peer in ratios)]
    print_table(header, [*rows, ["**geometric mean; least**", "", *means]])
    return [
        f"{name} ({peer})"
        for peer in ratios
        for name, (_, checksum) in best[peer].items()
        if not math.isclose(checksum, best["ours"][name][1], rel_tol=5e-3)
    ]


def draw_chart(results: dict[str, dict[str, Timings]], path: Path) -> None:
    import matplotlib.figure

    names = [name for best in results.values() for name in best["ours"] if name not in IDLE]
    figure = matplotlib.figure.Figure(figsize=(7.5, 1 + 0.24 * len(names)), layout="constrained")
    axes = figure.subplots()
    for peer, marker in (("Torch7", "o"), ("PyTorch", "s")):
        found = [speedups(best, peer) for best in results.values() if peer in best]
        points = [(ratio, names.index(name)) for group in found for name, ratio in group.items()]
        if points:
            axes.scatter(*zip(*points, strict=True), marker=marker, label=f"over {peer}", zorder=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xscale="log", xlabel="speed-up (right of the line is faster)", ylim=(len(names), -1))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(names)), names)
    axes.grid(color="0.9")
    axes.legend()
    figure.savefig(path, dpi=100)


def measure(th: list[str], *arguments: object) -> list[float]:
    command = [*th, str(HERE / "measurements.lua"), *map(str, arguments)]
    return [float(word) for word in output(command).split()]


def startup_ms(th: list[str]) -> float:
    def once() -> float:
        start = time.perf_counter()
        output([*th, "-e", "x=1"])
        return (time.perf_counter() - start) * 1e3

    return min(once() for _ in range(30))


def other_figures(nn_timings: Timings, torch7: list[str] | None) -> Iterator[tuple[str, str, str]]:
    """Yield a label, our figure and Torch7's."""
    yield (
        '`th -e "x=1"`, ms',
        f"{startup_ms(OURS):.0f}",
        f"{startup_ms(torch7):.0f}" if torch7 else "",
    )

    for name in ("arithmetic", "exp"):
        separate, fused = measure(OURS, "fused", name)
        figures = f"{separate * 1e3:.1f}, {fused * 1e3:.1f} ({separate / fused:.1f}x)"
        yield f"five operations on 16M floats ({name}), ms: separate, fused", figures, ""

    _, peak, early, late = measure(OURS, "alexnet", 16, 200)
    their_peak = f"{measure(torch7, 'alexnet', 16, 3)[1]:.0f}" if torch7 else ""
    yield "AlexNet step, peak MB", f"{peak:.0f}", their_peak
    yield "AlexNet, MB after 5 and 200 steps", f"{early:.0f}, {late:.0f}", ""
    # The same number of steps for both, since the best of more is better.
    usual, tenfold = (measure(OURS, "alexnet", batch, 5) for batch in (16, 160))
    growth = f"{tenfold[0] / usual[0]:.1f}x, {tenfold[1] / usual[1]:.1f}x"
    yield "AlexNet at ten times the batch: time, memory", growth, ""

    (rate,) = measure(OURS, "gemm")
    yield "best GEMM, GFLOP/s", f"{rate:.0f}", f"{measure(torch7, 'gemm')[0]:.0f}" if torch7 else ""
    for name, (batch, passes, text) in CONVNETS.items():
        layers = [map(int, layer.split()) for layer in text.split(",")]
        flops = 2 * batch * passes * sum((side * k) ** 2 * a * b for side, a, b, k in layers)
        share = flops / nn_timings[name][0] / 1e9 / rate
        yield f"{name}, share of our best GEMM", f"{share:.0%}", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "groups", nargs="*", help=f"any of programs, {', '.join(GROUPS)}; default: everything"
    )
    parser.add_argument("--torch7", help="the path of Torch7's th")
    parser.add_argument(
        "--checkouts", type=Path, help="a folder of the programs' clones, each named owner+name"
    )
    parser.add_argument("--program", action="append", default=[], help="time only this program")
    parser.add_argument("--chart", type=Path, help="write a chart of the speed-ups to this file")
    options = parser.parse_args()
    torch7 = [os.path.abspath(options.torch7)] if options.torch7 else None

    results, wrong = {}, []
    groups = list(options.groups) or ["programs", *GROUPS]
    if "programs" in groups:
        groups.remove("programs")
        if torch7 and options.checkouts:
            wrong += programs.report(options.checkouts, torch7[0], options.program)
        else:
            print("Whole programs need --torch7 and --checkouts.", file=sys.stderr)
    for group in groups:
        results[group] = time_group(group, torch7)
        wrong += report_group(group, results[group])
    if options.chart:
        results.pop("corners", None)  # as many again, and picked for being slow
        draw_chart(results, options.chart)
    if not options.groups:
        figures = other_figures(results["nn"]["ours"], torch7)
        print_table(["", "here", "Torch7"], list(figures))
        print(output([*OURS, str(HERE / "products.lua")]))
        print(output([sys.executable, str(HERE / "python_calls.py")]))
    print("Results that disagree:", ", ".join(wrong) or "none")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
