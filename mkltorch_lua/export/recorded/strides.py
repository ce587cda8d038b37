"""The geometry of views: where one lies in another, found from strides alone."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mkltorch_lua.values.arrays import Array

Shape = tuple[int, ...]
Box = tuple[range, ...]


@dataclass(frozen=True)
class Strided:
    """Elements of a storage, in row-major order."""

    offset: int
    shape: Shape
    strides: Shape

    @staticmethod
    def of(offset: int, dimensions: Iterable[tuple[int, int]]) -> "Strided":
        listed = list(dimensions)
        return Strided(offset, tuple(n for n, _ in listed), tuple(step for _, step in listed))

    @property
    def dimensions(self) -> list[tuple[int, int]]:
        return list(zip(self.shape, self.strides, strict=True))

    @cached_property
    def moving(self) -> list[tuple[int, int]]:
        """The dimensions along which the position changes."""
        return [(size, stride) for size, stride in self.dimensions if size > 1 and stride]

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def end(self) -> int:
        return self.offset + sum((size - 1) * stride for size, stride in self.dimensions) + 1

    @property
    def compact(self) -> "Strided":
        """Without the repetition of an expanded view."""
        return Strided.of(self.offset, ((n if step else 1, step) for n, step in self.dimensions))

    @property
    def overlaps_itself(self) -> bool:
        reach = 1
        for size, stride in sorted(self.dimensions, key=lambda pair: pair[1]):
            if size > 1 and stride < reach:
                return True
            reach += (size - 1) * stride
        return False

    @property
    def coalesced(self) -> "Strided":
        """The same elements in the same order, in as few dimensions as can be."""
        merged: list[tuple[int, int]] = []
        for size, stride in self.dimensions:
            if merged and merged[-1][1] == size * stride:
                merged[-1] = merged[-1][0] * size, stride
            elif size > 1:
                merged.append((size, stride))
        return Strided.of(self.offset, merged or [(1, 1)])

    def permuted(self, order: Sequence[int]) -> "Strided":
        dimensions = self.dimensions
        return Strided.of(self.offset, (dimensions[axis] for axis in order))

    def reshaped(self, shape: Shape) -> "Strided | None":
        """The same elements in another shape, if strides can say so."""
        if shape == self.shape:
            return self
        runs, strides = self.coalesced.dimensions, []
        left, stride = runs.pop()
        for size in reversed(shape):
            if left == 1 and size > 1:
                left, stride = runs.pop()
            if left % size:
                return None
            strides.append(stride)
            left, stride = left // size, stride * size
        return Strided(self.offset, shape, tuple(reversed(strides)))

    def positions(self) -> Array:
        total = np.full(self.shape, self.offset)
        for grid, stride in zip(np.indices(self.shape, sparse=True), self.strides, strict=True):
            total += grid * stride
        return total

    def part(self, box: Box) -> "Strided":
        shift = sum(side.start * stride for side, stride in zip(box, self.strides, strict=True))
        return Strided(self.offset + shift, tuple(map(len, box)), self.strides)


class Run(NamedTuple):
    """Part of a view's dimension, which takes `size` steps along one axis of a frame."""

    axis: int
    size: int
    step: int


def place(view: Strided, frame: Strided) -> tuple[list[int], list[Run]] | None:
    """The view's first index in a frame that does not overlap itself, and its runs in order."""
    axes = [axis for axis, size in enumerate(frame.shape) if size > 1]
    axes.sort(key=lambda axis: -frame.strides[axis])
    starts, rest = [0] * len(frame.shape), view.offset - frame.offset
    for axis in axes:
        starts[axis], rest = divmod(rest, frame.strides[axis])
    if rest or view.offset < frame.offset:
        return None
    runs: list[Run] = []
    for size, stride in view.moving:
        pieces: list[Run] = []
        while size > 1:
            along = next((axis for axis in axes if frame.strides[axis] <= stride), None)
            if along is None or stride % frame.strides[along]:
                return None
            step, room = stride // frame.strides[along], frame.shape[along]
            taken = size if (size - 1) * step < room else room // step
            if taken < 2 or size % taken:
                return None
            pieces.insert(0, Run(along, taken, step))
            size, stride = size // taken, stride * taken
        runs += pieces
    lasts = list(starts)
    for run in runs:
        lasts[run.axis] += (run.size - 1) * run.step
    is_inside = all(last < size for last, size in zip(lasts, frame.shape, strict=True))
    return (starts, runs) if is_inside else None


def _box(view: Strided, frame: Strided) -> Box | None:
    placed = place(view, frame)
    if not placed:
        return None
    starts, runs = placed
    sizes = {run.axis: run.size for run in runs if run.step == 1}
    if len(sizes) < len(runs):
        return None
    return tuple(range(start, start + sizes.get(axis, 1)) for axis, start in enumerate(starts))


def boxes(views: Sequence[Strided]) -> tuple[Strided, list[Box]] | None:
    """A row-major frame in which every view is a box, and those boxes."""
    end = max(view.end for view in views)
    for forms in views, [view.coalesced for view in views]:
        strides = sorted({1, *(stride for view in forms for _, stride in view.moving)})[::-1]
        pairs = list(itertools.pairwise(strides))
        if any(outer % inner for outer, inner in pairs):
            continue
        shape = (end + 1, *(outer // inner for outer, inner in pairs))
        for origin in dict.fromkeys([0, min(view.offset for view in views)]):
            frame = Strided(origin, shape, tuple(strides))
            found = [box for view in forms if (box := _box(view, frame))]
            if len(found) == len(views):
                return frame, found
    return None


def boxes_meet(first: Box, second: Box) -> bool:
    return all(a.start < b.stop and b.start < a.stop for a, b in zip(first, second, strict=True))


def _interleave(first: Strided, second: Strided) -> bool:
    """Whether they take different parts of each row, as a batch's steps do. It is a quick test."""
    period = max((stride for _, stride in first.moving), default=1)
    first_reach, second_reach = (
        sum((size - 1) * stride for size, stride in view.moving if stride % period)
        for view in (first, second)
    )
    return first_reach < (second.offset - first.offset) % period < period - second_reach


def meet(first: Strided, second: Strided) -> bool:
    """Whether two views have an element in common."""
    if first.end <= second.offset or second.end <= first.offset or _interleave(first, second):
        return False
    if framed := boxes([first, second]):
        return boxes_meet(*framed[1])
    return bool(np.isin(first.compact.positions(), second.compact.positions()).any())
