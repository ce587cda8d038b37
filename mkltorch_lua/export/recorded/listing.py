"""Turns the expressions of a pass into lines of code, with names where they help."""

import ast
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from mkltorch_lua.export.modules import Weight
from mkltorch_lua.export.recorded import nodes
from mkltorch_lua.export.recorded.nodes import NUMBER, Node, Unsupported
from mkltorch_lua.export.recorded.passes import Child, Pass

# Inside a method, and perhaps inside a branch.
_WIDTH = 76
_LONGEST_OPERAND = 44


@dataclass
class Listing:
    """Code whose numbers are still marked, and what it needs."""

    lines: list[str] = field(default_factory=list)
    # Expressions for sizes: the first line that may use each, and its value.
    measures: dict[str, tuple[int, int]] = field(default_factory=dict)
    weights: dict[str, Weight] = field(default_factory=dict)
    children: dict[str, Child] = field(default_factory=dict)
    # The buffers that the output depends on, and that the pass changes.
    changed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_random: bool = False
    steps: int = 0

    @property
    def outline(self) -> tuple[object, ...]:
        """Equal for passes that differ only in their numbers."""
        held = [
            (n, w.array.shape, w.trainable or w.array.tobytes()) for n, w in self.weights.items()
        ]
        return [NUMBER.sub("#", line) for line in self.lines], held, [*self.children.items()]

    @property
    def numbers(self) -> list[tuple[int, list[float]]]:
        """Each with its line, in all the ways in which it may be written."""
        return [
            (place, list(map(float, text.split())))
            for place, line in enumerate(self.lines)
            for text in NUMBER.findall(line)
        ]

    def filled(self, expressions: Iterable[str]) -> list[str]:
        remaining = iter(expressions)
        filled = [NUMBER.sub(lambda _: f"({next(remaining)})", line) for line in self.lines]
        return [part for line in filled for part in _tidied(line)]


def _wrapped(node: ast.AST, before: str, after: str, indent: str) -> list[str]:
    """Break a long call or list after its opening bracket, as black does."""
    text = f"{indent}{before}{ast.unparse(node)}{after}"
    if isinstance(node, ast.Call):
        parts, opening, closing = [*node.args, *node.keywords], f"{ast.unparse(node.func)}(", ")"
    elif isinstance(node, ast.List):
        parts, opening, closing = [*node.elts], "[", "]"
    else:
        return [text]
    if len(text) <= _WIDTH or not parts:
        return [text]
    inner = indent + "    "
    lines = [inner + ", ".join(map(ast.unparse, parts))]
    if len(lines[0]) > _WIDTH:
        lines = [line for part in parts for line in _wrapped(part, "", ",", inner)]
    return [f"{indent}{before}{opening}", *lines, f"{indent}{closing}{after}"]


def _tidied(line: str) -> list[str]:
    """Without the brackets that every operand was given."""
    match = re.fullmatch(r"(return |[\w.]+ = )(.*)", line, re.DOTALL)
    assert match
    lines = _wrapped(ast.parse(match[2], mode="eval").body, match[1], "", "")
    return [re.sub(r"\+ -(?=\d)", "- ", each) for each in lines]


def _length(text: str) -> int:
    return len(re.sub(r"[()]", "", NUMBER.sub("##", text)))


def _floating(done: Pass, live: list[Node]) -> str:
    """Source for a tensor with the floating type and the device of the module."""
    held = [node for node in live if node.form[0] == "member"]
    floats = [node.template for node in done.inputs + held if node.kind == "float"]
    if floats or not done.inputs:
        return floats[0] if floats else "torch.empty(0)"
    return f"torch.empty(0, device={done.inputs[0].template}.device)"


def _statements(live: list[Node], roots: list[Node], like: str) -> dict[Node, str]:
    """The text of each node that gets a line, in which `\\x03n\\x04` stands for another's name."""
    uses = Counter(roots)
    for node in live:
        for slot, operand in enumerate(node.operands):
            uses[operand] += node.template.count(f"{{{slot}}}")
    texts, statements = dict[Node, str](), dict[Node, str]()
    for node in live:
        text = node.template.format(*(texts[each] for each in node.operands), like=like)
        is_atom = node.value is not None or node.form[0] in ("input", "member")
        is_short = _length(re.sub("\x03.*?\x04", "name", text)) <= _LONGEST_OPERAND
        is_nest = text[0] in "[{" and uses[node] == 1
        if is_atom or is_nest or (uses[node] == 1 and is_short and not node.is_measured):
            texts[node] = f"({text})"
        else:
            statements[node], texts[node] = text, f"\x03{node.serial}\x04"
    return statements | {Node("", (root,), ()): texts[root] for root in roots}


def _named(statements: list[tuple[Node, str]], taken: set[str]) -> dict[str, str]:
    """A name is used again once nothing reads its last value."""
    last = {
        serial: place
        for place, (_, text) in enumerate(statements)
        for serial in re.findall("\x03(.*?)\x04", text)
    }
    busy, names = dict.fromkeys(taken, len(statements)), {}
    for place, (node, _) in enumerate(statements):
        if str(node.serial) in last:
            stem = node.name or "y"
            options = (stem if n == 1 else f"{stem}_{n}" for n in itertools.count(1))
            name = names[str(node.serial)] = next(n for n in options if busy.get(n, 0) <= place)
            busy[name] = len(statements) if node.is_measured else last[str(node.serial)]
    return names


def write(done: Pass, updates: Mapping[str, Node], reserved: Iterable[str]) -> Listing:
    """`updates` has the new values of buffers, which are assigned before the pass returns."""
    roots = [*updates.values(), done.output]
    live = nodes.walk(roots)
    if failed := [node.error for node in live if node.error]:
        raise Unsupported(failed[0])
    listing = Listing(steps=done.steps, is_random=any(node.is_random for node in live))
    listing.notes = list(dict.fromkeys(node.note for node in live if node.note))
    listing.weights = {held.name: held.weight for held in done.fields(*roots)}
    listing.children = {node.form[1]: done.children[node] for node in live if node in done.children}
    statements = list(_statements(live, roots, _floating(done, live)).items())
    statements, endings = statements[: -len(roots)], statements[-len(roots) :]
    if not updates and statements and statements[-1][0] is done.output:
        endings = [(endings[0][0], statements.pop()[1])]
    names = _named(statements + endings, {*reserved, *(node.template for node in done.inputs)})

    def spelt(text: str) -> str:
        return re.sub("\x03(.*?)\x04", lambda match: names[match[1]], text)

    for node, text in statements:
        name = names[str(node.serial)]
        listing.lines.append(f"{name} = {spelt(text)}")
        for axis, size in enumerate(node.shape if node.is_measured else ()):
            listing.measures[f"{name}.shape[{axis}]"] = len(listing.lines), size
    *values, output = (spelt(text) for _, text in endings)
    if updates:
        # Everything is computed before any buffer changes.
        listing.lines.append(f"result = {output}")
        listing.lines += [
            f"new_{name} = {text}" for name, text in zip(updates, values, strict=True)
        ]
        listing.lines += [f"self.{name} = new_{name}.detach()" for name in updates]
    listing.lines.append(f"return {'result' if updates else output}")
    return listing
