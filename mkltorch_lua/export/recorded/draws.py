"""The lowering of random draws, which keep their distributions and not their values."""

import math

from mkltorch_lua.export.recorded import nodes
from mkltorch_lua.export.recorded.formulas import apply
from mkltorch_lua.export.recorded.machine import Machine, Step, View, operation
from mkltorch_lua.export.recorded.nodes import Node, from_one, mark
from mkltorch_lua.export.recorded.strides import Shape


def _draw(function: str, shape: Shape) -> Node:
    template = (
        f"torch.{function}({nodes.marks(shape)}, dtype={{like}}.dtype, device={{like}}.device)"
    )
    return Node(template, (), shape, name="noise", is_random=True)


# Each is a function of the uniform or normal draw {0}.
_DISTRIBUTIONS = {
    "exponential": "-torch.log1p(-{0}) / {1}",
    "cauchy": "{1} + {2} * torch.tan(torch.pi * ({0} - 0.5))",
    "geometric": "torch.floor(torch.log1p(-{0}) / {1}) + 1",
    "integer": "torch.floor({0} * {1}) + {2}",
}


@operation(*(f"sampling.{name}" for name in _DISTRIBUTIONS))
def _sample(m: Machine, step: Step, t: View, _: object, *given: float) -> None:
    settings = [math.log(given[0])] if step.ending == "geometric" else given
    operands = _draw("rand", t.shape), *map(nodes.number, settings)
    m.write(t, Node(_DISTRIBUTIONS[step.ending], operands, t.shape, name="noise"))


@operation("sampling.uniform", "sampling.normal", "sampling.logNormal")
def _scaled_sample(m: Machine, step: Step, t: View, _: object, a: float, b: float) -> None:
    function, scale = ("rand", b - a) if step.ending == "uniform" else ("randn", b)
    scaled = apply("mul", [_draw(function, t.shape), nodes.number(scale)])
    value = apply("add", [scaled, nodes.number(a)])
    m.write(t, apply("exp", [value]) if step.ending == "logNormal" else value)


@operation("sampling.bernoulli", "sampling.trials")
def _trials(m: Machine, _: Step, t: View, _state: object, p: View | float) -> None:
    chance = m.read(p, t.shape) if isinstance(p, View) else nodes.number(p)
    m.write(t, apply("lt", [_draw("rand", t.shape), chance]))


@operation("sampling.permutation")
def _permutation(m: Machine, _: Step, t: View, _state: object) -> None:
    order = _draw("rand", (t.where.count,)).then(".argsort()", kind="long", name="order")
    m.write(t, order.then(" + 1", form=("from one", order)))


@operation("categorical.draw")
def _categorical(m: Machine, _: Step, t: View, _state: object, weights: View, again: bool) -> None:
    suffix = f".multinomial({mark(t.shape[-1])}, replacement={bool(again)})"
    chosen = m.read(weights).then(suffix, t.shape, kind="long", name="chosen", is_random=True)
    m.write(t, from_one(chosen))


@operation("nn.noise.slopes")
def _slopes(m: Machine, _: Step, t: View, _state: object, low: float, high: float) -> None:
    slopes = _draw("rand", t.shape).then(f" * {mark(high - low)} + {mark(low)}")
    is_positive = apply("gt", [m.read(t), nodes.number(0)])
    m.write(t, apply("where", [is_positive, nodes.number(1), slopes]))
