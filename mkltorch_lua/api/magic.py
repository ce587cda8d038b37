"""`%load_ext mkltorch_lua`: the `%%lua` cell and the `%lua` line of IPython and Jupyter."""

import argparse
import shlex
from typing import Any, NoReturn

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand

from mkltorch_lua.api.runtime import default_runtime
from mkltorch_lua.host.errors import LuaError


class _Parser(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__(prog="%%lua", usage="%%%%lua [-i NAMES] [-o NAMES]", add_help=False)
        for flags in (("-i", "--input"), ("-o", "--output")):
            self.add_argument(*flags, nargs="+", action="extend", default=[])

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; {self.format_usage().strip()}")


def _names(words: list[str]) -> list[str]:
    return [name for word in words for name in word.split(",") if name]


def _show_lua_stack(error: LuaError) -> None:
    """IPython shows these lines in place of the Python frames, which are all ours."""
    lines = f"LuaError: {error}".splitlines()
    vars(error)["_render_traceback_"] = lambda: lines


def _evaluate(code: str) -> Any:
    """As at a prompt, code that is a single expression gives its value."""
    runtime = default_runtime()
    is_expression = runtime.eval("load('return ' .. code) ~= nil", code=code)
    try:
        if not is_expression:
            return runtime.run(code)
        value = runtime.eval(code)
    except LuaError as error:
        _show_lua_stack(error)
        raise
    return None if code.rstrip().endswith(";") else value


def _run_cell(variables: dict[str, object], line: str, cell: str) -> Any:
    options = _Parser().parse_args(shlex.split(line))
    inputs, outputs = _names(options.input), _names(options.output)
    for name in inputs:
        if name not in variables:
            raise UsageError(f"-i {name}: Python has no variable of that name")
    lua = default_runtime().globals
    for name in inputs:
        lua[name] = variables[name]
    result = _evaluate(cell)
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
        %%lua [-i NAMES] [-o NAMES]

        -i makes Python variables Lua globals before the cell; arrays are shared, not copied.
        -o makes Lua globals Python variables after it. What the cell returns is its value.
        """
        return _evaluate(line) if cell is None else _run_cell(shell.user_ns, line, cell)

    # Braces and dollars in the line are Lua's.
    shell.register_magic_function(no_var_expand(lua), "line_cell")
