"""A profile in the format of https://www.speedscope.app/file-format-schema.json."""

import json

from mkltorch_lua.bridges.profiler.stacks import Frame, Line, Sample


def _describe(frame: Frame) -> dict[str, object]:
    if isinstance(frame, Line) and frame.number:
        return {"name": f"{frame.function} {frame}", "file": frame.file, "line": int(frame.number)}
    return {"name": str(frame)}


def write(path: bytes, samples: list[Sample]) -> None:
    numbers: dict[Frame, int] = {}
    stacks = [[numbers.setdefault(frame, len(numbers)) for frame in stack] for stack, _ in samples]
    ordered = sorted(zip(stacks, (seconds for _, seconds in samples), strict=True))
    profile = {
        "type": "sampled",
        "name": "th",
        "unit": "seconds",
        "startValue": 0,
        "endValue": sum(seconds for _, seconds in ordered),
        "samples": [stack for stack, _ in ordered],
        "weights": [seconds for _, seconds in ordered],
    }
    document = {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": "mkltorch-lua",
        "shared": {"frames": [_describe(frame) for frame in numbers]},
        "profiles": [profile],
    }
    text = json.dumps(document)
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)
