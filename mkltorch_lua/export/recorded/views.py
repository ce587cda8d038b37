"""Recovers indexing, transposition and reshaping from a view's strides."""

from itertools import pairwise

from mkltorch_lua.export.recorded import nodes
from mkltorch_lua.export.recorded.nodes import Node, mark
from mkltorch_lua.export.recorded.strides import Run, Strided, place

Placed = tuple[list[int], list[Run]]


def _along(runs: list[Run], axis: int) -> list[Run]:
    return sorted((run for run in runs if run.axis == axis), key=lambda run: -run.step)


def _is_packed(runs: list[Run]) -> bool:
    return all(a.step == b.size * b.step for a, b in pairwise(runs))


def _reach(runs: list[Run]) -> int:
    return sum((run.size - 1) * run.step for run in runs) + 1


def _refined(view: Strided, frame: Strided, placed: Placed) -> tuple[Strided, Placed]:
    """Split the frame's axes for as long as that separates runs which leave gaps."""
    starts, runs = placed
    for axis, (size, stride) in enumerate(frame.dimensions):
        shared = _along(runs, axis)
        if _is_packed(shared):
            continue
        step = shared[0].step
        if size % step == 0 and starts[axis] % step + _reach(shared[1:]) <= step:
            dimensions = frame.dimensions
            dimensions[axis : axis + 1] = (size // step, stride * step), (step, stride)
            finer = Strided.of(frame.offset, dimensions)
            if again := place(view, finer):
                return _refined(view, finer, again)
    return frame, placed


def _entry(start: int, size: int, runs: list[Run], keeps_axis: bool) -> int | range:
    if not runs:
        return range(start, start + 1) if keeps_axis else start
    if _is_packed(runs):
        return range(start, start + _reach(runs), runs[-1].step)
    stop = start + _reach(runs)
    return range(start, size if stop + runs[0].step > size else stop)


def _separate(node: Node, axis: int, runs: list[Run]) -> Node:
    """Replace an axis by one for each of the runs along it."""
    before, after = node.shape[:axis], node.shape[axis + 1 :]
    if _is_packed(runs):
        return nodes.reshape(node, (*before, *(run.size for run in runs), *after))
    length = _reach(runs[1:])
    windows = node.then(
        f".unfold({axis}, {mark(length)}, {mark(runs[0].step)})",
        (*before, runs[0].size, *after, length),
        is_view=True,
    )
    last = windows.rank - 1
    if _is_packed(runs[1:]):
        windows = nodes.narrow(windows, last, range(0, length, runs[-1].step))
    windows = _separate(windows, last, runs[1:])
    order = [*range(axis + 1), *range(last, windows.rank), *range(axis + 1, last)]
    return nodes.permute(windows, order)


def _select(node: Node, view: Strided, placed: Placed) -> Node:
    starts, runs = placed
    is_alike = len(view.shape) == node.rank
    groups = [_along(runs, axis) for axis in range(node.rank)]
    entries = [
        _entry(starts[axis], size, groups[axis], is_alike and view.shape[axis] == 1)
        for axis, size in enumerate(node.shape)
    ]
    node = nodes.index(node, entries)
    held: list[Run | None] = []
    for entry, group in zip(entries, groups, strict=True):
        if len(group) > 1:
            node = _separate(node, len(held), group)
        if isinstance(entry, range):
            held += group or [None]
    # Equal runs, as a window of step 1 has, are told apart by identity.
    sources = iter(next(i for i, each in enumerate(held) if each is run) for run in runs)
    return nodes.permute(node, [next(sources) if run else i for i, run in enumerate(held)])


def locate(view: Strided, frame: Strided, node: Node) -> Node | None:
    """The view, given the value of a frame that does not overlap itself. None if it is outside."""
    if view == frame:
        return node
    compact = view.compact
    if compact.coalesced == frame.coalesced:
        return nodes.expand(nodes.reshape(node, compact.shape), view.shape)
    order = sorted(range(node.rank), key=lambda axis: -frame.strides[axis])
    for source, form in (node, frame), (None, frame.permuted(order).coalesced):
        if placed := place(compact, form):
            if node.core.value is not None:
                return nodes.expand(node.core, view.shape)
            form, placed = _refined(compact, form, placed)
            framed = nodes.reshape(source or nodes.permute(node, order), form.shape)
            found = nodes.reshape(_select(framed, compact, placed), compact.shape)
            return nodes.expand(found, view.shape)
    return None
