"""`t7 export`."""

import os

from mkltorch_lua import export
from mkltorch_lua.export import samples
from mkltorch_lua.t7tool.network import Source


def export_file(source: Source, out: str, inputs: list[str]) -> str:
    """Export the network in a file, running none of its functions, and say what was done."""
    export.check_destination(out)
    examples = [samples.parse(text) for text in inputs]
    with source.opened("_app.export", "load") as (runtime, loaded):
        network = export.Network(runtime, loaded)
        runtime.require("_app.export")["collect"]()
        return str(export.export(network, os.fspath(out), examples))
