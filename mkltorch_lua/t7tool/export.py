"""`t7 export`."""

import os

from mkltorch_lua import export
from mkltorch_lua.api.runtime import Runtime, readable
from mkltorch_lua.export import samples


def export_file(file: str, out: str, inputs: list[str], field: str | None, setup: str) -> str:
    """Export the network in a file, running none of its functions, and say what was done."""
    export.check_destination(out)
    examples = [samples.parse(text) for text in inputs]
    with Runtime() as runtime:
        lua = runtime.require("_app.export")
        runtime.run(setup)
        network = export.Network(runtime, lua["load"](readable(file), field))
        lua["collect"]()
        return str(export.export(network, os.fspath(out), examples))
