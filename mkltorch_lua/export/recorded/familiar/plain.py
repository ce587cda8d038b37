"""Well-known layers without state."""

import numpy as np

from mkltorch_lua.export.calls import Array, Call
from mkltorch_lua.export.layers.common import noted, weights
from mkltorch_lua.export.lowering import lower
from mkltorch_lua.export.modules import Module, Weight, custom, sequence, stock, wrapper
from mkltorch_lua.export.recorded.familiar.table import familiar

_FROM_ONE = "takes indices that count from 1"


@familiar("nn.InstanceNormalization")
def _instance_norm(call: Call) -> Module:
    eps, is_affine = call.get("eps", 1e-5), call["weight"] is not None
    return stock(
        "nn.InstanceNorm2d",
        call.whole("nOutput"),
        eps=None if eps == 1e-5 else eps,
        affine=is_affine or None,
        tensors=weights(call, "weight", "bias"),
    )


@familiar("OneHot")
def _one_hot(call: Call) -> Module:
    body = "return F.one_hot(x.long() - 1, self.size).to(x.dtype)"
    if call.input.dtype.kind != "f":
        body = body.replace("x.dtype", "self.like.dtype")
    doc = "Turns indices that count from 1 into rows of zeros with a one."
    like = None if call.input.dtype.kind == "f" else Weight(np.zeros(1), trainable=False)
    return noted(
        custom("OneHot", body, doc=doc, size=call.whole("outputSize"), like=like), _FROM_ONE
    )


@familiar("nn.Inception", "nn.FireModule", "nn.Serial", "nn.Decorator", "nn.DontCast", "nn.NaN")
@familiar("nn.BiSequencer", "nn.SeqBRNN", "nn.Recursor", "nn.Profile")
def _decorator(call: Call) -> Module | None:
    (inner,) = call.calls
    if inner.input == call.input:
        return sequence([lower(inner)])
    body, doc = "return super().forward(x[None])[0]", "Takes one picture rather than a batch."
    return wrapper("Unbatched", body, lower(inner), doc=doc)


@familiar("nn.MaskZero", "nn.TrimZero")
def _mask_zero(call: Call) -> Module | None:
    first, source = call.input, "x"
    while isinstance(first, list):
        first, source = first[0], f"{source}[0]"
    outputs = call.output if isinstance(call.output, list) else [call.output]
    if len(call.calls) != 1 or not all(isinstance(output, Array) for output in outputs):
        return None
    is_batch = first.ndim > call.whole("nInputDim")
    rows = f"{source}.reshape({f'{source}.shape[0]' if is_batch else 1}, -1)"
    masked = "y * kept.reshape(-1, *[1] * (y.ndim - 1))"
    lines = [f"kept = ({rows} != 0).any(1)"]
    if isinstance(call.output, list):
        lines.append(f"return [{masked} for y in super().forward(x)]")
    else:
        lines += ["y = super().forward(x)", f"return {masked}"]
    doc = "Gives zeros for each sample whose input is all zeros."
    return wrapper("MaskZero", "\n".join(lines), lower(call.calls[0]), doc=doc)


@familiar("nn.LookupTableMaskZero")
def _lookup_with_zero(call: Call) -> Module | None:
    if call["maxNorm"] is not None:
        return None
    body = "return F.embedding(x.long(), self.weight) * (x != 0)[..., None]"
    doc = "Looks up indices that count from 1. The index 0 gives zeros."
    return noted(custom("LookupTableMaskZero", body, doc=doc, **weights(call, "weight")), _FROM_ONE)


@familiar("nn.ReverseTable")
def _reverse_list(call: Call) -> Module:
    return custom("ReverseTable", "return xs[::-1]", arguments="xs")


@familiar("nn.SeqReverseSequence")
def _reverse_sequence(call: Call) -> Module:
    return custom("Flip", "return x.flip(self.dim)", dim=call.whole("dim") - 1)


@familiar("nn.BilinearSamplerBHWD")
def _sampler(call: Call) -> Module:
    is_batch = call.output.ndim == 4
    body = f"""
        images, grid = {"xs" if is_batch else "xs[0][None], xs[1][None]"}
        y = F.grid_sample(images.movedim(3, 1), grid.flip(3), align_corners=True)
        return y.movedim(1, 3){"" if is_batch else "[0]"}
    """
    doc = "Samples pictures whose planes come last, at a grid of (y, x) from -1 to 1."
    return custom("BilinearSampler", body, doc=doc, arguments="xs")
