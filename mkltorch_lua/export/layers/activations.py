"""Layers that work element by element, and the softmax family."""

from collections.abc import Callable
from typing import Any

from mkltorch_lua.export.calls import Call
from mkltorch_lua.export.layers.common import axis, inlined, weight
from mkltorch_lua.export.lowering import known
from mkltorch_lua.export.modules import Module, custom, stock


def _stock(name: str, kind: str, function: str, *fields: tuple[str, Any]) -> None:
    """A class that PyTorch has, whose arguments are fields with defaults."""

    @known(f"nn.{name}")
    def lowering(call: Call) -> Module:
        settings = [call.get(*field) for field in fields]
        formula = f"{function}(x{', {}' * len(settings)})"
        return inlined(stock(f"nn.{kind}", *settings), formula, *settings)


_stock("Tanh", "Tanh", "torch.tanh")
_stock("Sigmoid", "Sigmoid", "torch.sigmoid")
_stock("SoftSign", "Softsign", "F.softsign")
_stock("LogSigmoid", "LogSigmoid", "F.logsigmoid")
_stock("TanhShrink", "Tanhshrink", "F.tanhshrink")
_stock("ReLU6", "ReLU6", "F.relu6")
_stock("HardTanh", "Hardtanh", "F.hardtanh", ("min_val", -1), ("max_val", 1))
_stock("ELU", "ELU", "F.elu", ("alpha", 1))
_stock("LeakyReLU", "LeakyReLU", "F.leaky_relu", ("negval", 0.01))
_stock("HardShrink", "Hardshrink", "F.hardshrink", ("lambda", 0.5))
_stock("SoftShrink", "Softshrink", "F.softshrink", ("lambda", 0.5))
_stock("SoftPlus", "Softplus", "F.softplus", ("beta", 1), ("threshold", 20))


def _formula(name: str, formula: str, **fields: str) -> None:
    known(f"nn.{name}")(
        lambda call: custom(name, f"return {formula}", **{k: call[f] for k, f in fields.items()})
    )


_formula("Abs", "x.abs()")
_formula("Exp", "x.exp()")
_formula("Log", "x.log()")
_formula("Square", "x.square()")
_formula("Power", "x**self.power", power="pow")
_formula("MulConstant", "x * self.factor", factor="constant_scalar")


@known("nn.Sqrt")
def _sqrt(call: Call) -> Module:
    if call["addsEps"]:
        return custom("Sqrt", "return (x + self.eps).sqrt()", eps=call["eps"])
    doc = "The square root. As in Torch7, its gradient at 0 is 0."
    return custom("Sqrt", "return torch.where(x == 0, 0, x).sqrt()", doc=doc)


@known("nn.AddConstant")
def _add_constant(call: Call) -> Module:
    constant = call["constant_scalar"]
    if not isinstance(constant, int | float):
        constant = weight(call, "constant_scalar", -1, trainable=False)
    return custom("AddConstant", "return x + self.constant", constant=constant)


@known("nn.Threshold", "nn.ReLU")
def _threshold(call: Call) -> Module:
    settings = call["threshold"], call["val"]
    if settings == (0, 0):
        return inlined(stock("nn.ReLU"), "F.relu(x)")
    return inlined(stock("nn.Threshold", *settings), "F.threshold(x, {}, {})", *settings)


@known("nn.PReLU")
def _prelu(call: Call) -> Module:
    slopes, count = weight(call, "weight", -1), call["weight"].size
    if count > 1 and call.input.ndim == 1:
        return custom("PReLU", "return torch.where(x > 0, x, self.weight * x)", weight=slopes)
    if count > 1 and call.input.shape[1] != count:
        return custom("PReLU", "return F.prelu(x[None], self.weight)[0]", weight=slopes)
    return stock("nn.PReLU", *[count] * (count > 1), tensors={"weight": slopes})


@known("nn.RReLU")
def _rrelu(call: Call) -> Module:
    return stock("nn.RReLU", call["lower"], call["upper"])


@known("nn.CReLU")
def _crelu(call: Call) -> Module:
    dim = axis(1, call.input.ndim, call["nInputDims"])
    return custom("CReLU", "return F.relu(torch.cat([x, -x], self.dim))", dim=dim)


@known("nn.GatedLinearUnit")
def _gated(call: Call) -> Module:
    dim = axis(call.get("dim", -1), call.input.ndim)
    return inlined(stock("nn.GLU", dim=dim), "F.glu(x, {})", dim)


def _softmax(kind: str, function: str) -> Callable[[Call], Module]:
    def lowering(call: Call) -> Module:
        if call.input.ndim > 2 and call["overImages"]:
            doc = "Normalises over all the elements of an image, as cudnn does."
            body = f"return F.{function}(x.flatten(-3), -1).view_as(x)"
            return custom(f"Image{kind}", body, doc=doc)
        dim = -1 if call.input.ndim <= 2 else -3
        return inlined(stock(f"nn.{kind}", dim=dim), f"F.{function}(x, {dim})")

    return lowering


known("nn.SoftMax", "nn.SpatialSoftMax")(_softmax("Softmax", "softmax"))
known("nn.LogSoftMax", "nn.SpatialLogSoftMax")(_softmax("LogSoftmax", "log_softmax"))
known("nn.SoftMin")(_softmax("Softmin", "softmin"))
