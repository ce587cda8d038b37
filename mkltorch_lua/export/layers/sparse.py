"""The linear layers that take lists of indices and values."""

from mkltorch_lua.export.calls import Call
from mkltorch_lua.export.layers.common import FROM_ONE, noted, weight, weights
from mkltorch_lua.export.lowering import known
from mkltorch_lua.export.modules import Module, custom

# With `normalize`, each row of an IndexLinear's weight starts with these many figures.
_FIGURES = 4


@known("nn.SparseLinear")
def _sparse_linear(call: Call) -> Module:
    body = """
        if isinstance(x, list):
            return torch.stack([self.forward(sample) for sample in x])
        indices, values = x.unbind(-1)
        columns = self.weight.T[torch.where(values == 0, 0, indices.long() - 1)]
        return (values.unsqueeze(-1) * columns).sum(-2) + self.bias
    """
    doc = "A linear layer whose samples have a row of (index, value) for each entry."
    return noted(custom("SparseLinear", body, doc=doc, **weights(call, "weight", "bias")), FROM_ONE)


@known("nn.IndexLinear")
def _index_linear(call: Call) -> Module:
    lines = ["keys, values = xs[:2]"]
    if isinstance(call.input[0], list):
        lines += [
            "if isinstance(keys, list):",
            "    return torch.stack([self.forward(pair) for pair in zip(keys, values)])",
        ]
    lines.append("rows = self.weight[keys.long() + self.offset]")
    if call["normalize"]:
        lines += [
            "largest, inverse, shift = rows[:, 0].detach(), rows[:, 1].detach(), rows[:, 3]",
            "values = torch.where(values.abs() > largest, values.sign(), values * inverse)",
            f"values, rows = values + shift, rows[:, {_FIGURES}:]",
        ]
    if len(call.input) == 3:
        lines += [
            "ends, places = xs[2].cumsum(0), torch.arange(keys.shape[0], device=keys.device)",
            "owns = (places < ends[:, None]) & (places >= (ends - xs[2])[:, None])",
            "return (owns * values) @ rows + self.bias",
        ]
    else:
        lines.append("return values @ rows + self.bias")
    module = custom(
        "IndexLinear",
        "\n".join(lines),
        doc="A linear layer that takes keys and their values.",
        arguments="xs",
        weight=weight(call, "weight"),
        bias=weight(call, "bias"),
        offset=call.whole("offset"),
    )
    if call["normalize"]:
        noted(module, "keeps the largest values that it saw in Lua, and learns no others")
    return noted(module, f"takes keys that count from {-call.whole('offset')}")
