"""Arrays and tensors share memory, and results never dangle."""

import gc
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import mkltorch_lua as mt

TYPES = {
    "u1": "Byte", "i1": "Char", "i2": "Short", "i4": "Int", "i8": "Long",
    "f2": "Half", "f4": "Float", "f8": "Double",
}  # fmt: skip


@pytest.mark.parametrize(("dtype", "name"), TYPES.items())
def test_every_type_is_shared_both_ways(rt, dtype, name):
    array = np.arange(6).astype(dtype).reshape(2, 3)
    kind, back = rt.run("x[2][1] = 9; return torch.type(x), x", x=array)
    assert kind == f"torch.{name}Tensor"
    assert array.tolist() == back.tolist() == [[0, 1, 2], [9, 4, 5]]
    assert back.dtype == array.dtype and np.shares_memory(array, back)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.data())
def test_any_view_has_the_same_elements_in_lua(rt, data):
    base = np.arange(60.0).reshape(3, 4, 5)
    index = data.draw(hnp.basic_indices(base.shape, min_dims=1, allow_newaxis=True))
    view = base[index]
    view = view.transpose(data.draw(st.permutations(range(view.ndim))))
    listed, back = rt.run("return x:totable(), x", x=view)
    if view.size == 0:
        assert back.shape == (0,)
        return
    assert listed == back.tolist() == view.tolist()
    is_forward = all(step > 0 or n == 1 for step, n in zip(view.strides, view.shape, strict=True))
    assert np.shares_memory(back, base) == is_forward


def read_only():
    array = np.arange(4.0)
    array.flags.writeable = False
    return array


def misaligned():
    array = np.zeros(33, "u1")[1:].view("f8")
    array[:] = range(4)
    return array


def packed_field():
    records = np.zeros(4, [("a", "f4"), ("b", "i2")])
    records["a"] = range(4)
    return records["a"]


@pytest.mark.parametrize(
    "array",
    [
        read_only(),
        misaligned(),
        packed_field(),
        np.arange(4.0)[::-1],
        np.arange(4, dtype=">i4"),
        np.array([True, False]),
        np.broadcast_to(np.arange(2.0), (3, 2)),
    ],
)
def test_what_cannot_be_shared_is_copied(rt, array):
    before = array.tolist()
    assert rt.run("local seen = x:clone(); x:fill(7); return seen", x=array).tolist() == before
    assert array.tolist() == before


@pytest.mark.parametrize("dtype", ["u2", "u4", "u8", "c8", "O", "U1", "M8[s]", "g"])
def test_other_dtypes_are_refused(rt, dtype):
    with pytest.raises(TypeError, match=r"no tensor of .*astype"):
        rt.run("", x=np.zeros(2, dtype))


def test_a_mask_is_not_dropped_silently(rt):
    with pytest.raises(TypeError, match="mask"):
        rt.run("", x=np.ma.array([1.0, 2.0], mask=[True, False]))


def test_lua_views_come_back_as_views(rt):
    whole, view, wide = rt.run("""
        local t = torch.range(1, 12):view(3, 4)
        return t, t:t():narrow(1, 2, 2), t[1]:view(1, 4):expand(2, 4)""")
    assert view.tolist() == whole.T[1:3].tolist() and np.shares_memory(view, whole)
    assert wide.strides == (0, 8) and wide.tolist() == [[1, 2, 3, 4]] * 2


@pytest.mark.parametrize("size", [3, 100_000])
def test_a_result_survives_whatever_lua_does(size):
    with mt.Runtime() as rt:
        grown, shrunk, dropped = rt.run(
            "a, b = torch.ones(n), torch.ones(n); return a, b, torch.ones(n)", n=size
        )
        rt.run("a:resize(10 * n):zero(); b:storage():resize(1):fill(0); collectgarbage()", n=size)
        rt.run("for i = 1, 10 do torch.zeros(n) end", n=size)
    gc.collect()
    litter = [np.zeros(size) for _ in range(10)]
    assert grown.sum() == shrunk.sum() == dropped.sum() == size + sum(map(np.sum, litter))


def test_memory_wrapped_by_address_is_copied(rt):
    whole, copy = rt.run("""
        local t = torch.ones(3)
        local address = tonumber(require('ffi').cast('intptr_t', t:data()))
        return t, torch.DoubleTensor(torch.DoubleStorage(3, address))""")
    assert copy.tolist() == [1, 1, 1] and not np.shares_memory(whole, copy)


def test_lua_keeps_an_array_as_long_as_it_needs_it(rt):
    array = np.ones(5)
    alive = weakref.ref(array)
    rt.globals["kept"] = array
    del array
    assert rt.run("collectgarbage(); return kept:sum()") == 5
    rt.run("kept = nil; collectgarbage(); collectgarbage()")
    assert alive() is None


def test_large_temporaries_do_not_pile_up(rt):
    alive = weakref.WeakValueDictionary()
    for i in range(20):
        alive[i] = array = np.empty(2**27, "u1")
        rt.run("", x=array)
        assert len(alive) <= 3


def test_repeating_a_large_array_starts_no_collection(rt):
    array = np.empty(2**28, "u1")
    rt.run("collectgarbage(); collectgarbage('stop')", x=array)
    rt.run("witness = setmetatable({{}}, {__mode = 'v'})")
    for _ in range(50):
        rt.run("", x=array, y=array[5:])
    assert rt.run("collectgarbage('restart'); return witness[1] ~= nil")


def test_round_trips_build_no_chain_of_owners(rt):
    array = rt.eval("torch.zeros(2)")
    first = weakref.ref(array)
    for _ in range(3):
        array = rt.eval("x:add(1)", x=array)
    assert array.tolist() == [3, 3] and first() is None


def test_storages_stay_storages(rt):
    sizes = rt.eval("torch.ones(2, 3):size()")
    assert isinstance(sizes, mt.Storage) and sizes.tolist() == [2, 3]
    assert rt.eval("torch.zeros(s)", s=sizes[::-1]).shape == (3, 2)
    assert rt.eval("torch.type(s)", s=sizes[:0]) == "torch.LongStorage"


def test_mkl_tensors_convert(rt):
    array = np.arange(6, dtype="f4").reshape(2, 3)
    total, back = rt.run("require 'mkltorch'; return x:mkl():th():sum(2), x:mkl()", x=array)
    assert total.tolist() == [[3], [12]] and np.shares_memory(back, array)


class Exporter:
    """Offers DLPack and nothing else."""

    __slots__ = ("array",)

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.2.5", reason="it is read-only")
def test_dlpack(rt):
    array = np.ones((2, 3))
    rt.run("x[1]:zero()", x=Exporter(array.T))
    assert array.tolist() == [[0, 1, 1]] * 2


def test_pytorch_tensors_are_shared(rt):
    torch = pytest.importorskip("torch")
    tensor = torch.ones(2, 3)
    assert rt.run("x[1]:mul(2); return torch.type(x)", x=tensor.t()) == "torch.FloatTensor"
    assert tensor.tolist() == [[2, 1, 1]] * 2
    assert rt.eval("x", x=torch.tensor(2.5)) == 2.5
    with pytest.raises(BufferError, match="detach"):
        rt.run("", x=tensor.requires_grad_())
