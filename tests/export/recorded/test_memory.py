"""Any views of a storage, written and read in any order, give what numpy's would."""

import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import sliding_window_view

from mkltorch_lua.export.recorded import nodes
from mkltorch_lua.export.recorded.machine import Machine, View
from mkltorch_lua.export.recorded.nodes import NUMBER, Node
from mkltorch_lua.export.recorded.strides import Strided, meet

SHAPES = [(72,), (6, 12), (4, 3, 6), (2, 6, 2, 3), (8, 9), (3, 1, 24)]


def some_view(flat, random, may_overlap):
    view = flat.reshape(SHAPES[random.integers(len(SHAPES))])
    for _ in range(random.integers(4)):
        axis, choice = int(random.integers(view.ndim)), random.integers(4 + 2 * may_overlap)
        start, before = random.integers(view.shape[axis]), (slice(None),) * axis
        if choice < 2:
            stop = random.integers(start, view.shape[axis]) + 1
            view = view[(*before, slice(start, stop, choice + 1))]
        elif choice == 2 and view.ndim > 1:
            view = view[(*before, start)]
        elif choice == 4:
            view = sliding_window_view(view, start + 1, axis)
        elif choice == 5:
            view = np.broadcast_to(view, (2, *view.shape))
        else:
            view = view.transpose(random.permutation(view.ndim))
    offset, strides = (view.ctypes.data - flat.ctypes.data) // 8, (s // 8 for s in view.strides)
    return view, View(1, "Double", Strided(offset, view.shape, tuple(strides)))


def evaluated(root, known):
    scope = {"torch": torch, "F": torch.nn.functional, "like": torch.zeros(1, dtype=torch.float64)}
    for node in nodes.walk([root]):
        text = node.template.format(*(f"n{each.serial}" for each in node.operands), like="like")
        code = NUMBER.sub(lambda match: match[1].split()[0], text)
        value = known[node] if node in known else eval(code, scope)
        assert np.shape(value) == node.shape, code
        scope[f"n{node.serial}"] = value
    return scope[f"n{root.serial}"]


@pytest.mark.parametrize("seed", range(4))
def test_reads_after_writes(seed):
    random = np.random.default_rng(seed)
    for _ in range(60):
        flat, known = np.zeros(72), {}
        machine = Machine([{"size": flat.size, "initial": flat.copy()}])
        for _ in range(random.integers(1, 6)):
            target, view = some_view(flat, random, may_overlap=False)
            target[...], node = random.random(target.shape), Node("given", (), target.shape)
            known[node] = torch.tensor(target.copy())
            machine.write(view, node)
            wanted, view = some_view(flat, random, may_overlap=True)
            found = machine.read(view)
            known |= {n: torch.tensor(held.weight.array) for n, held in machine.fields.items()}
            np.testing.assert_array_equal(evaluated(found, known), wanted)


def test_views_meet_if_they_share_an_element():
    random, flat = np.random.default_rng(0), np.arange(72.0)
    for _ in range(5000):
        (first, one), (second, other) = (some_view(flat, random, may_overlap=True) for _ in "12")
        assert meet(one.where, other.where) == np.isin(first, second).any(), (one, other)
