"""Makes a class of a solution: its guards, its branches and its members."""

import re
import textwrap
from collections.abc import Mapping
from typing import Any

from mkltorch_lua.export.calls import leaves
from mkltorch_lua.export.modules import Module, composite, literal
from mkltorch_lua.export.recorded.freedom import Explorer, Free, Solution
from mkltorch_lua.export.recorded.layer import Axis, Layer
from mkltorch_lua.export.recorded.passes import input_names


def _accessors(nest: Any, source: str) -> list[str]:
    if not isinstance(nest, list | dict):
        return [source]
    entries = nest.items() if isinstance(nest, dict) else enumerate(nest)
    return [
        each for key, entry in entries for each in _accessors(entry, f"{source}[{literal(key)}]")
    ]


def _unpacking(given: Any) -> list[str]:
    if not isinstance(given, list | dict):
        return []
    names = input_names(given)
    if isinstance(given, list) and given and not any(isinstance(x, list | dict) for x in given):
        return [f"{', '.join(names)}{',' * (len(names) == 1)} = xs"]
    return [f"{a} = {b}" for a, b in zip(names, _accessors(given, "xs"), strict=True)]


def _tensor_names(layer: Layer) -> list[str]:
    pairs = zip(input_names(layer.given), leaves(layer.given), strict=True)
    return [name for name, leaf in pairs if hasattr(leaf, "shape")]


def _shapes(layer: Layer, free: Mapping[Axis, Free]) -> list[str]:
    return [
        " x ".join(
            free[place, d].name if (place, d) in free else str(n) for d, n in enumerate(shape)
        )
        for place, shape in enumerate(array.shape for array in layer.arrays)
    ]


def _raise(test: str, message: str) -> list[str]:
    return [f"if {test}:", f'    raise ValueError("{message}")']


def _guards(layer: Layer, free: Mapping[Axis, Free], name: str, code: str) -> list[str]:
    lines, tensors, shapes = [], _tensor_names(layer), _shapes(layer, free)
    for place, (x, array) in enumerate(zip(tensors, layer.arrays, strict=True)):
        fixed = [(d, n) for d, n in enumerate(array.shape) if (place, d) not in free]
        tests = [f"{x}.ndim != {array.ndim}", *(f"{x}.shape[{d}] != {n}" for d, n in fixed)]
        if len(fixed) == array.ndim:
            tests = [f"{x}.shape != {literal(array.shape)}"]
        lines += _raise(" or ".join(tests), f"{name} takes {x} of size {shapes[place]}")
    limits = []
    for each in dict.fromkeys(free.values()):
        if each.step > 1:
            rule = f"{name} needs {each.name} to be a multiple of {each.step}"
            limits += _raise(f"{each.name} % {each.step}", rule)
        for size in each.excluded:
            limits += _raise(f"{each.name} == {size}", f"{name} cannot take {each.name} = {size}")
    used = set(re.findall(r"(?<![\w.])\w+", "\n".join([*limits, code])))
    for place, (x, array) in enumerate(zip(tensors, layer.arrays, strict=True)):
        firsts = {f.axes[0][1]: f.name for f in free.values() if f.axes[0][0] == place}
        wanted = {d: size for d, size in firsts.items() if size in used}
        if len(wanted) > 1:
            lines.append(f"{', '.join(wanted.get(d, '_') for d in range(array.ndim))} = {x}.shape")
        else:
            lines += [f"{size} = {x}.shape[{d}]" for d, size in wanted.items()]
    return lines + limits


def _branches(lines: Mapping[str, list[str]], mode: str) -> str:
    evaluating = "\n".join(lines[mode])
    training = "\n".join(lines.get("training", lines[mode]))
    if training == evaluating:
        return evaluating
    return f"if self.training:\n{textwrap.indent(training, '    ')}\n{evaluating}"


def _size_notes(explorer: Explorer, free: Mapping[Axis, Free]) -> list[str]:
    notes = []
    if explorer.accepted - free.keys():
        reason = ", because Lua loops over it" * bool(explorer.looped)
        notes.append(f"fixes the size at {' and '.join(_shapes(explorer.layer, free))}{reason}")
    for each in dict.fromkeys(free.values()):
        notes += [f"needs {each.name} to be a multiple of {each.step}"] * (each.step > 1)
        notes += [f"refuses {each.name} = {n}, which Lua treats differently" for n in each.excluded]
    return notes


def build(
    explorer: Explorer, solution: Solution, children: Mapping[str, Module], name: str
) -> Module:
    layer, mode = explorer.layer, explorer.modes[0]
    listings, first = list(solution.listings.values()), solution.listings[mode]
    members: dict[str, Any] = {}
    lines = {key: list(each) for key, each in solution.lines.items()}
    for key, listing in solution.listings.items():
        for member, weight in listing.weights.items():
            other = members.get(member, weight)
            # The modes number their constants apart.
            if other.array.shape != weight.array.shape or (
                not weight.trainable and other.array.tobytes() != weight.array.tobytes()
            ):
                lines[key] = [re.sub(rf"self\.{member}\b", rf"\g<0>_{key}", x) for x in lines[key]]
                member = f"{member}_{key}"
            members.setdefault(member, weight)
    code, remembered = _branches(lines, mode), []
    for state in first.changed:
        code = re.sub(rf"self\.{state}\b", f"last_{state}", code)
        remembered += [f"if last_{state} is None:", f"    last_{state} = self.{state}"]
    free = {axis: each for each in solution.free for axis in each.axes}
    body = [*_unpacking(layer.given), *_guards(layer, free, name, code), *remembered, code]
    arguments = ["xs" if isinstance(layer.given, list | dict) else "x"]
    module = composite(
        name,
        "\n".join(body),
        doc=f"Lua's {layer.call.name}, written from a recording of what it computes.",
        arguments=", ".join(arguments + [f"last_{state}=None" for state in first.changed]),
        members={**members, **children},
    )
    module.random = first.is_random
    module.notes += dict.fromkeys(note for listing in listings for note in listing.notes)
    module.notes += _size_notes(explorer, free)
    module.notes += [
        f"remembers {state} between calls in Lua; here a call starts afresh, or from last_{state}"
        for state in first.changed
    ]
    return module
