"""nngraph's gModule, as a class with a line for each node."""

import ast
import copy
from collections import Counter

from mkltorch_lua.export.calls import Call
from mkltorch_lua.export.lowering import known, lower
from mkltorch_lua.export.modules import Module, composite, identifier
from mkltorch_lua.export.names import NodeNames
from mkltorch_lua.export.source import WIDTH

_ROOM = WIDTH - 8


def _substituted(node: ast.expr, values: dict[str, ast.expr]) -> ast.expr:
    """The expression with values for names. Entries of a written-out list are taken directly."""

    class Substitute(ast.NodeTransformer):
        def visit_Name(self, name: ast.Name) -> ast.expr:
            return values.get(name.id, name)

        def visit_Subscript(self, subscript: ast.Subscript) -> ast.AST:
            self.generic_visit(subscript)
            if isinstance(subscript.value, ast.List) and not isinstance(subscript.slice, ast.Slice):
                return subscript.value.elts[int(ast.literal_eval(subscript.slice))]
            return subscript

    result: ast.expr = Substitute().visit(copy.deepcopy(node))
    return result


def _expression(template: str, **values: ast.expr) -> ast.expr:
    return _substituted(ast.parse(template, mode="eval").body, values)


def _names_in(node: ast.expr) -> list[str]:
    return [each.id for each in ast.walk(node) if isinstance(each, ast.Name)]


def _fitted(start: str, value: ast.expr) -> str:
    text = ast.unparse(value)
    if len(start + text) <= _ROOM:
        return start + text
    if isinstance(value, ast.List):
        return "\n".join([f"{start}[", *(f"    {ast.unparse(x)}," for x in value.elts), "]"])
    return f"{start}(\n    {text}\n)"


class _Graph:
    def __init__(self, call: Call) -> None:
        self.call, self.calls = call, iter(call.calls)
        self.names = NodeNames(node["name"] for node in call.nodes if "name" in node)
        self.members: dict[str, Module] = {}
        self.statements: dict[str, ast.expr] = {}
        # Nameless results, which may be written where they are used.
        self.foldable: set[str] = set()
        self.renamed: dict[str, ast.expr] = {}
        self.is_table = call.spread or call.whole("nInputs", 1) > 1
        count = len(call.input) if self.is_table else 1
        self.inputs = [self.names.fresh("x", numbered=self.is_table) for _ in range(count)]

    def _assign(self, name: str, value: ast.expr) -> ast.expr:
        self.statements[name] = value
        return ast.Name(name)

    def _compute(self, value: ast.expr, label: str | None) -> ast.expr:
        call = next(self.calls)
        module = lower(call)
        if module.inline == "x":
            return self._label(value, label)
        is_formula = module.inline and not (label or module.notes)
        name = self.names.of_layer(call.name, label)
        if not label:
            self.foldable.add(name)
        if module.inline and is_formula:
            return self._assign(name, _expression(module.inline, x=value, xs=value))
        self.members[name] = module
        return self._assign(name, _expression(f"self.{name}(x)", x=value))

    def _label(self, value: ast.expr, label: str | None) -> ast.expr:
        if not label:
            return value
        name = self.names.fresh(label, numbered=False, annotated=True)
        if isinstance(value, ast.Name) and value.id in self.inputs and value.id not in self.renamed:
            self.renamed[value.id] = ast.Name(name)
            return value
        return self._assign(name, value)

    def _run(self) -> ast.expr:
        values: list[ast.expr] = []
        for node in self.call.nodes:
            sources = [values[place - 1] for place in node["sources"]]
            if node["isStart"]:
                sources = [ast.Name(name) for name in self.inputs]
            is_single = len(sources) == 1 and not (node["isStart"] and self.is_table)
            value = sources[0] if is_single else ast.List(sources)
            if node["computes"]:
                value = self._compute(value, node.get("name"))
            else:
                if "select" in node:
                    value = _expression(f"x[{int(node['select']) - 1}]", x=value)
                value = self._label(value, node.get("name"))
            values.append(value)
        return next(v for v, node in zip(values, self.call.nodes, strict=True) if node["isEnd"])

    def _fold(self, result: ast.expr) -> ast.expr:
        """Write each step that is used once in its user, while the line has room."""
        statements = self.statements
        statements["return"] = result
        uses = Counter(name for value in statements.values() for name in _names_in(value))
        # Then only a step that comes just before its user can move.
        keeps_order = self.call.unpooled or any(call.overwrites for call in self.call.walk())
        steps, previous = set(statements), None
        for name in list(statements):
            read = [used for used in _names_in(statements[name]) if used in steps]
            for used in read if not keeps_order or read == [previous] else []:
                if used in self.foldable and uses[used] == 1:
                    folded = _substituted(statements[name], {used: statements[used]})
                    if len(f"{name} = {ast.unparse(folded)}") <= _ROOM - 8:
                        statements[name] = folded
                        del statements[used]
            previous = name
        return statements.pop("return")

    def lower(self) -> Module:
        result = self._fold(self._run())
        arguments = ", ".join(ast.unparse(_expression(x, **self.renamed)) for x in self.inputs)
        lines = []
        if self.is_table and not self.call.spread:
            lines, arguments = [f"{arguments} = inputs"], "inputs"
        steps = [(f"{name} = ", value) for name, value in self.statements.items()]
        for start, value in [*steps, ("return ", result)]:
            lines.append(_fitted(start, _substituted(value, self.renamed)))
        given = self.call["name"]
        words = identifier(
            given if isinstance(given, str) else "graph" if self.call.path else "net"
        )
        name = "".join(word[:1].upper() + word[1:] for word in words.split("_"))
        module = composite(name, "\n".join(lines), arguments=arguments, members=self.members)
        module.spread = self.call.spread
        return module


@known("nn.gModule")
def _graph(call: Call) -> Module:
    return _Graph(call).lower()
