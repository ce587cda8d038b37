"""Layers that reshape, cut, pad, reduce or convert one tensor."""

from mkltorch_lua.export.calls import Call
from mkltorch_lua.export.layers.common import axis, compact, identity, inlined, weight
from mkltorch_lua.export.lowering import known
from mkltorch_lua.export.modules import Module, custom, stock


def _flatten(start: int) -> Module:
    return inlined(stock("nn.Flatten", *[start] * (start != 1)), "x.flatten({})", start)


def _reshape(shape: tuple[int, ...], keeps_batch: bool) -> Module:
    if not keeps_batch:
        return custom("Reshape", "return x.reshape(self.shape)", shape=shape)
    doc = "Reshapes each sample of a batch."
    module = custom(
        "ReshapeSamples", "return x.reshape(x.shape[0], *self.shape)", doc=doc, shape=shape
    )
    return inlined(module, f"x.reshape(x.shape[0]{', {}' * len(shape)})", *shape)


def _reshaped(call: Call) -> Module:
    """The usual way to write what the layer did to this input."""
    given, result, sizes = call.input.shape, call.output.shape, tuple(call["size"].tolist())
    if len(result) == len(sizes):
        # Counting from the end lets a network that ran on a lone sample take a batch too.
        if len(given) == 1 < len(sizes):
            return inlined(stock("nn.Unflatten", -1, sizes), "x.unflatten(-1, {})", sizes)
        return _flatten(-len(given)) if len(sizes) == 1 else _reshape(sizes, keeps_batch=False)
    if (
        result[0] == given[0]
        and len(given) > 1
        and (call["numInputDims"] or 0) in (0, len(given) - 1)
    ):
        return _flatten(1) if len(sizes) == 1 else _reshape(sizes, keeps_batch=True)
    if -1 not in sizes:
        return _reshape((-1, *sizes), keeps_batch=False)
    if not call["numInputDims"]:
        return _reshape(sizes, keeps_batch=True)
    # A count of the samples would fix their number in ONNX.
    last = -call.whole("numInputDims") - 1
    body = "return x.flatten(0, self.last_batch_dim).flatten(1).unflatten(1, self.shape)"
    module = custom("View", body, shape=sizes, last_batch_dim=last)
    if len(sizes) > 1:
        return module
    return inlined(module, "x.flatten(0, {})" + ".flatten(1)" * (last < -2), last)


known("nn.Reshape")(_reshaped)


@known("nn.View")
def _view(call: Call) -> Module:
    sizes, given = tuple(call["size"].tolist()), call.input.shape
    lost_batch = call.output.ndim == len(sizes) and len(given) > 1 and given[0] == 1
    if not lost_batch or -1 in sizes or call["numInputDims"]:
        return _reshaped(call)
    doc = "Reshapes each sample. As in Torch7, a batch of one loses its batch axis."
    body = """
        samples = x.reshape(x.shape[0], *self.shape)
        return samples[0] if samples.shape[0] == 1 else samples
    """
    return custom("View", body, doc=doc, shape=sizes)


@known("nn.Collapse")
def _collapse(call: Call) -> Module:
    return _flatten(1 if call.input.ndim > call["nInputDim"] else -call.input.ndim)


@known("nn.Squeeze")
def _squeeze(call: Call) -> Module:
    rank, sample_rank = call.input.ndim, call["numInputDims"]
    if call["dim"]:
        dim = axis(call["dim"], rank, sample_rank)
        # ONNX refuses to squeeze a longer axis.
        guard = " if x.shape[self.dim] == 1 else x" * (call.output.ndim == rank)
        body = f"return x.squeeze(self.dim){guard}"
        return custom("Squeeze", body, dim=dim) if rank > 1 else identity()
    first = int(sample_rank == rank - 1)
    dims = [dim for dim in range(first, rank) if call.input.shape[dim] == 1]
    # A tensor of Lua's always keeps one dimension.
    dims = dims[len(dims) == rank :]
    if not dims:
        return identity()
    return custom("Squeeze", "return x.squeeze(self.dim)", dim=compact(tuple(dims)))


@known("nn.Unsqueeze")
def _unsqueeze(call: Call) -> Module:
    dim = call.whole("pos") - 2 - call.whole("numInputDims")
    return custom("Unsqueeze", "return x.unsqueeze(self.dim)", dim=dim)


@known("nn.Replicate")
def _replicate(call: Call) -> Module:
    rank, sample_rank, dim = call.input.ndim, call["ndim"], call.whole("dim", 1) - 1
    if sample_rank is not None:
        dim += (rank > sample_rank) - rank - 1
    if call.whole("nfeatures") == 1:
        return custom("Unsqueeze", "return x.unsqueeze(self.dim)", dim=dim)
    body = """
        sizes = [-1] * (x.dim() + 1)
        sizes[self.dim] = self.copies
        return x.unsqueeze(self.dim).expand(sizes)
    """
    return custom("Replicate", body, copies=call.whole("nfeatures"), dim=dim)


@known("nn.Transpose")
def _transpose(call: Call) -> Module:
    rank = call.input.ndim
    order, skipped = list(range(rank)), rank - call.whole("numInputDims", rank) - 1
    for first, second in call["permutations"] or []:
        a, b = int(first) + skipped, int(second) + skipped
        order[a], order[b] = order[b], order[a]
    return custom("Permute", "return x.permute(self.dims)", dims=tuple(order))


@known("nn.Narrow")
def _narrow(call: Call) -> Module:
    dim, first, length = axis(call["dimension"], 0), call["index"], call["length"]
    if first > 0 and length > 0:
        body = "return x.narrow(self.dim, self.start, self.length)"
        return custom("Narrow", body, dim=dim, start=int(first) - 1, length=int(length))
    if first < 0 and length < 0:
        body = "return x.narrow(self.dim, 0, self.length)"
        return custom("Narrow", body, dim=dim, length=call.output.shape[dim])
    start, end = (0, int(length)) if first < 0 else (int(first) - 1, -int(length) - 1)
    body = "return x.narrow(self.dim, self.start, x.shape[self.dim] - self.start - self.end)"
    doc = "Leaves out `start` slices at the start, and `end` at the end."
    return custom("Crop", body, doc=doc, dim=dim, start=start, end=end)


@known("nn.Select")
def _select(call: Call) -> Module:
    body = "return x.select(self.dim, self.index)" + ".reshape(1)" * (call.input.ndim == 1)
    return custom("Select", body, dim=axis(call["dimension"], 0), index=axis(call["index"], 0))


@known("nn.Padding")
def _padding(call: Call) -> Module:
    rank, amount, value = call.input.ndim, call.whole("pad"), call["value"]
    dim = call.whole("dim") - 1 + (call["nInputDim"] not in (None, rank)) - rank
    skipped = call.whole("index", 1) - 1
    if not skipped:
        pad = (0, 0) * (-1 - dim) + (max(-amount, 0), max(amount, 0))
        return custom("Pad", "return F.pad(x, self.pad, value=self.value)", pad=pad, value=value)
    body = """
        before, after = x.tensor_split([self.at], self.dim)
        sizes = list(x.shape)
        sizes[self.dim] = self.count
        return torch.cat([before, x.new_full(sizes, self.value), after], self.dim)
    """
    at = -skipped if amount > 0 else skipped
    return custom("Insert", body, dim=dim, at=at, count=abs(amount), value=value)


def _reduction(call: Call, name: str, formula: str, keeps: bool = False) -> Module:
    rank = call.input.ndim
    kept = ", keepdim=True" * keeps
    # A tensor of Lua's always keeps one dimension.
    body = f"return {formula.format(f'self.dim{kept}')}" + ".reshape(-1)" * (
        rank == 1 and not keeps
    )
    return custom(name, body, dim=axis(call["dimension"], rank, call["nInputDims"]))


@known("nn.Sum")
def _sum(call: Call) -> Module:
    name = "Mean" if call["sizeAverage"] else "Sum"
    return _reduction(call, name, f"x.{name.lower()}({{}})", call["squeeze"] is False)


known("nn.Max")(lambda call: _reduction(call, "Max", "x.max({}).values"))
known("nn.Min")(lambda call: _reduction(call, "Min", "x.min({}).values"))


@known("nn.Copy")
def _copy(call: Call) -> Module:
    given, wanted = call.input.dtype, call.output.dtype
    if given == wanted or given.kind == wanted.kind == "f":
        return identity()
    dtype = "get_default_dtype()" if wanted.kind == "f" else wanted.name
    return custom("Cast", f"return x.to(torch.{dtype})")


@known("nn.Convert")
def _convert(call: Call) -> Module:
    given, wanted, rank = call["inputShape"], call["outputShape"], call.input.ndim
    is_batch, steps = rank == len(given), ""
    if call["transposition"] and given != wanted:
        given, wanted = (axes if is_batch else axes.replace("b", "") for axes in (given, wanted))
        steps = f".permute({', '.join(str(given.index(letter)) for letter in wanted)})"
    elif wanted == "b" != given:
        steps = f".select({1 - given.index('b')}, 0)" if is_batch else "[:1]"
    elif given != wanted:
        steps = f".transpose(0, {given.index('b')})" * (is_batch and given[0] != "b")
        steps += ".reshape(-1)" if call.output.ndim == 1 else ".unsqueeze(-1).flatten(1)"
    steps += ".to(torch.get_default_dtype())" * (call.input.dtype.kind != "f")
    return custom("Convert", f"return x{steps}") if steps else identity()


@known("nn.Constant")
def _constant(call: Call) -> Module:
    value = weight(call, "value", trainable=False)
    is_batch = call.output.ndim > call["value"].ndim
    body = "return self.value" + ".expand(x.shape[0], *self.value.shape)" * is_batch + ".clone()"
    return custom("Constant", body, value=value)
