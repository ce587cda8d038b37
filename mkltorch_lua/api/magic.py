"""`%load_ext mkltorch_lua`: the `%%lua` cell and the `%lua` line of IPython and Jupyter."""

import argparse
import os
import shlex
from typing import Any, NoReturn

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand

from mkltorch_lua.api import cells
from mkltorch_lua.api.runtime import default_runtime
from mkltorch_lua.host.errors import LuaError

_USAGE = "%%%%lua [-i NAMES] [-o NAMES] [--cuda-on-cpu[=N]]"
_cells = cells.Cells()


class _Parser(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__(prog="%%lua", usage=_USAGE, add_help=False)
        for flags in (("-i", "--input"), ("-o", "--output")):
            self.add_argument(*flags, nargs="+", action="extend", default=[])
        self.add_argument("--cuda-on-cpu", nargs="?", const=1, type=cells.devices)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; {self.format_usage().strip()}")


def _names(words: list[str]) -> list[str]:
    return [name for word in words for name in word.split(",") if name]


def _evaluate(shell: Any, code: str) -> Any:
    """As at a prompt, code that ends in an expression gives its value."""
    name = _cells.name(shell.displayhook.prompt_count, code)
    try:
        return default_runtime().require("_app.notebook.magic").run(code, name)
    except LuaError as error:
        # IPython shows these lines in place of the Python frames, which are all ours.
        lines = _cells.annotate(f"LuaError: {error}")
        vars(error)["_render_traceback_"] = lambda: lines
        raise
    finally:
        cells.end_cell()


def _run_cell(shell: Any, line: str, cell: str) -> Any:
    options, variables = _Parser().parse_args(shlex.split(line)), shell.user_ns
    if options.cuda_on_cpu:
        cells.pretend_cuda(default_runtime(), options.cuda_on_cpu)
    inputs, outputs = _names(options.input), _names(options.output)
    for name in inputs:
        if name not in variables:
            raise UsageError(f"-i {name}: Python has no variable of that name")
    lua = default_runtime().globals
    for name in inputs:
        lua[name] = variables[name]
    result = _evaluate(shell, cell)
    values = {name: lua[name] for name in outputs}
    for name, value in values.items():
        if value is None:
            raise UsageError(f"-o {name}: Lua has no global of that name; is it declared `local`?")
    variables.update(values)
    return result


def load_ipython_extension(shell: Any) -> None:
    """Register the magic. IPython calls this."""

    def lua(line: str, cell: str | None = None) -> Any:
        """Run Lua, with the globals of `th`. Globals last from cell to cell.

        %lua EXPRESSION
        %%lua [-i NAMES] [-o NAMES] [--cuda-on-cpu[=N]]

        -i makes Python variables Lua globals before the cell; arrays are shared, not copied.
        -o makes Lua globals Python variables after it.
        --cuda-on-cpu lets cutorch, cunn and cudnn load, from this cell on.
        The cell's value is what it returns or ends in, and `? name` gives help.
        """
        return _evaluate(shell, line) if cell is None else _run_cell(shell, line, cell)

    if os.environ.get(cells.CUDA_VARIABLE):
        cells.pretend_cuda(default_runtime())
    # Braces and dollars in the line are Lua's.
    shell.register_magic_function(no_var_expand(lua), "line_cell")
