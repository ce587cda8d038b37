"""Finds which sizes of a layer's input can stay free, by recording it at several."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mkltorch_lua.export.recorded import sizes
from mkltorch_lua.export.recorded.layer import Axis, Layer, Refused, Sizes
from mkltorch_lua.export.recorded.listing import Listing

_NAMES = {
    1: ("length",),
    2: ("batch", "features"),
    3: ("batch", "length", "features"),
    4: ("batch", "channels", "height", "width"),
    5: ("batch", "channels", "length", "height", "width"),
}
_MOST_STEPS_TRIED = 5
_MOST_AXES_COMBINED = 6
_SMALL = 16


@dataclass(eq=False)
class Free:
    """Axes that have one size, which may be any multiple of `step`."""

    axes: tuple[Axis, ...]
    given: int
    step: int = 1
    name: str = ""
    # The size above which it is recorded. A smaller one than the given saves time and memory.
    low: int = 0
    # Lua takes another path at these sizes.
    excluded: list[int] = field(default_factory=list)

    def at(self, size: int) -> Sizes:
        return dict.fromkeys(self.axes, size)


@dataclass
class Solution:
    """For each mode, a pass and its lines, which hold at any of the free sizes."""

    free: list[Free]
    listings: dict[str, Listing]
    lines: dict[str, list[str]]


def _outlines(listings: list[Listing] | None) -> list[object]:
    return [listing.outline for listing in listings or ()]


class Explorer:
    def __init__(self, layer: Layer, modes: Sequence[str]) -> None:
        self.layer, self.modes = layer, modes
        self.given: Sizes = {
            (place, axis): size
            for place, array in enumerate(layer.arrays)
            for axis, size in enumerate(array.shape)
            if array.size
        }
        # The axes that Lua lets vary, and those among them that it loops over.
        self.accepted: set[Axis] = set()
        self.looped: set[Axis] = set()

    def _listings(self, point: Sizes) -> list[Listing] | None:
        try:
            return [self.layer.listing(mode, point) for mode in self.modes]
        except Refused:
            return None

    def _groups(self, taken: set[Axis]) -> Iterator[tuple[Axis, ...]]:
        """Axes that may have to vary together, the smallest groups first."""
        for size in dict.fromkeys(self.given.values()):
            alike = [axis for axis in self.given if self.given[axis] == size]
            groups = [tuple(a for a in alike if a[1] == d) for d in sorted({a[1] for a in alike})]
            if len(alike) <= _MOST_AXES_COMBINED:
                counts = range(1, len(alike))
                groups = [each for n in counts for each in itertools.combinations(alike, n)]
            for group in dict.fromkeys([*groups, tuple(alike)]):
                if not taken.intersection(group):
                    yield group

    def _try(self, axes: tuple[Axis, ...]) -> Free | None:
        size = self.given[axes[0]]
        steps = [step for step in range(1, size + 1) if size % step == 0]
        for step in dict.fromkeys([*steps[:_MOST_STEPS_TRIED], size]):
            free = Free(axes, size, step, low=size)
            # Two steps up, no size is 1, and none is the end of a range that fits the given size.
            first = self._listings(free.at(size + 2 * step))
            second = first and self._listings(free.at(size + 3 * step))
            if not (first and second):
                continue
            if _outlines(first) == _outlines(second):
                low = -(-_SMALL // step) * step
                if 2 * low < size and _outlines(self._listings(free.at(low))) == _outlines(first):
                    free.low = low
                return free
            self.accepted.update(axes)
            if first[0].steps < second[0].steps:
                self.looped.update(axes)
                break
        return None

    def candidates(self) -> list[Free]:
        found: list[Free] = []
        taken: set[Axis] = set()
        for group in self._groups(taken):
            if free := self._try(group):
                found.append(free)
                self.accepted.update(group)
                taken.update(group)
            taken |= self.looped
        found.sort(key=lambda free: free.axes)
        for position, free in enumerate(found):
            place, axis = free.axes[0]
            names = _NAMES.get(self.layer.arrays[place].ndim)
            free.name = names[axis] if names else f"size{axis}"
            if any(other.name == free.name for other in found[:position]):
                free.name += str(place + 1)
        return found

    def _points(self, free: list[Free], run: int) -> tuple[Sizes, list[tuple[Free, Sizes]]]:
        """A point at which all sizes differ, and others that move one size from there."""
        base: Sizes = {}
        for each in free:
            size = each.low + 2 * each.step
            while size in base.values():
                size += each.step
            base |= each.at(size)
        moved = []
        for each in free:
            start = base[each.axes[0]]
            far = max(start + each.low + (run + 3) * each.step, each.given + 2 * each.step)
            near = range(start + each.step, start + (run + 1) * each.step, each.step)
            moved += [(each, base | each.at(size)) for size in [*near, far]]
        if len(free) > 1:
            shifts = [f.at(base[f.axes[0]] + (i + 1) * f.step) for i, f in enumerate(free[::-1])]
            moved.append((free[-1], {axis: n for shift in shifts for axis, n in shift.items()}))
        return base, moved

    def _refused_for(self, free: list[Free], point: Sizes) -> Free | None:
        """A size that Lua took alone only by regrouping the elements, as `view(planes, -1)` may."""
        batch_last = sorted(free, key=lambda each: each.name == "batch")
        return next((f for f in batch_last if self._listings(point | f.at(f.given))), None)

    def solve(self, free: list[Free], run: int = 2) -> Solution | Free:
        """The code for these free sizes, or else one that must be fixed."""
        base, moved = self._points(free, run)
        passes = [self._listings(base)]
        if not passes[0]:
            return self._refused_for(free, base) or free[-1]
        outlines = _outlines(passes[0])
        for culprit, point in moved:
            found = self._listings(point)
            if not found:
                return self._refused_for(free, point) or culprit
            if _outlines(found) != outlines:
                return culprit
            passes.append(found)
        points, given = [base, *(point for _, point in moved)], self._listings({})
        if given and _outlines(given) == outlines:
            points, passes = [*points, self.given], [*passes, given]
        solver = sizes.Solver({f.name: tuple(p[f.axes[0]] for p in points) for f in free})
        solution = Solution(free, {}, {})
        for mode, listings in zip(self.modes, zip(*filter(None, passes), strict=True), strict=True):
            expressions = _expressions(solver, listings)
            if isinstance(expressions, int):
                return moved[min(expressions, len(moved)) - 1][0]
            solution.listings[mode], solution.lines[mode] = (
                listings[0],
                listings[0].filled(expressions),
            )
        # Where a quotient is rounded, only a whole period of sizes shows how.
        return self.solve(free, solver.period) if solver.period > run else solution


def _expressions(solver: sizes.Solver, listings: Sequence[Listing]) -> list[str] | int:
    """One for each number, or else the first pass in which a number that has none has moved."""
    found = []
    for column in zip(*(listing.numbers for listing in listings), strict=True):
        ways = list(zip(*(values for _, values in column), strict=True))
        wanted = next((way for way in ways if len(set(way)) == 1), ways[0])
        measures: sizes.Terms = {
            name: tuple(listing.measures[name][1] for listing in listings)
            for name, (line, _) in listings[0].measures.items()
            if len(set(wanted)) > 1 and line <= column[0][0]
            and all(name in listing.measures for listing in listings)
        }  # fmt: skip
        expression = solver.solve(wanted, measures)
        if expression is None:
            return next(place for place, value in enumerate(wanted) if value != wanted[0])
        found.append(expression)
    return found
