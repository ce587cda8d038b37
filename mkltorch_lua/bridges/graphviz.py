"""The Graphviz inside pygraphviz's wheel, for machines that have no `dot` program."""

import importlib.util

from mkltorch_lua.host import extras


def is_installed() -> bool:
    return importlib.util.find_spec("pygraphviz") is not None


def render(text: bytes, algorithm: bytes, file_type: bytes) -> bytes:
    graph = extras.require("pygraphviz", "notebook").AGraph(string=text.decode(errors="replace"))
    drawing: bytes = graph.draw(format=file_type.decode(), prog=algorithm.decode())
    return drawing
