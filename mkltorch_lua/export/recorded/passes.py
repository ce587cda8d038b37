"""One recorded pass of a layer, as expressions for its output and for the state that it keeps."""

from dataclasses import dataclass, field
from typing import Any

from mkltorch_lua.export.calls import each, leaves
from mkltorch_lua.export.modules import literal
from mkltorch_lua.export.recorded import algebra, draws, nodes, operations, windows  # noqa: F401
from mkltorch_lua.export.recorded.machine import Field, Machine, Step, View, member_name, parse
from mkltorch_lua.export.recorded.nodes import Kind, Node, Unsupported

_INTEGERS = {"Byte": "uint8", "Char": "int8", "Short": "int16", "Int": "int32"}


def ordered(nest: Any) -> Any:
    """The same nest, with the keys of each dict in an order that does not depend on Lua's."""
    if isinstance(nest, dict):
        return {key: ordered(nest[key]) for key in sorted(nest, key=str)}
    return [ordered(entry) for entry in nest] if isinstance(nest, list) else nest


def input_names(nest: Any) -> list[str]:
    count = len(leaves(nest))
    return [f"x{i + 1}" for i in range(count)] if isinstance(nest, list | dict) else ["x"]


def _kind(view: View) -> Kind:
    return "small" if view.type in _INTEGERS else view.kind


def _nest(nest: Any) -> Node:
    """Source for lists and dicts of nodes."""
    if isinstance(nest, Node):
        return nest
    if isinstance(nest, list):
        return Node(f"[{nodes.slots(len(nest))}]", tuple(map(_nest, nest)), ())
    if isinstance(nest, dict):
        keys = [literal(key).replace("{", "{{").replace("}", "}}") for key in nest]
        entries = ", ".join(f"{key}: {{{i}}}" for i, key in enumerate(keys))
        return Node("{{" + entries + "}}", tuple(map(_nest, nest.values())), ())
    if isinstance(nest, int | float) and not isinstance(nest, bool):
        return nodes.number(nest)
    if not (nest is None or isinstance(nest, bool | str)):
        raise Unsupported("a value that is neither a tensor nor plain data")
    return Node(literal(nest).replace("{", "{{").replace("}", "}}"), (), ())


def ranks(nest: Any) -> tuple[int, ...]:
    return tuple(len(leaf.shape) for leaf in leaves(ordered(nest)) if hasattr(leaf, "shape"))


@dataclass(frozen=True)
class Child:
    """A module that stays one. What it is lowered to may depend on its input's dimensions."""

    path: str
    ranks: tuple[int, ...]


@dataclass
class Pass:
    machine: Machine
    inputs: list[Node] = field(default_factory=list)
    output: Node = field(init=False)
    children: dict[Node, Child] = field(default_factory=dict)
    steps: int = 0
    tests_weights: bool = False

    def exact(self, view: Any) -> Any:
        """A tensor that other code will see, which needs Lua's type."""
        if not isinstance(view, View):
            return view
        node = self.machine.read(view)
        if view.type not in _INTEGERS:
            return nodes.cast(node, view.kind)
        if node.kind == "small":
            return node
        return node.then(f".to(torch.{_INTEGERS[view.type]})", kind="small")

    def _take(self, views: Any, source: Node) -> None:
        if isinstance(views, View):
            source.shape, source.kind, source.is_measured = views.shape, _kind(views), True
            self.machine.store(views, source)
        elif isinstance(views, list | dict):
            for key, entry in views.items() if isinstance(views, dict) else enumerate(views):
                self._take(entry, source.then(f"[{_nest(key).template}]", name="part"))

    def _call(self, step: Step, overwriting: set[str]) -> None:
        given, output = map(ordered, step.arguments)
        child = Child(step.told["child"], ranks(given))
        known = dict.fromkeys(other for other in self.children.values() if other.path == child.path)
        variant = [*known, child].index(child)
        name = member_name(child.path) + f"_{variant + 1}" * (variant > 0)
        argument = each(given, self.exact)
        if child.path in overwriting:
            argument = each(argument, lambda x: x.then(".clone()") if isinstance(x, Node) else x)
        call = Node(f"self.{name}({{0}})", (_nest(argument),), (), name=f"{name}_out")
        call.form = "child", name
        self.children[call] = child
        self._take(output, call)
        call.name = f"{name}_out"

    def _result(self, view: Any, aliases: set[int | None]) -> Any:
        node = root = self.exact(view)
        if not isinstance(view, View) or view.storage in aliases:
            return node
        while root.is_view:
            root = root.operands[0]
        # Lua made a copy, which the caller is free to overwrite.
        return node.then(".clone()") if root.form[0] in ("input", "member") else node

    def run(self, recording: dict[str, Any], overwriting: set[str]) -> None:
        """`overwriting` has the paths of the children that may write to their input."""
        self.tests_weights = "testsWeights" in recording
        given = ordered(parse(recording["inputs"]))
        for name, view in zip(input_names(given), leaves(given), strict=True):
            if isinstance(view, View):
                self.inputs.append(Node(name, (), view.shape, _kind(view), form=("input",)))
                self.machine.store(view, self.inputs[-1])
        for step in map(Step, recording["steps"]):
            self.steps += 1
            if step.name == "child":
                self._call(step, overwriting)
            else:
                step.run(self.machine)
        aliases = {view.storage for view in leaves(given) if isinstance(view, View)}
        output = ordered(parse(recording.get("outputs")))
        self.output = _nest(each(output, lambda view: self._result(view, aliases)))

    def change(self, held: Field) -> Node | None:
        """What the pass leaves in a field, if that is not what it found."""
        if not held.after:
            return None
        after = self.machine.read(held.after)
        return None if after is held.node else after

    def fields(self, *roots: Node) -> list[Field]:
        return [self.machine.fields[n] for n in nodes.walk(roots) if n in self.machine.fields]
