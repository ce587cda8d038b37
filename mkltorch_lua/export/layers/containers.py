"""Containers. Children keep their order, so Lua's `net:get(2):get(1)` is `net[1][0]`."""

from mkltorch_lua.export.calls import Call
from mkltorch_lua.export.layers.common import identity
from mkltorch_lua.export.lowering import known, lower
from mkltorch_lua.export.modules import Module, container, sequence
from mkltorch_lua.export.program import same_code


def _children(call: Call) -> list[Module]:
    return [lower(child) for child in call.calls]


@known("nn.Sequential", "nn.Decorator", "nn.DontCast", "nn.GPU", "nn.NaN", "nn.Profile")
def _sequential(call: Call) -> Module:
    return sequence(_children(call))


@known("nn.SpatialLPPooling")
def _lp_pooling(call: Call) -> Module:
    children = _children(call)
    for child in children:
        # Old models sum with a SpatialSubSampling, whose weights are never trained.
        child.frozen = bool(child.tensors)
    return sequence(children)


@known("nn.Identity", "nn.PrintSize", "nn.Contiguous", "mklnn.U2I", "mklnn.I2U")
def _identity(call: Call) -> Module:
    return identity()


@known("nn.Concat")
def _concat(call: Call) -> Module:
    body = "return torch.cat([branch(x) for branch in self], self.dim)"
    doc = "Gives each branch the input, and joins their outputs."
    return container("Concat", body, _children(call), doc=doc, dim=call.whole("dimension") - 1)


@known("nn.DepthConcat")
def _depth_concat(call: Call) -> Module:
    body = """
        parts = [branch(x) for branch in self]
        for dim in range(parts[0].dim()):
            if dim != self.dim:
                size = parts[0].shape[dim]
                for part in parts[1:]:
                    size = torch.sym_max(size, part.shape[dim])
                later = [0, 0] * (parts[0].dim() - 1 - dim)
                gaps = [size - part.shape[dim] for part in parts]
                parts = [
                    F.pad(part, [*later, gap // 2, gap - gap // 2])
                    for part, gap in zip(parts, gaps)
                ]
        return torch.cat(parts, self.dim)
    """
    doc = "Joins the outputs of its branches, with smaller ones centred among zeros."
    return container("DepthConcat", body, _children(call), doc=doc, dim=call.whole("dimension") - 1)


@known("nn.Parallel")
def _parallel(call: Call) -> Module:
    slices = "x.unbind(self.input_dim)" if call.input.ndim > 1 else "x.split(1)"
    body = f"""
        pairs = zip(self, {slices}, strict=True)
        return torch.cat([branch(part) for branch, part in pairs], self.output_dim)
    """
    return container(
        "Parallel",
        body,
        _children(call),
        doc="Gives each branch one slice of the input, and joins their outputs.",
        input_dim=call.whole("inputDimension") - 1,
        output_dim=call.whole("outputDimension") - 1,
    )


@known("nn.ConcatTable")
def _concat_table(call: Call) -> Module:
    doc = "Gives each branch the input, and lists their outputs."
    return container(
        "ConcatTable", "return [branch(x) for branch in self]", _children(call), doc=doc
    )


def _one_each(children: list[Module]) -> Module:
    body = "return [branch(xs[i]) for i, branch in enumerate(self)]"
    doc = "Gives each branch one entry of the input, and lists their outputs."
    return container("ParallelTable", body, children, doc=doc, arguments="xs")


@known("nn.ParallelTable")
def _parallel_table(call: Call) -> Module:
    return _one_each(_children(call))


@known("nn.MapTable")
def _map_table(call: Call) -> Module:
    children = _children(call)
    if not children or not all(same_code(children[0], child) for child in children[1:]):
        return _one_each(children)
    # Lua's clones have running statistics of their own, and may have their own parameters.
    places = {
        tuple(w.array.ctypes.data for _, part in child.walk() for w in part.tensors.values())
        for child in children
    }
    if len(places) > 1:
        return _one_each(children)
    doc = "Applies one module to each entry of the input."
    body = "return [self[0](x) for x in xs]"
    return container("MapTable", body, children[:1], doc=doc, arguments="xs")


@known("nn.Bottle")
def _bottle(call: Call) -> Module:
    body = """
        extra = x.dim() - self.input_dims
        if extra <= 0:
            return self[0](x)
        return self[0](x.flatten(0, extra)).unflatten(0, (*x.shape[:extra], -1))
    """
    doc = "Folds the leading dimensions into one, for a module that takes `input_dims`."
    return container("Bottle", body, _children(call), doc=doc, input_dims=call.whole("nInputDim"))
