"""The formulas of `_tensor/formula.lua` as PyTorch expressions."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mkltorch_lua.export.recorded import nodes
from mkltorch_lua.export.recorded.nodes import Kind, Node, Unsupported, broadcast, cast, number

_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**"}
_OPERATORS |= {"band": "&", "bor": "|", "bxor": "^", "lshift": "<<", "rshift": ">>"}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}

_ON_NUMBERS: dict[str, Callable[..., Any]] = {
    "div": np.divide,
    "pow": np.power,
    "min": min,
    "max": max,
    "erf": math.erf,
    "round": lambda x: math.copysign(math.floor(abs(x) + 0.5), x),
    "where": lambda test, a, b: a if test else b,
    "band": lambda a, b: int(a) & int(b),
    "bor": lambda a, b: int(a) | int(b),
    "bxor": lambda a, b: int(a) ^ int(b),
    "lshift": lambda a, b: int(a) << int(b),
    "rshift": lambda a, b: int(a) >> int(b),
}

# Formulas that PyTorch has a name for, and whose gradients are then safe from overflow.
_IDIOMS = {
    "1 / (1 + exp(-x))": "torch.sigmoid({0})",
    "1 / sqrt(x)": "torch.rsqrt({0})",
    "gt(x, 0) - lt(x, 0)": "torch.sign({0})",
    "x * x * x": "{0} ** 3",
    "min(0, x) - log1p(exp(-abs(x)))": "F.logsigmoid({0})",
    "where(lt(x, low), low, min(high, x))": "{0}.clamp({1}, {2})",
}


def _folded(name: str, values: list[Any]) -> float:
    function = _ON_NUMBERS.get(name) or getattr(operator, name, None) or getattr(np, name)
    with np.errstate(all="ignore"):
        return float(function(*map(np.float64, values)))


def _tensor(node: Node) -> Node:
    """For functions that take no Python numbers."""
    value = node.core.value
    if value is None:
        return node
    return Node(nodes.full(value, (), node.kind).template, (), (), node.kind)


def _simplified(name: str, a: Node, b: Node, kind: Kind) -> Node | None:
    x, y = a.core.value, b.core.value
    if (name, y) in (("add", 0), ("sub", 0), ("mul", 1), ("div", 1), ("pow", 1)):
        return a
    if (name, x) in (("add", 0), ("mul", 1)):
        return b
    if name == "mul" and 0 in (x, y):
        return number(0, kind)
    if name == "mul" and -1 in (x, y):
        return apply("neg", [a if y == -1 else b], kind)
    if name == "mul" and a is b:
        return broadcast("{0} ** 2", [a], kind)
    if name == "add" and b.core.form[0] == "negated":
        return apply("sub", [a, b.core.form[1]], kind)
    if name == "add" and a.core.form[0] == "negated":
        return apply("sub", [b, a.core.form[1]], kind)
    if name == "div" and a.form[0] == "sum" and y == a.form[1] and kind == "float":
        return Node(a.template.replace(".sum(", ".mean("), a.operands, a.shape, name="mean")
    if name == "div" and kind != "float":
        return broadcast("torch.div({0}, {1}, rounding_mode='trunc')", [_tensor(a), b], kind)
    return None


def _extreme(name: str, a: Node, b: Node, kind: Kind) -> Node:
    if a.core.value is not None:
        a, b = b, a
    if b.core.value is None:
        return broadcast(f"torch.{name}imum({{0}}, {{1}})", [a, b], kind)
    return broadcast(f"{{0}}.clamp({'max' if name == 'min' else 'min'}={{1}})", [a, b], kind)


def _where(test: Node, a: Node, b: Node, kind: Kind) -> Node:
    if test.core.value is not None:
        return a if test.core.value else b
    if b.core.value == 0 and test.form[:2] == ("gt", a) and test.form[2].core.value == 0:
        return broadcast("F.relu({0})", [a], kind)
    both_numbers = a.core.value is not None and b.core.value is not None
    return broadcast(
        "torch.where({0}, {1}, {2})", [test, _tensor(a) if both_numbers else a, b], kind
    )


def _computed(name: str, operands: Sequence[Node], kind: Kind) -> Node:
    values = [operand.core.value for operand in operands]
    if None not in values:
        return cast(number(_folded(name, values)), kind)
    if name == "where":
        test, a, b = operands
        return _where(cast(test, "bool"), cast(a, kind), cast(b, kind), kind)
    if name in ("mul", "band", "bor") and all(operand.kind == "bool" for operand in operands):
        return broadcast("{0} | {1}" if name == "bor" else "{0} & {1}", operands, "bool")
    operands = [cast(operand, kind) for operand in operands]
    if name in _COMPARISONS:
        return broadcast(
            f"{{0}} {_COMPARISONS[name]} {{1}}", operands, "bool", form=(name, *operands)
        )
    if name in _OPERATORS:
        simple = _simplified(name, operands[0], operands[1], kind)
        return simple or broadcast(f"{{0}} {_OPERATORS[name]} {{1}}", operands, kind)
    if name in ("min", "max"):
        return _extreme(name, operands[0], operands[1], kind)
    if name == "neg":
        return broadcast("-{0}", operands, kind, form=("negated", operands[0].core))
    if name == "round":
        # PyTorch rounds halves to even, and Torch7 away from zero.
        return broadcast("torch.sign({0}) * torch.floor({0}.abs() + 0.5)", operands, kind)
    template = f"torch.{name}({nodes.slots(len(operands))})"
    return broadcast(template, [_tensor(operand) for operand in operands], kind)


def apply(name: str, operands: Sequence[Node], kind: Kind = "float") -> Node:
    """A primitive, computed in a kind. Its operands broadcast."""
    shape = np.broadcast_shapes(*(operand.shape for operand in operands))
    result = _computed(name, operands, kind)
    return nodes.expand(result, shape) if shape else result


def evaluate(
    text: str, program: str, inputs: Sequence[Node], scalars: Sequence[Node], kind: Kind
) -> Node:
    """`program` is the formula's steps, as `formula.compile` lists them."""
    is_plain = all(scalar.value is not None for scalar in scalars)
    if text in _IDIOMS and is_plain and inputs[0].core.value is None:
        return broadcast(_IDIOMS[text], [cast(each, kind) for each in (*inputs, *scalars)], kind)
    done: list[Node] = []
    for step in program.split(";"):
        name, *words = step.split()
        if name == "constant":
            done.append(number(float(words[0]), kind))
        elif name in ("input", "scalar"):
            given = (inputs if name == "input" else scalars)[int(words[0]) - 1]
            done.append(given if name == "input" else cast(given, kind))
        else:
            done.append(apply(name, [done[int(word) - 1] for word in words], kind))
    return done[-1]


def reduce(node: Node, reducer: str, axes: Sequence[int], keeps: bool, kind: Kind) -> Node:
    node = cast(node, kind)
    if not axes:
        return node
    if reducer == "prod" and len(axes) > 1:
        raise Unsupported("a product over several dimensions")
    shape = tuple(1 if i in axes else n for i, n in enumerate(node.shape) if keeps or i not in axes)
    where = str(axes[0] if len(axes) == 1 else tuple(axes))
    arguments = f"{where}, keepdim=True" if keeps else where if shape or reducer == "prod" else ""
    method, name = {
        "sum": ("sum", "total"),
        "prod": ("prod", "product"),
        "max": ("amax" if arguments else "max", "largest"),
        "min": ("amin" if arguments else "min", "smallest"),
    }[reducer]
    count = math.prod(node.shape[axis] for axis in axes)
    return node.then(f".{method}({arguments})", shape, name=name, form=(reducer, count))
