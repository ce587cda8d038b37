"""The profile as text: lines, layers, operations, memory and advice."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from mkltorch_lua.bridges.profiler.stacks import Collector, Layer, Line, Operation, Sample

_MOST_ROWS, _MOST_LAYERS, _TEXT_WIDTH = 15, 40, 60
_LEAST_SHARE = 0.002
# Advice needs this share of a run that is at least this long.
_NOTABLE_SHARE, _NOTABLE_SECONDS = 0.2, 0.2


def _shortened(text: str) -> str:
    return text if len(text) <= _TEXT_WIDTH else f"{text[: _TEXT_WIDTH - 3]}..."


def _source(line: Line) -> str:
    with suppress(OSError, ValueError):
        if os.path.isfile(line.file):
            with open(line.file, encoding="utf-8-sig", errors="replace") as file:
                return _shortened(next(islice(file, int(line.number) - 1, None), "").strip())
    return ""


def _table(title: str, seconds: dict[tuple[str, str], float], total: float) -> Iterator[str]:
    ranked = sorted(seconds.items(), key=lambda row: -row[1])[:_MOST_ROWS]
    rows = [row for row in ranked if row[1] >= _LEAST_SHARE * total]
    if rows:
        yield f"\n{title}"
        width = max(len(name) for (name, _), _ in rows)
        for (name, detail), time in rows:
            yield f"  {time / total:6.1%} {time:8.3f} s  {name:{width}}  {detail}".rstrip()


def _lines(samples: list[Sample], total: float) -> Iterator[str]:
    by_line: defaultdict[Line, float] = defaultdict(float)
    for stack, time in samples:
        lines = [frame for frame in stack if isinstance(frame, Line)]
        by_line[lines[-1]._replace(function="") if lines else Line("", "(library)", "")] += time
    hottest = sorted(by_line, key=lambda line: -by_line[line])[:_MOST_ROWS]
    rows = {(str(line), _source(line)): by_line[line] for line in hottest}
    return _table("Lines, with the library calls that they make", rows, total)


def _operations(samples: list[Sample], total: float) -> Iterator[str]:
    seconds: defaultdict[tuple[str, str], float] = defaultdict(float)
    for stack, time in samples:
        outermost = next((frame for frame in stack if isinstance(frame, Operation)), None)
        if outermost:
            seconds[_shortened(outermost.name), outermost.back_end] += time
    return _table("Operations, and their back ends", seconds, total)


def _place(title: str) -> int:
    """A layer's place in its container, from a title such as '(2) nn.Tanh'."""
    return int(title[1 : title.index(")")]) if title.startswith("(") else 0


def _layers(samples: list[Sample]) -> Iterator[str]:
    seconds: dict[tuple[str, ...], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for stack, time in samples:
        path: tuple[str, ...] = ()
        for layer in (frame for frame in stack if isinstance(frame, Layer)):
            path += (layer.title,)
            seconds[path][layer.direction] += time
    totals = {path: sum(times.values()) for path, times in seconds.items()}
    # A container takes at least as long as its layers, so it is never left out before them.
    shown = sorted(totals, key=lambda path: (-totals[path], len(path)))[:_MOST_LAYERS]
    shown.sort(key=lambda path: (-totals[path[:1]], [(_place(title), title) for title in path]))
    if shown:
        yield "\nLayers\n     forward   backward"
    for path in shown:
        forward, backward = seconds[path]["forward"], seconds[path]["backward"]
        yield f"  {forward:8.3f} s {backward:8.3f} s  {'  ' * (len(path) - 1)}{path[-1]}"
    if len(totals) > len(shown):
        yield f"  and {len(totals) - len(shown)} quicker layers"


def _advice(samples: list[Sample], total: float) -> Iterator[str]:
    double = collecting = 0.0
    for stack, time in samples:
        layers = [frame for frame in stack if isinstance(frame, Layer)]
        names = [frame.name for frame in stack if isinstance(frame, Operation)]
        is_product = any("gemm" in name or "convolution" in name for name in names)
        if is_product and layers and layers[-1].weight_type == "torch.DoubleTensor":
            double += time
        if stack and isinstance(stack[-1], Collector):
            collecting += time
    notable = _NOTABLE_SHARE * total if total >= _NOTABLE_SECONDS else float("inf")
    if double >= notable:
        yield (
            f"\nAdvice: {double:.2f} s went on large products in double precision. They"
            f" take half as long\nin float: :float() on the network, the criterion and the data"
            f" would save about {double / 2:.2f} s."
        )
    if collecting >= notable:
        yield (
            f"\nAdvice: {collecting:.2f} s went on collecting garbage. Tensors' memory is collected"
            " as needed,\nso calls of collectgarbage() in a loop can go; so can temporaries, as in"
            " torch.add(result, a, b)."
        )


def compose(samples: list[Sample], peak_bytes: int) -> str:
    total = sum(time for _, time in samples)
    memory = f"peak memory {peak_bytes / 2**20:,.0f} MB"
    if not total:
        return f"Profile: too short for a sample; {memory}\n"
    parts = [
        f"Profile: {total:.2f} s, {memory}",
        *_lines(samples, total),
        *_layers(samples),
        *_operations(samples, total),
        *_advice(samples, total),
    ]
    return "\n".join(parts) + "\n"
