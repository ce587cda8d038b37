"""Layers whose own backward pass is not the derivative of their forward one."""

import contextlib
import textwrap
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from mkltorch_lua.export import check
from mkltorch_lua.export.calls import each, leaves
from mkltorch_lua.export.modules import Definition, Module
from mkltorch_lua.export.recorded.general import Generaliser, Rehearsal, subclass
from mkltorch_lua.export.recorded.layer import Layer, Refused
from mkltorch_lua.host.errors import LuaError

_FUNCTION = '''\
class LuaGradient(torch.autograd.Function):
    """Passes `y` on, and gives `x` the gradient that `rule([x, gradient of y])` computes."""

    @staticmethod
    def forward(ctx, x, y, rule):
        ctx.save_for_backward(x)
        ctx.rule = rule
        return y.clone()

    @staticmethod
    def backward(ctx, gradient):
        (x,) = ctx.saved_tensors
        return ctx.rule([x, gradient]).reshape(x.shape), gradient, None'''

_BODY = """\
    if not x.requires_grad:
        return super().forward(x)
    return LuaGradient.apply(x, super().forward(x.detach()), self.gradient)"""


def _is_float(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == "f"


def _differs(rehearsal: Rehearsal, given: Any, scale: float) -> Any:
    """A gradient of the output for which Lua's backward pass is not autograd's, if this is one."""
    layer, random = rehearsal.layer, np.random.default_rng(3)
    output = layer.run("evaluate", given)
    seed = each(output, lambda y: (scale * random.normal(size=np.shape(y))).astype(rehearsal.dtype))
    theirs = check.ordered(layer.run("gradient", [given, seed]))
    inputs = check.tensors(given, rehearsal.dtype)
    sources = [x.requires_grad_() if x.is_floating_point() else None for x in check.ordered(inputs)]
    pairs = zip(check.ordered(rehearsal.net(inputs)), check.ordered(seed), strict=True)
    total = torch.stack([(y * torch.as_tensor(g)).sum() for y, g in pairs]).sum()
    for source, wanted in zip(sources, theirs, strict=False):
        if source is None or not _is_float(wanted) or wanted.size != source.numel():
            continue
        got = np.zeros_like(wanted)
        if total.requires_grad:
            (found,) = torch.autograd.grad(total, source, retain_graph=True, materialize_grads=True)
            got = found.numpy().reshape(wanted.shape)
        both = np.isfinite(got) & np.isfinite(wanted)
        largest = abs(wanted[both]).max(initial=0) + abs(got[both]).max(initial=0)
        if (abs(got - wanted)[both] > 10 * check.TOLERANCE * largest + 1e-5 * scale).any():
            return seed
    return None


def _disagreement(layer: Layer, module: Module) -> Any:
    """Wide values show a clipped gradient, and a gradient of zero shows the faintest penalty."""
    rehearsal, random = Rehearsal(layer, module), np.random.default_rng(4)

    def widened(x: Any) -> Any:
        is_data = _is_float(x) and (x % 1 != 0).any()
        return (2 * random.normal(size=x.shape)).astype(x.dtype) if is_data else x

    # The given values may sit on a kink, where either gradient is right.
    usual, _ = layer.fresh({}, "evaluate") or (layer.given, None)
    for given, scale in (usual, 1), (usual, 0), (each(usual, widened), 1):
        with contextlib.suppress(LuaError, RuntimeError):
            seed = _differs(rehearsal, given, scale)
            if seed is not None:
                return seed
    return None


def faithful(layer: Layer, module: Module, is_noisy: bool) -> Module:
    """The module, with Lua's gradient if that is not the usual one; failing that, with a note."""
    is_checkable = all(isinstance(x, np.ndarray) for x in leaves(layer.given))
    if not (is_checkable and layer.lua["hasBackward"](layer.module)):
        return module
    # A backward pass that follows random draws may mean nothing in evaluation mode.
    if is_noisy or any(part.random or part.links for _, part in module.walk()):
        return module
    seed = _disagreement(layer, module)
    if seed is None:
        return module
    assert isinstance(module.kind, Definition)
    is_plain = module.kind.arguments == "x" and "self.training" not in module.kind.body
    if is_plain and isinstance(seed, np.ndarray) and not module.children:
        with contextlib.suppress(Refused):
            rule = Generaliser(Layer(layer.call, [layer.given, seed]), ["gradient"], "Gradient")
            doc = "Its gradient is Lua's own, which is not the derivative of its output."
            derived = subclass(module, textwrap.dedent(_BODY), doc, gradient=rule.module())
            assert isinstance(derived.kind, Definition)
            note = "keeps its Lua backward pass, which is not the derivative of its output"
            kind = replace(derived.kind, helpers=(_FUNCTION,))
            return replace(derived, kind=kind, notes=[*module.notes, note])
    module.notes.append(
        "has a backward pass in Lua that is not the derivative of its output; here it is"
    )
    return module
