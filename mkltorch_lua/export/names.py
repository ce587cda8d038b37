"""What the nodes of a graph are called in PyTorch. `Model.state_dict` needs that without it."""

import re
from collections import Counter
from collections.abc import Iterable

from mkltorch_lua.export.modules import identifier

# The attributes of every `torch.nn.Module`, which a child must not hide.
RESERVED = frozenset(
    """T_destination add_module apply bfloat16 buffers call_super_init children compile cpu cuda
    double dump_patches eval extra_repr float forward get_buffer get_extra_state get_parameter
    get_submodule half ipu load_state_dict modules mtia named_buffers named_children named_modules
    named_parameters parameters register_backward_hook register_buffer register_forward_hook
    register_forward_pre_hook register_full_backward_hook register_full_backward_pre_hook
    register_load_state_dict_post_hook register_load_state_dict_pre_hook register_module
    register_parameter register_state_dict_post_hook register_state_dict_pre_hook requires_grad_
    set_extra_state set_submodule share_memory state_dict to to_empty train training type xpu
    zero_grad""".split()  # noqa: SIM905
)
# From the name of a class to that of a variable.
_SHORTER = {
    r"^(Spatial|Temporal|Volumetric|C(?=[A-Z][a-z]+Table))|Table$": "",
    r"FullConvolution": "Deconv",
    r"Convolution(MM)?": "Conv",
    r"Normalization": "Norm",
    r"(?<=Pool)ing": "",
    r"SoftMax": "Softmax",
    r"^gModule$": "Graph",
}


def _stem(class_name: str) -> str:
    name = class_name.rpartition(".")[2]
    for long, short in _SHORTER.items():
        name = re.sub(long, short, name)
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z])", "_", name).lower()


class NodeNames:
    """Gives out the names of one graph, whose nodes have these annotations, each name once."""

    def __init__(self, annotations: Iterable[str]) -> None:
        self._annotated = set(map(identifier, annotations))
        self._taken = {*RESERVED, "inputs"}
        self._counts = Counter[str]()

    def fresh(self, stem: str, *, numbered: bool, annotated: bool = False) -> str:
        name = stem = identifier(stem)
        while numbered or name in self._taken or (name in self._annotated and not annotated):
            self._counts[stem] += 1
            name = f"{stem.rstrip('_')}{'_' * stem[-1].isdigit()}{self._counts[stem]}"
            numbered = annotated = False
        self._taken.add(name)
        return name

    def of_layer(self, class_name: str, label: str | None) -> str:
        """The node's annotation, or else its class with a number."""
        return self.fresh(label or _stem(class_name), numbered=not label, annotated=bool(label))
