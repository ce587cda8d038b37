"""Products and distances of vectors."""

import math
from typing import Any

from mkltorch_lua.export.calls import Call
from mkltorch_lua.export.layers.common import noted, weight
from mkltorch_lua.export.lowering import known
from mkltorch_lua.export.modules import Module, custom


def _measure(call: Call, name: str, formula: str, **settings: Any) -> Module:
    """A number for each pair of rows, which is a vector of one for a pair of vectors."""
    kept = ".reshape(-1)" * (call.input[0].ndim == 1)
    return custom(name, f"return {formula}{kept}", arguments="xs", **settings)


@known("nn.DotProduct")
def _dot(call: Call) -> Module:
    return _measure(call, "DotProduct", "(xs[0] * xs[1]).sum(-1)")


@known("nn.CosineDistance")
def _cosine_distance(call: Call) -> Module:
    return _measure(call, "CosineSimilarity", "F.cosine_similarity(xs[0], xs[1], -1, 1e-6)")


@known("nn.PairwiseDistance")
def _pairwise(call: Call) -> Module:
    if call["norm"] == math.inf:
        return _measure(call, "MaxDistance", "(xs[0] - xs[1]).abs().amax(-1)")
    return _measure(call, "PairwiseDistance", "(xs[0] - xs[1]).norm(self.p, -1)", p=call["norm"])


@known("nn.MM")
def _mm(call: Call) -> Module:
    first, second = (".mT" * bool(call[name]) for name in ("transA", "transB"))
    return custom("MM", f"return xs[0]{first} @ xs[1]{second}", arguments="xs")


@known("nn.MV")
def _mv(call: Call) -> Module:
    body = f"return (xs[0]{'.mT' * bool(call['trans'])} @ xs[1].unsqueeze(-1)).squeeze(-1)"
    return custom("MV", body, arguments="xs")


@known("nn.Euclidean", "nn.WeightedEuclidean")
def _euclidean(call: Call) -> Module:
    scale = weight(call, "diagCov")
    gaps = "x.unsqueeze(-1) - self.weight"
    body = f"return ({f'({gaps}) * self.scale' if scale else gaps}).norm(dim=-2)"
    doc = "The distance from each column of the weight."
    return custom("Euclidean", body, doc=doc, weight=weight(call, "weight"), scale=scale)


@known("nn.Cosine")
def _cosine(call: Call) -> Module:
    body = "return F.linear(F.normalize(x, dim=-1), F.normalize(self.weight, dim=-1))"
    doc = "The cosine of the angle with each row of the weight."
    return custom("Cosine", body, doc=doc, weight=weight(call, "weight"))


@known("nn.Kmeans")
def _kmeans(call: Call) -> Module:
    body = "return (x.unsqueeze(1) - self.centres).square().sum(-1).argmin(1).to(x.dtype) + 1"
    doc = "The number of the nearest centre, counting from 1."
    module = custom("Kmeans", body, doc=doc, centres=weight(call, "weight", trainable=False))
    return noted(module, "gives indices that count from 1, and does not learn")
