"""What a storage holds after some writes, as expressions. This is what removes in-place code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from mkltorch_lua.export.recorded import nodes, strides
from mkltorch_lua.export.recorded.formulas import apply
from mkltorch_lua.export.recorded.nodes import Node, mark, marks
from mkltorch_lua.export.recorded.strides import Box, Strided
from mkltorch_lua.export.recorded.views import locate
from mkltorch_lua.values.arrays import Array


@dataclass(eq=False)
class Piece:
    """A write, which hides whatever was written there before."""

    where: Strided
    value: Node
    reads: dict[Strided, Node | None] = field(default_factory=dict)

    def read(self, view: Strided) -> Node | None:
        if view not in self.reads:
            self.reads[view] = locate(view, self.where, self.value)
        return self.reads[view]


def _spans(outer: range, inner: range) -> bool:
    return outer.start <= inner.start and inner.stop <= outer.stop


def _with(box: Box, axis: int, side: range) -> Box:
    return (*box[:axis], side, *box[axis + 1 :])


class Storage:
    def __init__(
        self, size: int, background: Callable[[Strided], Node], constant: Callable[[Array], Node]
    ) -> None:
        """`background` gives elements that were never written."""
        self._size, self._background, self._constant = size, background, constant
        self._pieces: list[Piece] = []

    def write(self, where: Strided, value: Node) -> None:
        if len(where.shape) == 1 and where.strides[0] == where.count + 1 > 2:
            where, value = self._with_diagonal(where, value)
        if where.coalesced.strides == (1,):
            within = range(where.offset, where.end)
            self._pieces = [
                piece
                for piece in self._pieces
                if not _spans(within, range(piece.where.offset, piece.where.end))
            ]
        self._pieces.append(Piece(where, value))

    def _with_diagonal(self, where: Strided, value: Node) -> tuple[Strided, Node]:
        """A diagonal is no box, so the whole of its matrix is written instead."""
        size = where.count
        square = Strided(where.offset, (size, size), (size, 1))
        matrices = (piece for piece in self._pieces if piece.where.shape[-2:] == square.shape)
        if square.count != self._size and not any(piece.read(square) for piece in matrices):
            return where, value
        eye = f"torch.eye({mark(size)}, dtype=torch.bool, device={{like}}.device)"
        operands = Node(eye, (), square.shape, "bool", name="diagonal"), value, self.read(square)
        return square, apply("where", operands, value.kind)

    def read(self, view: Strided) -> Node:
        visible: list[Piece] = []
        for piece in reversed(self._pieces):
            if not strides.meet(piece.where, view):
                continue
            whole = piece.read(view)
            if whole and not visible:
                return whole
            visible.insert(0, piece)
            if whole:
                break
        if not visible:
            return self._background(view)
        # A view such as a sliding window is no box, but the piece beneath it or its span may be.
        span = Strided(view.offset, (view.end - view.offset,), (1,))
        for region in view.compact, visible[0].where, span:
            merged = self._merged(region, visible if region == view.compact else None)
            if merged and (found := merged.read(view)):
                self._pieces.append(merged)
                return found
        return nodes.expand(self._gathered(view.compact, visible), view.shape)

    def _merged(self, region: Strided, pieces: list[Piece] | None) -> Piece | None:
        pieces = pieces or [piece for piece in self._pieces if strides.meet(piece.where, region)]
        framed = strides.boxes([region, *(piece.where for piece in pieces)])
        if not framed:
            return None
        frame, (box, *others) = framed
        # Axes along which the region does not move would only add dimensions of size 1.
        axes = [axis for axis, side in enumerate(box) if len(side) > 1] or [0]
        outline = frame.part(box).permuted(axes)
        layers = [
            (tuple(range(b[a].start - box[a].start, b[a].stop - box[a].start) for a in axes), piece)
            for b, piece in zip(others, pieces, strict=True)
        ]
        return Piece(outline, self._fill(outline, tuple(map(range, outline.shape)), layers))

    def _fill(self, frame: Strided, box: Box, layers: Sequence[tuple[Box, Piece]]) -> Node:
        layers = [layer for layer in layers if strides.boxes_meet(layer[0], box)]
        if not layers:
            return self._background(frame.part(box))
        top, piece = layers[-1]
        cut = [axis for axis, side in enumerate(box) if not _spans(top[axis], side)]
        if not cut:
            return piece.read(frame.part(box)) or self._gathered(frame.part(box), [piece])
        if len(layers) == 2 and (padded := self._padded(frame, box, layers)):
            return padded
        axis, parts, pending = cut[0], [], [box[cut[0]]]
        while pending:
            side = pending.pop()
            part = _with(box, axis, side)
            latest = next((b[axis] for b, _ in layers[::-1] if strides.boxes_meet(b, part)), side)
            if _spans(latest, side):
                parts.append(self._fill(frame, part, layers))
                continue
            start, stop = max(latest.start, side.start), min(latest.stop, side.stop)
            thirds = range(stop, side.stop), range(start, stop), range(side.start, start)
            pending += filter(None, thirds)
        return nodes.join(parts, axis)

    def _padded(self, frame: Strided, box: Box, layers: Sequence[tuple[Box, Piece]]) -> Node | None:
        (below, ground), (top, piece) = layers
        value = ground.value.core.value
        if value is None or not all(map(_spans, below + box, box + top)):
            return None
        inner = piece.read(frame.part(top))
        if not inner or inner.kind != "float" or inner.core.value is not None:
            return None
        pairs = [(a.start - b.start, b.stop - a.stop) for a, b in zip(top, box, strict=True)]
        while pairs[0] == (0, 0):
            pairs.pop(0)
        margins = marks(margin for pair in reversed(pairs) for margin in pair)
        template = f"F.pad({{0}}, ({margins}){f', value={mark(value)}' * (value != 0)})"
        return Node(template, (inner,), tuple(map(len, box)), name="padded")

    def _gathered(self, view: Strided, pieces: list[Piece]) -> Node:
        """The last resort: look each element up."""
        wanted, sources = view.positions(), list[Node]()
        chosen, start = np.full(view.shape, -1), 0
        for piece in pieces:
            owners = np.full(max(view.end, piece.where.end), -1)
            owners[piece.where.positions().ravel()] = start + np.arange(piece.where.count)
            chosen = np.where(owners[wanted] < 0, chosen, owners[wanted])
            sources.append(nodes.reshape(piece.value, (piece.where.count,)))
            start += piece.where.count
        if (chosen < 0).any():
            chosen = np.where(chosen < 0, start + np.arange(view.count).reshape(view.shape), chosen)
            sources.append(nodes.reshape(self._background(view), (view.count,)))
        flat = nodes.join(sources, 0)
        return Node("{0}[{1}]", (flat, self._constant(chosen)), view.shape, flat.kind)
