"""Layers that act only in training: by drawing noise, or by changing the gradient."""

from mkltorch_lua.export.calls import Call
from mkltorch_lua.export.layers.common import axes_of, identity
from mkltorch_lua.export.lowering import known
from mkltorch_lua.export.modules import Module, custom, stock

_SCALING = "As in Torch7, it scales down when evaluating, and not up when training."


def _dropout(call: Call, name: str, formula: str, doc: str) -> Module:
    always = bool(call["stochastic_inference"] or call.training)
    body = "return " + formula.format("True" if always else "self.training")
    module = custom(name, body, doc="It drops when evaluating too." if always else doc, p=call["p"])
    module.random, module.inline = always and call["p"] > 0, None
    return module


@known("nn.Dropout")
def _plain_dropout(call: Call) -> Module:
    if call["p"] <= 0:
        return stock("nn.Dropout", 0.0)
    if not call["v2"]:
        return _dropout(call, "DropoutV1", "F.dropout(x, self.p, {}) * (1 - self.p)", _SCALING)
    if call["stochastic_inference"] or call.training:
        return _dropout(call, "SteadyDropout", "F.dropout(x, self.p, {})", "")
    return stock("nn.Dropout", call["p"])


@known("nn.SpatialDropout", "nn.VolumetricDropout")
def _plane_dropout(call: Call) -> Module:
    rank = len(axes_of(call))
    dropped = f"F.dropout{rank}d(x, self.p, {{}})"
    if call.input.ndim == rank + 1:
        dropped = (
            f"F.dropout{rank}d(x.reshape(-1, *x.shape[-{rank + 1}:]), self.p, {{}}).view_as(x)"
        )
    return _dropout(call, f"Dropout{rank}dV1", f"{dropped} * (1 - self.p)", _SCALING)


@known("nn.WhiteNoise")
def _white_noise(call: Call) -> Module:
    body = "return x + self.mean + (self.std * torch.randn_like(x) if self.training else 0)"
    return custom("WhiteNoise", body, mean=call["mean"], std=call["std"])


@known("nn.ZeroGrad")
def _zero_grad(call: Call) -> Module:
    return custom("ZeroGrad", "return x.detach()")


@known("nn.GradientReversal")
def _gradient_reversal(call: Call) -> Module:
    body = "return x.detach() - self.scale * (x - x.detach())"
    doc = "Passes its input on, and multiplies the gradient by -scale."
    return custom("GradientReversal", body, doc=doc, scale=call.get("lambda", 1))


@known("nn.L1Penalty")
def _l1_penalty(call: Call) -> Module:
    if not call["l1weight"]:
        return identity()
    share = " / x.numel()" if call["sizeAverage"] is True else ""
    passed = "" if call["provideOutput"] is False else "grad + "
    body = f"""
        if not x.requires_grad:
            return x
        y, slope = x.clone(), self.strength * x.detach().sign(){share}
        y.register_hook(lambda grad: {passed}slope)
        return y
    """
    doc = "Passes its input on, and adds the gradient of its L1 norm on the way back."
    return custom("L1Penalty", body, doc=doc, strength=call["l1weight"])
