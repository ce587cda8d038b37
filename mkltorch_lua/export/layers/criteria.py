"""Criteria that stand in a network as layers, and so give their loss."""

from typing import Any

from mkltorch_lua.export.calls import Call
from mkltorch_lua.export.layers.common import FROM_ONE
from mkltorch_lua.export.lowering import known
from mkltorch_lua.export.modules import Module, Weight, custom

_ALIKE = "x, target.reshape_as(x)"
_CLASSES = "x.reshape(-1, x.shape[-1]), target.long().flatten() - 1"
_PAIR = "x[0], x[1], target.flatten()"

# Each loss of PyTorch's, its first arguments, and the field that it takes next.
_LOSSES = {
    "nn.MSECriterion": ("mse_loss", _ALIKE, None),
    "nn.AbsCriterion": ("l1_loss", _ALIKE, None),
    "nn.SmoothL1Criterion": ("smooth_l1_loss", _ALIKE, None),
    "nn.SoftMarginCriterion": ("soft_margin_loss", _ALIKE, None),
    "nn.DistKLDivCriterion": ("kl_div", _ALIKE, None),
    "nn.BCECriterion": ("binary_cross_entropy", _ALIKE, "weights"),
    "nn.MultiLabelSoftMarginCriterion": ("binary_cross_entropy_with_logits", _ALIKE, "weights"),
    "nn.HingeEmbeddingCriterion": ("hinge_embedding_loss", _ALIKE, "margin"),
    "nn.ClassNLLCriterion": ("nll_loss", _CLASSES, "weights"),
    "nn.CrossEntropyCriterion": ("cross_entropy", _CLASSES, "weights"),
    "nn.CosineEmbeddingCriterion": ("cosine_embedding_loss", _PAIR, "margin"),
    "nn.MarginRankingCriterion": ("margin_ranking_loss", _PAIR, "margin"),
}


@known("nn.CriterionTable", "nn.ModuleFromCriterion")
def _criterion(call: Call) -> Module:
    criterion = call["criterion"]
    name = next((name for name in call.network.lua["lineage"](criterion) if name in _LOSSES), None)
    if name is None:
        raise call.refusal(f"PyTorch has no equal of its criterion, {criterion}")
    function, arguments, field = _LOSSES[name]
    owner = criterion["nll"] if function == "cross_entropy" else criterion
    setting = owner[field] if field else None
    settings: dict[str, Any] = {}
    if field and setting is not None:
        settings[field] = Weight(setting, trainable=False) if field == "weights" else setting
        arguments += f", self.{field}"
    divisor = call.runtime.require("nn.criteria.shared")["divisor"]
    reduction = "sum" if divisor(owner, 2) == 1 else "mean"
    body = f"""
        x, target = xs
        loss = F.{function}({arguments}, reduction="{reduction}")
        return loss{".reshape(1)" * hasattr(call.output, "shape")}
    """
    module = custom(name.partition(".")[2], body, arguments="xs", **settings)
    module.notes += [FROM_ONE] * (_CLASSES in arguments)
    return module
